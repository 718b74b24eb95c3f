// Says what evidence a verdict rests on, and what the run added to the history.
import { knownCount, rerecordedCount } from "../compare/case-gate.js";
import { samplesOf } from "../compare/outcome.js";
import type { CaseRun, Run } from "../core/run.js";
import { plural } from "../platform/text.js";
import { FETCH_COMMAND } from "../store/history/git-store.js";
import type { JsonCase, JsonReport } from "./json-types.js";
import { type Notice, optionalNotice } from "./notices.js";

export function dayOf(time: string): string {
  return time.slice(0, 10);
}

/** The gate judges live trials and, under `--base`, the counts that the branch recorded. */
function gatedCases({ cases, mode }: Run): CaseRun[] {
  const isJudged = (one: CaseRun): boolean => samplesOf(one).length > 0 || rerecordedCount(one) !== undefined;
  return mode === "record" ? [] : cases.filter((one) => knownCount(one) && isJudged(one));
}

export function evidenceNotices(run: Run): Notice[] {
  return [
    ...(run.history?.problems ?? []).flatMap((problem) => optionalNotice("warn", "History", problem)),
    ...optionalNotice("plain", "Evidence", describeEvidence(run)),
  ];
}

export function jsonEvidence(run: Run): JsonReport["evidence"] {
  const { added: cases_added = 0, left_out = null, problems = [] } = run.history ?? {};
  return { summary: describeEvidence(run) ?? null, alpha: run.settings.alpha, cases_added, left_out, problems };
}

export function jsonCaseEvidence(run: CaseRun): JsonCase["evidence"] {
  const known = knownCount(run);
  const { runs = 0, since = null } = run.evidence ?? {};
  return known ? { passed: known.passed, trials: known.trials, runs, since } : null;
}

/** A run in which the gate judged nothing has no evidence to speak of. */
function describeEvidence(run: Run): string | undefined {
  const gated = gatedCases(run);
  if (gated.length === 0 || !run.history) return undefined;
  const canFetch = run.commit !== null && gated.every(({ evidence }) => !evidence);
  const sentences = [restsOn(gated, run), spent(run), added(run)].filter(Boolean).join(" ");
  return canFetch ? `${sentences}\nIf CI keeps a history, get it with: ${FETCH_COMMAND}` : sentences;
}

function restsOn(gated: readonly CaseRun[], { settings }: Run): string {
  const sizes = gated.map((one) => knownCount(one)?.trials ?? 0).sort((a, b) => a - b);
  const [least, most = 0] = [sizes[0], sizes.at(-1)];
  const trials = `${least === most ? "" : `${least} to `}${plural(most, "known trial")}${gated.length > 1 ? " a case" : ""}`;
  const judged = `The gate had ${trials}, at alpha ${settings.alpha}`;
  const all = gated.flatMap(({ evidence }) => evidence ?? []);
  const [since] = all.map((one) => one.since).sort();
  if (since === undefined) return `${judged}, and no history of earlier runs.`;
  const runs = all.reduce((longest, one) => Math.max(longest, one.runs), 0);
  const lacking = gated.filter(({ evidence }) => !evidence).length;
  const rest = lacking > 0 ? ` There is no history for ${plural(lacking, "case")}.` : "";
  return `${judged}, from the baselines and ${plural(runs, "earlier run")} since ${dayOf(since)}.${rest}`;
}

function spent({ cases }: Run): string {
  const shares = cases.flatMap(({ rules }) => rules.added ?? []);
  if (shares.length === 0) return "";
  const trials = shares.reduce((sum, share) => sum + share, 0);
  return `Of the trials that replays saved, ${trials} went to the ${plural(shares.length, "case")} that the change touched.`;
}

/** Nobody expects a replay, a review or a pull request to add to the history, so only a plain live check says why it didn't. */
function added({ history, settings, mode }: Run): string {
  if (!history || mode !== "check" || settings.replay !== "live" || settings.base) return "";
  if (history.left_out !== undefined) return `This run adds nothing to the history, since ${history.left_out}.`;
  const { added = 0, edited = 0 } = history;
  return [
    added > 0 && `This run was added to the history of ${plural(added, "case")}.`,
    edited > 0 &&
      `It is left out for ${plural(edited, "case")} with an edit to prompts, tools, model or assertions that is not recorded yet.`,
  ]
    .filter(Boolean)
    .join(" ");
}
