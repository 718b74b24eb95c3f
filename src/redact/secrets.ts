export const SECRET_REPLACEMENT = "<secret>";

/** Shorter values, such as `test`, would match ordinary words. */
export const MIN_SECRET_LENGTH = 16;

/** Keys known by their vendor's prefix. Nothing is guessed from entropy, which would mangle ids and hashes. */
const VENDOR_KEYS = [
  "sk-(?:ant|proj|svcacct|admin|or)-[\\w-]{16,}",
  "sk-[A-Za-z0-9]{20,}",
  "[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",
  "AIza[\\w-]{35}",
  "ya29\\.[\\w-]{20,}",
  "(?:AKIA|ASIA)[A-Z0-9]{16}",
  "(?:ABSK|bedrock-api-key-)[A-Za-z0-9+/=]{20,}",
  "gh[pousr]_[A-Za-z0-9]{30,}",
  "github_pat_\\w{30,}",
  "glpat-[\\w-]{20,}",
  "xox[abeprs]-[A-Za-z0-9-]{16,}",
  "(?:gsk_|xai-|pplx-|hf_|npm_|r8_)[A-Za-z0-9]{30,}",
];

// In JSON text a key may follow an escape such as `\n`, whose letter is not part of a word.
export const VENDOR_KEY: RegExp = new RegExp(`(?:\\b|(?<=\\\\[nrt]))(?:${VENDOR_KEYS.join("|")})`, "g");

export const ANY_VENDOR_KEY: RegExp = new RegExp(VENDOR_KEYS.join("|"));

/** Searches a whole JSON file at once, which spares most baselines a walk through their values. */
export function mayHoldSecret(json: string, credentials: readonly string[]): boolean {
  // JSON may escape a credential's special characters, so such a credential always needs the full walk.
  return ANY_VENDOR_KEY.test(json) || credentials.some((value) => /[^\w.=+-]/.test(value) || json.includes(value));
}

const CREDENTIAL_NAME = /(?:^|_)(?:API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?|PAT)(?:_|$)/i;
const POINTER_NAME = /_(?:FILE|PATH|DIR|URL|URI|ENDPOINT|NAME|PREFIX)$|^GOOGLE_APPLICATION_CREDENTIALS$|^GIT_CONFIG_/i;

type Environment = Readonly<Record<string, string | undefined>>;

/** Lists the variables whose names say that they hold credentials. */
export function credentialVariables(environment: Environment): string[] {
  return Object.keys(environment).filter((name) => CREDENTIAL_NAME.test(name) && !POINTER_NAME.test(name));
}

/** Lists the values of those variables. */
export function credentialsIn(environment: Environment): string[] {
  const values = credentialVariables(environment).map((name) => environment[name]?.trim() ?? "");
  return values.filter((value) => value.length >= MIN_SECRET_LENGTH);
}
