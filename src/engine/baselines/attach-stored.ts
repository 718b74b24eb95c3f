import { type CaseName, fullName } from "../../core/baseline.js";
import { diskBaselines, nameOfFile, obsoleteFiles } from "../../store/baselines.js";
import { withRenames } from "../../store/moves.js";
import type { LoadedScope } from "../../store/owners.js";
import type { RunContext } from "../context.js";
import type { Leftover, Plan } from "../plan.js";
import type { DefinedCase } from "../select.js";
import { attachBaselines } from "./attach-baselines.js";
import { findClaims } from "./renamed-cases.js";

/** Gives each case its baseline from the working tree, through renames and conflicts, and lists the obsolete ones. */
export async function attachStored(
  { run, cases }: Plan,
  defined: readonly DefinedCase[],
  scope: LoadedScope,
  context: RunContext,
): Promise<{ leftovers: Leftover[]; renamed: Map<string, CaseName> }> {
  const { root, options, replay } = context;
  const disk = diskBaselines(root);
  const { renamed, problems, gone } = findClaims(defined, scope, context.credentials());
  for (const one of run.cases) {
    const name = fullName(one);
    if (renamed.has(name)) one.renamed_from = renamed.get(name);
    if (problems.has(name)) one.problem = problems.get(name);
  }
  const storable = cases.filter((planned) => !problems.has(fullName(planned.run)));
  await attachBaselines(storable, withRenames(root, disk, run.cases), context);

  const resolves = options.isRecord === true && replay === "replay-or-live";
  const leftovers =
    resolves || gone.length > 0
      ? await (await import("./conflicts.js")).attachConflicts(storable, { defined, gone }, context)
      : [];
  const claimed = [...defined, ...renamed.values(), ...leftovers.map(({ file }) => nameOfFile(disk, file))];
  run.obsolete = obsoleteFiles(disk, claimed, scope).map((file) => nameOfFile(disk, file));
  return { leftovers, renamed };
}
