import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { TrialContext, Workspace } from "../../core/agent.js";
import { HarnessError } from "../../platform/errors.js";
import { isObject, type Json, tryParseJson } from "../../platform/json.js";
import { objectOf } from "../../platform/json-fields.js";
import { stringifyJson } from "../../platform/long-numbers.js";
import { isFile } from "../../platform/stat.js";
import { decodeText } from "../../platform/text.js";
import { credentialsIn } from "../../redact/secrets.js";
import { writeFiles } from "../sandbox/copy.js";
import { fillHome, passedVariables, withLoopbackDirect } from "../sandbox/home.js";
import { copiesOfProject, withRelatedFiles } from "../sandbox/own-files.js";
import { userPath } from "../sandbox/paths.js";
import { withPlaceholders } from "../sandbox/placeholder.js";
import { type Folders, localPorts, outputTail, type SandboxInstance } from "../sandbox/sandbox.js";
import type { Scratch } from "../sandbox/scratch.js";
import { type PreparedWorkspace, prepareWorkspace, withFileErrors } from "../sandbox/workspace.js";
import { type Access, networkOf } from "./access.js";
import { takeInputs } from "./inputs/overlay.js";
import type { AgentInputs } from "./inputs/read.js";
import type { Installation } from "./installation.js";
import { type ModelLink, withheldKeys } from "./model-link.js";
import type { InternalOptions } from "./options.js";
import { installPlugins } from "./plugins.js";
import { type InstalledSkill, installSkills } from "./skills.js";
import type { AgentSpec, Launch } from "./spec.js";

/** A plan holds what is decided before a trial gets its folders. */
export interface TrialPlan {
  spec: AgentSpec;
  /** The command line's choices and the agent's defaults are filled in. */
  options: InternalOptions;
  access: Access;
  installation: Installation;
  inputs: AgentInputs | undefined;
  context: Omit<TrialContext, "channel">;
}

export interface TrialSetup {
  instance: SandboxInstance;
  launch: Launch;
  /** Every command in the sandbox gets these variables. The agent's key is not among them. */
  env: Record<string, string>;
  /** The agent can reach these ports of this machine, whatever its network. */
  ports: number[];
  skills: InstalledSkill[];
  changes: PreparedWorkspace["changes"];
  ignoredChanges: PreparedWorkspace["ignoredChanges"];
}

/** Fills HOME and the workspace, and runs `setup`. We write there only now, before the agent could plant a link. */
export async function setUpTrial(plan: TrialPlan, scratch: Scratch, link?: ModelLink): Promise<TrialSetup> {
  const { spec, options, installation, context } = plan;
  const { sandbox } = installation;
  const { signal, suiteDir } = context;
  const paths = (given: readonly string[] = []): string[] => given.map((path) => userPath(suiteDir, path));
  const withheld = [...paths(options.hide), ...withRelatedFiles(context.ownFiles ?? [])];
  const copies = installation.kind === "bubblewrap" ? await copiesOfProject(context.ownFiles ?? []) : [];
  const instantiate = (origins: readonly string[]): SandboxInstance =>
    sandbox.instantiate(scratch.folders, [...withheld, ...copies, ...origins]);

  const keys = withheldKeys(plan);
  const own = Object.entries(options.env ?? {}).map(([name, value]) => [name, withPlaceholders(value, keys)]);
  const passed = passedVariables(options.passEnv ?? [], installation.kind !== "docker");
  const env = withLoopbackDirect({ ...passed, ...Object.fromEntries(own) });
  const ports = localPorts([link?.url, ...serverUrls(options)]);
  const logins = await withFileErrors(() => fillHome(scratch.folders.home, options.passHome ?? [], signal));
  for (const secret of [...logins, ...credentialsIn({ ...passed, ...options.env }), ...serverCredentials(options)]) {
    context.recorder.secrets.add(secret);
  }
  const plugins = await withFileErrors(() => installPlugins(spec, paths(options.plugins), scratch.folders.home));

  let launch: Launch | undefined;
  let skills: InstalledSkill[] = [];
  const { workspace: source, setup, skillsFrom = options.skillsFrom } = context.options;
  const addFiles = async (): Promise<void> => {
    if (plan.inputs) takeInputs(spec, plan.inputs, scratch.folders.workspace, context);
    writeFiles(scratch.folders.workspace, options.files ?? {});
    const from = skillsFrom && paths(skillsFrom);
    const [extra, without] = [paths(options.extraSkills), options.withoutSkills ?? []];
    skills = await installSkills(spec, scratch, { from, extra, without }, (text) => context.note(text));
    launch = launchOf(plan, link, scratch.folders, instantiate([]).inside, plugins);
    writeSettings(scratch.folders.home, launch.homeFiles);
  };
  const runSetup = async (origins: readonly string[]): Promise<void> => {
    const result = await instantiate(origins).run(sandbox.shell(setup ?? ""), { env, signal, isOnline: true });
    const how = result.aborted ? "did not finish in time" : `failed with exit code ${result.exitCode}`;
    if (result.exitCode !== 0) throw new HarnessError(`the setup command ${how}: ${setup}\n${outputTail(result)}`);
  };
  const preparing = { source, baseDir: suiteDir, ignored: spec.ownFiles, addFiles, signal };
  const { origins, ...readers } = await prepareWorkspace(scratch, {
    ...preparing,
    withheld,
    keys,
    note: (text) => context.note(text),
    setup: setup ? runSetup : undefined,
  });
  return { instance: instantiate(origins), launch: launch as Launch, env, ports, skills, ...readers };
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
      const file = path.startsWith(inside.home) ? join(home, path.slice(inside.home.length)) : join(workspace, path);
      return objectOf(isFile(file) ? tryParseJson(decodeText(readFileSync(file))) : {});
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
    const path = join(home, name);
    const theirs = typeof ours !== "string" && existsSync(path) ? tryParseJson(decodeText(readFileSync(path))) : {};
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
  { instance, env }: TrialSetup,
  argv: readonly string[],
  options: { timeoutMs?: number; signal: AbortSignal },
): ReturnType<Workspace["run"]> {
  let output = "";
  const keep = (chunk: string): void => {
    output += chunk;
    if (output.length > 2 * KEPT_OUTPUT) output = output.slice(-KEPT_OUTPUT);
  };
  const result = await instance.run(argv, { ...options, env, onStdout: keep, onStderr: keep, maxOutputBytes: 65_536 });
  // A command may exit with 0 when it is told to stop.
  return { exitCode: result.timedOut || result.aborted ? null : result.exitCode, output };
}
