import { canonicalJson } from "../../platform/json.js";
import { processWide } from "../../platform/process-wide.js";
import { openSandbox, strongestSandbox } from "../sandbox/choose.js";
import {
  fatalError,
  outputTail,
  type Sandbox,
  type SandboxChoice,
  type SandboxNeeds,
  versionIn,
} from "../sandbox/sandbox.js";
import { withScratch } from "../sandbox/scratch.js";
import type { AgentSpec } from "./spec.js";

/** An agent that has been seen to start in a sandbox. */
export interface Installation {
  kind: SandboxChoice["kind"];
  sandbox: Sandbox;
  version: string;
  /** These are the reasons why stronger sandboxes were not used. */
  passedOver: string[];
}

const VERSION_TIMEOUT_MS = 120_000;

const found = processWide("installations", () => new Map<string, Promise<Installation>>());

/** Finds the sandbox and the agent's version. Trials with the same needs share one lookup. */
export function installationOf(
  spec: AgentSpec,
  choice: SandboxChoice | undefined,
  needs: SandboxNeeds,
  allowUnsandboxed: boolean,
): Promise<Installation> {
  const find = async (): Promise<Installation> => {
    if (choice) return checkInstallation(spec, choice, needs);
    const needsHost = needs.hostPrograms.length > 0 || needs.command !== spec.command;
    const strongest = await strongestSandbox((next) => checkInstallation(spec, next, needs), {
      needsHost,
      allowUnsandboxed,
    });
    return { ...strongest.opened, passedOver: strongest.passedOver };
  };
  const key = canonicalJson([choice, needs, allowUnsandboxed, process.env.PATH]);
  const installation = found.get(key) ?? find();
  found.set(key, installation);
  return installation;
}

async function checkInstallation(spec: AgentSpec, choice: SandboxChoice, needs: SandboxNeeds): Promise<Installation> {
  const sandbox = await openSandbox(choice, needs);
  const result = await withScratch(({ folders }) =>
    sandbox.instantiate(folders, []).run([sandbox.command, "--version"], { env: {}, timeoutMs: VERSION_TIMEOUT_MS }),
  );
  if (result.exitCode === 0) {
    return { kind: choice.kind, sandbox, version: versionIn(result.stdout + result.stderr), passedOver: [] };
  }
  throw fatalError(
    `${spec.title} does not start in ${sandbox.name}: '${sandbox.command} --version' failed.\n${outputTail(result)}`,
  );
}
