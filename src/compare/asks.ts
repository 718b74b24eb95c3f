// What a model asked for, as far as it bears on a request. This tells the model's changes from the code's.
import { toolOfRequest } from "../core/timeline.js";
import { fullToolName, type HttpCall, type Trace } from "../core/trace.js";
import { groupBy } from "../platform/group-by.js";
import { canonicalJson, type Json, parseEmbeddedJson } from "../platform/json.js";

/** A tool call that a model asked for, or a reply with no tool call, which has no name. */
export interface Ask {
  /** The index of the model call, or -1. */
  turn: number;
  name: string;
  /** The arguments or the reply, by path. */
  values: Map<string, Json>;
  /** Two asks with the same key are the same. */
  key: string;
  /** Two asks with the same gist differ at most in the wording of their free text. */
  gist: string;
}

/** Every value that holds no other, by its dotted path. */
export function leavesOf(value: Json | undefined, path = "", leaves = new Map<string, Json>()): Map<string, Json> {
  const entries = typeof value === "object" && value !== null ? Object.entries(value) : [];
  for (const [key, item] of entries) leavesOf(item, path === "" ? key : `${path}.${key}`, leaves);
  return entries.length > 0 || value === undefined ? leaves : leaves.set(path, value);
}

function askOf(turn: number, name: string, given: Json): Ask {
  const values = leavesOf(given);
  values.delete("");
  // A reply in plain text has no fields, so a decision in it can't be told from its wording.
  const text = typeof given === "string" ? given : null;
  const firm = [...values].map(([path, value]) => [path, typeof value === "string" && /\s/.test(value) ? " " : value]);
  const gist = canonicalJson([name, text, Object.fromEntries(firm)]);
  return { turn, name, values, key: canonicalJson([name, given]), gist };
}

/** The asks of one comparable trace. */
export class Asks {
  readonly all: Ask[];
  readonly #trace: Trace;
  readonly #byTurn: Map<number, Ask[]>;

  constructor(trace: Trace) {
    const asked = trace.llm_calls.flatMap(({ tool_calls: calls, output_text: reply }, turn) =>
      calls.length > 0
        ? calls.map((call) => askOf(turn, fullToolName(call), call.arguments))
        : [askOf(turn, "", parseEmbeddedJson(reply) ?? reply)],
    );
    // Where no model call was seen, the tool calls are all that is known of what was asked.
    this.all = asked.length > 0 ? asked : trace.tool_calls.map((call) => askOf(-1, call.name, call.arguments));
    this.#trace = trace;
    this.#byTurn = groupBy(this.all, ({ turn }) => turn);
  }

  /** The asks that may have led to a request. */
  behind(request: HttpCall): Ask[] {
    const { llm_calls, tool_calls } = this.#trace;
    const ofTurn = (turn = -1): Ask[] => this.#byTurn.get(llm_calls.length > 0 ? turn : -1) ?? [];
    const tool = tool_calls[toolOfRequest(request, this.#trace) ?? -1];
    const named = ofTurn(tool?.llm_call).filter(({ name }) => tool && name === fullToolName(tool));
    if (!tool || named.length === 0) return ofTurn(request.llm_call);
    const key = canonicalJson([fullToolName(tool), tool.arguments]);
    const exact = named.find((ask) => ask.key === key);
    // The tool may have asked a model of its own.
    const inner = request.llm_call === tool.llm_call ? [] : ofTurn(request.llm_call).filter(({ name }) => name === "");
    return [...(exact ? [exact] : named), ...inner];
  }
}

/** Whether `others` has a counterpart of its own for each ask. */
export function areAllAmong(asks: readonly Ask[], others: readonly Ask[], by: "key" | "gist"): boolean {
  const left = groupBy(others, (ask) => ask[by]);
  return asks.every((ask) => left.get(ask[by])?.pop() !== undefined);
}

/** Each value that the user, a model or a tool gave, as text, with the first turn whose requests could carry it. */
export function givenValues(trace: Trace): Map<string, number> {
  const values = new Map<string, number>();
  const add = (value: Json | undefined, turn: number): void => {
    for (const text of Array.from(leavesOf(value).values(), String))
      if (text !== "") values.set(text, Math.min(turn, values.get(text) ?? turn));
  };
  add(trace.input, -1);
  trace.turns?.forEach((turn, at, turns) => {
    add(turn?.input, (turns[at - 1]?.llm_calls ?? 0) - 1);
  });
  trace.llm_calls.forEach(({ output_text: reply, tool_calls: calls }, turn) => {
    add([parseEmbeddedJson(reply) ?? reply, ...calls.map((call) => call.arguments)], turn);
  });
  for (const { arguments: args, result, llm_call: turn = -1 } of trace.tool_calls) {
    if (trace.llm_calls.length === 0) add(args, -1);
    // A result may echo its own turn's requests, so it accounts only for later ones.
    add(result, turn + 1);
  }
  return values;
}
