import { openChanges, type Run } from "../core/run.js";
import { recordTestsCommand } from "../core/test-command.js";
import { shellQuote } from "../platform/text.js";
import { acceptByName, isWholeCase } from "./blocking-changes.js";
import type { CaseView } from "./case-view.js";
import { caseFlags, commandLine, DEFAULT_ROOT, SOME_REASON } from "./command-line.js";
import { isWorseThanHistory } from "./decline-steps.js";

/** A command to type next, and what for. */
export interface NextStep {
  purpose: string;
  command: string;
}

/** Naming more cases than this makes a command too long to read, so the filter is left out where that costs nothing. */
const MAX_NAMED_CASES = 8;
const LOADS_SUITES = /^(npx )?agentprdiff (record|check|review|prune)\b/;
const RUNS_SUITES = /^(npx )?agentprdiff (record|check|review)\b/;

function selecting(cases: readonly CaseView[]): string[] {
  return caseFlags(cases.map(({ name }) => name));
}

/**
 * The command that records these cases again. After a run against the recording, it sends no recorded write again. It has
 * no reason, since that would accept, for the cases that it names, changes that nobody has seen yet.
 */
export function recordAgain(
  cases: readonly CaseView[],
  root: string | undefined,
  files: readonly string[] = [],
): string {
  const own = [...new Set(cases.map(({ run }) => run.file))];
  const paths = own.includes(undefined) || own.length > MAX_NAMED_CASES ? files : (own as string[]);
  const reuses = cases.every(({ run }) => run.trials.some(({ replay }) => replay !== undefined));
  // Without the flag, the write that missed would be held back.
  const sends = reuses && cases.some(missedAWrite) ? ["--allow-writes"] : [];
  const ofTests = recordTestsCommand(
    cases.map(({ run }) => run),
    { reuses, sendsWrites: sends.length > 0 },
  );
  if (ofTests) return ofTests;
  const selection = reuses && sends.length === 0 && cases.length > MAX_NAMED_CASES ? [] : selecting(cases);
  return commandLine(["record", ...paths, ...selection, ...(reuses ? ["--replay-or-live"] : []), ...sends], root);
}

function isMiss({ miss }: CaseView): boolean {
  return miss !== undefined;
}

function missedAWrite({ isHeld, shown }: CaseView): boolean {
  return isHeld || shown?.replay?.miss?.write === true;
}

/** What to type after this run, the most pressing first. Given only some of its cases, `accept` names them. */
export function nextSteps(run: Run, cases: readonly CaseView[], root: string | undefined): NextStep[] {
  // These commands can't repeat a run that another command made.
  if (run.kind !== run.mode) return [];
  const steps: NextStep[] = [];
  const add = (purpose: string, words: string[]): number => steps.push({ purpose, command: commandLine(words, root) });
  const again = [run.mode, ...run.files, ...settingsFlags(run)];
  const errors = cases.filter(({ outcome }) => outcome === "error");

  if (run.stopped && run.stopped.cause !== "bail" && run.mode !== "review")
    add("Finish the run", [...again, "--resume"]);
  else if (errors.length > 0) {
    const many = run.mode === "check" ? ["--failed"] : [];
    add("Once the errors are fixed", [...again, ...(errors.length > MAX_NAMED_CASES ? many : selecting(errors))]);
  }
  const isAllSkipped = cases.length > 0 && cases.every(({ outcome }) => outcome === "skipped");
  if (run.settings.replay === "replay" && !run.stopped && isAllSkipped) {
    const live = settingsFlags({ ...run, settings: { ...run.settings, replay: "live" } });
    add("To run them against the model", [run.mode, ...run.files, ...live]);
  }
  const writes = cases.filter(missedAWrite);
  // A run that used another model is never recorded.
  if (writes.length > 0 && run.settings.model !== undefined && run.settings.replay === "replay-or-live")
    add("To send the writes", [...again, ...selecting(writes), "--allow-writes"]);
  else if (writes.length > 0)
    steps.push({
      purpose: "To send the writes and record them",
      command: recordAgain(writes, root, run.files),
    });
  steps.push(...(run.mode === "record" ? afterRecord : afterCheck)(run, cases, root));
  const gone = run.removed.filter((one) => isWholeCase(one) && one.reason === undefined);
  if (gone.length > 0 && run.settings.base) {
    const isUnloaded = gone.some(({ suite_name }) => !run.cases.some((one) => one.suite_name === suite_name));
    const scope = isUnloaded && run.files.length === 0 ? ["--all-suites"] : run.files;
    add("If those cases are gone for good", ["prune", ...scope, ...SOME_REASON, "--base", run.settings.base.ref]);
  } else if (run.obsolete.length > 0) add("If those cases are gone for good", ["prune", ...run.files]);
  // A suite that was handed to `check()` is in no file that a command could load.
  const isInMemory = cases.length > 0 && cases.every((one) => one.run.file === undefined);
  const needsFile = run.cases.some(({ test }) => test) ? RUNS_SUITES : LOADS_SUITES;
  return isInMemory ? steps.filter(({ command }) => !needsFile.test(command)) : steps;
}

