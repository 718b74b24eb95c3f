// Compares what steered two trials of a coding agent.
import type { CodingRecord, Trace, TrackedInput } from "../core/trace.js";
import { inputName, inputsWithin, listedGroups } from "../core/tracked-inputs.js";

/** Leaves two traces with only the inputs that both know. What one of them doesn't list is unknown, and not removed. */
export function withCommonInputs(pair: readonly [Trace, Trace]): [Trace, Trace] {
  const [left, right] = pair.map(({ coding }) => coding);
  const areKnown = left?.inputs !== undefined && right?.inputs !== undefined;
  const groups = areKnown ? listedGroups(left).filter((group) => listedGroups(right).includes(group)) : [];
  const common = (own: CodingRecord, other: CodingRecord | undefined): CodingRecord => {
    const { inputs = [], options, inputs_loaded: _loaded, inputs_compared: _compared, ...rest } = own;
    if (!areKnown) return rest;
    // Windows doesn't say which files can be run.
    const modes = new Set(other?.inputs?.flatMap((one) => (one?.executable === undefined ? [] : one.path)));
    const kept = inputsWithin(inputs, groups).map(({ executable, ...one }) =>
      modes.has(one.path) && executable !== undefined ? { ...one, executable } : one,
    );
    // A skill's hash covers its body too, which may not have reached this case.
    return { ...rest, options, inputs: kept, skills_installed: [] };
  };
  return pair.map((trace, at) =>
    trace.coding ? { ...trace, coding: common(trace.coding, at === 0 ? right : left) } : trace,
  ) as [Trace, Trace];
}

/** An input as a diff shows it. */
export function inputText(input: TrackedInput | undefined): string {
  if (!input) return "";
  const mode = input.executable === false ? "(not executable)\n" : "";
  return mode + (input.text ?? `(binary or large, with the hash ${input.sha256?.slice(0, 12)})`);
}

export type InputPair = { name: string; before: TrackedInput | undefined; after: TrackedInput | undefined };

/** Lists the inputs that differ between two comparable records. */
export function changedInputs(before: CodingRecord | undefined, after: CodingRecord | undefined): InputPair[] {
  const [old, now] = [before, after].map((coding) => new Map(coding?.inputs?.map((one) => [inputName(one), one])));
  return [...new Set([...(old?.keys() ?? []), ...(now?.keys() ?? [])])]
    .sort()
    .map((name) => ({ name, before: old?.get(name), after: now?.get(name) }))
    .filter((pair) => !pair.before || !pair.after || inputText(pair.before) !== inputText(pair.after));
}
