// A skill's body, or a document that instructions name, steers only the trials that load it. So a trace lists the files
// of such a group only if it loaded them, or if they are to be compared with a baseline that did.
import { groupBy } from "../platform/group-by.js";
import type { CodingRecord, Trace, TrackedInput } from "./trace.js";

/** The groups whose files a record lists in full. */
export function listedGroups({ inputs_loaded = [], inputs_compared = [] }: CodingRecord): string[] {
  return [...inputs_loaded, ...inputs_compared];
}

export function inputsWithin(inputs: readonly TrackedInput[], groups: readonly string[]): TrackedInput[] {
  // An ignored item is null.
  return inputs.filter((input) => input && (input.group === undefined || groups.includes(input.group)));
}

/** Keeps, of all that an agent was given, what it loaded and what one of these earlier traces did. */
export function withReachingInputs(coding: CodingRecord, earlier: readonly (Trace | undefined)[]): CodingRecord {
  const { inputs, inputs_loaded: loaded = [] } = coding;
  if (!inputs) return coding;
  const before = new Set(earlier.flatMap((trace) => trace?.coding?.inputs_loaded ?? []));
  const compared = [...before].filter((group) => !loaded.includes(group)).sort();
  return {
    ...coding,
    inputs: inputsWithin(inputs, [...loaded, ...compared]),
    ...(compared.length > 0 && { inputs_compared: compared }),
  };
}

/** A baseline stands for all its trials, so it holds what any of them loaded, and no more. */
export function withInputsOfAll(typical: Trace, traces: readonly Trace[]): Trace {
  if (!typical.coding?.inputs) return typical;
  const { inputs_compared: _, ...coding } = typical.coding;
  const loaded = [...new Set(traces.flatMap((trace) => trace.coding?.inputs_loaded ?? []))].sort();
  const all = inputsWithin(
    [typical, ...traces].flatMap((trace) => trace.coding?.inputs ?? []),
    loaded,
  );
  const inputs = Array.from(groupBy(all, inputName).values(), ([first]) => first).sort(byInputName);
  return { ...typical, coding: { ...coding, inputs, inputs_loaded: loaded } };
}

/** A SKILL.md is two inputs, since its front matter reaches every case. */
export function inputName({ path, kind, by_setup }: TrackedInput): string {
  const name = kind === "description" ? `${path} (front matter)` : path;
  return by_setup ? `${name} after setup` : name;
}

export function byInputName(left: TrackedInput, right: TrackedInput): number {
  return inputName(left) < inputName(right) ? -1 : 1;
}
