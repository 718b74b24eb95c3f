import { type MetricsDelta, metricsDelta } from "../compare/delta.js";
import type * as Diff from "../compare/diff.js";
import type { TextDiff, TraceDiff } from "../compare/diff-types.js";
import { fullName } from "../core/baseline.js";
import {
  type CaseRun,
  type CaseVerdict,
  isFailOrError,
  isHeld,
  type Outcome,
  type Run,
  trialStatus,
} from "../core/run.js";
import { type Notice, optionalNotice, trialNotices } from "./notices.js";
import { describeRate } from "./wording.js";

/** A case's verdict, with every fact about it that a report draws. */
export interface CaseView extends CaseVerdict {
  name: string;
  displayOutcome: Outcome;
  /** The case passed, and a reviewer need not look at it. */
  isQuiet: boolean;
  /** The shown trial ran to its end. One that a fault or a replay miss cut short says nothing about the agent. */
  isComplete: boolean;
  /** The shown trial is complete, and the agent did not throw. */
  hasOutput: boolean;
  hasFailed: boolean;
  /** Why the shown trial missed its recording. */
  miss: string | undefined;
  /** That miss is a write which was held back. */
  isHeld: boolean;
  /** Under `--base`, the branch's reason, if the case still behaves as it did when the reason was given. */
  acceptedReason: string | undefined;
  /** A write that differs, unless the first divergence says so. */
  otherWrite: string | undefined;
  /** The summary, unless one of the notices says the same. */
  lead: string;
  notices: Notice[];
  /** Passes over trials, now and as recorded. It is empty for one trial against one. */
  repeats: string;
  /** The assertions that fail, are unsteady or have just been fixed. */
  notableAssertions: CaseVerdict["assertions"];
  delta: MetricsDelta;
  /** The shown trial against the baseline. It is left out where it would explain nothing. */
  diff?: TraceDiff;
  /** After a replay miss, the request against the recorded one. A new request is all added lines. */
  requestDiff?: TextDiff;
}

/** The diff libraries are slow to load, so they are handed in, and only for the cases that need them. */
export type Differ = Pick<typeof Diff, "diffCase" | "diffRequest">;

export const CHANGED_WRITE = "The model asked for the same, but a write changed";

export const OTHER_WRITE = "A write differs";

export const CHANGED_ACTION = "A steady action changed";

const WHEN_RECORDED: Partial<Record<Outcome, Outcome>> = {
  changed: "pass",
  new: "pass",
  fixed: "pass",
  regression: "fail",
};

/** `record` compares nothing with the old baseline, so there a case only passes or fails. */
export function displayOutcome({ outcome }: CaseVerdict, mode: Run["mode"]): Outcome {
  return (mode === "record" && WHEN_RECORDED[outcome]) || outcome;
}

/** Whether a diff would explain the case. A pass may differ from its baseline too, but only within the recorded noise. */
export function needsDiff({ run, shown, outcome, differs }: CaseVerdict): boolean {
  const isClean = outcome === "pass" && !differs && !run.accepted && run.written !== "updated";
  return shown?.replay?.miss !== undefined || (run.baseline !== undefined && shown !== undefined && !isClean);
}

/** One case on its own, with its diffs. */
export async function loadCaseView(verdict: CaseVerdict): Promise<CaseView> {
  return caseView(verdict, "check", await import("../compare/diff.js"));
}

