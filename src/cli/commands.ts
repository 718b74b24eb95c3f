import type { CommandClass } from "clipanion";
import type { CliContext } from "./command.js";

/** This table lists every command by the words that name it. Only the one that is asked for is loaded. */
export const COMMANDS: Record<string, () => Promise<{ default: CommandClass<CliContext> }>> = {
  accept: () => import("../features/review/accept-command.js"),
  bisect: () => import("../features/bisect/command.js"),
  blame: () => import("../features/blame/command.js"),
  check: () => import("../features/check/command.js"),
  comment: () => import("../features/github/command.js"),
  compare: () => import("../features/variants/command.js"),
  diff: () => import("../features/history/diff-command.js"),
  doctor: () => import("../features/doctor/command.js"),
  health: () => import("../features/health/command.js"),
  history: () => import("../features/history/history-command.js"),
  import: () => import("../features/import/command.js"),
  init: () => import("../features/init/command.js"),
  "probe benchmark": () => import("../features/probe/benchmark-command.js"),
  "probe report": () => import("../features/probe/report-command.js"),
  "probe test": () => import("../features/probe/test-command.js"),
  prune: () => import("../features/prune/command.js"),
  record: () => import("../features/record/command.js"),
  report: () => import("../features/report/command.js"),
  review: () => import("../features/review/review-command.js"),
  scaffold: () => import("../features/scaffold/command.js"),
  "skills ab": () => import("../features/skills/ab/command.js"),
  "skills check": () => import("../features/skills/check/command.js"),
  "skills scan": () => import("../features/skills/scan/command.js"),
  "skills tasks": () => import("../features/skills/tasks/command.js"),
  "skills trigger": () => import("../features/skills/trigger/command.js"),
  textconv: () => import("../features/history/textconv-command.js"),
  ui: () => import("../features/ui/command.js"),
};

/** `report` uses these views for the runs of other commands than `check`, `record` and `review`. */
export const RUN_VIEWS: CliContext["runViews"] = {
  compare: () => import("../features/variants/renderers.js"),
  probe: () => import("../features/probe/run-view.js"),
  ab: () => import("../features/skills/ab/renderers.js"),
  trigger: () => import("../features/skills/trigger/renderers.js"),
};

export async function loadCommand(name: string): Promise<CommandClass<CliContext>> {
  return (await (COMMANDS[name] as (typeof COMMANDS)[string])()).default;
}
