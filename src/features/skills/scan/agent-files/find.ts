// Finds the instruction files, commands, subagents, settings and plugins that a scan covers.
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { pathsIn } from "../../../../agents/coding/inputs/mentions.js";
import { packOf } from "../../../../agents/coding/skill-pack.js";
import type { Machine } from "../../../../agents/coding/skill-rules.js";
import { isWithin } from "../../../../platform/paths.js";
import { type Disk, namesIn, realPathOn, subfolders, textAt } from "../disk.js";
import type { FoundSkill } from "../find.js";
import type { Warn } from "../locations.js";
import { Collector, type FoundFile, type Origin } from "./collector.js";
import { findPlugins } from "./find-plugins.js";
import type { InstalledPlugin } from "./installed-plugins.js";
import { marketplacesIn } from "./marketplaces.js";
import { AGENT_PLACES, type AgentPlaces, kindIn, kindOfName, type Names, PACKAGES } from "./places.js";
import { addPluginParts, addRestOfPlugin, hasManifest } from "./plugins.js";
import { CLAUDE_STATE } from "./settings.js";

/** A scan covers the paths that the user gave, or else what is installed on the machine. */
export type Scope = { paths: string[] } | { machine: Machine; plugins: InstalledPlugin[] };

const MAX_FOLDERS = 50_000;

export function findAgentFiles(disk: Disk, scope: Scope, skills: readonly FoundSkill[], warn: Warn): FoundFile[] {
  const collector = new Collector(disk, skills);
  const whole =
    "paths" in scope
      ? scope.paths.flatMap((path) => addPath(collector, path, warn))
      : addInstalled(collector, scope, warn);
  const folders = whole.map(({ top }) => top);
  for (const skill of skills) addLinkedFiles(collector, skill, whole);
  for (const origin of whole) addRestOfPlugin(collector, origin, folders);
  collector.addNamedDocuments(whole);
  return collector.files;
}

/** Returns the plugins, whose other files are still to be added. */
function addInstalled(
  collector: Collector,
  { machine, plugins }: Extract<Scope, { machine: Machine }>,
  warn: Warn,
): Origin[] {
  const { home, cwd, env, repository } = machine;
  for (const places of AGENT_PLACES) {
    const [folder, origin] = [places.userFolder(machine), { top: home, scope: "user", places } as const];
    addInstructions(collector, folder, places.userInstructions ?? places.instructions, origin);
    addAgentFolder(collector, folder, places, origin);
    if (places.agent === "claude-code")
      collector.add(join(env.CLAUDE_CONFIG_DIR || home, CLAUDE_STATE), "settings", origin);
  }
  const top = repository.at(-1) ?? cwd;
  for (const folder of repository) if (folder !== home) addProject(collector, folder, { top, scope: "project" });
  // Outside a repository, the folders below may be the whole disk.
  if (top !== home && collector.disk.resolve(join(top, ".git"))) {
    const isEntered = (folder: string): boolean => !basename(folder).startsWith(".");
    for (const folder of foldersUnder(collector, cwd, isEntered, warn).slice(1))
      addProject(collector, folder, { top, scope: "project", isNested: true });
  }
  return plugins.flatMap(({ agent, ...plugin }) => {
    if (collector.disk.resolve(plugin.folder)?.kind !== "folder") return [];
    const places = AGENT_PLACES.find((one) => one.agent === agent);
    const origin: Origin = { top: plugin.folder, scope: "plugin", places, plugin };
    addPluginParts(collector, origin);
    return origin;
  });
}

