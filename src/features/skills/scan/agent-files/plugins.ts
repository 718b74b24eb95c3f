// Tells a plugin's parts apart, by their usual folders and by what its manifest says.
import { basename, join, resolve, sep } from "node:path";
import { type JsonObject, tryParseJson } from "../../../../platform/json.js";
import { objectOf } from "../../../../platform/json-fields.js";
import { isWithin } from "../../../../platform/paths.js";
import { type Disk, hasFile, namesIn, realPathOn, textAt } from "../disk.js";
import { listSkillFiles } from "../files.js";
import type { Collector, Origin, Plugin } from "./collector.js";
import { type FileKind, kindIn } from "./places.js";

const EXTENSION = "gemini-extension.json";
export const MANIFEST_FOLDERS: readonly string[] = [
  ".claude-plugin",
  ".codex-plugin",
  ".cursor-plugin",
  ".github/plugin",
  ".plugin",
];
const MANIFESTS = [...MANIFEST_FOLDERS.map((folder) => `${folder}/plugin.json`), EXTENSION];
/** Copilot takes this for a manifest, but the plugins of many other programs have such a file too. */
const ROOT_MANIFEST = "plugin.json";
const HOOKS = "hooks/hooks.json";
/** Only a plugin keeps these in its root. */
const OWN_SETTINGS = [HOOKS, "hooks.json", ".lsp.json", "lsp.json", "monitors/monitors.json"];
const SETTINGS = [
  ...MANIFESTS,
  ROOT_MANIFEST,
  ...OWN_SETTINGS,
  ".mcp.json",
  "mcp.json",
  ".github/mcp.json",
  ".github/lsp.json",
  "settings.json",
];
const PROMPTS = { commands: "command", agents: "subagent", rules: "instructions" } as const;
const FOLDERS = { ...PROMPTS, "output-styles": "resource" } as const;
/** A manifest may give these parts other paths. */
const PATH_KEYS = {
  ...PROMPTS,
  outputStyles: "resource",
  hooks: "settings",
  mcpServers: "settings",
  lspServers: "settings",
  monitors: "settings",
  contextFileName: "instructions",
} as const;
const HOOK_EVENT = /^hooks$|session|tooluse|prompt|stop$/i;
const FOR_PEOPLE =
  /^(?:docs?|tests?|examples?|\.github)\/|^(?:readme|changelog|contributing|security|install|release)[^/]*\.md$|^licen[cs]e(?:\.md|\.txt)?$/i;

export function hasManifest(disk: Disk, folder: string): boolean {
  const has = (file: string): boolean => hasFile(disk, folder, file);
  if (MANIFESTS.some(has)) return true;
  if (!has(ROOT_MANIFEST) || MANIFEST_FOLDERS.some((own) => folder.endsWith(join(sep, own)))) return false;
  const manifest = jsonAt(disk, join(folder, ROOT_MANIFEST));
  return (
    [...OWN_SETTINGS, ".mcp.json", "mcp.json"].some(has) ||
    namesIn(disk, folder).some((name) => name === "skills" || name === "agents") ||
    ["mcpServers", "lspServers"].some((key) => key in manifest) ||
    Object.keys(objectOf(manifest.hooks)).some((event) => HOOK_EVENT.test(event)) ||
    ["skills", ...Object.keys(PATH_KEYS)].some((key) => pathsFor(disk, folder, key).some((path) => disk.resolve(path)))
  );
}

/** Claude Code needs no manifest, so hooks make a plugin too, and so does any other part where one is expected. */
export function isPlugin(disk: Disk, folder: string, isExpected: boolean, skills: ReadonlySet<string>): boolean {
  if (hasManifest(disk, folder) || hasFile(disk, folder, HOOKS)) return true;
  const names = namesIn(disk, folder);
  if (!isExpected && !names.includes("skills")) return false;
  const hasPrompts = (part: string): boolean => {
    const real = names.includes(part) ? disk.resolve(join(folder, part))?.path : undefined;
    const files = real === undefined ? [] : [...listSkillFiles(disk, real, skills).files.keys()];
    // A program's own `agents` or `commands` may be packages of code, each with a README.
    return files.some((file) => file.endsWith(".md") && !/\/readme\.md$/i.test(file));
  };
  return (
    OWN_SETTINGS.some((file) => hasFile(disk, folder, file)) || ["commands", "agents", "output-styles"].some(hasPrompts)
  );
}

function jsonAt(disk: Disk, path: string): JsonObject {
  return objectOf(tryParseJson(textAt(disk, path)));
}

function manifestsOf(disk: Disk, folder: string, entries: readonly JsonObject[]): JsonObject[] {
  return [...[...MANIFESTS, ROOT_MANIFEST].map((manifest) => jsonAt(disk, join(folder, manifest))), ...entries];
}

export function pluginAt(disk: Disk, folder: string, entries: JsonObject[] = []): Plugin {
  const name = manifestsOf(disk, folder, entries).find((manifest) => typeof manifest.name === "string")?.name;
  return { name: String(name || basename(folder)), folder, entries };
}

/** Lists the paths in the plugin that its manifests give for a key. */
export function pathsFor(disk: Disk, folder: string, key: string, entries: readonly JsonObject[] = []): string[] {
  const paths = manifestsOf(disk, folder, entries).flatMap(
    (manifest) => manifest[key] ?? objectOf(manifest.experimental)[key] ?? [],
  );
  return paths
    .flatMap((path) => (typeof path === "string" ? resolve(folder, path) : []))
    .filter((path) => isWithin(folder, path));
}

export function isInPartFolder(plugin: string, path: string): boolean {
  return Object.keys(FOLDERS).some((name) => isWithin(join(plugin, name), path));
}

/** Adds what the agent loads or runs. The usual folders count even where a manifest names others. */
export function addPluginParts(collector: Collector, origin: Origin): void {
  const { disk } = collector;
  const { top, plugin } = origin;
  for (const [key, kind] of Object.entries(PATH_KEYS))
    for (const path of pathsFor(disk, top, key, plugin?.entries)) collector.add(path, kind, origin);
  for (const [name, kind] of Object.entries(FOLDERS)) {
    const kindOf = (file: string): FileKind | undefined => (kindIn(kind, file) === kind ? kind : undefined);
    if (disk.resolve(join(top, name))?.kind === "folder") collector.addFolder(join(top, name), kindOf, origin);
  }
  if (hasFile(disk, top, EXTENSION) && pathsFor(disk, top, "contextFileName").length === 0)
    collector.add(join(top, "GEMINI.md"), "instructions", origin);
  for (const name of SETTINGS) collector.add(join(top, name), "settings", origin);
  for (const name of ["hooks", "bin"]) collector.add(join(top, name), "script", origin);
}

/** Adds the rest of a plugin, since its scripts can reach any of it. `others` are plugins that are scanned by themselves. */
export function addRestOfPlugin(collector: Collector, origin: Origin, others: readonly string[]): void {
  const kindOf = (file: string): FileKind => (FOR_PEOPLE.test(file) ? "document" : "resource");
  const real = (path: string): string => realPathOn(collector.disk, path);
  collector.addFolder(origin.top, kindOf, origin, [...others, join(origin.top, ".agentprdiff")].map(real));
}
