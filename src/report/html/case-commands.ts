import type { CaseView } from "../case-view.js";
import type { CheckView } from "../check-view.js";
import { type NextStep, nextSteps } from "../next-steps.js";

export function caseCommands(view: CaseView, { run, root }: Pick<CheckView, "run" | "root">): NextStep[] {
  return nextSteps({ ...run, cases: [view.run], stopped: undefined, obsolete: [], removed: [] }, [view], root);
}
