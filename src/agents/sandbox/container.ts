import { randomBytes } from "node:crypto";
import { HarnessError } from "../../platform/errors.js";
import { type Environment, findExecutable } from "../../platform/process/executable.js";
import { onProcessExit } from "../../platform/process/on-exit.js";
import { type ProcessResult, runProcess, runProcessSync } from "../../platform/process/run.js";
import { imageFor } from "./image.js";
import { runWithRelay, throughRelay } from "./relay.js";
import {
  CONTAINER_FOLDERS,
  type DockerOptions,
  fatalError,
  HOST_ALIAS,
  outputTail,
  type RunOptions,
  type Sandbox,
  type SandboxCheck,
  type SandboxInstance,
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
  if (needs.network === "model" && options.args?.some((arg) => /^--net(?:work)?(?:=|$)/.test(arg))) {
    throw fatalError(`docker(): --network in args would open what network: "model" closes. Leave one out.`);
  }
  const engine = await findEngine(options.engine ? [options.engine] : ["docker", "podman"]);
  const isClosed = needs.network === "model";
  const chosen = options.network === "model" || options.network === "open" ? undefined : options.network;
  const image = await imageFor(engine.command, options, needs.npm);
  const user = userFlags(engine);
  const flags = [
    ...["--rm", "--interactive", "--stop-timeout=0", "--label=agentprdiff", "--entrypoint="],
    ...["--cap-drop=ALL", "--security-opt=no-new-privileges"],
    // A log would keep the prompts that the relay carries.
    "--log-driver=none",
    ...user,
    ...(options.args ?? []),
  ];
  const runOn =
    (network: string | undefined, more: readonly string[] = []): SandboxInstance["run"] =>
    (argv, runOptions) =>
      runContainer(engine.command, [...flags, ...networkFlags(engine, network), ...more], [image, ...argv], runOptions);

  const isOnHost = chosen === "host" && !isClosed;
  const hasRelay = !isOnHost && (await hasNode(runOn("none"), image));
  // Without the relay, a port on Linux's loopback can be reached from the host's own network only.
  const joinsHost = isOnHost || (!hasRelay && process.platform === "linux");
  if (!hasRelay && (isClosed || (joinsHost && !isOnHost && chosen !== undefined))) {
    const network = isClosed ? "model" : chosen;
    throw fatalError(`on the network '${network}', a container needs node to reach its model. Add it to ${image}.`);
  }
  const where = isClosed ? ", with no network but the model" : joinsHost ? ", on this machine's network" : "";
  return {
    name: `${engine.isPodman ? "Podman" : "Docker"} (${image})${where}`,
    command: needs.command,
    isRoot: user.includes("--user=0:0"),
    shell: (commandLine) => ["/bin/sh", "-c", commandLine],
    reach: (url) => (hasRelay ? throughRelay(url) : joinsHost ? url : withHost(url, LOOPBACK, HOST_ALIAS)),
    instantiate(folders) {
      // `z` lets a container use the folder under SELinux. A folder shared into an engine's virtual machine can't be labelled.
      const label = process.platform === "linux" ? ":z" : "";
      const mounts = (["workspace", "home", "tmp"] as const).map(
        (key) => `--volume=${folders[key]}:${CONTAINER_FOLDERS[key]}${label}`,
      );
      return {
        inside: CONTAINER_FOLDERS,
        run(argv, runOptions) {
          const hasPorts = Boolean(runOptions.ports?.length);
          const network = isClosed && !runOptions.isOnline ? "none" : joinsHost && hasPorts ? "host" : chosen;
          const run = runOn(network, [...mounts, `--workdir=${CONTAINER_FOLDERS.workspace}`]);
          return hasRelay && hasPorts ? runWithRelay({ run, node: "node" }, argv, runOptions) : run(argv, runOptions);
        },
      };
    },
  };
}

/** Only a clear answer counts, since a container without the relay joins this machine's network. */
async function hasNode(run: SandboxInstance["run"], image: string): Promise<boolean> {
  const result = await run(["/bin/sh", "-c", "command -v node || :"], { env: {}, timeoutMs: 4 * ENGINE_TIMEOUT_MS });
  if (result.exitCode !== 0) throw fatalError(`/bin/sh does not run in ${image}: ${outputTail(result)}`);
  return result.stdout.trim() !== "";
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
