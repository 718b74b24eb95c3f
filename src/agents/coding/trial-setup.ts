import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Workspace, WorkspaceOptions } from "../../core/agent.js";
import type { TrackedInput } from "../../core/trace.js";
import { HarnessError } from "../../platform/errors.js";
import { isObject, type Json, tryParseJson } from "../../platform/json.js";
import { objectOf } from "../../platform/json-fields.js";
import { stringifyJson } from "../../platform/long-numbers.js";
import { isWithin } from "../../platform/paths.js";
import { isFile } from "../../platform/stat.js";
import { decodeText } from "../../platform/text.js";
import { credentialsIn } from "../../redact/secrets.js";
import { writeFiles } from "../sandbox/copy.js";
import { passedVariables, withLoopbackDirect } from "../sandbox/home.js";
import { copiesOfProject, withRelatedFiles } from "../sandbox/own-files.js";
import { realPath, userPath } from "../sandbox/paths.js";
import { withPlaceholders } from "../sandbox/placeholder.js";
import { type Folders, localPorts, outputTail, type RunOptions, type SandboxInstance } from "../sandbox/sandbox.js";
import type { Scratch } from "../sandbox/scratch.js";
import { type RunningServices, startServices } from "../sandbox/services.js";
import { type WatchedWorkspace, watchWorkspace, withFileErrors } from "../sandbox/workspace.js";
import { networkOf } from "./access.js";
import { inputsMadeBy, secretsInInputs } from "./inputs/read.js";
import { type ModelLink, withheldKeys } from "./model-link.js";
import { addServices, stablePaths } from "./normalise.js";
import type { InternalOptions } from "./options.js";
import type { InstalledSkill } from "./skills.js";
import type { Launch } from "./spec.js";
import { fillFolders } from "./trial-folders.js";
import type { TrialPlan } from "./trial-plan.js";

export interface TrialSetup extends WatchedWorkspace {
  instance: SandboxInstance;
  launch: Launch;
  /** Every command in the sandbox gets these variables. The agent's key is not among them. */
  env: Record<string, string>;
  /** The agent can reach these ports of this machine, whatever its network. */
  ports: number[];
  skills: InstalledSkill[];
  /** `setup` wrote, changed or deleted these files that steer the agent. */
  madeBySetup: TrackedInput[];
  /** Whoever gets a setup must stop these. */
  services: RunningServices | undefined;
}

/** Fills HOME and the workspace, runs `setup` and starts the services. */
export async function setUpTrial(plan: TrialPlan, scratch: Scratch, link?: ModelLink): Promise<TrialSetup> {
  const { spec, options, installation, context } = plan;
  const { sandbox } = installation;
  const { signal, suiteDir } = context;
  const hidden = (options.hide ?? []).map((path) => userPath(suiteDir, path));
  const withheld = [...hidden, ...withRelatedFiles(context.ownFiles ?? [])];
  const copies = installation.kind === "bubblewrap" ? await copiesOfProject(context.ownFiles ?? []) : [];
  const instantiate = (origins: readonly string[]): SandboxInstance =>
    sandbox.instantiate(scratch.folders, [...withheld, ...copies, ...origins]);

  const keys = withheldKeys(plan);
  const own = Object.entries(options.env ?? {}).map(([name, value]) => [name, withPlaceholders(value, keys)]);
  const passed = passedVariables(options.passEnv ?? [], installation.kind !== "docker");
  const env = withLoopbackDirect({ ...passed, ...Object.fromEntries(own) });
  for (const secret of [...credentialsIn({ ...passed, ...options.env }), ...serverCredentials(options)]) {
    context.recorder.secrets.add(secret);
  }
  const { setup = "", services: wanted = {} } = context.options;
  const runSetup = async (origins: readonly string[], given: Pick<RunOptions, "env" | "ports"> = { env }) => {
    const result = await instantiate(origins).run(sandbox.shell(setup), { ...given, signal, isOnline: true });
    const how = result.aborted ? "did not finish in time" : `failed with exit code ${result.exitCode}`;
    if (result.exitCode !== 0 || result.aborted) {
      throw new HarnessError(`the setup command ${how}: ${setup}\n${outputTail(result)}`);
    }
  };
  const trackSetup = async (...args: Parameters<typeof runSetup>): Promise<TrackedInput[]> => {
    const run = (): Promise<void> => runSetup(...args);
    if (!plan.inputs) return run().then(() => []);
    const made = await inputsMadeBy(run, spec, plan.inputs, scratch.folders.workspace);
    return stablePaths(scratch).value(made);
  };
  const isShared = setup !== "" && sharesSetup(context.options);
  const { inside } = instantiate([]);
  const filling = { withheld, keys, env, inside: inside.workspace };
  const { origins, plugins, skills, ...filled } = await fillFolders(plan, scratch, {
    ...filling,
    setup: isShared ? { command: setup, run: trackSetup } : undefined,
  });

  const place = { cwd: suiteDir, env, signal };
  const services = Object.keys(wanted).length > 0 ? await startServices(wanted, place) : undefined;
  try {
    const addresses = services?.all.map(({ name, url }) => [name, URL.canParse(url) ? sandbox.reach(url) : url]);
    const given = { env: { ...env, ...Object.fromEntries(addresses ?? []) }, ports: portsOf(services) };
    const made = setup !== "" && !isShared ? await trackSetup(origins, given) : filled.madeBySetup;
    const madeBySetup = addServices(stablePaths(scratch), services).value(made);
    for (const secret of secretsInInputs(made)) context.recorder.secrets.add(secret);
    // Our settings name this trial's own proxy, so they are written after all that trials share.
    const launch = launchOf(plan, link, scratch.folders, inside, plugins);
    await withFileErrors(async () => writeSettings(scratch.folders.home, launch.homeFiles));
    const ports = [...localPorts([link?.url, ...serverUrls(options)]), ...given.ports];
    const watched = await watchWorkspace(scratch, spec.ownFiles);
    return { instance: instantiate(origins), launch, env: given.env, ports, skills, madeBySetup, services, ...watched };
  } catch (error) {
    await services?.stop();
    throw error;
  }
}

