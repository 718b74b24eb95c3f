// Reads what steers an agent from where the user keeps it, so that a check needs neither a workspace nor the agent.
import { createHash } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import type { TrialContext, WorkspaceSource } from "../../../core/agent.js";
import type { TrackedInput } from "../../../core/trace.js";
import { byInputName, inputName } from "../../../core/tracked-inputs.js";
import { HarnessError } from "../../../platform/errors.js";
import { tryGit } from "../../../platform/git/run.js";
import { type JsonObject, jsonEqual } from "../../../platform/json.js";
import { isFolder } from "../../../platform/stat.js";
import { realPath, userPath } from "../../sandbox/paths.js";
import type { InternalOptions } from "../options.js";
import { parseSkill, SKILL_FILE, skillFolder } from "../skill-file.js";
import type { AgentSpec } from "../spec.js";
import { collectInputs, type FoundInput, type InputSources, isPersonal } from "./collect.js";
import { commandWords, trackedOptions } from "./options.js";
import { secretsInSettings } from "./secrets.js";
import { SourceTree } from "./source-tree.js";

export interface AgentInputs {
  sources: InputSources;
  found: FoundInput[];
  /** These files are one person's own, so they stay out of the trial. They are relative to the workspace. */
  personal: string[];
  inputs: TrackedInput[];
  options: JsonObject;
}

type Context = Pick<TrialContext, "suiteDir" | "options" | "recorder">;

export async function readInputs(spec: AgentSpec, options: InternalOptions, context: Context): Promise<AgentInputs> {
  const { suiteDir, recorder } = context;
  const { workspace, skillsFrom = options.skillsFrom } = context.options;
  const existing = (what: string, given: string, path = userPath(suiteDir, given)): string => {
    const real = realPath(path);
    if (real === undefined) throw new HarnessError(`${what} ${path}. Its path is relative to the suite file.`);
    return real;
  };
  const sources: InputSources = {
    root: await rootOf(workspace, suiteDir),
    skillsFrom: skillsFrom?.map((path) =>
      existing("there are no skills at", path, skillFolder(userPath(suiteDir, path))),
    ),
    plugins: (options.plugins ?? []).map((path) => existing("there is no plugin at", path)),
    named: commandWords(options),
    // Today's documents may describe the very change that a case on an old commit asks for.
    withDocuments: typeof workspace !== "object" || /^HEAD(?::|$)/.test(workspace.ref),
  };
  const { root } = sources;
  const tree = await SourceTree.of([root ?? [], sources.skillsFrom ?? [], sources.plugins].flat());
  const found = collectInputs(spec, sources, tree);
  const given = JSON.stringify([options.args, options.env, options.mcpServers]);
  for (const secret of [...secretsInInputs(found), ...secretsInSettings(given)]) recorder.secrets.add(secret);

  const base = root ?? realPath(suiteDir) ?? suiteDir;
  const nameOf = (path: string): string => nameFrom(base, path);
  const candidates =
    root === undefined || !spec.steering.folders.includes(".claude")
      ? []
      : ["CLAUDE.local.md", ".claude/settings.local.json"];
  return {
    sources,
    found,
    personal: candidates.filter(
      (path) => realPath(join(base, path)) !== undefined && isPersonal(join(base, path), tree),
    ),
    inputs: withPreloadedSkills(found)
      .flatMap((one) => inputsOf(one, nameOf))
      .sort(byInputName),
    options: trackedOptions(spec, options, context.options, suiteDir),
  };
}

