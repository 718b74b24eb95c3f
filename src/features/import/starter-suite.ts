// Writes suite code from traces. Their text enters the code only through `literal`, never in a comment or a name.

import type { Mask } from "../../core/mask.js";
import type { Trace } from "../../core/trace.js";
import { groupBy } from "../../platform/group-by.js";
import { isObject, type Json } from "../../platform/json.js";
import { hasParallelSteps } from "./parallel.js";

export interface StarterCase {
  trace: Trace;
  /** This names the adapter function, if the trace came from a coding agent. */
  adapter: string | undefined;
}

/** An editor would hide these characters, or a terminal obey them. `JSON.stringify` escapes the first 32 itself. */
const INVISIBLE = /[\u007f-\u009f\u2028\u2029\u202a-\u202e\u2066-\u2069\ufeff\u{e0000}-\u{e007f}]/gu;
const LINE_WIDTH = 100;

function literal(value: Json): string {
  if (Array.isArray(value)) return `[${value.map(literal).join(", ")}]`;
  if (!isObject(value)) {
    return JSON.stringify(value).replace(INVISIBLE, (found) => `\\u{${found.codePointAt(0)?.toString(16)}}`);
  }
  // In code, unlike in JSON, a plain `__proto__` key sets the prototype.
  const keyOf = (key: string): string =>
    key === "__proto__" ? `[${literal(key)}]` : /^[a-z]\w*$/i.test(key) ? key : literal(key);
  const fields = Object.entries(value).map(([key, item]) => `${keyOf(key)}: ${literal(item)}`);
  return fields.length === 0 ? "{}" : `{ ${fields.join(", ")} }`;
}

const indent = (lines: string[]): string[] => lines.map((line) => `  ${line}`);

/** Lists the assertions of one turn. A trace with no turns counts as one. */
function assertionsOf({ trace, adapter }: StarterCase, turn: number): string[] {
  const [before, own] = [trace.turns?.[turn - 1], trace.turns?.[turn]];
  const calls = trace.llm_calls.slice(before?.llm_calls, own?.llm_calls);
  const tools = trace.tool_calls.slice(before?.tool_calls, own?.tool_calls);
  // A reply that was not recorded may have asked for tools, as may a turn that shows only in a prompt's history.
  const hasReplies = calls.some((call) => call.output_text) && calls.every((call) => call.output_text || call.error);
  if (tools.length === 0 && !hasReplies) return [];
  // A coding agent never takes the same path twice, so only the kinds of tool that it used are expected.
  if (adapter && tools.length > 0)
    return [...new Set(tools.flatMap(({ kind }) => kind ?? []))].map((kind) => `toolCalled(${literal(kind)})`);
  const byName = groupBy(tools, ({ name }) => name);
  if (byName.size < 2 || !hasParallelSteps(calls, tools, trace.spans ?? []))
    return [`toolSequence(${literal(tools.map(({ name }) => name))}, { strict: true })`];
  // Parallel calls may come in another order next time, so they are counted.
  const globs = [...byName.keys()].map((name) => name.replace(/[*?[]/g, "[$&]"));
  const counts = [...byName].map(
    ([name, { length }]) => `toolCalled(${literal(name)}, ${literal({ minTimes: length, maxTimes: length })})`,
  );
  return [`onlyToolsCalled(${literal(globs)})`, ...counts];
}

function fieldsOf(input: Json, assertions: string[]): string[] {
  const given = input === null ? 'input: "" /* TODO: the trace does not hold the input */' : `input: ${literal(input)}`;
  return assertions.length === 0 ? [given] : [given, `expect: [${assertions.join(", ")}]`];
}

function objectLines(fields: string[]): string[] {
  const line = `{ ${fields.join(", ")} },`;
  return line.length <= LINE_WIDTH ? [line] : ["{", ...indent(fields.map((field) => `${field},`)), "},"];
}

/** Writes one case as an item of `cases`. */
export function caseLines(starter: StarterCase): string[] {
  const { case_name, input, turns } = starter.trace;
  const name = `name: ${literal(case_name)}`;
  if (!turns) return objectLines([name, ...fieldsOf(input, assertionsOf(starter, 0))]);
  const lines = turns.flatMap((turn, at) => objectLines(fieldsOf(turn.input, assertionsOf(starter, at))));
  return ["{", ...indent([`${name},`, "turns: [", ...indent(lines), "],"]), "},"];
}

/** Lists the graders that these cases' code uses. */
export function gradersOf(cases: readonly StarterCase[]): string[] {
  const assertions = cases.flatMap((one) => (one.trace.turns ?? [one.trace]).flatMap((_, at) => assertionsOf(one, at)));
  return [...new Set(assertions.map((assertion) => assertion.slice(0, assertion.indexOf("("))))].sort();
}

/** Writes the suite's `mask` option. */
export function maskLines(masks: readonly Mask[]): string[] {
  const lines = masks.map(({ field, pattern }) => `${literal({ field, pattern: String(pattern) })},`);
  return lines.length === 0 ? [] : ["mask: [", ...indent(lines), "],"];
}

export function starterSuite(name: string, cases: readonly StarterCase[], masks: readonly Mask[]): string {
  const inputs = cases.flatMap(({ trace }) => (trace.turns ?? [trace]).map(({ input }) => input));
  const isText = inputs.every((input) => input === null || typeof input === "string");
  const imports = ["type AgentContext", ...(isText ? [] : ["type Json"]), "suite", ...gradersOf(cases)];
  const adapters = [...new Set(cases.flatMap(({ adapter }) => (adapter ? `${adapter}()` : [])))];
  return [
    `import { ${imports.join(", ")} } from "agentprdiff";`,
    "",
    "// TODO: call your agent here, and return its answer. Its model and tool calls are captured.",
    ...(cases.some(({ trace }) => trace.turns)
      ? ["// In a conversation, the context's `history` has the earlier turns."]
      : []),
    ...(adapters.length > 0
      ? [`// For a coding agent, use ${adapters.join(" or ")} instead, with a \`workspace\` folder.`]
      : []),
    `async function agent(_input: ${isText ? "string" : "Json"}, _context: AgentContext): Promise<unknown> {`,
    '  throw new Error("this suite has no agent yet: call yours in its agent function");',
    "}",
    "",
    "// Each `expect` says what the trace did. Where that was wrong, change it to what should have happened.",
    "export const imported = suite({",
    ...indent([`name: ${literal(name)},`, "agent,", ...maskLines(masks), "cases: ["]),
    ...indent(indent(cases.flatMap(caseLines))),
    "  ],",
    "});",
    "",
  ].join("\n");
}
