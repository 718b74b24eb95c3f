import { HarnessError } from "../../platform/errors.js";
import { findExecutable } from "../../platform/process/executable.js";
import type { ProbeOutcome } from "./result.js";
import { labelOf, type Scenario } from "./scenarios.js";

interface Admission {
  /** Leave out a scenario that may not run, and go on with the others. */
  maySkip: boolean;
  /** A container has programs of its own. */
  isContainer: boolean;
  agrees(question: string): Promise<boolean>;
}

/** Finds the scenarios that may run: their tool is installed, and the user agrees to their effects on accounts. */
export async function admit(
  scenarios: readonly Scenario[],
  { maySkip, isContainer, agrees }: Admission,
): Promise<{ admitted: Scenario[]; skipped: ProbeOutcome["skipped"] }> {
  // A project's own scenario may build or install its tool.
  const lacksTool = ({ isShipped, program }: Scenario): boolean =>
    isShipped && !isContainer && !findExecutable(program);
  const risky = scenarios.filter((one) => one.acts_on !== undefined && !(maySkip && lacksTool(one)));
  const isRefused = risky.length > 0 && !(await agrees(questionFor(risky)));
  const obstacle = (one: Scenario): string | undefined => {
    if (isRefused && risky.includes(one)) return `it acts on ${one.acts_on}. Pass --yes to allow that`;
    return lacksTool(one) ? `${one.program} is not on PATH. Install it first` : undefined;
  };
  const admitted: Scenario[] = [];
  const skipped: ProbeOutcome["skipped"] = [];
  for (const one of scenarios) {
    const reason = obstacle(one);
    if (reason === undefined) admitted.push(one);
    else skipped.push({ name: labelOf(one), reason });
  }
  if (admitted.length > 0) return { admitted, skipped };
  throw new HarnessError(skipped.map(({ name, reason }) => `${name} was not run: ${reason}.`).join("\nerror: "));
}

function questionFor(risky: readonly Scenario[]): string {
  const lines = risky.map((one) => `${labelOf(one)} acts on ${one.acts_on}.`);
  return `${lines.join("\n")}\nThe agent will use whatever login you pass it, and what it makes there may stay. Go on?`;
}
