import { HarnessError } from "../../../platform/errors.js";
import { isObject, type Json, type JsonObject } from "../../../platform/json.js";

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
  throw new HarnessError(`${what} must be text, not ${Array.isArray(value) ? "a list" : "'key: value'"}.${advice}`);
}

/** One text or a list of them, without the blank ones. */
export function textsOf(value: Json | undefined, what: string): string[] {
  const texts = Array.isArray(value)
    ? value.map((item, at) => textOf(item ?? "", `${what}, item ${at + 1},`))
    : [textOf(value ?? "", what)];
  return texts.filter((text) => text.trim() !== "");
}
