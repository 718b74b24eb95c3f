import { expect } from "vitest";
import { buildTrace } from "../../src/core/trace.js";
import { readTraces } from "../../src/features/import/read.js";

const textOf = (value) => (typeof value === "string" ? value : JSON.stringify(value));
export const lines = (values) => values.map((value) => JSON.stringify(value)).join("\n");

/** Each value is a file, as text or as JSON. */
const read = (...values) => readTraces(values.map((value, at) => ({ file: `${at}.json`, text: textOf(value) })));

/** Lists why traces or files were left out. */
export function reasonsOf(...values) {
  const { traces, unreadable } = read(...values);
  return [...unreadable, ...traces].map(({ reason }) => reason);
}

/** The one trace that the files hold, with its `format` and `notes`. */
export function traceIn(...values) {
  expect(reasonsOf(...values)).toEqual([undefined]);
  const [{ trace, format, notes }] = read(...values).traces;
  return { ...buildTrace({ suite_name: "s", case_name: "c", ...trace }), format, notes };
}
