import { writeFiles } from "../../../agents/sandbox/copy.js";
import { fillHome } from "../../../agents/sandbox/home.js";
import { outputTail, type Sandbox } from "../../../agents/sandbox/sandbox.js";
import { withScratch } from "../../../agents/sandbox/scratch.js";
import { fillWorkspace, withFileErrors } from "../../../agents/sandbox/workspace.js";
import { isHarnessError } from "../../../platform/errors.js";
import { commandTimeout, type ReadyTask, setupCommand } from "./task.js";

/** A testbed runs a project's tests with no agent, just as they will run after one. */
export interface Testbed {
  sandbox: Sandbox;
  env: Record<string, string>;
  passHome: readonly string[];
  timeoutMs: number | undefined;
  signal: AbortSignal;
}

/** A flaw is a reason why a task can't tell a good run from a bad one. */
export interface Flaw {
  kind: "setup" | "timeout" | "fails-solved" | "passes-unsolved";
  reason: string;
  /** This is the end of what the command printed. */
  output: string;
}

type Failure = { step: "setup" | "check"; command: string; timedOut: boolean; output: string };

/** A task is sound if its checks pass on the commit that solves it, where there is one, and fail at its start. */
export async function flawOf(task: ReadyTask, repo: string | undefined, testbed: Testbed): Promise<Flaw | undefined> {
  try {
    return task.checks.length === 0 ? undefined : await runBothSides(task, repo, testbed);
  } catch (error) {
    // One commit that can't be checked out must not cost the tasks that were found so far.
    if (!isHarnessError(error) || error.stopsRun) throw error;
    return { kind: "setup", reason: "it could not be set up", output: error.message };
  }
}

async function runBothSides(task: ReadyTask, repo: string | undefined, testbed: Testbed): Promise<Flaw | undefined> {
  const solved = task.golden ? await attempt(task, task.golden, repo, testbed) : undefined;
  if (solved) return flawFrom(solved, "on the commit");
  const unsolved = await attempt(task, task.base, repo, testbed);
  if (!unsolved) return { kind: "passes-unsolved", reason: "its tests pass before the change", output: "" };
  return unsolved.step === "check" && !unsolved.timedOut ? undefined : flawFrom(unsolved, "before the change");
}

function flawFrom({ step, command, timedOut, output }: Failure, when: string): Flaw {
  const subject = step === "setup" ? "its setup" : "its tests";
  const kind = timedOut ? "timeout" : step === "setup" ? "setup" : "fails-solved";
  return { kind, reason: `${subject} ${timedOut ? "timed out" : "failed"} ${when}`, output: `$ ${command}\n${output}` };
}

/** Each side has a checkout of its own, so that no cache of one can answer for the other. */
function attempt(
  task: ReadyTask,
  ref: string | null,
  repo: string | undefined,
  { sandbox, env, passHome, timeoutMs, signal }: Testbed,
): Promise<Failure | undefined> {
  return withScratch(async (scratch) => {
    await withFileErrors(() => fillHome(scratch.folders.home, passHome, signal));
    const origins = await fillWorkspace(scratch, {
      source: ref === null ? undefined : { ref, repo },
      baseDir: process.cwd(),
      addFiles: async () => writeFiles(scratch.folders.workspace, task.files),
      signal,
    });
    const instance = sandbox.instantiate(scratch.folders, origins);
    const setup = setupCommand(task);
    const steps = [...(setup ? [setup] : []), ...task.checks];
    for (const [at, command] of steps.entries()) {
      const limits = { timeoutMs: commandTimeout(task, timeoutMs), maxOutputBytes: 1_000_000 };
      const isSetup = Boolean(setup) && at === 0;
      const result = await instance.run(sandbox.shell(command), { env, signal, isOnline: isSetup, ...limits });
      signal.throwIfAborted();
      if (result.exitCode === 0 && !result.timedOut) continue;
      const output = outputTail({ ...result, stdout: `${result.stdout}\n${result.stderr}`, stderr: "" });
      return { step: isSetup ? "setup" : "check", command, timedOut: result.timedOut, output };
    }
    return undefined;
  });
}
