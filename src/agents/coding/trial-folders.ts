// Fills a trial's workspace and HOME. Trials with the same inputs share that work, and each gets a copy of its own.
import { createHash } from "node:crypto";
import type { TrackedInput } from "../../core/trace.js";
import { writeFiles } from "../sandbox/copy.js";
import { fillHome } from "../sandbox/home.js";
import { userPath } from "../sandbox/paths.js";
import type { Scratch } from "../sandbox/scratch.js";
import { stateOf } from "../sandbox/source-state.js";
import { fillWorkspace, withFileErrors } from "../sandbox/workspace.js";
import { WorkspaceCache } from "../sandbox/workspace-cache.js";
import { takeInputs } from "./inputs/overlay.js";
import type { InternalOptions } from "./options.js";
import { installPlugins } from "./plugins.js";
import { type InstalledSkill, installSkills } from "./skills.js";
import type { TrialPlan } from "./trial-plan.js";

/** Only the agent's own program sees these options. Any other counts as an input of the folders. */
const LAUNCH_OPTIONS = {
  ...{ model: undefined, maxTurns: undefined, allowedTools: undefined, permissionMode: undefined },
  ...{ mcpServers: undefined, args: undefined, stopOnSkill: undefined },
} satisfies InternalOptions;

export interface Filling {
  withheld: readonly string[];
  keys: readonly string[];
  env: Readonly<Record<string, string>>;
  /** This is the workspace's path inside the sandbox. */
  inside: string;
  /** This is the `setup` that trials share, if there is one. */
  setup: { command: string; run(origins: readonly string[]): Promise<TrackedInput[]> } | undefined;
}

export interface Filled {
  /** These folders hold the history of the repository that a ref came from. */
  origins: string[];
  /** These are paths in HOME. */
  plugins: string[];
  skills: InstalledSkill[];
  madeBySetup: TrackedInput[];
  logins: string[];
  notes: string[];
}

export async function fillFolders(plan: TrialPlan, scratch: Scratch, filling: Filling): Promise<Filled> {
  const { context } = plan;
  const fill = (): Promise<Filled> => fillAnew(plan, scratch, filling);
  const isEmpty = context.options.workspace === undefined && !filling.setup;
  const cache = isEmpty ? undefined : context.forRun?.("workspaces", () => new WorkspaceCache());
  const filled = await withFileErrors(async () =>
    cache ? cache.fill(await keyOf(plan, filling), scratch, fill, context.signal) : fill(),
  );
  for (const login of filled.logins) context.recorder.secrets.add(login);
  for (const note of filled.notes) context.note(note);
  return filled;
}

async function keyOf({ spec, options, installation, inputs, context }: TrialPlan, filling: Filling): Promise<string> {
  const { suiteDir, options: given } = context;
  const { withheld, keys, env, setup } = filling;
  const parts = [
    [spec.name, installation.sandbox.name, { ...options, ...LAUNCH_OPTIONS, files: undefined }, inputs?.inputs],
    [suiteDir, given.workspace, await stateOf(given.workspace, suiteDir, withheld), given.skillsFrom],
    [withheld, keys, env, setup?.command],
  ];
  const hash = createHash("sha256").update(JSON.stringify(parts));
  for (const [name, content] of Object.entries(options.files ?? {})) {
    hash.update(JSON.stringify([name, content?.length])).update(content ?? "");
  }
  return hash.digest("hex");
}

async function fillAnew(plan: TrialPlan, scratch: Scratch, { setup, ...filling }: Filling): Promise<Filled> {
  const { spec, options, context } = plan;
  const { signal, suiteDir } = context;
  const { workspace, home } = scratch.folders;
  const { workspace: source, skillsFrom = options.skillsFrom } = context.options;
  const paths = (given: readonly string[] = []): string[] => given.map((path) => userPath(suiteDir, path));
  const logins = await fillHome(home, options.passHome ?? [], signal);
  // A setup that fails may print one.
  for (const login of logins) context.recorder.secrets.add(login);
  const plugins = await installPlugins(spec, paths(options.plugins), home);

  const notes: string[] = [];
  const note = (text: string): void => void notes.push(text);
  let skills: InstalledSkill[] = [];
  const addFiles = async (): Promise<void> => {
    if (plan.inputs) takeInputs(spec, plan.inputs, workspace, { options: context.options, note });
    writeFiles(workspace, options.files ?? {});
    const [extra, without] = [paths(options.extraSkills), options.withoutSkills ?? []];
    skills = await installSkills(spec, scratch, { from: skillsFrom && paths(skillsFrom), extra, without }, note);
  };
  const own = { source, baseDir: suiteDir, ignored: spec.ownFiles, addFiles, note, signal };
  const origins = await fillWorkspace(scratch, { ...filling, ...own });
  const madeBySetup = (await setup?.run(origins)) ?? [];
  return { origins, plugins, skills, madeBySetup, logins, notes };
}
