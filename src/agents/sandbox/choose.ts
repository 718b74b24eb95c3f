import { existsSync } from "node:fs";
import { HarnessError, isHarnessError } from "../../platform/errors.js";
import { bubblewrapSandbox } from "./bubblewrap.js";
import { containerSandbox } from "./container.js";
import { localSandbox } from "./local.js";
import { realPath, userPath } from "./paths.js";
import { fatalError, type Sandbox, type SandboxChoice, type SandboxNeeds } from "./sandbox.js";

const KINDS = ["docker", "bubblewrap", "local"] as const;

/** Parses a `--sandbox` flag. `undefined` leaves the choice to the machine. */
export function sandboxNamed(name: string | undefined): SandboxChoice | undefined {
  const kind = name?.toLowerCase();
  if (kind === undefined || kind === "auto") return undefined;
  if (kind === "podman") return { kind: "docker", engine: "podman" };
  if (kind === "bwrap") return { kind: "bubblewrap" };
  const known = KINDS.find((candidate) => candidate === kind);
  if (known) return { kind: known };
  throw fatalError(`there is no sandbox '${name}'. Choose from docker, podman, bubblewrap and local.`);
}

/** Parses `--sandbox` together with `--readable`, which chooses bubblewrap if no sandbox is named. */
export function sandboxShowing(name: string | undefined, readable: readonly string[] = []): SandboxChoice | undefined {
  const named = sandboxNamed(name);
  if (readable.length === 0 || named?.kind === "local") return named;
  if (named?.kind === "docker")
    throw new HarnessError("--readable works under --sandbox bubblewrap, not in a container.");
  const paths = readable.map((given) => userPath(process.cwd(), given));
  const missing = paths.find((path) => !existsSync(path));
  if (missing !== undefined) throw new HarnessError(`--readable: there is no ${missing}.`);
  return { kind: "bubblewrap", readable: paths.flatMap((path) => [path, realPath(path) ?? path]) };
}

export async function openSandbox(choice: SandboxChoice, needs: SandboxNeeds): Promise<Sandbox> {
  if (choice.kind === "docker") return containerSandbox(choice, needs);
  return choice.kind === "bubblewrap" ? bubblewrapSandbox(choice, needs) : localSandbox(needs);
}

/**
 * Tries each sandbox from the strongest down. Returns the first that `open` accepts, and why the others failed.
 * `needsHost` leaves out containers, which don't have this machine's programs.
 */
export async function strongestSandbox<Opened>(
  open: (choice: SandboxChoice) => Promise<Opened>,
  { needsHost, allowUnsandboxed }: { needsHost: boolean; allowUnsandboxed: boolean },
): Promise<{ opened: Opened; passedOver: string[] }> {
  const passedOver: string[] = [];
  for (const kind of KINDS) {
    if ((kind === "docker" && needsHost) || (kind === "local" && !allowUnsandboxed)) continue;
    try {
      return { opened: await open({ kind }), passedOver };
    } catch (error) {
      if (!isHarnessError(error) || kind === "local") throw error;
      passedOver.push(`${kind}: ${error.message}`);
    }
  }
  throw fatalError(
    [
      "the agent cannot start in any sandbox here.",
      ...passedOver.map((reason) => `  ${reason.replaceAll("\n", "\n    ")}`),
      "Fix one of these. Or, to let the agent run with all your rights, pass --allow-unsandboxed or choose local().",
    ].join("\n"),
  );
}
