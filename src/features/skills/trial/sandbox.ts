import { agentNamed } from "../../../agents/coding/table.js";
import { checkBubblewrap } from "../../../agents/sandbox/bubblewrap.js";
import { openSandbox, sandboxShowing, strongestSandbox } from "../../../agents/sandbox/choose.js";
import { passedVariables } from "../../../agents/sandbox/home.js";
import type { Sandbox, SandboxChoice } from "../../../agents/sandbox/sandbox.js";
import type { TrialOptions } from "../../../engine/options.js";
import { HarnessError } from "../../../platform/errors.js";
import { shellCommand } from "../../../platform/process/executable.js";
import type { Testbed } from "../tasks/validate.js";

export interface SandboxOptions
  extends Pick<TrialOptions, "passEnv" | "passHome" | "allowUnsandboxed" | "timeoutMs" | "signal"> {
  sandbox?: string;
  /** This applies only to a container. */
  image?: string;
  /** Bubblewrap shows these hidden paths again. */
  readable?: readonly string[];
}

/** The agents' own images are built on this one. */
const PLAIN_IMAGE = "node:22-bookworm";

/** Returns the sandbox that the flags name. `undefined` leaves the choice to the machine. */
export async function chosenSandbox(
  { sandbox, image, readable = [] }: SandboxOptions,
  { runsTests }: { runsTests: boolean },
): Promise<SandboxChoice | undefined> {
  const named = sandboxShowing(sandbox ?? (image ? "docker" : undefined), readable);
  if (image && named?.kind !== "docker") throw new HarnessError("--image needs --sandbox docker or podman.");
  if (named?.kind === "docker") return { ...named, image };
  // A project's tests need the compilers and packages of this machine, which a stock image lacks.
  return named ?? (runsTests && (await checkBubblewrap()).works ? { kind: "bubblewrap" } : undefined);
}

type Opened = { kind: SandboxChoice["kind"]; sandbox: Sandbox };

/** Opens a sandbox for a project's tests alone, which needs no agent installed. */
export async function sandboxForTests(options: SandboxOptions): Promise<Opened> {
  const [command = ""] = shellCommand("");
  const { npm } = agentNamed();
  const needs = { command, npm, hostPrograms: [], baseDir: process.cwd() };
  const open = async (choice: SandboxChoice): Promise<Opened> => {
    const withImage = choice.kind === "docker" ? { ...choice, image: choice.image ?? PLAIN_IMAGE } : choice;
    return { kind: choice.kind, sandbox: await openSandbox(withImage, needs) };
  };
  const choice = await chosenSandbox(options, { runsTests: true });
  if (choice) return open(choice);
  const { allowUnsandboxed = false } = options;
  return (await strongestSandbox(open, { needsHost: false, allowUnsandboxed })).opened;
}

export function testbedOf({ kind, sandbox }: Opened, options: SandboxOptions): Testbed {
  const { passEnv = [], passHome = [], timeoutMs, signal = new AbortController().signal } = options;
  return { sandbox, env: passedVariables(passEnv, kind !== "docker"), passHome, timeoutMs, signal };
}
