import * as v from "valibot";
import { isObject, type JsonObject } from "../../../platform/json.js";

/** Normalises an object's keys, so that `Test-Files` and `testFiles` are `test_files`. Null values are dropped. */
export function fieldsOf(object: JsonObject): JsonObject {
  const plain = (key: string): string =>
    key
      .trim()
      .replace(/(?<=[a-z])(?=[A-Z])|[- ]/g, "_")
      .toLowerCase();
  const given = Object.entries(object).filter(([, value]) => value !== null);
  return Object.fromEntries(given.map(([key, value]) => [plain(key), value]));
}

/** These files are read so that every scalar is text, which leaves a list and `key: value` as the two mistakes. */
export const YAML_TEXT: v.GenericSchema<unknown, string> = v.string(({ input }) =>
  isObject(input)
    ? "text, not 'key: value'. Put it in quotes if it holds a colon or starts with a brace"
    : "text, not a list",
);

/** Trimmed text, where blank text counts as none. */
export const TRIMMED = v.pipe(
  YAML_TEXT,
  v.transform((text) => text.trim() || undefined),
);

/** Reads one text or a list of them, and drops the blank ones. */
export const TEXTS = v.pipe(
  v.unknown(),
  v.transform((value) => [value].flat().map((item): unknown => item ?? "")),
  v.array(YAML_TEXT),
  v.filterItems((text) => text.trim() !== ""),
);
