import { existsSync } from "node:fs";
import { agentNamed } from "../../../agents/coding/table.js";
import { checkBubblewrap } from "../../../agents/sandbox/bubblewrap.js";
import { openSandbox, sandboxNamed, strongestSandbox } from "../../../agents/sandbox/choose.js";
import { passedVariables } from "../../../agents/sandbox/home.js";
import { realPath, userPath } from "../../../agents/sandbox/paths.js";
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
  const named = sandboxNamed(sandbox ?? (image ? "docker" : readable.length > 0 ? "bubblewrap" : undefined));
  if (image && named?.kind !== "docker") throw new HarnessError("--image needs --sandbox docker or podman.");
  if (named?.kind === "docker") {
    if (readable.length > 0) throw new HarnessError("--readable works under --sandbox bubblewrap, not in a container.");
    return { ...named, image };
  }
  if (named?.kind === "bubblewrap") return { ...named, readable: readable.flatMap(readablePaths) };
  // A project's tests need the compilers and packages of this machine, which a stock image lacks.
  return named ?? (runsTests && (await checkBubblewrap()).works ? { kind: "bubblewrap" } : undefined);
}

/** Returns the path both as it was given and with its links resolved. */
function readablePaths(given: string): string[] {
  const path = userPath(process.cwd(), given);
  if (!existsSync(path)) throw new HarnessError(`--readable: there is no ${path}.`);
  return [path, realPath(path) ?? path];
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