/** Runs a workspace's `setup`, and returns the inputs that it made, as when a tool generates CLAUDE.md from other files. */
export async function inputsMadeBy(
  setup: () => Promise<void>,
  spec: AgentSpec,
  { sources }: AgentInputs,
  workspace: string,
): Promise<TrackedInput[]> {
  const root = realPath(workspace) ?? workspace;
  // The files are listed before setup alone, since the packages that it installs may have instructions of their own.
  const tree = SourceTree.onDisk(root);
  const read = (): Map<string, TrackedInput> => {
    const found = collectInputs(
      spec,
      { ...sources, root, skillsFrom: undefined, plugins: [], withDocuments: false },
      tree,
    );
    const inputs = withPreloadedSkills(found).flatMap((one) => inputsOf(one, (path) => nameFrom(root, path)));
    return new Map(inputs.map((input) => [inputName(input), input]));
  };
  const before = read();
  await setup();
  const after = read();
  const deleted = [...before].flatMap(([name, { path, kind, group }]) =>
    after.has(name) ? [] : { path, kind, group, text: "(deleted)" },
  );
  const written = [...after].flatMap(([name, input]) => (jsonEqual(input, before.get(name)) ? [] : input));
  return [...deleted, ...written].map((input) => ({ ...input, by_setup: true }));
}

export function secretsInInputs(inputs: readonly Pick<TrackedInput, "path" | "text">[]): string[] {
  return inputs.flatMap(({ path, text = "" }) =>
    /\.(?:jsonc?|toml|ya?ml)$/.test(path) ? secretsInSettings(text) : [],
  );
}

function nameFrom(base: string, path: string): string {
  return relative(base, path).replaceAll("\\", "/") || ".";
}

/** For a ref, this is the same folder in its repository's working tree. A bare repository has none. */
async function rootOf(workspace: WorkspaceSource | undefined, suiteDir: string): Promise<string | undefined> {
  if (workspace === undefined) return undefined;
  const folder = userPath(suiteDir, typeof workspace === "string" ? workspace : (workspace.repo ?? "."));
  if (!isFolder(folder))
    throw new HarnessError(`the workspace ${folder} is not a folder. Its path is relative to the suite file.`);
  if (typeof workspace === "string") return realPath(folder);
  const { exitCode, stdout } = await tryGit(folder, ["rev-parse", "--show-toplevel"]);
  if (exitCode !== 0) return undefined;
  const inner = /^[^:]+:(.*)$/.exec(workspace.ref)?.[1] ?? "";
  return realPath(join(/^\.\.?\//.test(inner) ? folder : stdout.trim(), inner));
}

/** A subagent is given the skills that its front matter lists, with no call that would show it. */
function withPreloadedSkills(found: readonly FoundInput[]): FoundInput[] {
  const lists = found.map(({ kind, text = "" }) =>
    kind === "subagent" ? parseSkill("", text).fields.skills : undefined,
  );
  const names = new Set(lists.flatMap((list) => (list == null ? [] : String(list).split(/[\s,]+/))));
  const isPreloaded = ({ path, text = "" }: FoundInput): boolean =>
    basename(path) === SKILL_FILE &&
    (names.has(basename(dirname(path))) || names.has(parseSkill(dirname(path), text).name));
  const groups = new Set(names.size > 0 ? found.filter(isPreloaded).map(({ group }) => group) : []);
  return found.map((one) => (groups.has(one.group) ? { ...one, group: undefined } : one));
}

function inputsOf({ path, kind, group, link, text }: FoundInput, nameOf: (path: string) => string): TrackedInput[] {
  const input = { path: nameOf(path), kind, ...(group !== undefined && { group: nameOf(group) }) };
  if (link !== undefined) return [{ ...input, text: `(a link to ${link})` }];
  if (text === undefined) {
    const content = readFileSync(path, "latin1").replaceAll("\r\n", "\n");
    return [{ ...input, sha256: createHash("sha256").update(content, "latin1").digest("hex") }];
  }
  const trimmed = (part: string): string => part.replace(/(?<!\n)\n+$/, "");
  if (basename(path) === SKILL_FILE && kind === "skill") {
    const { description, body } = parseSkill(dirname(path), text);
    // With no description, Claude Code shows the start of the body in its place.
    const rest = description === "" ? "" : text.endsWith(body) ? body : "";
    const front = trimmed(text.slice(0, text.length - rest.length));
    return [
      { path: input.path, kind: "description", text: front },
      { ...input, text: trimmed(rest) },
    ];
  }
  const isScript = text.startsWith("#!") && process.platform !== "win32";
  return [{ ...input, text: trimmed(text), ...(isScript && { executable: (statSync(path).mode & 0o100) !== 0 }) }];
}
