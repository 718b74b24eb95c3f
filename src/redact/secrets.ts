// Finds the credentials among variables.

import { unescape as percentDecode } from "node:querystring";
import { remembered } from "../platform/remembered.js";
import { findByShape } from "./scrubber.js";
import {
  isCredentialVariable,
  isDistinctive,
  isStandIn,
  kindOfName,
  looksRandom,
  MIN_SECRET_LENGTH,
} from "./secret-names.js";
import { mergeSpans, replaceSpans, type Span } from "./spans.js";

export { MIN_SECRET_LENGTH } from "./secret-names.js";
export { SECRET_REPLACEMENT } from "./spans.js";

type Environment = Readonly<Record<string, string | undefined>>;

/** People don't escape a password in a variable, so it may hold any character. */
const URL_PASSWORD = /^[\w+.:-]+:\/\/[^\s:/@]*:(?!\d+[/?#])(\S+)@[^\s@]*$/d;
const URL_PATH = /^https?:\/\/[^/?#]+\/([^?#]+)/d;
const NAMES_A_THING =
  /(?:^|_)(?:IDS?|SID|UUID|SHA|HASH|COMMIT|ARN|MODEL|VERSION|NAME|BUCKET|INDEX|HOST|ADDRESS|PROJECT|ORG|TENANT|DEPLOYMENT|IDEMPOTENCY_KEY)$/i;

/** Lists the variables whose names say that they hold credentials. */
export function credentialVariables(environment: Environment): string[] {
  return Object.keys(environment).filter(isCredentialVariable);
}

/** Finds the credentials inside a value that is a URL, a connection string or JSON. */
export function partsOfVariable(name: string, value: string): Span[] {
  if (value.length < 12) return [];
  const spans = findByShape(value);
  const password = URL_PASSWORD.exec(value);
  const [start = 0, end = 0] = password?.indices?.[1] ?? [];
  if (password && !isStandIn(password[1] as string)) spans.push({ start, end });
  const path = URL_PATH.exec(value);
  if (path) {
    // A webhook's path is its password. So is the last part of some services' addresses, such as a blockchain node's.
    const isHook = /hook/i.test(name + value);
    const isKey = (part: string): boolean =>
      isHook
        ? part.length >= MIN_SECRET_LENGTH && /\d|[a-z][A-Z]/.test(part)
        : looksRandom(part) && /RPC|SECRET|PRIVATE|KEY|TOKEN/i.test(name);
    const [from = 0, to = 0] = path.indices?.[1] ?? [];
    const key = path[1]?.split("/").find(isKey);
    if (key) spans.push({ start: value.indexOf(key, from), end: to });
  }
  return mergeSpans(spans);
}

/** A short value with parts, such as that of `MODEL_KEY=gpt-4o`, needs a name that leaves no doubt. */
function holdsCredential(name: string, value: string): boolean {
  const isClear = (): boolean => /passw/i.test(name) || (kindOfName(name) ?? "vague") !== "vague";
  return isCredentialVariable(name) && (value.length >= MIN_SECRET_LENGTH || !/[\s._/-]/.test(value) || isClear());
}

/** Code takes a list of keys or a `user:password` apart, and may then show a piece alone. */
function piecesOfCredential(name: string, value: string): string[] {
  if (!isCredentialVariable(name.replace(/(?<=KEY|TOKEN|SECRET)S$/i, "")) || value.includes("://")) return [];
  const password = /AUTH|CREDENTIAL|PASS/i.test(name) ? /^[\w.@-]+:(\S+)$/.exec(value)?.[1] : undefined;
  return [
    ...value.split(/[\s,;:|"[\]]+/).filter(looksRandom),
    ...(password && isDistinctive(password) ? [password] : []),
  ];
}

/** Lists the secrets in one variable. Some may be too weak to be searched for. */
export function secretsInVariable(name: string, given: string | undefined): readonly string[] {
  return searchOf(name)(given?.trim() ?? "");
}

/** The environment is read for each trial, and seldom changes. */
const searchOf = remembered((name) => remembered((value) => searchVariable(name, value)));

function searchVariable(name: string, value: string): string[] {
  const spans = partsOfVariable(name, value);
  const parts = spans.map(({ start, end }) => value.slice(start, end));
  // A connection string is hidden whole, since CI's names another host. A web address must stay one, to be compared.
  const isWhole = !/^https?:/.test(value) && (parts.length > 0 || holdsCredential(name, value));
  // A request is described with its passwords removed, and what is left of the value then goes too.
  const rest = /:\/\/|;/.test(value) ? [replaceSpans(value, spans)] : [];
  const whole = isWhole && value ? [value, ...rest] : [];
  return [
    ...new Set([...whole, ...parts, ...parts.map((part) => percentDecode(part)), ...piecesOfCredential(name, value)]),
  ];
}

export function credentialsIn(environment: Environment): string[] {
  // On `process.env`, `Object.entries` and `Object.keys` take three times as long.
  return (Reflect.ownKeys(environment) as string[]).flatMap((name) => secretsInVariable(name, environment[name]));
}

/** A `.env` file is where secrets are kept, so there a value that looks like a key is one under any name. */
export function credentialsInFile(variables: Environment): string[] {
  const unnamed = Object.entries(variables).flatMap(([name, value = ""]) =>
    /^[\w+/=-]{20,}$/.test(value) &&
    looksRandom(value) &&
    !/^\/|^[\da-f]{8}-|^[a-z]+(?:-[a-z\d]{1,9})+$/.test(value) &&
    !NAMES_A_THING.test(name)
      ? value
      : [],
  );
  return [...credentialsIn(variables), ...unnamed];
}

/** Says whether a variable holds the path of a credential, as `DB_PASSWORD_FILE` does. */
export function namesCredentialFile(name: string): boolean {
  if (/^(?:GOOGLE_APPLICATION_CREDENTIALS|PGPASSFILE|NETRC)$/.test(name)) return true;
  return /_(?:FILE|PATH)$/i.test(name) && isCredentialVariable(name.slice(0, -5));
}

/** Lists the secrets in a file of credentials. One that holds a single value is that secret, if it `isCertain` or looks random. */
export function credentialsInText(given: string, isCertain: boolean): string[] {
  const text = given.trim();
  if (/^[^\s:={]+=*$/.test(text)) return (isCertain && !isStandIn(text)) || looksRandom(text) ? [text] : [];
  // These are the lines of `.netrc` and `.pgpass`.
  const listed = text.matchAll(/(?:^|\s)password\s+([^\s=:]\S*)|^[^\s:#]+:(?:\d+|\*):[^\s:]+:[^\s:]+:(\S+)/gm);
  const settings = text.matchAll(/([\w-]{1,60})["']?[ \t]*[:=][ \t]*["']?([^\s"',]+)/g);
  return [
    ...findByShape(text).map(({ start, end }) => text.slice(start, end)),
    ...Array.from(listed, ([, first, second]) => first ?? second ?? ""),
    ...[...settings].flatMap(([, name = "", value]) => credentialsInFile({ [name]: value })),
  ];
}
