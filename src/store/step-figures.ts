// The steps' tokens, costs and times move with every edit, and as plain numbers they would be most of a diff. So a
// baseline has them in one short line: a column for each field, in the base64 VLQ of source maps.
import type { JsonObject } from "../platform/json.js";

const TIMES = ["latency_ms", "start_ms"];
const TOKENS = ["prompt_tokens", "completion_tokens", "cached_tokens", "cache_write_tokens", "reasoning_tokens"];
const FIELDS = { llm_calls: [...TOKENS, "cost_usd", ...TIMES], tool_calls: TIMES, http_calls: TIMES, spans: TIMES };
const COLUMNS = Object.entries(FIELDS).flatMap(([list, fields]) => fields.map((field) => ({ list, field })));
export const STEP_LISTS = Object.keys(FIELDS);

const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
/** The digits from `g` on say that another follows. A dot stands for a step that has no figure here. */
const ENTRY = /[g-z0-9+/]{0,10}[A-Za-f]|\./g;
export const isFiguresLine = (text: string): boolean => /^,*$/.test(text.replace(ENTRY, ""));

const MAX_DECIMALS = 10;

function encodeNumber(number: number): string {
  let text = "";
  for (let rest = Math.abs(number) * 2 + Number(number < 0); text === "" || rest > 0; rest = Math.floor(rest / 32))
    text += DIGITS[(rest % 32) + (rest >= 32 ? 32 : 0)];
  return text;
}

function decodeNumber(text: string): number {
  const whole = [...text].reduceRight((sum, digit) => sum * 32 + (DIGITS.indexOf(digit) % 32), 0);
  return whole % 2 ? (1 - whole) / 2 : whole / 2;
}

/** A figure as a whole number of units, if that gives it back exactly. */
function unitsOf(figure: unknown, decimals: number): number | undefined {
  const units = typeof figure === "number" ? Math.round(figure * 10 ** decimals) : Number.NaN;
  return Math.abs(units) < 2 ** 50 && units / 10 ** decimals === figure ? units : undefined;
}

/**
 * Moves the figures out of the steps, which it changes. A column is its number of decimals, and then each figure's
 * difference from the one before. What it can't hold exactly stays in its step.
 */
export function takeFigures(stored: JsonObject): string {
  const columns = COLUMNS.map(({ list, field }) => {
    const steps = (stored[list] ?? []) as Partial<JsonObject>[];
    const exact = steps.map((step) => step[field]).filter((figure) => unitsOf(figure, MAX_DECIMALS) !== undefined);
    let [decimals, last] = [0, 0];
    while (decimals < MAX_DECIMALS && exact.some((figure) => unitsOf(figure, decimals) === undefined)) decimals++;
    const entries = steps.map((step) => {
      const units = unitsOf(step[field], decimals);
      if (units === undefined) return ".";
      // Deleting the key would make the object slow, and one that is undefined is not written either.
      step[field] = undefined;
      const difference = units - last;
      last = units;
      return encodeNumber(difference);
    });
    return entries.every((entry) => entry === ".") ? "" : encodeNumber(decimals) + entries.join("");
  });
  return columns.join().replace(/,+$/, "");
}

/** Undoes `takeFigures`. A figure that a step has itself stays. */
export function putFigures(stored: JsonObject, line: string): void {
  const columns = line.split(",");
  for (const [at, { list, field }] of COLUMNS.entries()) {
    const [decimals = "A", ...entries] = columns[at]?.match(ENTRY) ?? [];
    const scale = 10 ** decodeNumber(decimals);
    let units = 0;
    entries.forEach((entry, index) => {
      if (entry === ".") return;
      units += decodeNumber(entry);
      const step = (stored[list] as JsonObject[] | undefined)?.[index];
      if (step && step[field] === undefined) step[field] = units / scale;
    });
  }
}
