// Finds what a program of this machine reads as it starts, which may lie in a project or in HOME.
import { closeSync, existsSync, openSync, readSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { listFolder, readText } from "../../platform/files.js";
import { type JsonObject, tryParseJson } from "../../platform/json.js";
import { objectOf } from "../../platform/json-fields.js";
import { ancestorsOf, folderHolding, isWithin } from "../../platform/paths.js";
import { isFile, isFolder } from "../../platform/stat.js";
import { isEnvFile } from "./env-files.js";
import { realPath } from "./paths.js";
import { editableRecords, interpreterOf, isVirtualEnvironment } from "./python-environment.js";

/** Lists the files and folders that a Python or Node program needs besides its own file. */
export function pathsNeededBy(program: string): string[] {
  const real = realPath(program) ?? program;
  const head = headOf(real);
  // Pip starts a script with /bin/sh where the interpreter's path is long or has a space, and names it on line 2.
  const named = /^#!\/bin\/sh\n'''exec' ["']?(.+?)["']? "\$0"/.exec(head)?.[1] ?? /^#! ?(\S+)/.exec(head)?.[1];
  const environment = [real, named ?? real].map((path) => dirname(dirname(path))).find(isVirtualEnvironment);
  if (environment) return [environment, ...interpreterOf(environment), ...editableSources(environment)];
  const isNode = /^#!.*\b(?:node|tsx|bun)\b/.test(head);
  const root = isNode ? folderHolding("package.json", dirname(real)) : undefined;
  if (root === undefined || manifestOf(root).bin === undefined) return [];
  // In a monorepo, a package's dependencies are installed above it, and may be links to its neighbours.
  return [...contentsOf(root), ...nodeDependencies(root, new Set([root]))];
}

function headOf(path: string): string {
  if (!isFile(path)) return "";
  const [file, bytes] = [openSync(path, "r"), Buffer.alloc(1024)];
  try {
    return bytes.toString("utf8", 0, readSync(file, bytes));
  } finally {
    closeSync(file);
  }
}

/** A project's top folder also holds its history, keys and settings, in names that start with a dot. */
function contentsOf(folder: string): string[] {
  const names = isWithin(folder, homedir()) ? [] : listFolder(folder);
  return names.flatMap((name) => (name.startsWith(".") || isEnvFile(name) ? [] : join(folder, name)));
}

/** An editable install leaves the code where it is, and names it in a `.pth` file or in a finder's table. */
function editableSources(environment: string): string[] {
  return editableRecords(environment).flatMap((record) => {
    const text = readText(record) ?? "";
    if (record.endsWith(".py")) {
      const paths = [...text.matchAll(/["'](\/[^"'\n]+)["']/g)].map(([, path = ""]) => path);
      return paths.flatMap((path) => [path, `${path}.py`]).filter(existsSync);
    }
    const lines = text.split("\n").map((line) => line.trim());
    return lines.filter((line) => isAbsolute(line) && isFolder(line)).flatMap(contentsOf);
  });
}

function manifestOf(root: string): JsonObject {
  return objectOf(tryParseJson(readText(join(root, "package.json")) ?? ""));
}

function nodeDependencies(root: string, seen: Set<string>): string[] {
  const folders = ancestorsOf(root).map((folder) => join(folder, "node_modules"));
  const linked = Object.keys(objectOf(manifestOf(root).dependencies)).flatMap((name) => {
    const real = realPath(folders.map((folder) => join(folder, name)).findLast(existsSync) ?? root) ?? root;
    if (seen.has(real) || real.includes("/node_modules/")) return [];
    return [...contentsOf(real), ...nodeDependencies(real, seen.add(real))];
  });
  return [...folders.filter(existsSync), ...linked];
}

/** A shim of pyenv, rbenv, asdf or mise starts a program from the folder above it. */
export function versionManagerOf(searchFolder: string): string[] {
  const manager = resolve(searchFolder, "..");
  return basename(searchFolder) === "shims" && /^\.?(?:\w+env|asdf|mise)$/.test(basename(manager)) ? [manager] : [];
}
