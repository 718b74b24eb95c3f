// Finds credentials in text by their own shape. Nothing is guessed from entropy alone, which would mangle ids and hashes.
// Each pattern starts with fixed text and can't run over its own start, so a search takes linear time.
import { isDistinctive, isStandIn, looksRandom } from "./secret-names.js";
import type { Span } from "./spans.js";

const VENDOR_KEYS = [
  "sk-(?:ant|proj|svcacct|admin|or|lf)-[\\w-]{16,}",
  "sk-[A-Za-z0-9]{20,}",
  "(?:[sr]k_(?:live|test)_|whsec_)[A-Za-z0-9]{16,}",
  "AIza[\\w-]{35}",
  "(?:ya29\\.|GOCSPX-)[\\w-]{20,}",
  "(?:AKIA|ASIA)[A-Z0-9]{16}",
  "(?:ABSK|bedrock-api-key-)[A-Za-z0-9+/=]{20,}",
  "gh[pousr]_[A-Za-z0-9]{30,}",
  "(?:github_pat_|lsv2_(?:pt|sk)_|pcsk_|glsa_|sb_secret_)\\w{30,}",
  "(?:glpat-|dckr_pat_|tvly-|hvs\\.|pypi-AgE|ATATT3|figd_|nvapi-)[\\w-]{20,}",
  "(?:xox[abeprs]|xapp)-[A-Za-z0-9-]{16,}",
  "(?:gsk_|xai-|pplx-|hf_|npm_|r8_|ntn_|lin_api_|shp(?:at|ss|ca)_|dop_v1_|sbp_)[A-Za-z0-9]{30,}",
  "SG\\.[\\w-]{22}\\.[\\w-]{43}",
].join("|");

/** In JSON text or an address, a key may follow an escape such as `\n` or `%3D`, which is not part of a word. */
const AFTER_ESCAPE = "(?<=\\\\[nrt]|%[\\dA-F]{2})";

export const VENDOR_KEY: RegExp = new RegExp(`(?:\\b|${AFTER_ESCAPE})(?:${VENDOR_KEYS})`, "g");
const JWT = new RegExp(
  `(?:(?<![\\w-])|${AFTER_ESCAPE})eyJ[\\w-]{8,}\\.[\\w-]{3,}\\.[\\w-]{8,}(?:\\.[\\w-]{8,}\\.[\\w-]{16,})?`,
  "g",
);
/** This is several times faster than the patterns that it guards. */
const MAY_HOLD_TOKEN = new RegExp(`${VENDOR_KEYS}|eyJ|PRIVATE KEY`);

const PEM_HEADER = /-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----/g;
const PEM_MARK = /-----(?:BEGIN|(END [A-Z ]{0,40}-----))/g;
const PEM_LINES = /(?:(?:\s|\\{1,4}[nr]){1,12}[A-Za-z0-9+/=]{16,}){1,400}/y;

/** Finds what is a credential wherever it stands: a vendor's key, a JSON Web Token or a private key. */
export function findTokens(text: string): Span[] {
  if (text.length < 16 || !MAY_HOLD_TOKEN.test(text)) return [];
  const matches = [...text.matchAll(VENDOR_KEY), ...text.matchAll(JWT)];
  const keys = [...text.matchAll(PEM_HEADER)].flatMap((header) => privateKeyAt(text, header));
  return [...matches.map(({ 0: match, index }) => ({ start: index, end: index + match.length })), ...keys];
}

/** Code that only names the header holds no key, and a key that was cut short has no footer. */
function privateKeyAt(text: string, { 0: header, index: start }: RegExpExecArray): Span[] {
  PEM_MARK.lastIndex = PEM_LINES.lastIndex = start + header.length;
  const mark = PEM_MARK.exec(text);
  if (mark?.[1] && /[A-Za-z0-9+/]{32}/.test(text.slice(start, mark.index))) return [{ start, end: PEM_MARK.lastIndex }];
  return PEM_LINES.test(text) ? [{ start, end: PEM_LINES.lastIndex }] : [];
}

function isBasicLogin(value: string): boolean {
  return /^[ -9;-~]+:[ -~]*$/.test(Buffer.from(value, "base64").toString("latin1"));
}

/** Each pattern's group is the secret, if it passes the test. */
const IN_CONTEXT: [RegExp, (value: string) => boolean][] = [
  // What follows the colon may also be a port, with an email address in the query.
  [/:\\?\/\\?\/[^\s/:"'<>?#\\]*:(?!\d+[?#,])([^\s/"'<>\\]+)@/dg, (value) => !isStandIn(value)],
  // A Sentry DSN and a git remote have their key in the place of the user.
  [/:\/\/([\w-]{16,})(?::[^\s/@]*)?@/dg, looksRandom],
  [/hooks\.(?:slack\.com\/(?:services|workflows|triggers)|zapier\.com\/hooks\/catch)\/([\w/-]{12,})/dg, isDistinctive],
  [/(?:discord(?:app)?\.com\/api\/webhooks|\.office\.com\/webhookb2)\/([\w/@-]{12,})/dg, isDistinctive],
  [/api\.telegram\.org\/(?:file\/)?bot(\d+:[\w-]{20,})/dg, isDistinctive],
  [/[Bb]earer(?: |%20)([\w.+/~-]{7,}[\w+/~-]=*)/dg, (value) => /\d/.test(value) || looksRandom(value)],
  [/Basic ([A-Za-z0-9+/]{8,}=*)/dg, isBasicLogin],
  [/ (?:-u|--user) ["']?[\w.@-]{1,64}:([^\s"'<>\\]+)/dg, (value) => isDistinctive(value) && !isStandIn(value)],
  [/[?&;](?:sig|(?:X-Amz-|X-Goog-)?[Ss]ignature|key)=([\w%.+/=~-]{16,})/dg, looksRandom],
];
const MAY_HOLD_CONTEXT = /:\\?\/|earer|Basic | -u | --user |(?:sig|ignature|key)=/;

/** Finds the credentials in addresses, authorization headers and command lines. */
export function findInContext(text: string): Span[] {
  if (!MAY_HOLD_CONTEXT.test(text)) return [];
  const spans: Span[] = [];
  for (const [pattern, isSecret] of IN_CONTEXT) {
    for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
      const [start = 0, end = 0] = match.indices?.[1] ?? [];
      if (isSecret(match[1] as string)) spans.push({ start, end });
    }
  }
  return spans;
}
