import type { Count } from "../../core/baseline.js";
import type { Grade } from "../../core/grader.js";
import { type AssertionChange, isFailOrError, trialStatus } from "../../core/run.js";
import { groupBy } from "../../platform/group-by.js";
import { asText } from "../../platform/json.js";
import { plural } from "../../platform/text.js";
import type { CaseView } from "../case-view.js";
import { trialReasons } from "../notices.js";
import { describeRate } from "../wording.js";
import { clip, indent, labelled, widthOf, wrap } from "./layout.js";
import { type Ink, paint } from "./style.js";
import type { DiffStyle } from "./text-diff.js";

const MAX_TRIAL_GROUPS = 10;

/** The assertions that need a look, each with its reason; with `full`, all of them. */
export function assertionLines({ assertions, notableAssertions, run }: CaseView, style: DiffStyle): string[] {
  return (style.full ? assertions : notableAssertions).flatMap((change) => {
    const { grade } = change;
    const { mark, ink } = markOf(grade);
    const state = paint(style, describeState(change, run.baseline !== undefined), "dim");
    const name = labelled(style, mark, ink, change.name, ink);
    const fits = name.length === 1 && widthOf(change.name) + widthOf(state) + 4 <= style.width;
    const reason = grade.status === "pass" || !grade.reason ? [] : wrap(grade.reason, style.width - 4, 12);
    return [...(fits ? [`${name[0]}  ${state}`] : [...name, `  ${state}`]), ...indent(reason, 4)];
  });
}

function markOf(grade: Grade): { mark: string; ink: Ink } {
  if (grade.status === "pass") return { mark: "✓", ink: "green" };
  if (grade.status === "not_measured") return { mark: "-", ink: "dim" };
  if (grade.warning) return { mark: "!", ink: "yellow" };
  return { mark: grade.status === "error" ? "!" : "✗", ink: "red" };
}

/** `pass → fail`, or with repeats `5/5 → 0/8`. */
function describeState({ was, grade, was_count, now_count }: AssertionChange, hasBaseline: boolean): string {
  const counted = (count: Count | undefined): string | undefined =>
    count && count.trials > 1 ? `${count.passed}/${count.trials}` : undefined;
  const before = counted(was_count) ?? (was === null ? "unrecorded" : was ? "pass" : "fail");
  const now = counted(now_count) ?? grade.status.replace("_", " ");
  return `${hasBaseline ? `${before} → ` : ""}${now}${grade.warning && isFailOrError(grade) ? " (warning)" : ""}`;
}

/** The pass rate, and why each trial that did not pass didn't. */
export function trialLines({ run, count, unscored, shown }: CaseView, style: DiffStyle): string[] {
  if (run.trials.length < 2) return [];
  const rate = [...(count.trials > 0 ? [describeRate(count)] : []), ...(unscored > 0 ? [`${unscored} unscored`] : [])];
  const failed = run.trials.filter((trial) => trialStatus(trial) !== "pass");
  const groups = groupBy(failed, (trial) => JSON.stringify([trialReasons(trial), trial.trace.output]));
  // If all of them failed in the same way, the rest of the panel already shows it.
  if (groups.size === 1 && shown && trialStatus(shown) !== "pass") groups.clear();
  const listed = [...groups.values()].slice(0, style.full ? undefined : MAX_TRIAL_GROUPS);
  const lines = listed.flatMap((trials) => {
    const [first] = trials;
    const numbers =
      trials.length > 6
        ? plural(trials.length, "trial")
        : `${trials.length > 1 ? "trials" : "trial"} ${trials.map(({ index }) => index + 1).join(", ")}`;
    const isShown = trials.some(({ index }) => index === shown?.index);
    const output = first.trace.output === null ? [] : [clip(`output: ${asText(first.trace.output)}`, style.width - 4)];
    return [
      ...wrap(`${numbers}${isShown ? " (shown here)" : ""}: ${trialReasons(first).join("; ")}`, style.width - 2, 4),
      ...output.map((row) => `  ${paint(style, row, "dim")}`),
    ];
  });
  const hidden = groups.size - listed.length;
  const rest = hidden > 0 ? [paint(style, `… ${plural(hidden, "more failure")}`, "dim")] : [];
  return [...labelled(style, "Trials:", "bold", rate.join(", ")), ...indent([...lines, ...rest], 2)];
}
