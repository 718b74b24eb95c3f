import { checkRecording, wouldReplay } from "../../capture/recording.js";
import { carriedAcceptances } from "../../compare/blocking-changes.js";
import { differsFrom } from "../../compare/changes.js";
import { samplesOf } from "../../compare/outcome.js";
import { decideWrite } from "../../compare/write-policy.js";
import { type Baseline, fullName } from "../../core/baseline.js";
import { type CaseVerdict, heldTrial, type Trial, trialStatus } from "../../core/run.js";
import { recordTestsCommand } from "../../core/test-command.js";
import { catchHarnessError, HarnessError, isHarnessError } from "../../platform/errors.js";
import { groupBy } from "../../platform/group-by.js";
import { ownCommand } from "../../platform/own-command.js";
import { plural, shellQuote } from "../../platform/text.js";
import { parseBaseline } from "../../store/baseline-format.js";
import { diskBaselines, readRecording, rewriteBaseline, stampOf, writeBaseline } from "../../store/baselines.js";
import { paired, putCaseFiles } from "../../store/case-files.js";
import { asOneChange } from "../../store/changes.js";
import { moveRenamed } from "../../store/moves.js";
import { caseFile } from "../../store/names.js";
import { readRejection } from "../../store/rejections.js";
import { runFolder } from "../../store/runs.js";
import { shareTexts } from "../../store/share.js";
import { cleanReason } from "../baselines/record.js";
import { adoptSuiteRecording } from "../baselines/suite-recordings.js";
import { DEFAULT_ROOT } from "../options.js";
import type { Candidate } from "./candidates.js";

type Written = "created" | "updated" | "unchanged" | "moved";

export type Acceptance = { name: string } & ({ result: Written } | { result: "refused"; why: string });

/** A suite's cases share its recording, so they are accepted as one change. */
export function acceptCases(
  root: string,
  all: readonly Candidate[],
  reason: string | undefined,
): Map<Candidate, Acceptance> {
  const suites = [...groupBy(all, ({ verdict }) => verdict.run.suite_name).values()];
  const acceptSuite = (ofSuite: Candidate[]): [Candidate, Acceptance][] => {
    const results = ofSuite.map((one): [Candidate, Acceptance] => [one, acceptOne(root, one, reason)]);
    shareTexts(
      root,
      ofSuite.map(({ verdict }) => verdict.run),
    );
    return results;
  };
  return new Map(suites.flatMap((ofSuite) => asOneChange(root, () => acceptSuite(ofSuite))));
}

/** Makes a saved trace the baseline, unless that would lose something. */
export function acceptCase(root: string, candidate: Candidate, reason: string | undefined): Acceptance {
  const acceptance = acceptOne(root, candidate, reason);
  if (acceptance.result !== "refused") shareTexts(root, [candidate.verdict.run]);
  return acceptance;
}

function acceptOne(root: string, candidate: Candidate, givenReason: string | undefined): Acceptance {
  const reason = cleanReason(givenReason);
  const name = fullName(candidate.verdict.run);
  const result = catchHarnessError(() => asOneChange(root, () => moveAndWrite(root, candidate, reason)));
  return isHarnessError(result) ? { name, result: "refused", why: result.message } : { name, result };
}

function moveAndWrite(root: string, candidate: Candidate, reason: string | undefined): Written {
  const { run, outcome } = candidate.verdict;
  overturnRejection(root, candidate);
  if (candidate.run.mode === "record") return "unchanged";
  const isMoved = moveRenamed(root, [run]).length > 0;
  const isAsRecorded = !candidate.isAskedFor && (outcome === "pass" || outcome === "flaky");
  const result = isAsRecorded ? "unchanged" : write(root, candidate, reason);
  return isMoved && result === "unchanged" ? "moved" : result;
}

/** A rejection may have taken the case's files out of the root, and a suite's own recording goes with its last case. */
function overturnRejection(root: string, { verdict, run, suite, isAskedFor, isShown }: Candidate): void {
  const rejection = readRejection(root, runFolder(root, run.id), verdict.run);
  if (rejection && !isAskedFor && !isShown)
    throw new HarnessError(`it was rejected in '${ownCommand()} ui'. To accept it after all, name it with --case.`);
  if (!rejection?.set_aside) return;
  putCaseFiles(root, paired(verdict.run, rejection.set_aside));
  adoptSuiteRecording(root, run.id, suite ?? { name: verdict.run.suite_name }, "some");
}

