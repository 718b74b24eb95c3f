import { parse } from "yaml";
import { messageOf, ToolError } from "../../core/errors.js";
import { isObject, type Json, type JsonObject, snapshot } from "../../core/json.js";

const MAX_LENGTH = 16 * 1024 * 1024;

/**
 * YAML, or JSON, in which every scalar is text or null. A hash such as `1234e56` is no number, and the command `true`
 * no boolean.
 */
export function parseTextYaml(text: string, file: string): Json {
  if (text.length > MAX_LENGTH) throw new ToolError(`${file} is over the limit of 16 MiB. Split it.`);
  try {
    const options = { schema: "failsafe", customTags: ["null" as const], merge: true, logLevel: "error" as const };
    return snapshot(parse(text.replace(/\r\n?/g, "\n"), options));
  } catch (error) {
    const [cause = ""] = messageOf(error).split("\n");
    throw new ToolError(`${file} is not valid YAML: ${cause.replace(/:$/, "")}. ${adviceFor(text)}`);
  }
}

/** Two marks of text pasted from a page, which the parser's own words don't name. */
function adviceFor(text: string): string {
  if (/^\s*```/.test(text)) return "Remove the ``` lines around it.";
  const line = text.split("\n").findIndex((one) => /^[\s-]*(?:\w+:)?\u00a0/.test(one)) + 1;
  return line > 0 ? `Line ${line} has a no-break space: type a plain one.` : "Correct it and try again.";
}

/** An object's entries by their plain names: `Test-Files` and `testFiles` are `test_files`. Empty ones are dropped. */
export function fieldsOf(object: JsonObject): JsonObject {
  const plain = (key: string): string =>
    key
      .trim()
      .replace(/(?<=[a-z])(?=[A-Z])|[- ]/g, "_")
      .toLowerCase();
  const given = Object.entries(object).filter(([, value]) => value !== null);
  return Object.fromEntries(given.map(([key, value]) => [plain(key), value]));
}

/** `what` starts the message, with the file's name. */
export function textOf(value: Json, what: string): string {
  if (typeof value === "string") return value;
  const advice = isObject(value) ? " Put it in quotes if it holds a colon or starts with a brace." : "";
  throw new ToolError(`${what} must be text, not ${Array.isArray(value) ? "a list" : "'key: value'"}.${advice}`);
}

/** One text or a list of them, without the blank ones. */
export function textsOf(value: Json | undefined, what: string): string[] {
  const texts = Array.isArray(value)
    ? value.map((item, at) => textOf(item ?? "", `${what}, item ${at + 1},`))
    : [textOf(value ?? "", what)];
  return texts.filter((text) => text.trim() !== "");
}
