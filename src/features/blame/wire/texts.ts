// Puts parts of a prompt back into a request's body.
import { commonItems } from "../../../compare/align.js";
import { joinSentences, QUOTE, splitSentences } from "../../../compare/parts/sentences.js";
import type { Change, Sentence, Slot } from "../../../compare/parts/types.js";
import { isObject, type Json, type JsonObject } from "../../../platform/json.js";
import { objectsOf, stringOf } from "../../../platform/json-fields.js";
import { escapeRegExp } from "../../../platform/text.js";
import type { Layout } from "./layouts.js";

type TextChange = Extract<Change, { kind: "text" }>;
type Plain = Pick<Sentence, "lead" | "text">;

const SYSTEM_KEYS = ["system", "instructions", "system_instruction", "systemInstruction"];
const TEXT_KEYS = ["content", "parts", "text"];
const ROLES: Record<string, string> = { developer: "system", model: "assistant", model_output: "assistant" };

function roleOf(item: JsonObject, inherited: string): string {
  const given = stringOf(item.role) || (item.type === "model_output" ? item.type : inherited);
  return /result|call|tool_use|thinking|reasoning/.test(stringOf(item.type)) ? "tool" : (ROLES[given] ?? given);
}

/** Maps each text of a request's prompt. Providers refuse an empty text, so what held only that is dropped. */
function mapPrompt(body: JsonObject, layout: Layout, map: (text: string, role: string) => string): void {
  const visit = (value: Json, role: string): Json | undefined => {
    if (typeof value === "string") return value && (map(value, role) || undefined);
    if (Array.isArray(value)) {
      const kept = value.map((item) => visit(item, role)).filter((item) => item !== undefined);
      return kept.length === 0 && value.length > 0 ? undefined : kept;
    }
    const key = isObject(value) && TEXT_KEYS.find((name) => value[name]);
    if (!key) return value;
    // Google's SDK gives a system prompt the role `user`.
    const mapped = visit(value[key] as Json, role === "system" ? role : roleOf(value, role));
    return mapped === undefined ? undefined : { ...value, [key]: mapped };
  };
  for (const key of [...SYSTEM_KEYS, layout.messages].filter((name) => body[name])) {
    const mapped = visit(body[key] as Json, key === layout.messages ? "user" : "system");
    if (mapped === undefined) delete body[key];
    else body[key] = mapped;
  }
}

/** `renew` gives today's value for a slot of the baseline's that the request doesn't fill. */
export function putTextsBack(
  body: JsonObject,
  layout: Layout,
  changes: readonly TextChange[],
  ids: ReadonlySet<string>,
  renew: (slot: Slot) => string,
): void {
  mapPrompt(body, layout, (text, role) => {
    const live = splitSentences(text);
    const fits = changes.filter((change) => change.role === role).map((change) => fit(change, live));
    // Several versions of one message may be known, each with some of its parts.
    const best = fits.reduce<Fit | undefined>((a, b) => (b.size > (a?.size ?? 0) ? b : a), undefined);
    return (best && rewrite(best, live, ids, renew)) ?? text;
  });
}

/** Says where a live text has each of today's sentences, and what stands in their slots. */
interface Fit {
  change: TextChange;
  found: Map<Sentence, { at: number; values: Slot[] }>;
  size: number;
}

const slotsOf = ({ pieces }: Sentence): Slot[] => pieces.filter((piece) => typeof piece !== "string");

function fit(change: TextChange, live: readonly Plain[]): Fit {
  const known = change.stretches.flatMap(({ after }) => after);
  const exact = new Set(known.map(({ text }) => text));
  const literals = ({ pieces }: Sentence): string => pieces.filter((piece) => typeof piece === "string").join("");
  const open = known
    .filter((sentence) => slotsOf(sentence).length > 0 && /\p{L}/u.test(literals(sentence)))
    .sort((a, b) => literals(b).length - literals(a).length);
  const patterns = new Map(known.map((sentence) => [sentence, patternOf(sentence)]));
  const matches = (sentence: Sentence, text: string): string[] | undefined =>
    patterns.get(sentence)?.exec(text)?.slice(1);
  const keys = live.map(({ text }) =>
    exact.has(text) ? text : (open.find((one) => matches(one, text))?.text ?? text),
  );
  const found: Fit["found"] = new Map();
  let size = 0;
  for (const [from, at] of commonItems(
    known.map(({ text }) => text),
    keys,
  ).pairs) {
    const sentence = known[from] as Sentence;
    const values = matches(sentence, (live[at] as Plain).text) ?? [];
    found.set(sentence, {
      at,
      values: slotsOf(sentence).map(({ name }, place) => ({ name, text: values[place] ?? "" })),
    });
    size += sentence.text.length;
  }
  return { change, found, size };
}