export function caseView(verdict: CaseVerdict, mode: Run["mode"], differ: Differ | undefined): CaseView {
  const { run, outcome, shown, differs, summary, assertions } = verdict;
  const miss = shown?.replay?.miss;
  const complete = shown?.fault || miss ? undefined : shown;
  const diff = complete && differ?.diffCase(verdict);
  // The first divergence often is that write.
  const values = verdict.other_write?.split(" ").slice(-3).join(" ");
  const otherWrite = values && diff?.first_divergence?.endsWith(values) ? undefined : verdict.other_write;
  const notices = caseNotices({ ...verdict, other_write: otherWrite });
  const said = [...notices, ...(shown ? trialNotices(shown) : [])].map(({ text }) => text);
  const isAsAccepted = outcome !== "regression" && outcome !== "error" && !(outcome === "changed" && differs);
  return {
    name: fullName(run),
    displayOutcome: displayOutcome(verdict, mode),
    isQuiet: outcome === "pass" && !run.accepted && !shown?.grades.some(isFailOrError),
    isComplete: complete !== undefined,
    hasOutput: complete?.trace.error === null,
    hasFailed: shown !== undefined && trialStatus(shown) !== "pass",
    miss: miss?.summary,
    isHeld: shown !== undefined && isHeld(shown),
    acceptedReason: isAsAccepted ? run.accepted?.reason : undefined,
    lead: repeatsAny(summary, said) ? "" : summary,
    notices,
    repeats: describeRepeats(verdict),
    notableAssertions: assertions.filter(
      ({ grade, was, now, now_count }) =>
        isFailOrError(grade) || (was === false && now === true) || (now_count && now_count.passed < now_count.trials),
    ),
    delta: metricsDelta(run.baseline, complete),
    diff,
    otherWrite,
    requestDiff: shown && differ?.diffRequest(shown),
    // V8 is many times slower at adding keys after a spread than before it.
    ...verdict,
  };
}

/** Whether a summary, which may have been cut short, says the same as one of these texts. */
export function repeatsAny(summary: string, texts: readonly string[]): boolean {
  return texts.some((text) => text !== "" && (summary.endsWith(text) || text.includes(summary.replace(/…$/, ""))));
}

const RULES: Record<NonNullable<CaseVerdict["fails_by"]>, [title: string, text: string]> = {
  strict: ["Strict", "such a case fails the check under --strict"],
  replay: ["Differs under replay", "nothing is random there, so the code has changed what the agent does"],
  "no baseline": ["No baseline", "there is nothing to compare it with"],
  "new assertion": ["New assertion", "its baseline lacks it, so a later branch could remove it unnoticed"],
};

/** What a case changed since the merge base. Its loosenings are listed once for the whole run. */
export function changeNotices({ blocking_changes = [] }: CaseRun): Notice[] {
  return blocking_changes.flatMap(({ kind, text, reason }) =>
    kind === "loosening" ? [] : optionalNotice(reason ? "good" : "bad", reason ? "Accepted" : "Not accepted", text),
  );
}

function caseNotices(verdict: CaseVerdict): Notice[] {
  const { run, outcome, regressed, changed_write, other_write, fails_by, accepted_failure } = verdict;
  const known = accepted_failure === undefined ? "it does not fail the check" : `accepted: ${accepted_failure}`;
  const [rule = "", why = ""] = fails_by ? RULES[fails_by] : [];
  return [
    ...optionalNotice("fault", "No verdict", run.problem),
    ...optionalNotice("bad", CHANGED_WRITE, changed_write),
    ...optionalNotice("bad", CHANGED_ACTION, verdict.changed_action),
    ...optionalNotice(regressed ? "bad" : "warn", OTHER_WRITE, other_write),
    ...changeNotices(run),
    ...optionalNotice("plain", "Renamed from", run.renamed_from && fullName(run.renamed_from)),
    ...optionalNotice("plain", "Skipped", run.skipped),
    ...optionalNotice(
      outcome === "regression" ? "plain" : "good",
      outcome === "regression" ? "The branch's reason, which doesn't cover this" : "Accepted on this branch",
      run.accepted?.reason,
    ),
    ...optionalNotice("bad", rule, why.replace("such a", `a ${outcome}`)),
    ...optionalNotice("plain", "Known failure", outcome === "fail" && !regressed && known),
  ];
}

function describeRepeats({ run, count, unscored }: CaseVerdict): string {
  const noise = run.baseline?.noise;
  if (run.trials.length < 2 && !(noise && count.trials > 0)) return "";
  const parts = [
    count.trials > 0 && describeRate(count),
    unscored > 0 && `${unscored} not scored`,
    noise && `recorded ${noise.passed}/${noise.trials}`,
  ];
  return parts.filter(Boolean).join("; ");
}

/** An agent that threw has not removed the steps that it never reached, nor its output. The error has its own line. */
export function diffUntilCrash({ diff, hasOutput }: CaseView): TraceDiff | undefined {
  if (!diff || hasOutput) return diff;
  return {
    ...diff,
    steps: diff.steps.slice(0, diff.steps.findLastIndex(({ status }) => status !== "removed") + 1),
    output: undefined,
    values: diff.values.filter(({ path }) => path !== "error"),
  };
}
