import type { CaseRun } from "../core/run.js";
import { truncate } from "../platform/text.js";
import type { CaseView } from "./case-view.js";
import type { CheckView } from "./check-view.js";
import type { Tone } from "./document.js";
import { workflowCommand } from "./escape/workflow.js";
import { findingLines } from "./explain.js";

type Level = "error" | "warning" | "notice";
type Locate = (run: CaseRun) => { file: string; line: number } | undefined;

/** GitHub drops a step's further annotations of a level, and doesn't say so. */
const MAX_OF_A_LEVEL = 10;
const MESSAGE_LENGTH = 2000;
const TITLE_LENGTH = 200;

const RUN_LEVELS: Partial<Record<Tone, Level>> = { bad: "error", fault: "error", warn: "warning" };

/** Workflow commands that put each finding on its case's line. `locate` gives paths from the repository's root. */
export function renderAnnotations({ notices, worstFirst }: CheckView, locate: Locate): string {
  const ofLevel = (level: Level): string[] => {
    const command = (title: string, text: string, place?: ReturnType<Locate>): string =>
      workflowCommand(level, { ...place, title: truncate(title, TITLE_LENGTH) }, truncate(text, MESSAGE_LENGTH));
    const all = [
      ...notices.filter(({ tone }) => RUN_LEVELS[tone] === level),
      ...worstFirst.filter((one) => levelOf(one) === level),
    ];
    const shown = all.length > MAX_OF_A_LEVEL ? all.slice(0, MAX_OF_A_LEVEL - 1) : all;
    const commands = shown.map((item) => {
      if ("tone" in item) return command(`agentprdiff: ${item.title}`, item.text);
      const text = findingLines(item).join("\n") || item.outcome;
      return command(`${item.outcome}: ${item.name}`, text, locate(item.run));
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