export function settingsFlags({ settings, mode }: Run): string[] {
  return [
    ...(settings.replay === "live" ? [] : [`--${settings.replay}`]),
    ...(settings.model === undefined ? [] : ["--model", settings.model]),
    ...(settings.base && mode === "check" ? ["--base", settings.base.ref] : []),
  ];
}

function afterRecord(run: Run, cases: readonly CaseView[], root = DEFAULT_ROOT): NextStep[] {
  const wrote = cases.some((one) => ["created", "updated", "moved"].includes(one.run.written ?? ""));
  const hasBaselines = wrote || cases.some((one) => one.run.written === "unchanged");
  const threw = cases.filter((one) => one.run.written === "kept" && one.outcome === "regression" && !one.isHeld);
  const savedFailure = cases.some((one) => one.run.written !== "kept" && one.outcome === "fail");
  const purpose = savedFailure ? "Once the failures are fixed" : "After your next change";
  const open = run.cases.filter((one) => openChanges(one).length > 0);
  return [
    ...(open.length > 0 ? [{ purpose: "If those changes are right", command: acceptByName(open, root, run) }] : []),
    ...(threw.length > 0 ? [{ purpose: "After a fix", command: recordAgain(threw, root, run.files) }] : []),
    ...(wrote ? [{ purpose: "Commit the baselines", command: `git add ${shellQuote(root)} && git commit` }] : []),
    ...(hasBaselines ? [{ purpose, command: commandLine(["check", ...run.files], root) }] : []),
  ];
}

