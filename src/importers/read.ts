import { messageOf } from "../core/errors.js";
import { type Json, MAX_DEPTH, nestsDeeperThan, tryParseJson } from "../core/json.js";
import { readAgentRun } from "./agent-run.js";
import { isAtif, readTrajectories, type Trajectory } from "./atif.js";
import type { Finding, LeftOut } from "./imported.js";
import { readMessageLists } from "./message-list.js";
import { readOtlp } from "./otlp/read.js";
import { isOtlp, withExactTimes } from "./otlp/spans.js";

const FORMATS =
  "OpenAI-style message lists, OTLP JSON (GenAI or OpenInference conventions), ATIF, " +
  "and the event streams of Claude Code, Codex, Pi, Gemini CLI and OpenCode";

export interface Findings {
  traces: Finding[];
  /** The files that hold nothing which can be read. */
  unreadable: LeftOut[];
}

/** Tells each file's format from what it holds. They are read together, since a trace may be spread over several. */
export function readTraces(files: Iterable<{ file: string; text: string }>): Findings {
  const found: Finding[][] = [];
  const unreadable: LeftOut[] = [];
  const exports: { file: string; value: Json }[] = [];
  const trajectories: Trajectory[] = [];
  for (const { file, text } of files) {
    const parsed = parseValues(text);
    const values = "values" in parsed ? parsed.values : [];
    if (values.length > 0 && values.every(isOtlp)) {
      for (const value of values) exports.push({ file, value });
    } else if (values.length > 0 && values.every(isAtif)) {
      const partOf = (at: number): string | undefined => (values.length > 1 ? String(at + 1) : undefined);
      for (const [at, root] of values.entries()) trajectories.push({ file, part: partOf(at), root });
    } else {
      // An agent's stream may have warnings among its lines, so it need not have parsed.
      const run = readAgentRun(file, text);
      const traces = run ? [run] : readMessageLists(file, values);
      const cause = "cause" in parsed ? parsed.cause : "its shape is that of no known trace format";
      if (traces) found.push(traces);
      else unreadable.push({ file, reason: `${cause}. The formats that can be read are ${FORMATS}` });
    }
  }
  return { traces: [...found.flat(), ...readOtlp(exports), ...readTrajectories(trajectories)], unreadable };
}

/** The items of a JSON list, the lines of JSON Lines, or the one value of any other JSON. */
function parseValues(given: string): { values: Json[] } | { cause: string } {
  if (given.trim() === "") return { cause: "it is empty" };
  const text = withExactTimes(given);
  if (nestsDeeperThan(text, MAX_DEPTH)) return { cause: `it nests past the limit of ${MAX_DEPTH} levels` };
  try {
    const value = JSON.parse(text) as Json;
    return { values: Array.isArray(value) ? value : [value] };
  } catch (error) {
    const lines = text.split("\n").flatMap((line, at) => (line.trim() === "" ? [] : [{ line, number: at + 1 }]));
    const values: Json[] = [];
    for (const { line, number } of lines) {
      const value = tryParseJson(line);
      if (value !== undefined) values.push(value);
      else return { cause: values.length > 0 ? `line ${number} is cut short, or is not JSON` : flawOf(text, error) };
    }
    return { values };
  }
}

/** The parser's own message may quote the file, secrets and all, so only its position is used. */
function flawOf(text: string, error: unknown): string {
  const position = Number(/position (\d+)/.exec(messageOf(error))?.[1]);
  if (position >= text.trimEnd().length || /end of JSON|Unterminated/.test(messageOf(error))) return "it is cut short";
  return `it is not valid JSON in UTF-8${position >= 0 ? ` at line ${text.slice(0, position).split("\n").length}` : ""}`;
}
