// What the Markdown, JUnit and HTML reports and the annotations say about a run, a case and a trial, as plain text.
import { fullName } from "../core/baseline.js";
import { type CaseVerdict, failsTrial, type Outcome, type RunVerdict, type Trial, trialStatus } from "../core/run.js";
import { formatDuration, formatUsd, plural } from "../platform/text.js";
import type { Tone } from "./document.js";
import { runCosts } from "./run-costs.js";
import { describeCount, describeRate, describeRemoval, describeSuiteTest, OUTCOMES, outcomeCounts } from "./wording.js";

export type { Tone };
export type Notice = { tone: Tone; title: string; text: string };

export const TONES: Record<Outcome, Tone> = {
  regression: "bad",
  fail: "bad",
  error: "fault",
  flaky: "warn",
  changed: "warn",
  new: "info",
  fixed: "good",
  skipped: "plain",
  pass: "good",
};

function notice(tone: Tone, title: string, text: string | null | undefined): Notice[] {
  return text ? [{ tone, title, text }] : [];
}

export function runTone({ run, cases, has_regression, exit_code }: RunVerdict): Tone {
  if (has_regression && run.mode !== "record") return "bad";
  if (exit_code !== 0 || run.problems.length > 0 || cases.some(({ outcome }) => outcome === "error")) return "fault";
  return cases.every(({ outcome }) => outcome === "pass" || outcome === "fixed") ? "good" : "warn";
}

/** What fails the check comes first, then the worse outcome, then the suite's own order. */
export function worstFirst(cases: readonly CaseVerdict[]): CaseVerdict[] {
  const rank = ({ outcome, regressed, run }: CaseVerdict): number =>
    OUTCOMES.indexOf(outcome) + (regressed || outcome === "error" ? 0 : OUTCOMES.length) - (run.accepted ? 0.5 : 0);
  return cases.toSorted((a, b) => rank(a) - rank(b));
}

/** A reviewer need not look at it. */
export function isQuiet({ outcome, run, shown }: CaseVerdict): boolean {
  return outcome === "pass" && !run.accepted && !shown?.grades.some(({ status }) => status === "fail");
}

export function describeCounts({ cases }: RunVerdict): string {
  const counts = outcomeCounts(cases.map(({ outcome }) => outcome));
  return counts.map(([outcome, count]) => describeCount(outcome, count)).join(", ") || "no cases";
}

export function runFacts({ run }: RunVerdict): string[] {
  const { base, model, replay, shard, strict } = run.settings;
  const { agent_usd, judges_usd } = runCosts(run);
  const trials = run.cases.reduce((sum, one) => sum + one.trials.length, 0);
  return [
    trials > run.cases.length && plural(trials, "trial"),
    formatDuration(run.duration_ms),
    agent_usd !== 0 && `cost ${formatUsd(agent_usd)}`,
    judges_usd !== 0 && `judges ${formatUsd(judges_usd)}`,
    replay !== "live" && replay,
    model !== undefined && `model ${model}`,
    strict.length > 0 && `strict on ${strict.join(", ")}`,
    shard && `shard ${shard.index}/${shard.count}`,
    run.commit && `commit ${run.commit.slice(0, 7)}`,
    base && `against ${base.ref} (${base.commit.slice(0, 7)})`,
  ].filter((fact) => typeof fact === "string");
}

/** What belongs to no one case. A `bad` or `fault` one is a reason for the exit code. */
export function runNotices({ run, suite_test, notes }: RunVerdict): Notice[] {
  const removals = run.removed.map(describeRemoval).join("\n");
  return [
    ...notice(run.stopped?.cause === "bail" ? "warn" : "fault", "The run stopped", run.stopped?.message),
    ...run.problems.flatMap((problem) => notice("fault", "Error", problem)),
    ...notice(suite_test?.regressed ? "bad" : "plain", "Suite test", suite_test && describeSuiteTest(suite_test)),
    ...notice(run.settings.strict.includes("removed") ? "bad" : "warn", "Removed on this branch", removals),
    ...notice("warn", "Obsolete baselines", run.obsolete.map(fullName).join("\n")),
    ...notes.flatMap((note) => notice("plain", "Note", note)),
  ];
}

export function caseNotices({ run, outcome, regressed }: CaseVerdict): Notice[] {
  const isStrict = regressed && (outcome === "new" || outcome === "changed");
  return [
    ...notice("fault", "No verdict", run.problem),
    ...notice("plain", "Skipped", run.skipped),
    ...notice("good", "Accepted on this branch", run.accepted?.reason),
    ...notice("bad", "Strict", isStrict ? `a ${outcome} case fails the check under --strict` : ""),
    ...notice("plain", "Known failure", outcome === "fail" && !regressed ? "it does not fail the check" : ""),
  ];
}

/** What ended a trial early. A fault or a miss is the cause of whatever the agent then threw. */
export function trialNotices({ fault, replay, trace }: Trial): Notice[] {
  if (fault) return notice("fault", "No verdict", fault.message);
  if (replay?.miss) return notice("bad", "Replay miss", replay.miss.summary);
  return [
    ...notice("bad", "The agent failed", trace.error),
    ...notice("warn", "Incomplete", trace.coding?.incomplete && "the agent's event stream ended with no result"),
  ];
}

/** Why a trial did not pass. Empty if it did. */
export function trialReasons(trial: Trial): string[] {
  if (trialStatus(trial) === "pass") return [];
  const ending = trialNotices(trial).filter(({ tone }) => tone !== "warn");
  if (ending.length > 0) return ending.map(({ text }) => text);
  const failed = trial.grades.filter(failsTrial);
  return failed.map(({ name, reason }) => (reason ? `${name}: ${reason}` : name));
}

/** Why a trial says nothing about the agent. */
export function whyUnscored({ fault, grades }: Trial): string | undefined {
  const broken = grades.find(({ status, warning }) => status === "error" && !warning);
  return fault?.message ?? (broken && `${broken.name}: ${broken.reason}`);
}

/** The summary, unless a notice of the case or of its shown trial, or one of `alsoSaid`, says the same. */
export function freshSummary(verdict: CaseVerdict, alsoSaid: readonly string[] = []): string {
  const { summary, shown } = verdict;
  const said = [...caseNotices(verdict), ...(shown ? trialNotices(shown) : [])].map(({ text }) => text);
  const saysIt = (text: string): boolean => summary.endsWith(text) || text.includes(summary.replace(/…$/, ""));
  return [...said, ...alsoSaid].filter(Boolean).some(saysIt) ? "" : summary;
}

/** Passes over trials, now and as recorded. Empty for one trial against one. */
export function describeRepeats({ run, count, unscored }: CaseVerdict): string {
  const noise = run.baseline?.noise;
  if (run.trials.length < 2 && !(noise && count.trials > 0)) return "";
  return [
    count.trials > 0 && describeRate(count),
    unscored > 0 && `${unscored} not scored`,
    noise && `recorded ${noise.passed}/${noise.trials}`,
  ]
    .filter(Boolean)
    .join("; ");
}