/** Returns the plugins that have a manifest or an entry in a marketplace, whose other files are still to be added. */
function addPath(collector: Collector, given: string, warn: Warn): Origin[] {
  const { disk } = collector;
  const top = resolve(given);
  const [name, parent] = [basename(top), dirname(top)];
  const around = { top: isWithin(process.cwd(), top) ? process.cwd() : parent };
  if (disk.resolve(top)?.kind !== "folder") {
    const folderKind = kindOfName(basename(parent));
    const kind = kindOfName(name) ?? (folderKind && kindIn(folderKind, name));
    if (kind) collector.add(top, kind, around);
    return [];
  }
  const owner = AGENT_PLACES.find(({ folder }) => folder === name);
  if (owner) addAgentFolder(collector, top, owner, { top: parent, places: owner });
  const whole: Origin[] = [];
  const folders = foldersUnder(collector, top, () => true, warn);
  for (const plugin of findPlugins(collector, top, folders)) {
    const origin: Origin = { top: plugin.folder, plugin };
    addPluginParts(collector, origin);
    if (plugin.entries?.length || hasManifest(disk, plugin.folder)) whole.push(origin);
  }
  for (const folder of folders) {
    addProject(collector, folder, { top, isNested: folder !== top });
    for (const file of marketplacesIn(disk, folder)) collector.add(file, "settings", { top: folder });
  }
  const kind = kindOfName(name);
  if (kind && whole.length === 0) collector.add(top, kind, around);
  return whole;
}

/** Lists a folder and those below it. It follows no link, and stops at a skill, whose files are scanned as its own. */
function foldersUnder(
  { disk, skillFolders }: Collector,
  top: string,
  isEntered: (folder: string) => boolean,
  warn: Warn,
): string[] {
  const real = realPathOn(disk, top);
  const folders = [real];
  for (const folder of folders) {
    if (skillFolders.has(folder)) continue;
    const below = subfolders(disk, folder, { withLinks: false }).filter(
      (one) => !PACKAGES.test(basename(one)) && isEntered(one),
    );
    if (folders.length + below.length > MAX_FOLDERS) {
      warn(
        `${top} has over 50,000 folders, so the deepest were not searched for instruction files and plugins. Give them as paths.`,
      );
      break;
    }
    for (const one of below) folders.push(one);
  }
  return folders.map((folder) => join(top, relative(real, folder)));
}

function addProject(collector: Collector, folder: string, base: Origin): void {
  const names = new Set(namesIn(collector.disk, folder));
  const isThere = (path: string): boolean => names.has(path.split("/")[0] ?? "");
  for (const places of AGENT_PLACES) {
    const origin = { ...base, places };
    if (places.instructions.flat().some(isThere)) addInstructions(collector, folder, places.instructions, origin);
    // A package's own hooks name their scripts from that package.
    const own = base.isNested ? { ...origin, top: folder } : origin;
    for (const name of places.settings?.filter(isThere) ?? []) collector.add(join(folder, name), "settings", own);
    if (isThere(places.folder)) addAgentFolder(collector, join(folder, places.folder), places, own);
  }
}

function addInstructions(collector: Collector, folder: string, names: Names, origin: Origin): void {
  for (const choices of names) {
    const paths = [choices].flat().map((name) => join(folder, name));
    const first = paths.find((path) => collector.disk.resolve(path));
    if (first) collector.add(first, "instructions", origin);
  }
}

function addAgentFolder(collector: Collector, folder: string, { contents }: AgentPlaces, origin: Origin): void {
  for (const [name, kind] of Object.entries(contents)) collector.add(join(folder, name), kind, origin);
}

/** A skill may send the agent to files beside it in its pack, such as `../../tools/x.md`. */
function addLinkedFiles(collector: Collector, { real, contents }: FoundSkill, plugins: readonly Origin[]): void {
  // All of a plugin is scanned anyway.
  if (plugins.some(({ top }) => isWithin(realPathOn(collector.disk, top), real))) return;
  for (const [file, path] of contents.files) {
    const text = file.endsWith(".md") ? textAt(collector.disk, path) : "";
    if (!text.includes("../")) continue;
    const top = packOf(real);
    const linked = pathsIn(text).flatMap((word) => (word.startsWith("../") ? resolve(dirname(path), word) : []));
    const shown = linked.filter(
      (one) =>
        !relative(top, one)
          .split(sep)
          .some((name) => name.startsWith(".")),
    );
    collector.addNamed(shown, path, "resource", { top });
  }
}
