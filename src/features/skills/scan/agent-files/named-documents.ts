// Finds which of a plugin's files for people the plugin sends the agent to, since a flag in those is no mere example.
import { basename, dirname, extname, join, resolve } from "node:path";
import { pathsIn, pathsInCommands } from "../../../../agents/coding/inputs/mentions.js";
import { commandsIn, foldersEnteredBy } from "../../../../agents/coding/inputs/shell-words.js";
import type { JsonObject } from "../../../../platform/json.js";
import { ancestorsOf } from "../../../../platform/paths.js";
import { type Disk, realPathOn, textAt } from "../disk.js";
import { isProse } from "../outline.js";
import { pathsMatching } from "./globs.js";

/** These are real paths in one plugin. */
export interface PluginFiles {
  /** The agent loads or runs these by itself. */
  parts: readonly string[];
  /** These are its other code and data, which a part may reach in ways that no name shows. */
  resources: readonly string[];
  documents: readonly string[];
}

/** A path after one of these is the user's own. */
const IN_PROJECT = /\$\{?(?:\w{0,40}PROJECT_(?:DIR|ROOT)|PWD|HOME|workspace\w{1,20})\}?\\?"?\/[\w./*-]*/g;
const IN_PLUGIN = /(?:PLUGIN_(?:ROOT|DIR)|extensionPath)\}?"?\/([\p{L}\p{N}_./*-]+)/gu;
/** A pattern such as `../*` is more often a script's check of a path than a list of all the plugin's files. */
const ANY_FOLDER = /^[./]*\*+(?:\/|$)/;
const ENTERS_FOLDER = /\b(?:cd|pushd) /;

/** Returns the files that are named, by their path, a pattern or their folder, also through other named files. */
export function namedFiles(
  disk: Disk,
  plugin: string,
  entries: readonly JsonObject[],
  { parts, resources, documents }: PluginFiles,
): Set<string> {
  const top = realPathOn(disk, plugin);
  const all = [...resources, ...documents];
  const known = new Set(all);
  const under = new Map<string, string[]>();
  for (const file of all)
    for (const folder of ancestorsOf(dirname(file)).slice(ancestorsOf(top).length))
      if (!under.get(folder)?.push(file)) under.set(folder, [file]);

  const real = (path: string): string => realPathOn(disk, path);
  // Splitting a text as a shell would is slow. It finds more only after a `cd`, or where a name has a space or no extension.
  const odd = all.filter((file) => file.includes(" ", top.length) || !extname(file)).map((file) => basename(file));
  const wordsIn = (text: string): string[] =>
    ENTERS_FOLDER.test(text) || odd.some((name) => text.includes(name)) ? pathsInCommands(text) : pathsIn(text);
  // A bare `README.md` in a skill means the user's own, so only a path with a folder counts from the plugin's root.
  const filesIn = (text: string, from: string): string[] =>
    wordsIn(text)
      .flatMap((word) => [resolve(dirname(from), word), ...(word.includes("/") ? [join(top, word)] : [])])
      .map(real)
      .filter((path) => known.has(path));
  const groupsIn = (text: string, from: string): string[] =>
    ownPathsIn(text, from)
      .filter((word) => !ANY_FOLDER.test(word))
      .flatMap((word) => [dirname(from), top].flatMap((folder) => pathsMatching(disk, top, folder, word)))
      .map(real)
      .flatMap((path) => (known.has(path) ? path : (under.get(path) ?? [])));
  const namedIn = (text: string, from: string): string[] => [...filesIn(text, from), ...groupsIn(text, from)];

  const reached = new Set([...parts, ...namedIn(JSON.stringify(entries), join(top, "marketplace.json"))]);
  // The loop sees the files that it adds.
  for (const file of reached) for (const named of namedIn(textAt(disk, file), file)) reached.add(named);
  const others = resources.filter((file) => !reached.has(file));
  return new Set([...reached, ...others.flatMap((file) => filesIn(textAt(disk, file), file))]);
}

/** A prompt's `docs/` or `./tests/*` is the user's, so a folder or a pattern counts only if it must be the plugin's. */
function ownPathsIn(text: string, from: string): string[] {
  const own = text.replace(IN_PROJECT, " ");
  const fromRoot = Array.from(own.matchAll(IN_PLUGIN), ([, path = ""]) => `./${path.replace(/\.+$/, "")}`);
  if (isProse(from)) return [...fromRoot, ...pathsIn(own).filter((word) => /^(?:\.\/)?\.\.\//.test(word))];
  const entered = ENTERS_FOLDER.test(own) ? foldersEnteredBy(commandsIn(own)).map((folder) => `./${folder}`) : [];
  return [...fromRoot, ...entered, ...pathsIn(own).filter((word) => /^\.\.?\//.test(word))];
}
