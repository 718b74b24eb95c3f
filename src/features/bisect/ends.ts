import { typicalTrial } from "../../compare/noise.js";
import { baselineOf } from "../../compare/write-policy.js";
import type { Baseline, Count } from "../../core/baseline.js";
import { HarnessError } from "../../platform/errors.js";
import { shortHash } from "../../platform/git/commit.js";
import { commonAncestor, resolveCommit } from "../../platform/git/repository.js";
import { trialReasons } from "../../report/notices.js";
import { countOf, exactDropTest } from "../../stats/index.js";
import { scoredOf, TRIALS_WHERE_MIXED } from "./plan.js";
import type { Sample, Tester } from "./tester.js";

/** The pass rates at the two ends must differ at this significance level, or a search would follow noise. */
const SIGNIFICANCE_LEVEL = 0.05;

export type Ends<Value> = { good: Value; bad: Value };

export async function resolveEnds(top: string, refs: Ends<string>): Promise<Ends<string>> {
  const [good, bad] = [await resolveCommit(refs.good, top), await resolveCommit(refs.bad, top)];
  if (good === bad)
    throw new HarnessError(`'${refs.good}' and '${refs.bad}' are the same commit. Give an older --good.`);
  const base = await commonAncestor(top, good, bad);
  if (base === bad)
    throw new HarnessError(`'${refs.good}' comes after '${refs.bad}', and --good must be the older. Swap them.`);
  if (base !== undefined) return { good, bad };
  throw new HarnessError(
    `'${refs.good}' and '${refs.bad}' share no history here. Give another --good or, in a shallow clone, run 'git fetch --unshallow'.`,
  );
}

export function countIn({ results }: Sample): Count {
  return countOf(scoredOf(results));
}

/** Checks that the case passes at one end and fails at the other, and sets the baseline for all commits. */
export async function verifyEnds(
  tester: Tester,
  commits: Ends<string>,
  minTrials: number,
  onSample: (end: "good" | "bad", sample: Sample) => Promise<void>,
): Promise<Ends<Sample>> {
  const label = (end: "good" | "bad"): string => `--${end} (${shortHash(commits[end])})`;
  const sampleAt = async (end: "good" | "bad", trials: number, earlier?: Sample): Promise<Sample> => {
    const sample = await tester.test(commits[end], { minTrials: trials }, earlier);
    if (sample.skipReason === undefined) return sample;
    const next = `Give another --${end}, use --setup if it needs a build or other packages, or --overlay if the suite is newer.`;
    throw new HarnessError(`the case can't be tested at ${label(end)}: ${sample.skipReason}\n${next}`);
  };

  let good = await sampleAt("good", minTrials);
  if (countIn(good).passed === 0) {
    throw new HarnessError(
      `${tester.name} already fails at ${label("good")}, in ${countIn(good).trials} of ${countIn(good).trials} trials: ${whyItFails(good)}\nGive an older --good. If it used to pass there, the cause is outside git: the model, a service or a package.`,
    );
  }
  tester.expectation = referenceBaselineOf(good);
  await onSample("good", good);
  let bad = await sampleAt("bad", minTrials);
  if (countIn(bad).passed === countIn(bad).trials) {
    throw new HarnessError(
      `${tester.name} passes at ${label("bad")}, in ${countIn(bad).trials} of ${countIn(bad).trials} trials. Commit the change that breaks it, raise -n if it fails rarely, or add --strict to look for any change in behaviour.`,
    );
  }
  if (!differSignificantly(good, bad)) {
    if (countIn(good).trials < TRIALS_WHERE_MIXED) good = await sampleAt("good", TRIALS_WHERE_MIXED, good);
    if (countIn(bad).trials < TRIALS_WHERE_MIXED) bad = await sampleAt("bad", TRIALS_WHERE_MIXED, bad);
    await onSample("good", good);
  }
  if (!differSignificantly(good, bad)) {
    const [was, now] = [good, bad].map(countIn).map(({ passed, trials }) => `${passed}/${trials}`);
    throw new HarnessError(
      `${tester.name} passed ${was} at ${label("good")} and ${now} at ${label("bad")}, which could be chance, so no commit can be blamed. Raise -n to tell them apart.`,
    );
  }
  await onSample("bad", bad);
  return { good, bad };
}

function differSignificantly(good: Sample, bad: Sample): boolean {
  const [before, now] = [countIn(good), countIn(bad)];
  return (
    (before.passed === before.trials && now.passed === 0) || exactDropTest([{ before, now }]) <= SIGNIFICANCE_LEVEL
  );
}

/** Returns the good commit's baseline or, if it has none, the one that `record` would have made there. */
function referenceBaselineOf({ run, trials, results }: Sample): Baseline | undefined {
  const [one] = run?.cases ?? [];
  const scored = trials.filter((_, at) => results[at] !== null);
  const typical = typicalTrial(scored);
  return one?.baseline ?? (typical && baselineOf(scored, typical, one?.ignore ?? []));
}

function whyItFails({ trials, results }: Sample): string {
  const trial = trials[results.indexOf(false)];
  return (trial && trialReasons(trial)[0]) ?? "it differs from the baseline of that commit";
}