function afterCheck(run: Run, cases: readonly CaseView[], root: string | undefined): NextStep[] {
  const steps: NextStep[] = [];
  const misses = cases.filter((one) => isMiss(one) && !missedAWrite(one));
  if (misses.length > 0) {
    const isUnrecorded = misses.every(({ shown }) => shown?.replay?.miss?.requested === "");
    const areEdits = misses.every(({ shown }) => shown?.replay?.miss?.edit);
    const ofChanged = areEdits ? "Run the agent on the edit" : "Record the changed requests";
    const purpose = isUnrecorded ? "Record what is missing" : ofChanged;
    // A first record of a case's requests holds back no write, in spite of the flag.
    const areFirst = misses.map(({ shown }) => shown?.replay?.miss?.unknown === true);
    steps.push({
      purpose: areFirst.includes(true) ? "Record the requests, which sends them once, writes included" : purpose,
      command: recordAgain(misses, root, run.files),
    });
  }
  const { base } = run.settings;
  // A case with no recording is saved from this run, where it can be.
  const unrecorded = cases.filter(
    (one) => one.fails_by === "new assertion" && (one.repeats_own || !one.differs) && isReplayable(one),
  );
  if (unrecorded.length > 0) {
    const command =
      recordTestsCommand(
        unrecorded.map((one) => one.run),
        { reuses: true, sendsWrites: false },
      ) ?? commandLine(["record", ...run.files, ...selectingFew(unrecorded), "--replay-or-live"], root);
    steps.push({ purpose: "Record the new assertions, with no call to the agent's model", command });
  }
  const differing = cases.filter(
    (one) =>
      !unrecorded.includes(one) &&
      ["regression", "changed", "new", "fixed"].includes(one.outcome) &&
      one.hasOutput &&
      (one.acceptedReason === undefined || one.regressed) &&
      (one.fails_by === "new assertion" || !(base && one.repeats_own)),
  );
  // `accept` refuses a run that used another model.
  const sampled = differing.filter((one) => needsRecord(one) && !isWorseThanHistory(one, run));
  const single = differing.filter((one) => !needsRecord(one) && !(base && one.outcome === "regression"));
  const named = cases.filter(
    (one) =>
      one.outcome === "regression" &&
      !isMiss(one) &&
      !sampled.includes(one) &&
      (one.hasOutput || openChanges(one.run).some(({ kind }) => kind !== "missing")),
  );
  const loosened = run.removed.filter((one) => !isWholeCase(one) && one.reason === undefined);
  if (base && run.settings.model === undefined && named.length + loosened.length > 0) {
    // A case that this run left out may be in none of its FILES.
    const files = loosened.every((one) => run.cases.some(({ suite_name }) => suite_name === one.suite_name))
      ? run.files
      : [];
    const command = acceptByName([...named.map((one) => one.run), ...loosened], root, { files, base: base.ref });
    steps.push({ purpose: "If these changes are right", command });
  }
  if (run.settings.model === undefined && single.length > 0) {
    const purpose = single.every(({ outcome }) => outcome === "new") ? "Save the new baselines" : "If this is intended";
    const selection = cases.length < run.cases.length ? selecting(single) : [];
    steps.push({ purpose, command: commandLine(["accept", ...selection, ...(base ? SOME_REASON : [])], root) });
  }
  if (run.settings.model === undefined && sampled.length > 0) {
    const purpose = single.length > 0 ? "And for cases with repeats" : "If this is intended";
    steps.push({ purpose, command: recordAgain(sampled, root, run.files) });
  }
  return [...afterFailures(run, cases, root), ...steps];
}

function selectingFew(cases: readonly CaseView[]): string[] {
  return cases.length > MAX_NAMED_CASES ? [] : selecting(cases);
}

function isReplayable({ shown }: CaseView): boolean {
  return shown?.recording !== undefined;
}

/** `accept` refuses too few trials, unscored or extra ones, and several that are graded against a baseline. */
function needsRecord({ run, unscored }: CaseView): boolean {
  const { baseline, trials, rules } = run;
  if (trials.length < (baseline?.noise?.trials ?? 1) || unscored > 0 || trials.length > rules.repeats) return true;
  return trials.length > 1 && trials.some(({ grades }) => grades.some(({ relative }) => relative));
}

function afterFailures(run: Run, cases: readonly CaseView[], root: string | undefined): NextStep[] {
  const failing = cases.filter((one) => one.regressed && ["regression", "fail"].includes(one.outcome) && !isMiss(one));
  if (run.mode === "check" && failing.length > 0) {
    const selection = failing.length > 1 ? ["--failed"] : selecting(failing);
    const words = ["check", ...run.files, ...settingsFlags(run), ...selection];
    return [{ purpose: "After a fix", command: commandLine(words, root) }];
  }
  const isFlaky = cases.some(({ outcome }) => outcome === "flaky");
  return isFlaky ? [{ purpose: "See every trial", command: htmlReportCommand(root) }] : [];
}

export function htmlReportCommand(root: string | undefined): string {
  return commandLine(["report", "--format", "html", "--output", "report.html"], root);
}
