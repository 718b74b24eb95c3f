// A baseline and its recording both hold a `pair_id`, by which each shows that it belongs with the other.
import { FORMAT_VERSION, type Recording } from "../core/baseline.js";
import { fileAction, prettyJson } from "../platform/files.js";
import { fingerprint, isObject, type Json, type JsonObject } from "../platform/json.js";
import { stringifyJson } from "../platform/long-numbers.js";
import { type Loans, withLoans, withReferences } from "./borrowed.js";
import { MEND_COMMAND, MismatchError, parseStored } from "./stored-json.js";

const MISMATCH_ADVICE = `The agent is not at fault. Run: ${MEND_COMMAND}`;

const REQUEST_FIELDS = {
  llm_calls: ["model", "parameters", "tools", "input_messages"],
  tool_calls: ["name", "arguments"],
  http_calls: ["method", "url", "body"],
};

/** Responses may be edited by hand, so only the requests are checked against the id. */
function requestsFingerprint(recording: Recording): string {
  const listOf = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : []);
  return fingerprint(
    Object.entries(REQUEST_FIELDS).map(([list, fields]) =>
      listOf(recording[list]).map((step) => fields.map((field) => (isObject(step) ? step[field] : null))),
    ),
  );
}

/** The id covers the responses too. So git never merges two different recordings of a case without a conflict. */
export function encodeRecording(recording: Recording, loans: Loans = new Map()): { text: string; pair_id: string } {
  const answers = JSON.stringify(recording, (key, value) => (key === "latency_ms" || key === "exact" ? 0 : value));
  const pair_id = `${requestsFingerprint(recording)}-${fingerprint(answers)}`;
  return {
    text: recordingText({ format_version: FORMAT_VERSION, pair_id, ...withReferences(recording, loans) }),
    pair_id,
  };
}

/** Each model call takes one line, since its indentation would weigh more than its content. */
function recordingText(stored: JsonObject): string {
  const { llm_calls: calls } = stored;
  if (!Array.isArray(calls) || calls.length === 0) return prettyJson(stored);
  const lines = calls.map((call) => `    ${stringifyJson(call)}`).join(",\n");
  return prettyJson({ ...stored, llm_calls: [] }).replace(/(?<=\n {2}"llm_calls": \[)/, () => `\n${lines}\n  `);
}

export interface StoredRecording {
  recording: Recording;
  /** Files of version 1 have none. */
  pair_id: string | undefined;
  /** Its requests are the ones that its responses answered. */
  isIntact: boolean;
}

/** `check` throws a HarnessError if the recording is malformed. `lenders` give what its baseline holds. */
export function parseRecording(
  text: string,
  label: string,
  check: (json: Recording) => void,
  ...lenders: (() => Loans)[]
): StoredRecording {
  const file = {
    label,
    advice: "Restore the file from git, or replace it with 'agentprdiff record'.",
    isMendable: true,
  };
  const whole = fileAction("read", label, () => withLoans(text, lenders));
  if (whole === undefined) {
    // A conflict or other damage in the recording itself is the likelier cause.
    parseStored(text, file, () => {});
    const cause = "it refers to texts that its baseline lacks, as after an edit or a merge by hand";
    throw new MismatchError(`${label}: ${cause}.`, MISMATCH_ADVICE);
  }
  return parseStored(whole, file, ({ format_version: _, pair_id: id, refers_to_baseline: _refers, ...recording }) => {
    check(recording);
    const pair_id = typeof id === "string" ? id : undefined;
    return { recording, pair_id, isIntact: pair_id?.startsWith(`${requestsFingerprint(recording)}-`) ?? true };
  });
}

/** Finds the ids in a file's text, which has two if it holds a conflict. */
export function pairIdsIn(text: string | undefined): string[] {
  return [...(text ?? "").matchAll(/"pair_id":\s*"([0-9a-f]{12}-[0-9a-f]{12})"/g)].map(([, id]) => id as string);
}

/** Throws unless the recording is whole, and was made with the baseline, if there is one. */
export function requirePair(stored: StoredRecording, label: string, baseline: { pair_id?: string } | undefined): void {
  if (!stored.isIntact) {
    const cause = "its requests are not the ones that were recorded, as after a merge line by line";
    throw new MismatchError(`${label}: ${cause}.`, MISMATCH_ADVICE);
  }
  if (baseline && baseline.pair_id !== stored.pair_id) {
    const cause = "it was not recorded together with its baseline, as after a merge by hand or a partial checkout";
    throw new MismatchError(`${label}: ${cause}.`, MISMATCH_ADVICE);
  }
}