/** A setup that names a service's variable is for that trial's own service. */
function sharesSetup({ setup = "", cacheSetup, services = {} }: WorkspaceOptions): boolean {
  return cacheSetup !== false && !setup.match(/\w+/g)?.some((word) => Object.hasOwn(services, word));
}

function portsOf(services: RunningServices | undefined): number[] {
  return services?.all.map(({ port }) => port) ?? [];
}

/** Reads a file in one of the trial's folders. A link that `setup` left may not lead us to another of this machine. */
function textInside(folder: string, name: string): string | undefined {
  const path = realPath(join(folder, name));
  return path !== undefined && isWithin(folder, path) && isFile(path) ? decodeText(readFileSync(path)) : undefined;
}

function launchOf(
  plan: TrialPlan,
  link: ModelLink | undefined,
  { home, workspace }: Folders,
  inside: Folders,
  plugins: readonly string[],
): Launch {
  const { spec, options, installation, context } = plan;
  const { sandbox, version } = installation;
  const ownNames = new Map(Object.entries(spec.toolNames ?? {}));
  const allowedTools = options.allowedTools?.map((tool) => ownNames.get(tool) ?? tool);
  const servers = Object.entries(options.mcpServers ?? {}).map(([name, server]) => [
    name,
    "url" in server ? { ...server, url: sandbox.reach(server.url) } : server,
  ]);
  return spec.launch({
    model: options.model,
    ...(link?.access ?? { baseUrl: undefined, vendorUrl: undefined, key: undefined }),
    isOffline: networkOf(options) === "model",
    maxTurns: options.maxTurns,
    allowedTools: allowedTools && [...new Set(allowedTools)],
    permissionMode: options.permissionMode ?? "bypassPermissions",
    mcpServers: Object.fromEntries(servers),
    version,
    isRoot: sandbox.isRoot,
    home: inside.home,
    workspace: inside.workspace,
    plugins: plugins.map((path) => `${inside.home}/${path}`),
    readSettings(path) {
      const isInHome = path.startsWith(inside.home);
      const text = isInHome ? textInside(home, path.slice(inside.home.length)) : textInside(workspace, path);
      return objectOf(tryParseJson(text ?? "{}"));
    },
    homeHas: (path) => existsSync(join(home, path)),
    note: (text) => context.note(text),
  });
}

function serverUrls({ mcpServers = {} }: InternalOptions): string[] {
  return Object.values(mcpServers).flatMap((server) => ("url" in server ? server.url : []));
}

function serverCredentials({ mcpServers = {} }: InternalOptions): string[] {
  return Object.values(mcpServers).flatMap((server) => {
    if (!("url" in server)) return credentialsIn(server.env ?? {});
    const headers = Object.entries(server.headers ?? {}).filter(([name]) => /auth|key|token|secret/i.test(name));
    return headers.flatMap(([, value]) => credentialsIn({ TOKEN: value.split(" ").at(-1) }));
  });
}

function writeSettings(home: string, files: Launch["homeFiles"]): void {
  for (const [name, ours] of Object.entries(files)) {
    const theirs = typeof ours === "string" ? {} : tryParseJson(textInside(home, name) ?? "{}");
    if (theirs === undefined) {
      throw new HarnessError(`cannot add our settings to the passed ~/${name}: it is not plain JSON. Leave it out.`);
    }
    writeFiles(home, { [name]: typeof ours === "string" ? ours : stringifyJson(merged(theirs, ours), 2) });
  }
}

function merged(base: Json | undefined, over: Json): Json {
  if (!isObject(base) || !isObject(over)) return over;
  return { ...base, ...Object.fromEntries(Object.entries(over).map(([key, item]) => [key, merged(base[key], item)])) };
}

/** We keep the end of a long output, since that is where a test run gives its result. */
const KEPT_OUTPUT = 1_000_000;

/** Runs a shell command in the workspace, inside the sandbox. */
export async function runInWorkspace(
  { instance, env, services }: TrialSetup,
  argv: readonly string[],
  options: { timeoutMs?: number; signal: AbortSignal },
): ReturnType<Workspace["run"]> {
  let output = "";
  const keep = (chunk: string): void => {
    output += chunk;
    if (output.length > 2 * KEPT_OUTPUT) output = output.slice(-KEPT_OUTPUT);
  };
  const result = await instance.run(argv, {
    ...options,
    env,
    ports: portsOf(services),
    onStdout: keep,
    onStderr: keep,
    maxOutputBytes: 65_536,
  });
  await services?.check();
  // A command may exit with 0 when it is told to stop.
  return { exitCode: result.timedOut || result.aborted ? null : result.exitCode, output };
}
