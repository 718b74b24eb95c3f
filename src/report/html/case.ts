import { diffCase, diffRequest } from "../../compare/diff.js";
import { BOUNDED_NOTE } from "../../compare/diff-wording.js";
import type { ReviewedCase } from "../../compare/review/types.js";
import type { Count } from "../../core/baseline.js";
import type { Grade } from "../../core/grader.js";
import { isHeld, type Trial, trialStatus } from "../../core/run.js";
import { truncate } from "../../platform/text.js";
import type { CaseView } from "../case-view.js";
import type { CheckView } from "../check-view.js";
import { type Notice, trialNotices, trialReasons } from "../notices.js";
import { SAME_ACTIONS } from "../outline.js";
import { caseCommands } from "./case-commands.js";
import { trialMetrics } from "./figures.js";
import { alignedRows, asCutShort, type Side, singleRows, withActionsFirst } from "./rows.js";
import { stepsOf, type Texts } from "./steps.js";
import type { PageCase, TrialView } from "./view-types.js";

type Badge = TrialView["assertions"][number]["now"];

const GIST_LENGTH = 120;

export function pageCase(
  view: CaseView,
  texts: Texts,
  check: Pick<CheckView, "run" | "root">,
  reviewed?: ReviewedCase & { acts: boolean },
): PageCase {
  const { run, outcome, shown, summary, notices, repeats } = view;
  const effect = reviewed?.effect;
  const baseline = run.baseline && { trace: run.baseline.trace, steps: stepsOf(run.baseline.trace, texts) };
  const trials = run.trials.map((trial) => trialView(view, trial, baseline, texts));
  const at = Math.max(
    0,
    run.trials.findIndex(({ index }) => index === shown?.index),
  );
  const divergence = outcome === "pass" || trials.length > 1 ? undefined : trials[at]?.divergence;
  const finding = effect === "action" ? reviewed?.summary : effect && outcome === "changed" && SAME_ACTIONS[effect];
  const cause =
    effect === "problem" ? reviewed?.summary : effect === "failure" ? summary || reviewed?.summary : divergence;
  const gist = finding || cause || summary || notices[0]?.text || (shown && trialReasons(shown)[0]) || "";
  return {
    id: view.name,
    suite: run.suite_name,
    name: run.case_name,
    file: run.file,
    outcome,
    states: [
      outcome,
      reviewed?.acts && "action",
      effect !== "action" && effect,
      view.regressed && "blocking",
      view.acceptedReason !== undefined && "accepted",
    ].filter((state) => typeof state === "string"),
    effects: [],
    summary: view.lead,
    gist: truncate(gist, GIST_LENGTH),
    repeats,
    notices,
    baseline: baseline && [...baseline.steps.values()],
    trials,
    shown: at,
    commands: caseCommands(view, check),
  };
}

function trialView(view: CaseView, trial: Trial, baseline: Side | undefined, texts: Texts): TrialView {
  const steps = stepsOf(trial.trace, texts);
  const diff = (trial === view.shown && view.diff) || diffCase({ ...view, shown: trial });
  const request = diffRequest(trial);
  const rows = baseline && diff && alignedRows(baseline, { trace: trial.trace, steps }, diff, view.run.ignore);
  const hasCrashed = trial.trace.error !== null && baseline?.trace.error === null;
  const isCutShort = Boolean(trial.fault || trial.replay?.miss) || hasCrashed;
  const bounded: Notice[] = diff?.bounded ? [{ tone: "plain", title: "Note", text: BOUNDED_NOTE }] : [];
  return {
    number: trial.index + 1,
    status: trialStatus(trial),
    replayed: Boolean(trial.replay?.replayed_calls),
    notices: [...trialNotices(trial), ...bounded],
    miss: request && {
      label: isHeld(trial) ? "what would have been sent" : "request: recorded, and now",
      diff: request,
    },
    divergence: isCutShort ? undefined : diff?.first_divergence,
    assertions: trial.grades.map((grade) => {
      const change = view.assertions.find(({ id }) => id === grade.id);
      const rate = (change?.now_count?.trials ?? 0) > 1 && `${fraction(change?.now_count)} trials passed`;
      const reason = [grade.reason, grade.score !== undefined && `score ${grade.score}`, rate]
        .filter(Boolean)
        .join(" · ");
      return { name: grade.name, was: wasBadge(change?.was ?? null, change?.was_count), now: nowBadge(grade), reason };
    }),
    metrics: trialMetrics(view.run.baseline, trial),
    steps: [...steps.values()],
    rows: !rows ? singleRows(steps) : isCutShort ? asCutShort(rows, steps) : withActionsFirst(rows, steps),
    logs: texts.add(trial.logs),
  };
}

function fraction(count: Count | undefined): string {
  return `${count?.passed}/${count?.trials}`;
}

function wasBadge(was: boolean | null, count: Count | undefined): Badge {
  if (count && count.trials > 1) {
    return {
      tone: count.passed === count.trials ? "good" : count.passed === 0 ? "bad" : "warn",
      text: fraction(count),
    };
  }
  return was === null ? { tone: "plain", text: "–" } : { tone: was ? "good" : "bad", text: was ? "pass" : "fail" };
}

function nowBadge({ status, warning }: Grade): Badge {
  if (status === "pass") return { tone: "good", text: "pass" };
  if (status === "not_measured") return { tone: "plain", text: "not measured" };
  if (warning) return { tone: "warn", text: "warning" };
  return { tone: status === "fail" ? "bad" : "fault", text: status };
}
