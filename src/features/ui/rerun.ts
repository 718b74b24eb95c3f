// Runs one case again, in a new process, so that it runs today's code.
import { METRICS } from "../../compare/noise.js";
import { readRulesOf, writesOf } from "../../compare/writes.js";
import { allowedValues, fullName } from "../../core/baseline.js";
import type { CaseRun, Run } from "../../core/run.js";
import { HarnessError } from "../../platform/errors.js";
import { formatUsd } from "../../platform/text.js";
import { caseFlags, commandLine } from "../../report/command-line.js";
import { readRun } from "../../store/runs.js";
import { RERUN_MODES, type RerunMode, type RerunPlan } from "./api-types.js";
import type { Project } from "./project.js";
import { folderOfRun, listedRuns } from "./saved-runs.js";

export type CaseOfRun = { run: string; name: string };

function savedCase(root: string, { run: id, name }: CaseOfRun): [Run, CaseRun] {
  const run = readRun(folderOfRun(root, id));
  const one = run.cases.find((other) => fullName(other) === name);
  if (one?.test) throw new HarnessError(`${name} is a test in ${one.test.file}. Run it again with ${one.test.runner}.`);
  if (one) return [run, one];
  throw new HarnessError(`run ${id} has no case ${name}.`);
}

/** If the case is gone, its name is taken as a pattern, which `--max-runs` keeps from paying for many. */
function rerunWords({ settings: { base, model }, files }: Run, one: CaseRun, mode: RerunMode): string[] {
  return [
    "review",
    // A saved run may have been downloaded, so none of its words may read as a flag.
    ...(one.file ? [one.file] : files).map((file) => (file.startsWith("-") ? `./${file}` : file)),
    ...caseFlags([fullName(one)]),
    ...(mode === "live" ? [] : [`--${mode}`]),
    ...(base ? [`--base=${base.ref}`] : []),
    ...(model !== undefined && mode !== "replay" ? [`--model=${model}`] : []),
    ...["--repeats=1", "--max-runs=1"],
  ];
}

/** It reads only the saved run. Even a dry run would load the suite, whose own code may send something. */
export function planRerun(root: string, which: CaseOfRun): RerunPlan {
  const [run, one] = savedCase(root, which);
  const traces = [...one.trials, ...(one.baseline ? [one.baseline] : [])].map(({ trace }) => trace);
  const rules = readRulesOf(traces, [], allowedValues(one.allowances, "reads"));
  const writes = traces.flatMap((trace) => [...writesOf(trace, rules).values()].map(({ name }) => name));
  const costs = traces.flatMap((trace) => METRICS.cost_usd(trace) || []);
  const commands = RERUN_MODES.map((mode) => [mode, commandLine(rerunWords(run, one, mode), root)]);
  return {
    commands: Object.fromEntries(commands),
    cost: costs.length > 0 ? `about ${formatUsd(Math.max(...costs))}` : "an unknown sum",
    writes: [...new Set(writes)],
    pass_through: allowedValues(one.allowances, "passThrough"),
  };
}

/** Returns the id of the new run. */
export async function rerun(
  { root, cli }: Project,
  request: CaseOfRun & { mode: RerunMode },
  signal: AbortSignal,
): Promise<{ id: string }> {
  const known = new Set(listedRuns(root).map(({ id }) => id));
  const { stderr } = await cli(rerunWords(...savedCase(root, request), request.mode), { signal });
  const made = listedRuns(root).find(({ id, kind, is_running }) => kind === "review" && !known.has(id) && !is_running);
  if (made) return { id: made.id };
  throw new HarnessError(stderr.trim().replace(/^error: /, "") || "the rerun ended before it saved a run.");
}
