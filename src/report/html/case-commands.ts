// The commands for one case or one group. Each names its cases, so it touches none that the reader has not seen.
import type { CaseView } from "../case-view.js";
import type { CheckView } from "../check-view.js";
import { caseFlags, commandLine } from "../command-line.js";
import { type NextStep, nextSteps, settingsFlags } from "../next-steps.js";

type Check = Pick<CheckView, "run" | "root">;

function stepsFor(views: readonly CaseView[], { run, root }: Check): NextStep[] {
  const removed = run.removed.filter(({ suite_name, case_name }) =>
    views.some((one) => one.run.suite_name === suite_name && one.run.case_name === case_name),
  );
  // After a `record`, the steps are worked out from the run's own cases.
  const cases = run.mode === "record" ? views.map((one) => one.run) : run.cases;
  const steps = nextSteps({ ...run, cases, removed, stopped: undefined, obsolete: [] }, views, root);
  return views.length === run.cases.length ? steps : steps.filter(({ command }) => command.includes(" --case"));
}

export function caseCommands(view: CaseView, check: Check): NextStep[] {
  const { run, root } = check;
  const steps = stepsFor([view], check);
  const { file } = view.run;
  if (file === undefined || run.kind !== run.mode || view.outcome === "skipped") return steps;
  const isRerun = ({ command }: NextStep): boolean => /agentprdiff (check|review)\b/.test(command);
  const command = commandLine(["check", file, ...settingsFlags(run), ...caseFlags([view.name])], root);
  return steps.some(isRerun) ? steps : [...steps, { purpose: "To check it again", command }];
}

/** A group has a command only if that one command accepts all its cases. */
export function acceptCommand(views: readonly CaseView[], check: Check): NextStep | undefined {
  const [step, ...others] = stepsFor(views, check).filter(({ command }) =>
    /agentprdiff (accept|record)\b/.test(command),
  );
  const namesAll = step?.command.split(" --case").length === views.length + 1;
  return step && namesAll && others.length === 0 ? step : undefined;
}
