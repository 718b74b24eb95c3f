// Tells from a name and a value whether they are a credential. A value that is wrongly hidden can no longer be
// compared, so the vaguer a name is, the more its value must look like a key.

/** A value of this length is no ordinary word, whatever it is made of. */
export const MIN_SECRET_LENGTH = 16;

/** No shorter value is searched for. */
export const MIN_SEARCHED_LENGTH = 6;

/** Says whether a value can be removed wherever it stands. `postgres` or `1234` would take ordinary text with it. */
export function isDistinctive(value: string): boolean {
  if (value.length >= MIN_SECRET_LENGTH) return true;
  if (value.length < MIN_SEARCHED_LENGTH) return false;
  if (/^[\d.]+$/.test(value)) return value.length >= 8;
  const words = value.split(/[ _.-]/);
  return !words.every(isWord) || value.length >= (words.length === 1 ? 12 : 10);
}

function isWord(text: string): boolean {
  return /^(?:[A-Z]?[a-z]+|[A-Z]+)$/.test(text) && !/[^aeiouy]{5}|q[^ul]|[jvx][^aeiouyptc]/i.test(text);
}

/** Says whether a value has a long run of letters and digits that no person would have chosen as a name. */
export function looksRandom(value: string): boolean {
  const isMixed = (run: string): boolean => (run.match(/\d[A-Za-z]|[A-Za-z]\d|[a-z][A-Z]{2}/g)?.length ?? 0) >= 2;
  return (
    value.length >= MIN_SECRET_LENGTH &&
    !/\s/.test(value) &&
    value.split(/[_./:]/).some((run) => run.length >= 12 && isMixed(run))
  );
}

const PASSWORD_VARIABLE = /PASSW(?:OR)?D|PASSPHRASE|_(?:PASS|PWD?)$|^(?:PG|DB|SSH)?PASS$/i;
const KEY_VARIABLE =
  /(?:^|_)(?:(?:API|ACCESS|SECRET|AUTH)?(?:KEY|TOKEN)|SECRET|CREDENTIALS?|PAT)(?:_|$)|(?:^|_)(?:AUTH|AUTHORIZATION|COOKIE|JWT|SALT)$/i;
/** These say where a credential is, or how it is used. */
const ABOUT_A_CREDENTIAL =
  /_(?:FILE|PATH|DIR|URL|URI|ENDPOINT|HOST|NAME|PREFIX|HEADER|FIELD|TYPE|MODE|MODEL|ALGORITHM|ENCODING|PROVIDER|REGION|SCOPES?|ISSUER|AUDIENCE|VERSION|POLICY|LENGTH|LIMIT|BUDGET|TTL|EXPIRY|EXPIRES_\w+|SECONDS|MS|ENABLED)$|^GOOGLE_APPLICATION_CREDENTIALS$|^GIT_CONFIG_/i;
const OTHER_KEY_VARIABLE =
  /(?:^|_)(?:IDEMPOTENCY|PARTITION|SORT|CACHE|ROUTING|OBJECT|PROJECT|SPACE|ISSUE|PAGE|NEXT|CONTINUATION)_(?:KEY|TOKEN)$/i;

export function isCredentialVariable(name: string): boolean {
  const isNamed = PASSWORD_VARIABLE.test(name) || KEY_VARIABLE.test(name);
  return isNamed && !ABOUT_A_CREDENTIAL.test(name) && !OTHER_KEY_VARIABLE.test(name);
}

/**
 * A `password` may be any text, and a `key` anything but a plain word. A `token` must be long, and a `vague` value must
 * look random. A `cookie` field holds several values.
 */
export type NameKind = "password" | "key" | "token" | "vague" | "cookie";

/** Each of the names below ends in one of these, but for digits. */
export const NAME_ENDING =
  "pass(?:w(?:or)?d(?:_?(?:hash|confirmation))?|phrase)?|pwd?|secret|token|key(?:_base)?|auth(?:orization)?|cookies?|credentials?|jwt|salt";

const MAY_BE_SECRET = new RegExp(`(?:${NAME_ENDING})\\d?$`, "i");
const LONGEST_NAME = 100;

/** They are tested on a name's letters alone, in lower case. The first that fits counts. */
const KINDS: [RegExp, NameKind][] = [
  [/^(?:set)?cookies?$/, "cookie"],
  [/^(?:has|is|needs?|requires?|show|use|allow|forgot|reset|change)\w*(?:password|secret)$/, "vague"],
  [
    /passw(?:or)?d(?:hash|confirmation)?$|passphrase$|(?:db|pg|smtp|mail|redis|admin|user|root)(?:pass|pwd?)$|^pwd$/,
    "password",
  ],
  [
    /(?:api|secret|access|private|account|subscription|app|license|signing|encryption|master)key$|secret$|^pass$/,
    "key",
  ],
  [/(?:access|refresh|auth|api|session|security|bearer|bot|secret|private|^id|[cx]srf)token$/, "key"],
  [/^(?:token|jwt|auth|credentials?|(?:proxy)?authorization)$/, "token"],
  [/(?:github|gitlab|slack|npm|vault|admin|user|service|personal|app)token$/, "token"],
];

export function kindOfName(name: string): NameKind | undefined {
  if (name.length > LONGEST_NAME || !MAY_BE_SECRET.test(name)) return undefined;
  const letters = name.toLowerCase().replace(/[^a-z]/g, "");
  const kind = KINDS.find(([pattern]) => pattern.test(letters))?.[1];
  if (kind || !isUpperCase(name) || !isCredentialVariable(name)) return kind;
  return PASSWORD_VARIABLE.test(name) ? "password" : "vague";
}

export const isUpperCase = (name: string): boolean => /^[A-Z][A-Z\d_]+$/.test(name);

/** These stand where a credential would: a switch, a type, a variable, a blank to fill in, or a value already hidden. */
const STAND_IN =
  /^(?:true|false|yes|no|on|off|null|nil|none|undefined|[01]|str(?:ing)?|text|any|bool(?:ean)?|required|optional|missing|invalid|incorrect|expired|(?:un)?changed|updated|(?:un|re)?set|hidden|redacted|pass(?:word)?|[*x•.…]*|<[^<>]*>|\[[\w ]*\]|\{\w*\}|%\w+%?|\$[({].*|\{\{.*|your[ _-].*)$/i;
const REFERENCE =
  /\$\{\w|^%s|^urn:|^(?:\$[A-Z_][A-Z\d_]*|[A-Z]+(?:_[A-Z]+)+|~?\/[\w.-]+\/[\w./-]*[a-z]{3})$|^https?:\/\/|^process\.env|^os\.environ/;
/** A form's errors and a schema's descriptions stand under the field's name too. */
const SENTENCE = /\b(?:password|must|should|is|too|the|cannot|required)\b/i;

export function isStandIn(value: string): boolean {
  return STAND_IN.test(value) || (REFERENCE.test(value) && !(value.startsWith("/") && looksRandom(value)));
}

export function isSecretValue(kind: NameKind, value: string): boolean {
  if (isStandIn(value)) return false;
  if (/\s/.test(value)) return kind === "password" && !SENTENCE.test(value);
  if (kind === "password") return true;
  if (kind === "key") return isDistinctive(value);
  return kind === "vague" ? looksRandom(value) : value.length >= MIN_SECRET_LENGTH;
}
