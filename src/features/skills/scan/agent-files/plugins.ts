// Tells a plugin's parts apart, by their usual folders and by what its manifest says.
import { basename, join, resolve } from "node:path";
import { type JsonObject, tryParseJson } from "../../../../platform/json.js";
import { objectOf } from "../../../../platform/json-fields.js";
import { isWithin } from "../../../../platform/paths.js";
import { type Disk, namesIn, textAt } from "../disk.js";
import type { Collector, Origin, Plugin } from "./collector.js";
import { type FileKind, kindIn } from "./places.js";

const EXTENSION = "gemini-extension.json";
const MANIFESTS = [".claude-plugin/plugin.json", ".codex-plugin/plugin.json", ".cursor-plugin/plugin.json", EXTENSION];
const HOOKS = "hooks/hooks.json";
const SETTINGS = [
  ...MANIFESTS,
  HOOKS,
  "hooks.json",
  ".mcp.json",
  "mcp.json",
  ".lsp.json",
  "monitors/monitors.json",
  "settings.json",
];
const FOLDERS = { commands: "command", agents: "subagent", rules: "instructions" } as const;
/** A manifest may give these parts other paths. */
const PATH_KEYS = {
  ...FOLDERS,
  hooks: "settings",
  mcpServers: "settings",
  lspServers: "settings",
  contextFileName: "instructions",
} as const;
const FOR_PEOPLE =
  /^(?:docs?|tests?|examples?|\.github)\/|^(?:readme|changelog|contributing|security|install|release)[^/]*\.md$|^licen[cs]e(?:\.md|\.txt)?$/i;

const has = (disk: Disk, folder: string, file: string): boolean =>
  namesIn(disk, folder).includes(file.split("/")[0] ?? "") && disk.resolve(join(folder, file))?.kind === "file";

export function hasManifest(disk: Disk, folder: string): boolean {
  return MANIFESTS.some((manifest) => has(disk, folder, manifest));
}

/** Claude Code needs no manifest, so hooks make a plugin too, and so do commands or subagents where one is expected. */
export function isPlugin(disk: Disk, folder: string, isExpected: boolean): boolean {
  if (hasManifest(disk, folder) || has(disk, folder, HOOKS)) return true;
  const names = namesIn(disk, folder);
  const hasText = (part: string): boolean =>
    names.includes(part) && namesIn(disk, join(folder, part)).some((name) => name.endsWith(".md"));
  return (isExpected || names.includes("skills")) && (hasText("commands") || hasText("agents"));
}

function manifestsOf(disk: Disk, folder: string): JsonObject[] {
  return MANIFESTS.map((manifest) => objectOf(tryParseJson(textAt(disk, join(folder, manifest)))));
}

export function pluginAt(disk: Disk, folder: string): Plugin {
  const name = manifestsOf(disk, folder).find((manifest) => typeof manifest.name === "string")?.name;
  return { name: String(name || basename(folder)), folder };
}

/** Lists the paths in the plugin that its manifests give for a key. */
export function pathsFor(disk: Disk, folder: string, key: string): string[] {
  const paths = manifestsOf(disk, folder).flatMap((manifest) => manifest[key] ?? []);
  return paths
    .flatMap((path) => (typeof path === "string" ? resolve(folder, path) : []))
    .filter((path) => isWithin(folder, path));
}

/** Adds what the agent loads or runs. The usual folders count even where a manifest names others. */
export function addPluginParts(collector: Collector, origin: Origin): void {
  const { disk } = collector;
  const { top } = origin;
  for (const [key, kind] of Object.entries(PATH_KEYS))
    for (const path of pathsFor(disk, top, key)) collector.add(path, kind, origin);
  for (const [name, kind] of Object.entries(FOLDERS)) {
    const kindOf = (file: string): FileKind | undefined => (kindIn(kind, file) === kind ? kind : undefined);
    if (disk.resolve(join(top, name))?.kind === "folder") collector.addFolder(join(top, name), kindOf, origin);
  }
  if (has(disk, top, EXTENSION) && pathsFor(disk, top, "contextFileName").length === 0)
    collector.add(join(top, "GEMINI.md"), "instructions", origin);
  for (const name of SETTINGS) collector.add(join(top, name), "settings", origin);
  for (const name of ["hooks", "bin"]) collector.add(join(top, name), "script", origin);
}

/** Adds the rest of a plugin, since its scripts can reach any of it. `others` are plugins that are scanned by themselves. */
export function addRestOfPlugin(collector: Collector, origin: Origin, others: readonly string[]): void {
  const kindOf = (file: string): FileKind => (FOR_PEOPLE.test(file) ? "document" : "resource");
  const real = (path: string): string => collector.disk.resolve(path)?.path ?? path;
  collector.addFolder(origin.top, kindOf, origin, [...others, join(origin.top, ".agentprdiff")].map(real));
}