function write(root: string, candidate: Candidate, reason: string | undefined): "created" | "updated" | "unchanged" {
  const { run } = candidate.verdict;
  const samples = samplesOf(run);
  const againstExisting = samples.length > 0 ? samples : run.trials;
  const trials = againstExisting.map(withRelativeGradesPassing);
  const disk = diskBaselines(root);
  const text = disk.text(caseFile(run));
  const existing =
    text === undefined ? undefined : parseBaseline(text, disk.label(caseFile(run)), disk.shared(caseFile(run)));
  const isAsCompared = stampOf(text) === run.baseline_stamp;
  if (existing?.noise && isAsCompared && repeatsOwnBaseline(candidate.verdict)) {
    if (reason === undefined || reason === existing.reason) return "unchanged";
    rewriteBaseline(root, run, (stored) => ({ ...stored, reason }));
    return "updated";
  }
  requireSafe(candidate, trials, existing, { root, reason });

  // The run's own copy is under the masks of that day, and has verdicts where a Python baseline has none.
  const compared = isAsCompared && existing ? (run.replayed_baseline ?? run.baseline) : existing;
  const isNewReason = reason !== undefined && reason !== existing?.reason;
  const isStale = isNewReason || isRecordingStale(root, candidate, trials);
  const request = {
    existing: compared,
    trials,
    ignore: run.ignore,
    allowances: run.allowances,
    reason,
    force: false,
    isStale,
  };
  const decision = decideWrite({
    ...request,
    againstExisting: isAsCompared && !run.replayed_baseline ? againstExisting : trials,
  });
  if (decision === "unchanged") return decision;
  if (decision === "kept")
    throw new HarnessError(`the agent did not finish (${trials[0]?.trace.error}), and that never becomes a baseline.`);
  // Adding a reason to a trace that was already accepted loses nothing.
  const onlyAddsReason =
    isNewReason && decideWrite({ ...request, againstExisting: trials, isStale: false }) === "unchanged";
  if (!isAsCompared && !onlyAddsReason)
    throw new HarnessError(`its baseline has changed since that run. Run '${ownCommand()} check' again, then accept.`);
  // The trial's own grades say whether a failed comparison is still the one that was accepted.
  const grades = againstExisting[trials.indexOf(decision.from)]?.grades ?? [];
  const accepted = existing ? carriedAcceptances(existing, decision.baseline, grades) : [];
  const baseline = { ...decision.baseline, accepted: accepted.length > 0 ? accepted : undefined };
  writeBaseline(root, baseline, decision.from.recording, run);
  adoptSuiteRecording(root, candidate.run.id, candidate.suite ?? { name: run.suite_name }, "some");
  return existing ? "updated" : "created";
}

/** Under `--base` a case can fail though it does just what the working tree's baseline holds. */
function repeatsOwnBaseline({ run, outcome }: CaseVerdict): boolean {
  const own = run.replayed_baseline;
  const repeats = ({ trace, fault, replay }: Trial): boolean =>
    own !== undefined && !fault && !replay?.miss && !differsFrom(own, trace, run.ignore);
  return outcome === "pass" || run.trials.every(repeats);
}

function withRelativeGradesPassing(trial: Trial): Trial {
  return {
    ...trial,
    grades: trial.grades.map((grade) =>
      grade.relative && grade.status !== "error" ? { ...grade, status: "pass" } : grade,
    ),
  };
}

function requireSafe(
  { verdict, run, isUnmasked, isAskedFor }: Candidate,
  trials: Trial[],
  existing: Baseline | undefined,
  flags: { root: string; reason: string | undefined },
): void {
  const record = (repeats: number): string => {
    const ofTest = recordTestsCommand([verdict.run], { reuses: false, sendsWrites: false });
    if (ofTest) return ofTest;
    const words = ["record", ...(verdict.run.file ? [verdict.run.file] : run.files), "--case", fullName(verdict.run)];
    if (repeats > 1) words.push("-n", String(repeats));
    if (flags.root !== DEFAULT_ROOT) words.push("--root", flags.root);
    // This command names the case, so with a blanket reason it would accept changes that nobody has seen.
    if (flags.reason !== undefined && isAskedFor) words.push("--reason", flags.reason);
    return [ownCommand(), ...words.map(shellQuote)].join(" ");
  };
  const recorded = existing?.noise?.trials ?? 1;
  if (isUnmasked) {
    throw new HarnessError(`its trace holds something that today's masks remove. Run: ${record(recorded)}`);
  }
  if (run.settings.model) {
    throw new HarnessError(
      `that run used --model ${run.settings.model}, which the agent itself doesn't ask for. Change the agent's model, then run: ${record(recorded)}`,
    );
  }
  if (heldTrial(verdict.run)) {
    const send =
      recordTestsCommand([verdict.run], { reuses: true, sendsWrites: true }) ??
      `${record(recorded)} --replay-or-live --allow-writes`;
    throw new HarnessError(
      `a write was held back, so there is no whole trace. List it in reads, answer it from network: { stubs }, or send it: ${send}`,
    );
  }
  if (trials.some((trial) => trial.replay?.miss))
    throw new HarnessError(`its replay missed, so there is no whole trace. Run: ${record(recorded)}`);
  if (trials.some((trial) => trialStatus(trial) === "unscored"))
    throw new HarnessError(`it has no verdict: ${verdict.summary}`);
  // The gate's extra trials were chosen by a failure, so they would give too low a count.
  const unbiased = Math.min(trials.length, verdict.run.rules.repeats);
  if (unbiased < recorded || unbiased < trials.length) {
    throw new HarnessError(
      `its baseline holds ${plural(recorded, "trial")}, and this run has ${unbiased} to put in their place. Run: ${record(recorded)}`,
    );
  }
  if (trials.length > 1 && trials.some(({ grades }) => grades.some(({ relative }) => relative))) {
    throw new HarnessError(
      `its trials must be graded against each other, which only record does. Run: ${record(trials.length)}`,
    );
  }
}

function isRecordingStale(root: string, { verdict: { run } }: Candidate, [trial, another]: Trial[]): boolean {
  if (!trial?.recording || another) return false;
  const saved = catchHarnessError(() => readRecording(root, run, checkRecording));
  return isHarnessError(saved) || !wouldReplay(saved, trial.recording, trial.trace, [], run.ignore);
}
