import { leavesOf } from "../compare/asks.js";
import { comparable } from "../compare/behaviour.js";
import { timeline } from "../core/timeline.js";
import type { CodingRecord, HttpCall, Trace } from "../core/trace.js";
import { canonicalJson, type Json } from "../platform/json.js";
import { editTraceField, splitPath } from "../redact/field-paths.js";
import { withoutVolatile } from "../redact/volatile-trace.js";
import type { Section } from "./judges/prompt.js";

// Verdicts are saved under a hash of this text, so two runs that behave alike must give the same text.

/** The most characters of one message, tool result or file's diff. */
const MAX_PART = 20_000;

const textOf = (value: Json | undefined): string => (typeof value === "string" ? value : canonicalJson(value));

/** A long text keeps its start and its end, and tells the judge how much is missing. */
export function withoutMiddle(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const gap = `\n[${text.length - limit} characters left out]\n`;
  return (text.slice(0, limit / 2) + gap + text.slice(-limit / 2)).toWellFormed();
}

const clipped = (text: string): string => withoutMiddle(text, MAX_PART);

/** Ignoring a whole field such as `output` only excuses it from comparison, so a judge still reads it, as it does dates and ids. */
function comparableForJudge(trace: Trace, ignore: readonly string[]): Trace {
  return comparable(
    { ...trace, volatile: undefined },
    ignore.filter((path) => splitPath(path).length > 1),
  );
}

/** Prose is ignored because its wording varies, and it is just what a judge is there to read. */
function holdsModelsProse({ llm_calls: calls, ...rest }: Trace, path: string): boolean {
  if (splitPath(path)[0] !== "output") return false;
  const values: Json[] = [];
  editTraceField({ ...rest, llm_calls: [] }, path, (value) => void values.push(value));
  const replies = calls.map((call) => call.output_text + canonicalJson(call.tool_calls.map((one) => one.arguments)));
  // Words alone are compared, since the reply may have escaped the rest in any way.
  const wordsOf = (text: string): string => text.replace(/\\u[\da-f]{4}|\\[nrt]|[^a-z]/gi, "");
  const written = wordsOf(replies.join());
  return [...leavesOf(values).values()].some(
    (value) =>
      typeof value === "string" && /\p{L}{2}\P{N}*\s|\P{ASCII}/u.test(value) && written.includes(wordsOf(value)),
  );
}

/** Later lines are indented, so that no text can pose as an entry of its own. */
const entry = (label: string, text: string): string => `${label}: ${text.replace(/\r\n|[\n\r\u2028\u2029]/g, "\n  ")}`;

/** The input and the output. In a conversation, the output is all that follows the first message. */
export function inputAndOutput(masked: Trace, ignore: readonly string[]): [Section, Section] {
  const withheld = ignore.filter((path) => !holdsModelsProse(masked, path));
  const { input, output, turns = [] } = comparableForJudge({ ...masked, llm_calls: [], tool_calls: [] }, withheld);
  const said = turns.flatMap((turn) => [entry("User", textOf(turn.input)), entry("Agent", textOf(turn.output))]);
  return [
    ["input", textOf(input)],
    ["output", turns.length > 1 ? said.slice(1).join("\n") : textOf(output)],
  ];
}

/** The input, every step, what a coding agent changed, and the output. */
export function wholeRun(masked: Trace, ignore: readonly string[]): Section[] {
  const [input, output] = inputAndOutput(masked, ignore);
  const trace = comparableForJudge(masked, ignore);
  const ending = trace.error === null ? [] : [entry("The agent failed", trace.error)];
  const lines = [
    ...describeSteps(trace, input[1], requestOrder(masked, ignore)),
    ...(trace.coding ? describeCodingWork(trace.coding) : []),
    ...ending,
  ];
  return [input, ["run", lines.join("\n") || "No model or tool call was seen."], output];
}

/** Requests that follow each other may have run in parallel, so they are sorted, by what is the same in every run. */
function requestOrder(masked: Trace, ignore: readonly string[]): string[] {
  const steady = withoutVolatile({ ...masked, llm_calls: [], tool_calls: [] });
  return comparableForJudge(steady, ignore).http_calls?.map(describeRequest) ?? [];
}

function describeSteps(trace: Trace, input: string, order: readonly string[]): string[] {
  const lines: string[] = [];
  const seen = new Set<Json | undefined>([input]);
  const requests: [key: string, line: string][] = [];
  const takeRequests = (): string[] =>
    requests
      .splice(0)
      .sort(([a], [b]) => Number(a > b) - Number(a < b))
      .map(([, line]) => line);
  for (const step of timeline(trace)) {
    if (step.kind === "http") {
      requests.push([order[step.index] ?? "", describeRequest(step.call)]);
      continue;
    }
    lines.push(...takeRequests());
    if (step.kind === "tool") {
      const { name, arguments: args, result, error } = step.call;
      lines.push(entry("Tool call", `${name} ${clipped(canonicalJson(args))}`));
      lines.push(error === null ? entry("Tool result", clipped(textOf(result))) : entry("Tool error", clipped(error)));
      continue;
    }
    // A coding agent's prompts are long and written by its vendor, so they are left out. Nothing is listed twice.
    for (const message of trace.coding ? [] : step.call.input_messages) {
      if (message.role === "tool" || seen.has(message)) continue;
      const text = textOf(message.content);
      if (text !== "" && !seen.has(text)) lines.push(entry(`Prompt (${message.role})`, clipped(text)));
      seen.add(message).add(text);
    }
    if (step.call.output_text !== "") lines.push(entry("Model", clipped(step.call.output_text)));
    seen.add(step.call.output_text);
  }
  return lines.concat(takeRequests());
}

function describeRequest({ method, url, body, status, error }: HttpCall): string {
  const outcome = error === undefined ? `status ${status ?? "unknown"}` : `failed: ${error}`;
  return entry("HTTP request", clipped(`${method} ${url} (${outcome})${body === null ? "" : ` ${textOf(body)}`}`));
}

function describeCodingWork({ skills_used: skills = [], changes = [] }: CodingRecord): string[] {
  const files = changes.map(({ status, path, old_path: old, binary, patch = "" }) =>
    entry(`File ${status}`, `${old ? `${old} → ` : ""}${path}\n${binary ? "(binary)" : clipped(patch)}`),
  );
  return [
    ...skills.map((skill) => entry("Skill used", skill)),
    ...(files.length > 0 ? files : ["No file was changed."]),
  ];
}
