import { linesOf } from "../../agents/coding/streams/events.js";
import { AGENT_SPECS, titlesOf } from "../../agents/coding/table.js";
import { HarnessError } from "../../platform/errors.js";
import { type Json, MAX_DEPTH, nestsDeeperThan, tryParseJson, whyNotJson } from "../../platform/json.js";
import { secretsInJson } from "../../redact/source-secrets.js";
import { MAX_EXPANDED_ITEMS } from "../../store/abridge.js";
import { readAgentRun } from "./agent-run.js";
import { isAtif, readTrajectories, type Trajectory } from "./atif.js";
import { isClaudeLog, readClaudeLogs } from "./claude-log/sessions.js";
import { type ExportRecord, findRecords, groupRecords } from "./exports/find.js";
import { type LeftOut, MAX_TRACES, type ReadResult } from "./imported.js";
import { readMessageLists } from "./message-list.js";
import { readSpanGroups } from "./otlp/read.js";
import { groupSpans, isOtlp, withExactTimes } from "./otlp/spans.js";

/** Each prompt repeats the one before, so a small file of long conversations can fill the memory. */
const LIMITS = { traces: MAX_TRACES, "model calls": 1_000_000, "messages in all prompts": 20_000_000 };

const TOO_LARGE = `its prompts hold over ${MAX_EXPANDED_ITEMS} messages in all, the limit for one baseline. Import a part of it`;

const FORMATS =
  "the JSON exports of Langfuse, LangSmith, Phoenix, Braintrust and Jaeger, OTLP JSON, lists of OpenTelemetry spans, " +
  `OpenAI-style message lists, ATIF v1, and the session logs or event streams of ${titlesOf(AGENT_SPECS)}`;

/** Python's `json` module writes these for a data frame's empty cells. */
const PYTHON_NUMBER = /": (NaN|-?Infinity)\s*[,}]/;
const HAS_PYTHON_NUMBER =
  'it holds NaN or Infinity, which JSON lacks. Save a data frame with to_json(orient="records")';

export interface ReadResults {
  traces: ReadResult[];
  /** These files hold nothing that can be read. */
  unreadable: LeftOut[];
  /** The files give these away, maybe in a part that no trace keeps. */
  secrets: Set<string>;
}

/** Detects each file's format from its content. The files are read together, since a trace may span several. */
export function readTraces(files: Iterable<{ file: string; text: string }>): ReadResults {
  const traces: ReadResult[] = [];
  const room = { ...LIMITS };
  const add = (found: Iterable<ReadResult>): void => {
    for (const one of found) traces.push(withinLimits(one, room));
  };
  const unreadable: LeftOut[] = [];
  const secrets = new Set<string>();
  const exports: { file: string; value: Json }[] = [];
  const trajectories: Trajectory[] = [];
  const records: (ExportRecord & { file: string })[] = [];
  const logs: { file: string; values: Json[] }[] = [];
  for (const { file, text } of files) {
    const { values = [], cause = "its shape is that of no known trace format" } = parseValues(text);
    // A stream with warnings among its events has no values, and is read line by line.
    const content = values.length > 0 ? values : Array.from(linesOf(text), ({ line }) => line);
    for (const secret of secretsInJson(content)) secrets.add(secret);
    if (isOtlp(values)) {
      const exact = withExactTimes(text);
      for (const value of exact === text ? values : (parseValues(exact).values ?? [])) exports.push({ file, value });
    } else if (values.length > 0 && values.every(isAtif)) {
      const partOf = (at: number): string | undefined => (values.length > 1 ? String(at + 1) : undefined);
      for (const [at, root] of values.entries()) trajectories.push({ file, part: partOf(at), root });
    } else if (isClaudeLog(values)) logs.push({ file, values });
    else {
      const run = readAgentRun(file, text, values);
      const before = traces.length;
      add(run ? [run] : readMessageLists(file, values));
      if (traces.length > before) continue;
      let stray: number | undefined;
      const found = findRecords(values, (number) => (stray ??= number));
      if (stray)
        unreadable.push({ file, reason: `item ${stray} of its list is not a span, so a trace may be incomplete` });
      else if (found.length === 0)
        unreadable.push({ file, reason: `${cause}. The formats that can be read are ${FORMATS}` });
      else for (const one of found) records.push({ ...one, file });
    }
  }
  add(readSpanGroups([...groupSpans(exports), ...groupRecords(records)]));
  add(readClaudeLogs(logs));
  add(readTrajectories(trajectories));
  return { traces, unreadable, secrets };
}

/** Takes a trace's share out of `room`, and stops the import as soon as that is used up. */
function withinLimits(found: ReadResult, room: typeof LIMITS): ReadResult {
  const { file, part } = found;
  const take = (what: keyof typeof LIMITS, count: number): void => {
    room[what] -= count;
    if (room[what] >= 0) return;
    const limit = `${LIMITS[what]} ${what}`;
    throw new HarnessError(`${file}: with it, the import is over the limit of ${limit}. Import fewer at once.`);
  };
  const calls = ("trace" in found && found.trace.llm_calls) || [];
  take("traces", 1);
  take("model calls", calls.length);
  for (const call of calls) take("messages in all prompts", call.input_messages.length);
  const items = calls.reduce((sum, call) => sum + call.input_messages.length + (call.tools?.length ?? 0), 0);
  // If we noticed this only on writing, the import would end with some baselines saved and no suite.
  return items > MAX_EXPANDED_ITEMS ? { file, part, reason: TOO_LARGE } : found;
}

/** Returns a JSON list's items, the lines of JSON Lines, or any other JSON as one value, or else says why not. */
function parseValues(text: string): { values?: Json[]; cause?: string } {
  if (text.trim() === "") return { cause: "it is empty" };
  if (nestsDeeperThan(text, MAX_DEPTH)) return { cause: `it nests past the limit of ${MAX_DEPTH} levels` };
  try {
    const value = JSON.parse(text) as Json;
    return { values: Array.isArray(value) ? value : [value] };
  } catch (error) {
    // Python's console exporter prints one indented object after another.
    const printed = /^\s*\{\r?\n/.test(text) ? tryParseJson(`[${text.replace(/^\}(?=\s*^\{)/gm, "},")}]`) : undefined;
    if (Array.isArray(printed)) return { values: printed };
    const values: Json[] = [];
    for (const { line, number } of linesOf(text)) {
      const value = tryParseJson(line);
      if (value !== undefined) values.push(value);
      else if (PYTHON_NUMBER.test(text)) return { cause: HAS_PYTHON_NUMBER };
      else if (values.length > 0) return { cause: `line ${number} is cut short, or is not JSON` };
      else return { cause: whyNotJson(text, error) };
    }
    return { values };
  }
}
