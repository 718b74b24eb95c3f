// What a keyless check needs of a coding agent's adapter. Nothing here starts the agent, or looks for it or its key.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import type { AgentAdapter, TrialContext, Workspace } from "../../core/agent.js";
import type { FileChange } from "../../core/trace.js";
import { isHarnessError } from "../../platform/errors.js";
import { openSandbox, strongestSandbox } from "../sandbox/choose.js";
import { DEFAULT_BASE_IMAGE } from "../sandbox/image.js";
import { localSandbox } from "../sandbox/local.js";
import type { Sandbox, SandboxChoice, SandboxNeeds } from "../sandbox/sandbox.js";
import { makeScratch } from "../sandbox/scratch.js";
import type { RunningServices } from "../sandbox/services.js";
import { withFileErrors } from "../sandbox/workspace.js";
import { networkOf } from "./access.js";
import { applyChanges } from "./apply-changes.js";
import { resolvedOptions } from "./check-options.js";
import { readInputs } from "./inputs/read.js";
import type { Installation } from "./installation.js";
import { addServices, stablePaths } from "./normalise.js";
import type { InternalOptions } from "./options.js";
import { removeScratch } from "./session.js";
import type { AgentSpec } from "./spec.js";
import { runInWorkspace, setUpTrial } from "./trial-setup.js";
import { workspaceSecrets } from "./workspace-secrets.js";

type WithoutAgent = NonNullable<AgentAdapter["withoutAgent"]>;

export async function todaysInputs(
  spec: AgentSpec,
  given: InternalOptions,
  context: TrialContext,
): ReturnType<WithoutAgent["inputs"]> {
  const { inputs, options } = await readInputs(spec, resolvedOptions(spec, given, context.settings), context);
  return { agent: spec.name, options, inputs };
}

export async function openPatched(
  spec: AgentSpec,
  given: InternalOptions,
  context: TrialContext,
  changes: readonly FileChange[],
): ReturnType<WithoutAgent["open"]> {
  const resolved = resolvedOptions(spec, given, context.settings);
  // What a live run passes in is often a login, which a job with no key lacks.
  const options = {
    ...resolved,
    env: Object.fromEntries(Object.entries(resolved.env ?? {}).filter(([, value]) => value !== undefined)),
    mcpServers: {},
    passEnv: resolved.passEnv?.filter((name) => process.env[name] !== undefined),
    passHome: resolved.passHome?.filter((path) => existsSync(resolve(homedir(), path.replace(/^~[\\/]/, "")))),
  };
  const installation = await sandboxWithoutAgent(spec, options, context);
  const inputs = await readInputs(spec, resolved, context);
  const access = { baseUrl: undefined, key: undefined, upstream: undefined, isKeyPassed: false };
  const [scratch, closing, running] = [makeScratch(), new AbortController(), [] as Promise<unknown>[]];
  let services: RunningServices | undefined;
  const close = async (): Promise<void> => {
    closing.abort();
    await Promise.allSettled(running);
    await services?.stop();
    removeScratch(scratch, context);
  };
  try {
    const { workspace: path } = scratch.folders;
    // The notes of a live trial tell how the agent was started.
    const quiet = Object.create(context, { note: { value: () => {} } });
    const prepared = await setUpTrial({ spec, options, access, installation, inputs, context: quiet }, scratch);
    services = prepared.services;
    for (const secret of workspaceSecrets(path)) context.recorder.secrets.add(secret);
    const obstacle = await withFileErrors(async () => applyChanges(path, changes));
    const run: Workspace["run"] = async (command, { timeoutMs } = {}) => {
      const work = runInWorkspace(prepared, installation.sandbox.shell(command), { timeoutMs, signal: closing.signal });
      running.push(work);
      return addServices(stablePaths(scratch), services).value(await work);
    };
    return { session: { send() {}, workspace: { path, run }, close }, obstacle, madeBySetup: prepared.madeBySetup };
  } catch (error) {
    await close();
    throw error;
  }
}

/** Where no sandbox works, that is an error only once a command is to run. A custom grader may run none. */
async function sandboxWithoutAgent(
  spec: AgentSpec,
  options: InternalOptions,
  context: TrialContext,
): Promise<Installation> {
  const needs: SandboxNeeds = {
    command: process.execPath,
    npm: spec.npm,
    hostPrograms: [],
    network: networkOf(options),
    baseDir: context.suiteDir,
  };
  const open = async (choice: SandboxChoice): Promise<Installation> => {
    const plain =
      choice.kind === "docker" ? { ...choice, image: choice.image ?? choice.baseImage ?? DEFAULT_BASE_IMAGE } : choice;
    return { kind: choice.kind, sandbox: await openSandbox(plain, needs), version: "", passedOver: [] };
  };
  const { allowUnsandboxed = false } = context.settings;
  try {
    if (options.sandbox) return await open(options.sandbox);
    return (await strongestSandbox(open, { needsHost: options.executable !== undefined, allowUnsandboxed })).opened;
  } catch (error) {
    if (!isHarnessError(error)) throw error;
    const instantiate: Sandbox["instantiate"] = (inside) => ({ inside, run: () => Promise.reject(error) });
    return { kind: "local", sandbox: { ...localSandbox(needs), instantiate }, version: "", passedOver: [] };
  }
}