function patternOf(sentence: Sentence): RegExp | undefined {
  if (slotsOf(sentence).length === 0) return undefined;
  const source = sentence.pieces.map((piece) => (typeof piece === "string" ? escapeRegExp(piece) : "(.+?)"));
  return new RegExp(`^${source.join("")}$`, "s");
}

function rewrite(
  { change, found }: Fit,
  live: readonly Plain[],
  ids: ReadonlySet<string>,
  renew: (slot: Slot) => string,
): string | undefined {
  // Each live sentence has a list of its own, and so has the gap before it.
  const places = [...live.flatMap((sentence) => [[], [sentence]]), []] as Plain[][];
  const inWhole = [...found.values()].flatMap(({ values }) => values);
  const { stretches } = change;
  let hasChanged = false;
  for (const [index, { id, before, after, followsQuote }] of stretches.entries()) {
    if (id === undefined || !ids.has(id) || !after.every((sentence) => found.has(sentence))) continue;
    const own = after.map((sentence) => found.get(sentence) as { at: number; values: Slot[] });
    const neighbours = [
      stretches
        .slice(0, index)
        .flatMap((one) => one.after)
        .at(-1),
      stretches.slice(index).flatMap((one) => one.after)[0],
    ];
    const [previous, next] = neighbours.map((sentence) => sentence && found.get(sentence)?.at);
    const follows = neighbours[0] && !followsQuote;
    const gap =
      own[0]?.at ?? (follows ? (previous ?? Number.NaN) + 1 : neighbours[1] ? (next ?? Number.NaN) : live.length);
    // The place is in another block of this message.
    if (Number.isNaN(gap)) continue;
    for (const { at } of own) places[2 * at + 1] = [];
    const values = own.flatMap((one) => one.values);
    const fill = (slot: Slot): string => {
      const at = values.findIndex(({ name }) => name === slot.name);
      if (at >= 0) return (values.splice(at, 1)[0] as Slot).text;
      return (
        inWhole.find(({ name }) => name === slot.name && name !== slot.text && name !== QUOTE)?.text ?? renew(slot)
      );
    };
    for (const { lead, pieces } of before)
      places[2 * gap]?.push({
        lead,
        text: pieces.map((piece) => (typeof piece === "string" ? piece : fill(piece))).join(""),
      });
    hasChanged = true;
  }
  return hasChanged ? joinSentences(places.flat()) : undefined;
}

export function putMessagesBack(body: JsonObject, layout: Layout, change: Extract<Change, { kind: "messages" }>): void {
  const isOfPrompt = (item: JsonObject): boolean => roleOf(item, "user") !== "system";
  const left = [...change.after];
  mapPrompt(body, layout, (text, role) => {
    const at = left.findIndex((one) => one.role === role && one.text.includes(text));
    if (left[at]?.text.endsWith(text)) left.splice(at, 1);
    return at < 0 ? text : "";
  });
  const inList = change.before.filter(({ role }) => role !== "system" || !layout.system);
  const system = change.before.filter((one) => !inList.includes(one)).map(({ text }) => text);
  if (system.length > 0) {
    // A request that has a system prompt already gets the old one after it.
    let isFirst = true;
    mapPrompt(body, layout, (text, role) => {
      if (role !== "system" || !isFirst) return text;
      isFirst = false;
      return [text, ...system].join("\n");
    });
    if (isFirst) Object.assign(body, layout.system?.(system.join("\n")));
  }
  if (inList.length === 0) return;
  const given = body[layout.messages];
  const messages = typeof given === "string" ? [layout.message("user", given)] : objectsOf(given);
  const next = messages.filter(isOfPrompt)[change.at];
  messages.splice(
    next ? messages.indexOf(next) : messages.length,
    0,
    ...inList.map(({ role, text }) => layout.message(role, text)),
  );
  body[layout.messages] = messages;
}
