import { randomBytes } from "node:crypto";
import { HarnessError } from "../../platform/errors.js";
import { type Environment, findExecutable } from "../../platform/process/executable.js";
import { onProcessExit } from "../../platform/process/on-exit.js";
import { type ProcessResult, runProcess, runProcessSync } from "../../platform/process/run.js";
import { imageFor } from "./image.js";
import {
  CONTAINER_FOLDERS,
  type DockerOptions,
  fatalError,
  HOST_ALIAS,
  outputTail,
  type RunOptions,
  type Sandbox,
  type SandboxCheck,
  type SandboxNeeds,
  versionIn,
  withHost,
} from "./sandbox.js";

const LOOPBACK = ["localhost", "127.0.0.1", "[::1]"];
const ENGINE_TIMEOUT_MS = 30_000;

/** The engine itself reads these variables, so their values go on its command line. None of them is secret. */
const ENGINE_VARIABLE =
  /^(?:PATH|HOME|TMPDIR|XDG_\w+|DOCKER_(?:HOST|CONTEXT|CONFIG|CERT_PATH|TLS_VERIFY)|CONTAINERS?_(?:HOST|CONF))$/;

type Engine = { command: string; version: string; isPodman: boolean; isRootless: boolean };

async function inspectEngine(command: string): Promise<Engine | { version?: string; reason: string }> {
  if (!findExecutable(command)) return { reason: `${command} is not installed` };
  const [about, info] = await Promise.all([
    runProcess([command, "--version"], { timeoutMs: ENGINE_TIMEOUT_MS }),
    runProcess([command, "info"], { timeoutMs: ENGINE_TIMEOUT_MS }),
  ]);
  const version = versionIn(about.stdout);
  if (info.exitCode !== 0) return { version, reason: `'${command} info' failed: ${outputTail(info)}` };
  const isRootless = /^\s*rootless(?:: true)?\s*$/m.test(info.stdout);
  return { command, version, isPodman: /podman/i.test(about.stdout), isRootless };
}

/** `engine` is `docker`, `podman` or a path. */
export async function checkContainerEngine(engine: string): Promise<SandboxCheck> {
  const found = await inspectEngine(engine);
  return "reason" in found ? { works: false, ...found } : { works: true, version: found.version };
}

async function findEngine(candidates: readonly string[]): Promise<Engine> {
  const reasons: string[] = [];
  for (const candidate of candidates) {
    const found = await inspectEngine(candidate);
    if (!("reason" in found)) return found;
    reasons.push(found.reason);
  }
  throw fatalError(`no container engine works here: ${reasons.join("; ")}`);
}

/** Each command gets a fresh container, which sees nothing of this machine but the trial's folders. */
export async function containerSandbox(options: DockerOptions, needs: SandboxNeeds): Promise<Sandbox> {
  const engine = await findEngine(options.engine ? [options.engine] : ["docker", "podman"]);
  const image = await imageFor(engine.command, options, needs.npm);
  const isModelLocal = needs.modelUrl && [HOST_ALIAS, ...LOOPBACK].includes(new URL(needs.modelUrl).hostname);
  // On Linux, a server that listens on loopback can be reached from the host's own network only.
  const network = options.network ?? (isModelLocal && process.platform === "linux" ? "host" : undefined);
  const user = userFlags(engine);
  const flags = [
    ...["--rm", "--interactive", "--stop-timeout=0", "--label=agentprdiff", "--entrypoint="],
    ...["--cap-drop=ALL", "--security-opt=no-new-privileges", `--workdir=${CONTAINER_FOLDERS.workspace}`],
    ...user,
    ...networkFlags(engine, network),
    ...(options.args ?? []),
  ];
  return {
    name: `${engine.isPodman ? "Podman" : "Docker"} (${image})`,
    command: needs.command,
    isRoot: user.includes("--user=0:0"),
    shell: (commandLine) => ["/bin/sh", "-c", commandLine],
    reach: (url) => (network === "host" ? url : withHost(url, LOOPBACK, HOST_ALIAS)),
    instantiate(folders) {
      // `z` lets a container use the folder under SELinux. A folder shared into an engine's virtual machine can't be labelled.
      const label = process.platform === "linux" ? ":z" : "";
      const mounts = (["workspace", "home", "tmp"] as const).map(
        (key) => `--volume=${folders[key]}:${CONTAINER_FOLDERS[key]}${label}`,
      );
      return {
        inside: CONTAINER_FOLDERS,
        run: (argv, runOptions) => runContainer(engine.command, [...flags, ...mounts], [image, ...argv], runOptions),
      };
    },
  };
}

/** What the agent writes must belong to the user, who has to read and delete it. */
function userFlags({ isPodman, isRootless }: Engine): string[] {
  const user = `--user=${process.getuid?.() ?? 1000}:${process.getgid?.() ?? 1000}`;
  if (!isRootless) return [user];
  return isPodman ? ["--userns=keep-id", user] : ["--user=0:0"];
}

function networkFlags({ isPodman }: Engine, network: string | undefined): string[] {
  if (network === "host") return ["--network=host", `--add-host=${HOST_ALIAS}:127.0.0.1`];
  const chosen = network === undefined ? [] : [`--network=${network}`];
  // Podman and Docker Desktop know the name already.
  const needsAlias = !isPodman && process.platform === "linux" && network !== "none";
  return needsAlias ? [...chosen, `--add-host=${HOST_ALIAS}:host-gateway`] : chosen;
}

async function runContainer(
  engine: string,
  flags: readonly string[],
  command: readonly string[],
  options: RunOptions,
): Promise<ProcessResult> {
  const name = `agentprdiff-${randomBytes(8).toString("hex")}`;
  const variables = Object.entries({ ...options.env, HOME: CONTAINER_FOLDERS.home }).filter(
    ([, value]) => value !== undefined,
  );
  // A name with no value makes the engine read it from its own environment, so no key is in a command line.
  const named = variables.map(([key, value]) => (ENGINE_VARIABLE.test(key) ? `--env=${key}=${value}` : `--env=${key}`));
  const env: Environment = {
    ...process.env,
    ...Object.fromEntries(variables.filter(([key]) => !ENGINE_VARIABLE.test(key))),
  };
  // Ending the engine's command leaves its container running.
  const removal = [engine, "rm", "--force", name];
  const forget = onProcessExit(() => runProcessSync(removal, process.env, ENGINE_TIMEOUT_MS), removal);
  let result: ProcessResult | undefined;
  try {
    result = await runProcess([engine, "run", `--name=${name}`, ...flags, ...named, ...command], { ...options, env });
  } finally {
    const endedWell = result?.exitCode === 0 && !result.aborted && !result.timedOut;
    if (!endedWell) await runProcess(removal, { timeoutMs: ENGINE_TIMEOUT_MS });
    forget();
  }
  if (result.exitCode !== 125 || !/^(?:docker|Error):/m.test(result.stderr)) return result;
  throw new HarnessError(`${engine} could not start a container: ${outputTail(result)}`);
}
