// A recorded trial had secrets that a keyless check lacks, or sets to anything. Their absence is no edit.
import type { Trace } from "../../core/trace.js";
import { isObject, type Json, type JsonObject } from "../../platform/json.js";
import { SECRET_REPLACEMENT } from "../../redact/secrets.js";
import { leavesOf, mapContent, mapText } from "../../redact/trace-content.js";
import { VALUE_GAP, valuesFor } from "../../store/templates.js";

/** A secret is one word, so anything more in its place is an edit. */
const ONE_WORD = /^[^\s"'<>]*$/;

/** Writes today's inputs and options as the stored ones, where they differ only in the place of a secret. */
export function hiddenAsStored(today: Trace, stored: Trace): Trace {
  const { input, turns = [], coding } = stored;
  const steering = [input, turns.map((turn) => turn.input), coding?.inputs ?? [], coding?.options ?? {}];
  const lines = new Set(leavesOf(steering).flatMap((text) => text.split("\n")));
  const hiding = [...lines].filter((line) => line.includes(SECRET_REPLACEMENT));
  if (hiding.length === 0) return today;
  // A line that is nothing but a secret would fit any other word.
  const telling = hiding.filter((line) => line.replaceAll(SECRET_REPLACEMENT, "").trim() !== "");
  const asStored = (line: string): string =>
    lines.has(line) ? line : (telling.find((hidden) => fits(hidden, line)) ?? line);
  const trace = mapContent(today, (content) =>
    mapText(content, (text) => text.split("\n").map(asStored).join("\n"), false),
  ) as Trace;
  if (!trace.coding?.options) return trace;
  const options = withStoredSecrets(trace.coding.options, coding?.options) as JsonObject;
  return { ...trace, coding: { ...trace.coding, options } };
}

function fits(hidden: string, line: string): boolean {
  const values = valuesFor(hidden.replaceAll(SECRET_REPLACEMENT, VALUE_GAP), line);
  return values?.every((value) => value === SECRET_REPLACEMENT || ONE_WORD.test(value)) ?? false;
}

/** An option whose whole value was a secret is found by its place. */
function withStoredSecrets(today: Json, stored: Json | undefined): Json {
  if (stored === SECRET_REPLACEMENT) return stored;
  if (Array.isArray(today) && Array.isArray(stored)) return today.map((one, at) => withStoredSecrets(one, stored[at]));
  if (!isObject(today) || !isObject(stored)) return today;
  return Object.fromEntries(Object.entries(today).map(([name, one]) => [name, withStoredSecrets(one, stored[name])]));
}
