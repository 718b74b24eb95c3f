import type { CaseRun } from "../core/run.js";
import { groupBy } from "../platform/group-by.js";
import { plural, truncate } from "../platform/text.js";
import { type CaseEffects, caseEffects } from "./case-effects.js";
import type { CaseView } from "./case-view.js";
import type { CheckView } from "./check-view.js";
import type { Tone } from "./document.js";
import { workflowCommand } from "./escape/workflow.js";

type Level = "error" | "warning" | "notice";
type Finding = CaseEffects & { view: CaseView };
type Locate = (run: CaseRun) => { file: string; line: number } | undefined;

/** GitHub drops a step's further annotations of a level, and doesn't say so. */
const MAX_OF_A_LEVEL = 10;
const MESSAGE_LENGTH = 2000;
const TITLE_LENGTH = 200;

const RUN_LEVELS: Partial<Record<Tone, Level>> = { bad: "error", fault: "error", warn: "warning" };

/**
 * Workflow commands that put each finding on its case's line. Cases that changed alike share the first one's, so that
 * fifty that act the same can't push out one that doesn't. `locate` gives paths from the repository's root.
 */
export function renderAnnotations({ notices, worstFirst, review }: CheckView, locate: Locate): string {
  const effectsOf = caseEffects(review);
  const places = new Map(review.cases.map(({ name }, at) => [name, at]));
  const findingsAt = (level: Level): [Finding, ...Finding[]][] => {
    const found = worstFirst.filter((one) => levelOf(one) === level).map((view) => ({ view, ...effectsOf(view) }));
    const rank = ({ view }: Finding): number => (level === "notice" ? (places.get(view.name) ?? places.size) : 0);
    const sorted = found.sort((a, b) => rank(a) - rank(b));
    return [...groupBy(sorted, (one) => (one.key === undefined ? one : `${one.view.outcome} ${one.key}`)).values()];
  };
  const ofLevel = (level: Level): string[] => {
    const command = (title: string, text: string, place?: ReturnType<Locate>): string =>
      workflowCommand(level, { ...place, title: truncate(title, TITLE_LENGTH) }, truncate(text, MESSAGE_LENGTH));
    const all = [...notices.filter(({ tone }) => RUN_LEVELS[tone] === level), ...findingsAt(level)];
    const shown = all.length > MAX_OF_A_LEVEL ? all.slice(0, MAX_OF_A_LEVEL - 1) : all;
    const commands = shown.map((item) => {
      if ("tone" in item) return command(`agentprdiff: ${item.title}`, item.text);
      const [{ view, lines }, ...alike] = item;
      const others = alike.map(({ view, action }) => (action ? `${view.name}: ${action}` : view.name));
      const more = alike.length > 0 ? ` and ${plural(alike.length, "more case")}` : "";
      const text = [...lines, ...(alike.length > 0 ? ["Likewise:", ...others] : [])].join("\n") || view.outcome;
      return command(`${view.outcome}: ${view.name}${more}`, text, locate(view.run));
    });
    const rest = all.length - shown.length;
    return rest > 0 ? [...commands, command("agentprdiff", `And ${rest} more. See the job summary.`)] : commands;
  };
  return (["error", "warning", "notice"] as const).flatMap(ofLevel).join("");
}

function levelOf({ outcome, regressed, run }: CaseView): Level | undefined {
  if (regressed || outcome === "error") return "error";
  if (outcome === "flaky" || outcome === "fail") return "warning";
  return run.accepted || outcome === "changed" || outcome === "skipped" ? "notice" : undefined;
}
