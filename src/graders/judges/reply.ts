// Small and reasoning models write JSON loosely. We read what can mean only one thing, and guess nothing.
import { isObject, type JsonObject, jsonEqual, parseEmbeddedJson } from "../../platform/json.js";
import { escapeRegExp } from "../../platform/text.js";

const THOUGHT = "(?:think|thinking|thought|reasoning)";
const OPENS = String.raw`<${THOUGHT}>|\[THINK\]|<\|channel\|>analysis`;
const CLOSES = String.raw`</${THOUGHT}>|\[/THINK\]|<\|channel\|>final`;
/** An object starts with a key, which a brace in prose lacks. */
const LANDMARK = String.raw`(${OPENS})|(${CLOSES})|\{(?=\s*(?:["']|//|\w+\s*:))`;
/** A string ends at the first quote that punctuation follows, since models leave quotes inside it unescaped. */
const TOKEN = /\s+|\/\/.*|(["'])((?:\\[\s\S]|[^\\])*?)\1(?=\s*(?:[,:}\]]|\/\/))|[\w.+-]+|[{}[\],:]/y;
const PYTHON_WORDS = /^(?:True|False)$/;

type Found = { value: JsonObject; text: string };

/**
 * The JSON object that a model answered with, or `undefined` if its reply holds none, or several that disagree. It may
 * stand after the model's thoughts, in a code fence or among prose, but in prose it must not be a quote from `data`, the
 * text that the model was shown. With `key`, only that field tells an answer from another object, or from another answer.
 */
export function parseJsonReply(reply: string, data = "", key?: string): JsonObject | undefined {
  const { objects, prose, isSure } = partsOf(reply) ?? {};
  if (!objects || prose === undefined || /^\s*\[\s*\]\s*$/.test(prose)) return undefined;
  const bare = (text: string): string => text.replace(/\\+[nrt]|[^\p{L}\p{N}]/gu, "");
  const isAlone = isSure && objects.length === 1 && /^\s*(?:```(?:json)?\s*```)?\s*$/i.test(prose);
  const shown = isAlone ? "" : bare(data);
  const answers = objects.filter(({ value, text }) => (!key || key in value) && !shown.includes(bare(text)));
  const answer = answers.at(-1)?.value;
  const gistOf = (value: JsonObject) => (key ? value[key] : value);
  if (!answer || answers.some(({ value }) => !jsonEqual(gistOf(value), gistOf(answer)))) return undefined;
  // A quote in the reason may have ended the object early, and left the true verdict outside it.
  const outside = [prose, ...objects.flatMap(({ value, text }) => (key && !(key in value) ? text : []))].join();
  const isStray = (name: string): boolean => new RegExp(`${escapeRegExp(name)}["']?\\s*:[^{}]*\\}`).test(outside);
  return (key ? [key] : Object.keys(answer)).some(isStray) ? undefined : answer;
}

/**
 * Splits what follows the thoughts. There is nothing to read if they never end, or an object is broken or cut short.
 * Some chat templates open the thoughts themselves. A tag that only closes them may be a quote, so it is not `isSure`.
 */
function partsOf(reply: string): { objects: Found[]; prose: string; isSure: boolean } | undefined {
  const landmarks = new RegExp(LANDMARK, "gi");
  let [objects, prose, from]: [Found[], string, number] = [[], "", 0];
  let [isSkipping, hasOpened, hasClosed] = [false, false, false];
  for (let match = landmarks.exec(reply); match; match = landmarks.exec(reply)) {
    const [, opens, closes] = match;
    if (closes && !hasClosed)
      [objects, prose, from, isSkipping, hasClosed] = [[], "", landmarks.lastIndex, false, true];
    if (closes || isSkipping) continue;
    hasOpened ||= opens !== undefined && objects.length === 0;
    const found = opens ? undefined : objectAt(reply, match.index);
    isSkipping = !found;
    if (!found) continue;
    objects.push(found);
    prose += reply.slice(from, match.index);
    from = landmarks.lastIndex = match.index + found.text.length;
  }
  return isSkipping ? undefined : { objects, prose: prose + reply.slice(from), isSure: hasOpened || !hasClosed };
}

/** Rewrites a loose object as JSON, and parses that. One that gives a key twice has no one meaning. */
function objectAt(reply: string, start: number): Found | undefined {
  const [tokens, keys]: [string[], string[]] = [[], []];
  let depth = 0;
  TOKEN.lastIndex = start;
  do {
    const [token, quote, content = ""] = TOKEN.exec(reply) ?? [];
    if (token === undefined) return undefined;
    if (/^(?:\s|\/\/)/.test(token)) continue;
    if (token === ":") {
      const name = (tokens.pop() ?? "").replace(/^\w+$/, '"$&"');
      tokens.push(name);
      if (depth === 1) keys.push(name);
    }
    if (token === "{" || token === "[") depth++;
    if (token === "}" || token === "]") {
      depth--;
      if (tokens.at(-1) === ",") tokens.pop();
    }
    if (quote) tokens.push(JSON.stringify(unescaped(content)));
    else tokens.push(PYTHON_WORDS.test(token) ? token.toLowerCase() : token === "None" ? "null" : token);
  } while (depth > 0);
  const value = new Set(keys).size === keys.length ? parseEmbeddedJson(tokens.join(" ")) : undefined;
  return isObject(value) ? { value, text: reply.slice(start, TOKEN.lastIndex) } : undefined;
}

/** An escape that JSON lacks stands for its character, as in `\$`, unless that is a letter, as in a path. */
function unescaped(content: string): string {
  return content.replace(/\\(u[\da-fA-F]{4}|[\s\S])/g, (whole, code: string) =>
    /^(?:u.{4}|[bfnrt])$/.test(code) ? JSON.parse(`"${whole}"`) : /[a-z\d]/i.test(code) ? whole : code,
  );
}
