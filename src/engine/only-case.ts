import { fullName } from "../core/baseline.js";
import { HarnessError } from "../platform/errors.js";
import type { PlannedCase } from "./planned-case.js";

/** The pattern `refund` also matches `refund_partial`, so a case with exactly that name is preferred. */
export function onlyCase(cases: readonly PlannedCase[], pattern: string, command: string): PlannedCase {
  const name = pattern.toLowerCase();
  const isNamed = ({ run }: PlannedCase): boolean =>
    run.case_name.toLowerCase() === name.slice(name.indexOf(":") + 1) || fullName(run).toLowerCase() === name;
  const [planned, another] = cases.some(isNamed) ? cases.filter(isNamed) : cases;
  if (planned && !another) return planned;
  const names = cases.map(({ run }) => fullName(run));
  throw new HarnessError(
    `${command} follows one case, and --case matches ${names.length}. Choose from: ${names.slice(0, 20).join(", ")}.`,
  );
}
