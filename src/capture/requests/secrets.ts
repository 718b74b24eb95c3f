// Finds credentials in outside requests and responses by the names that they travel under. The names are strict, since
// a value that is wrongly removed can no longer be compared.
import { unescape as percentDecode } from "node:querystring";
import type { Masking } from "../../core/mask.js";
import { withoutHidden } from "../../redact/binary.js";
import { maskingOf } from "../../redact/masks.js";
import { isSecretValue, isStandIn, kindOfName } from "../../redact/secret-names.js";
import { credentialsIn, MIN_SECRET_LENGTH, SECRET_REPLACEMENT } from "../../redact/secrets.js";
import { formsOfHeader } from "../credentials.js";

const ALWAYS_SECRET =
  /^(?:x(?:amz|goog)?)?(?:(?:\w*(?:api|secret|secretaccess|private)|access|subscription|app|license)key|(?:\w*(?:access|refresh|auth|api|session|security|bearer)|id|csrf|xsrf)token|\w*secret|\w*passw(?:or)?d|pwd|passphrase|(?:proxy)?authorization|(?:set)?cookie|(?:client)?assertion|codeverifier)$/;
/** These also name ordinary things, such as a cache key or a signature under an email. */
const SECRET_IF_OPAQUE =
  /^(?:x(?:amz|goog)?)?(?:token|jwt|sig|(?:oauth)?signature|credential|j?sessionid|phpsessid|auth|appid)$/;
const USER_AND_PASSWORD = /(:\/\/[^\s/:@"'<>?#]*:)([^\s/@"'<>?#]+)@/g;
const HEADER = /(?<!idempotency|partition|page|next|continuation)-(?:key|token|signature|auth|jwt)$/;

/** Shorter values are too likely to be ordinary words to be searched for elsewhere. */
const MIN_SEARCHED_LENGTH = 8;

const LONGEST_NAME = 100;

const isOpaque = (value: string): boolean => value.length >= MIN_SECRET_LENGTH && !/\s/.test(value);

export function isSecretField(name: string, value: string): boolean {
  const bare = name.toLowerCase().replace(/[^a-z]/g, "");
  // A form holds a switch as text, as in `is_secret=true`.
  if (/^(?:true|false|yes|no|on|off|null|0|1|)$/i.test(value)) return false;
  if (bare.length > LONGEST_NAME) return false;
  if (ALWAYS_SECRET.test(bare) || (SECRET_IF_OPAQUE.test(bare) && isOpaque(value))) return true;
  // A secrets manager's value that is JSON must stay JSON, so there the fields' own names decide.
  if (/^secret(?:string|binary|value)$/.test(bare)) return !/^\s*[[{]/.test(value);
  const kind = kindOfName(name);
  return kind !== undefined && isSecretValue(kind, value);
}

/** A number under a credential's name is a count or an id, which the caller needs as a number, unless it is a PIN. */
export function isHarmlessNumber(name: string, value: string): boolean {
  return /^\d{1,15}$/.test(value) && !(value.length >= 4 && /(?:passw(?:or)?d|pwd)$/i.test(name));
}

export function isSecretHeader(name: string, value: string): boolean {
  return isSecretField(name, value) || HEADER.test(name);
}

/** Lists a header's credentials in the forms in which they may turn up elsewhere. */
export function secretsInHeader(name: string, value: string): string[] {
  if (!isSecretHeader(name, value)) return [];
  const basic = /^basic\s+(\S+)$/i.exec(value)?.[1];
  const [user = "", ...rest] = basic ? Buffer.from(basic, "base64").toString().split(":") : [];
  // Some services take their key as the user's name, with no password.
  return [...formsOfHeader(name, value), ...(basic ? [rest.join(":") || user] : [])];
}

/** Replaces the credentials in the addresses that a text holds, such as the signature of a download link. */
export function withoutQuerySecrets(given: string, replace: (value: string, name: string) => string): string {
  const text = given.includes("@")
    ? given.replace(
        USER_AND_PASSWORD,
        (_, user: string, password: string) =>
          `${user}${isStandIn(password) ? password : replace(password, "password")}@`,
      )
    : given;
  if (!text.includes("=")) return text;
  return text.replace(/(?<=^|[?&#;])([\w.-]{1,40})=([^&#?\s"'<>\\]+)/g, (pair, name: string, value: string) => {
    const isSecret = isSecretField(name, value) || (name === "key" && isOpaque(value) && /^[\w-]+$/.test(value));
    return isSecret ? `${name}=${replace(value, name)}` : pair;
  });
}

/** Gathers the credentials that requests carried, and removes them from text. */
export class SeenSecrets {
  /** The trace's scrubber reads this set, which others add to as well. */
  readonly values: Set<string>;
  readonly carried = new Set<string>();
  /** These may be ordinary values, such as a cookie for the language, so they go from requests and responses alone. */
  readonly #short = new Set<string>();

  /** Returns what is known to be hidden so far. A trial knows more than the environment does. */
  masking: () => Masking = () => maskingOf([...credentialsIn(process.env), ...this.values]);

  constructor(values: Set<string>) {
    this.values = values;
  }

  /** Notes a credential that was found under `name`, and returns what stands in its place. */
  readonly take = (value: string, name = ""): string => {
    const isCertain = /^(?:password|key|token)$/.test(kindOfName(name) ?? "");
    for (const form of [value, percentDecode(value)]) {
      if (isCertain || form.length >= MIN_SECRET_LENGTH) this.values.add(form);
      if (form.length >= MIN_SEARCHED_LENGTH) this.carried.add(form);
      const isShort = form.length >= MIN_SEARCHED_LENGTH && form.length < MIN_SECRET_LENGTH;
      if (isShort && /[^a-z]/i.test(form) && form !== SECRET_REPLACEMENT) this.#short.add(form);
    }
    return SECRET_REPLACEMENT;
  };

  /** Says whether binary data holds a credential or a masked value, also in a compressed part. */
  areIn(bytes: Buffer): boolean {
    return withoutHidden(bytes, this.masking().findInBytes) !== bytes;
  }

  /** Removes the short credentials. The trace's scrubber removes the others. */
  readonly withoutShort = (text: string): string => {
    let kept = text;
    for (const value of this.#short) kept = kept.replaceAll(value, SECRET_REPLACEMENT);
    return kept;
  };
}
