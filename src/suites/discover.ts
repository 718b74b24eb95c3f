import { type Dirent, readdirSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, join, relative, resolve } from "node:path";
import type picomatch from "picomatch";
import { HarnessError } from "../platform/errors.js";
import { ownCommand } from "../platform/own-command.js";
import { isFile, isFolder, statOf } from "../platform/stat.js";

const FROM_PYTHON =
  'Write a Python suite again in TypeScript, with the same names. Its baselines stay, and so does the agent: command(["python3", "agent.py"]).';
const DEFAULT_FOLDER = "suites";
const SUITE_FILE = /(?<!\.d)\.[cm]?[jt]s$/i;
const EXTENSIONS = ".ts, .mts, .cts, .js, .mjs or .cjs";

const isHelper = (path: string): boolean => basename(path).startsWith("_");

/** Returns the absolute paths of the suite files that the patterns name, each once and in the order given. */
export function findSuiteFiles(patterns: readonly string[]): string[] {
  if (patterns.length === 0 && !isFolder(DEFAULT_FOLDER)) {
    const next = `Name the suite files, or make some with '${ownCommand()} scaffold NAME'.`;
    throw new HarnessError(`there is no ${DEFAULT_FOLDER}/ folder here. ${next}`);
  }
  const given = patterns.length === 0 ? [DEFAULT_FOLDER] : patterns;
  // A shell's expansion of `suites/*` also includes notes and helpers.
  const found = given.filter((path) => !isHelper(path)).flatMap(expand);
  const files = found.filter((path) => SUITE_FILE.test(path) && !isHelper(path));
  if (files.length > 0) return [...new Set(files.map((path) => realpathSync(path)))];
  const rule = `A suite file ends in ${EXTENSIONS}, and its name doesn't start with _.`;
  const python = found.some((path) => path.endsWith(".py")) ? `\n${FROM_PYTHON}` : "";
  throw new HarnessError(`no suite file was found in ${given.join(", ")}. ${rule}${python}`);
}

/** Returns the files that a path, a folder or a glob stands for. */
export function expand(pattern: string): string[] {
  const found = statOf(pattern);
  if (found) return found.isDirectory() ? walk(pattern) : [pattern];
  const glob = parseGlob(pattern);
  if (!glob) throw new HarnessError(`${pattern}: there is no such file or folder. Check the path.`);
  const files = isFolder(glob.folder) ? walk(glob.folder).filter(glob.matches) : [];
  if (files.length === 0) throw new HarnessError(`${pattern}: no file matches this pattern. Check the path.`);
  return files;
}

/** Splits a glob into the folder to search and a matcher. Returns undefined if it has no wildcard. */
export function parseGlob(pattern: string): { folder: string; matches(path: string): boolean } | undefined {
  const match = createRequire(import.meta.url)("picomatch") as typeof picomatch;
  const { base, glob, isGlob } = match.scan(process.platform === "win32" ? pattern.replaceAll("\\", "/") : pattern);
  if (!isGlob) return undefined;
  const [folder, isMatch] = [resolve(base), match(glob)];
  return { folder, matches: (path) => isMatch(relative(folder, path).replaceAll("\\", "/")) };
}

/** Lists a folder's files at any depth, and skips helpers, hidden entries and node_modules. */
function walk(folder: string): string[] {
  const visit = (entry: Dirent): string[] => {
    const path = join(folder, entry.name);
    if (/^[._]|^node_modules$/.test(entry.name)) return [];
    return entry.isDirectory() ? walk(path) : isFile(path) ? [path] : [];
  };
  return readdirSync(folder, { withFileTypes: true })
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .flatMap(visit);
}
