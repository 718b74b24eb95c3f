import type { Count } from "../../../core/baseline.js";
import type { CaseRun, Run } from "../../../core/run.js";
import { jsonEqual, toJsonValue } from "../../../platform/json.js";
import { exactDropTest, exactRiseTest } from "../../../stats/index.js";
import type { GateOptions, OpenRecord } from "./open.js";
import { type RecordedCase, type SkillRecord, writeRecord } from "./record.js";
import { type Sampler, samplesOf } from "./samples.js";
import { DEFAULT_ALPHA, type Draft } from "./standard.js";

/** This says what `--record` did with the file. It is `incomplete` if trials were missing, and nothing was written. */
export type Saved = { file: string; written: "created" | "updated" | "unchanged" | "incomplete" };

/** `cases` are those of the run that the draft lists, in its order. */
export function saveRecord(
  { root, name, file, own }: OpenRecord,
  draft: Draft,
  { run, cases, sampler }: { run: Run; cases: readonly CaseRun[]; sampler: Sampler },
  { reason, force }: GateOptions,
): Saved {
  const samples = cases.map((one) => samplesOf(one, sampler));
  const isWhole = cases.every(({ rules }, at) => (samples[at]?.length ?? 0) >= rules.repeats);
  if (run.stopped || !isWhole) return { file, written: "incomplete" };
  const counted = samples.map((some, at): RecordedCase => {
    const times = (measure: "passed" | "fired"): number => some.filter((sample) => sample[measure]).length;
    const fired = some[0]?.fired === undefined ? undefined : times("fired");
    return { ...(draft.cases[at] as RecordedCase), trials: some.length, passed: times("passed"), fired };
  });
  const { kind, agent, settings, description, digest } = draft;
  const record: SkillRecord = { kind, agent, reason, settings, description, digest, cases: counted };
  if (own && !force && fits(record, own)) return { file, written: "unchanged" };
  writeRecord(root, name, record);
  return { file, written: own ? "updated" : "created" };
}

/** The same text in the same set-up leaves its record alone, unless the counts moved by more than chance explains. */
function fits(now: SkillRecord, before: SkillRecord): boolean {
  const withoutResults = ({ cases, settings, digest }: SkillRecord): unknown =>
    toJsonValue([settings, digest, cases.map((one) => [one.name, one.digest, one.trials])]);
  if (!jsonEqual(withoutResults(now), withoutResults(before))) return false;
  if (now.reason !== undefined && now.reason !== before.reason) return false;
  return (["passed", "fired"] as const).every((measure) => {
    const countOf = (one: RecordedCase): Count => ({ passed: one[measure] ?? 0, trials: one.trials });
    const pairs = now.cases.map((one, at) => ({
      before: countOf(before.cases[at] as RecordedCase),
      now: countOf(one),
    }));
    // One case that turned over could hide among the others, or behind one that turned the other way.
    const hasTurned = pairs.some((pair) => Math.abs(pair.now.passed - pair.before.passed) === pair.now.trials);
    return !hasTurned && Math.min(exactDropTest(pairs), exactRiseTest(pairs)) > DEFAULT_ALPHA / 2;
  });
}
