import { gateOf } from "../../compare/case-gate.js";
import { computeCaseVerdict } from "../../compare/outcome.js";
import { baselineOf } from "../../compare/write-policy.js";
import type { Count } from "../../core/baseline.js";
import type { CheckOptions } from "../../engine/options.js";
import type { Commit } from "../../platform/git/commit.js";
import { describeCommits } from "../../platform/git/history.js";
import { repositoryRoot } from "../../platform/git/repository.js";
import { classifyCommit, countOf } from "../../stats/index.js";
import { type CheckoutOptions, withCheckout } from "./checkout.js";
import { countIn, type Ends, resolveEnds, verifyEnds } from "./ends.js";
import { markCommit, startBisect } from "./git-bisect.js";
import { type Sampling, scoredOf } from "./plan.js";
import { type Sample, SearchStopped, Tester } from "./tester.js";
import type { Bisection, TestedCommit } from "./types.js";

const TRIALS_AT_AN_END = 5;
/** If this many commits in a row can't be scored, the provider is probably at fault, and the search stops. */
const MAX_UNSCORED_COMMITS = 5;

export interface BisectRequest extends CheckoutOptions, Ends<string> {
  pattern: string;
  /** `repeats` is the minimum number of trials at each commit, and 1 trusts a single trial. */
  options: CheckOptions;
  /** This command takes a job file, and calls `runJob` in a new process. */
  command: readonly string[];
  onTested(tested: TestedCommit): void;
}

type Finding = TestedCommit & { sample: Sample };

/** Finds the commit that broke a case. */
export async function bisect(request: BisectRequest): Promise<Bisection> {
  const top = await repositoryRoot();
  const ends = await resolveEnds(top, request);
  return withCheckout(top, ends.bad, request, async (checkout) => {
    const tester = new Tester(checkout, request.command, request.pattern, {
      ...request.options,
      signal: request.signal,
    });
    const findings = new Map<string, Finding>();
    const note: Search["note"] = async (hash, mark, sample) => {
      const [commit] = (await describeCommits(top, [hash])) as [Commit];
      const tested = { commit, mark, count: countIn(sample), skipped_reason: sample.skipReason };
      findings.set(hash, { ...tested, sample });
      request.onTested(tested);
    };
    const latest = (mark: "good" | "bad"): Finding | undefined =>
      [...findings.values()].findLast((one) => one.mark === mark);

    let suspects: Commit[] = [];
    let stopped: Bisection["stopped"];
    try {
      const hashes = await search(
        { tester, findings, note, worktree: checkout.worktree, options: request.options },
        ends,
      );
      suspects = await describeCommits(top, hashes);
    } catch (error) {
      // Ctrl-C also ends a git that is reading, which then fails.
      const stop = request.signal?.aborted ? new SearchStopped("interrupt", "Interrupted.") : error;
      if (!(stop instanceof SearchStopped)) throw error;
      const [good = ends.good, bad = ends.bad] = [latest("good")?.commit.hash, latest("bad")?.commit.hash];
      stopped = { cause: stop.by, message: stop.message, good, bad };
    }
    const bad = latest("bad");
    const parent = findings.get(bad?.commit.parents[0] ?? "");
    const good = parent?.mark === "good" ? parent : latest("good");
    return {
      name: tester.found,
      tested: [...findings.values()].map(({ sample: _sample, ...tested }) => tested),
      suspects,
      evidence: good && bad && !stopped ? evidenceOf(good, bad) : undefined,
      stopped,
      trials: tester.trials,
      cost_usd: tester.costUsd,
    };
  });
}

interface Search {
  tester: Tester;
  findings: ReadonlyMap<string, Finding>;
  note(hash: string, mark: TestedCommit["mark"], sample: Sample): Promise<void>;
  worktree: string;
  options: CheckOptions;
}

async function search({ tester, findings, note, worktree, options }: Search, ends: Ends<string>): Promise<string[]> {
  const repeats = options.replay ? 1 : options.repeats;
  const samples = await verifyEnds(tester, ends, repeats ?? TRIALS_AT_AN_END, (end, sample) =>
    note(ends[end], end, sample),
  );
  const pooled = (mark: "good" | "bad"): Count =>
    countOf([...findings.values()].flatMap((one) => (one.mark === mark ? scoredOf(one.sample.results) : [])));

  let step = await startBisect(worktree, ends);
  for (let faults = 0; "next" in step; ) {
    const pools = repeats === 1 ? undefined : { good: pooled("good"), bad: pooled("bad") };
    const sampling: Sampling = { minTrials: repeats ?? 1, pools };
    const sample = await tester.test(step.next, sampling);
    // A commit with a stale recording is skipped, unless the bad end also fails by a replay miss.
    if (missOf(samples.bad) === undefined) sample.skipReason ??= missOf(sample);
    const mark = markOf(sample, sampling);
    await note(step.next, mark, sample);
    faults = mark === "skip" && sample.trials.some(({ fault }) => fault) ? faults + 1 : 0;
    if (faults === MAX_UNSCORED_COMMITS)
      throw new SearchStopped(
        "fault",
        `Stopped early, with no verdict at ${faults} commits in a row: ${sample.skipReason}`,
      );
    step = await markCommit(worktree, step.next, mark);
  }
  return step.suspects;
}

function missOf({ trials }: Sample): string | undefined {
  const miss = trials[0]?.replay?.miss;
  return miss && `its replay missed: ${miss.summary}`;
}

function markOf({ skipReason, results }: Sample, { pools }: Sampling): TestedCommit["mark"] {
  if (skipReason !== undefined) return "skip";
  const isGood = pools ? classifyCommit(pools, scoredOf(results)) === "good" : results.includes(true);
  return isGood ? "good" : "bad";
}

/** Compares with the last good commit, since against the baseline a harmless earlier change would show first. */
function evidenceOf(good: Finding, bad: Finding): Bisection["evidence"] {
  const passing = good.sample.trials[good.sample.results.indexOf(true)];
  const failing = bad.sample.trials[bad.sample.results.indexOf(false)];
  const { run } = bad.sample;
  const [one] = run?.cases ?? [];
  if (!passing || !failing || !run || !one) return undefined;
  const baseline = baselineOf([passing], passing, one.ignore);
  const verdict = computeCaseVerdict(
    { ...one, baseline, evidence: undefined, rules: { repeats: 1 }, trials: [failing] },
    run,
    gateOf(run),
  );
  return { verdict, good: good.commit, bad: bad.commit };
}
