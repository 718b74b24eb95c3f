// Finds the files of this machine that would tell an agent how it is graded.
import { readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { isHarnessError } from "../../platform/errors.js";
import { listFolder } from "../../platform/files.js";
import { foldersOfRepository } from "../../platform/git/copies.js";
import { folderHolding } from "../../platform/paths.js";
import { isFile } from "../../platform/stat.js";
import { realPath } from "./paths.js";

const SCRIPT = /\.[cm]?[jt]sx?$/;
const IMPORT = /\b(?:from|import|require)[\s(]*["']([^"'\n]+)["']/g;
const ENDINGS = ["", ".ts", ".mts", ".cts", ".js", ".mjs", ".cjs", ".json", "/index.ts", "/index.js"];

const importsIn = (code: string): string[] => [...code.matchAll(IMPORT)].map(([, name = ""]) => name);
const codeAt = (path: string): string => (SCRIPT.test(path) && isFile(path) ? readFileSync(path, "utf8") : "");

/** An application may import the library too, to instrument its tools, so the import alone is not enough. */
export function definesSuite(name: string, code: string): boolean {
  return SCRIPT.test(name) && /\bsuite\s*[(<]/.test(code) && importsIn(code).includes("agentprdiff");
}

/** Adds the suites that lie beside the given ones, and the helpers that any of them imports. */
export function withRelatedFiles(paths: readonly string[]): string[] {
  const folders = new Set(paths.filter((path) => SCRIPT.test(path)).map((path) => dirname(path)));
  const beside = [...folders].flatMap((folder) => listFolder(folder).map((name) => join(folder, name)));
  const found = new Set([...paths, ...beside.filter((path) => definesSuite(path, codeAt(path)))]);
  // The loop also visits what is added to the set on the way.
  for (const path of found) for (const helper of helpersOf(path)) found.add(helper);
  return [...found];
}

/** A helper's name, or its folder's, starts with `_`. Any other module may be the code that the agent is to work on. */
function helpersOf(path: string): string[] {
  return importsIn(codeAt(path))
    .filter((name) => name.startsWith(".") && name.includes("/_"))
    .flatMap((name) => {
      const written = resolve(dirname(path), name);
      const spellings = [...ENDINGS.map((ending) => written + ending), written.replace(/js$/, "ts")];
      return spellings.find(isFile) ?? [];
    });
}

/** Lists where else the repositories of these paths keep them: in their history, other worktrees and local remotes. */
export async function copiesOfProject(paths: readonly string[]): Promise<string[]> {
  const tops = new Set(paths.flatMap((path) => folderHolding(".git", realPath(path) ?? path) ?? []));
  const copiesOf = async (top: string): Promise<string[]> => {
    const folders = await foldersOfRepository(top).catch((error) => {
      // Git refuses a repository that is damaged or another user's.
      if (isHarnessError(error)) return [];
      throw error;
    });
    // The checkout itself is hidden in a way that lets its programs through.
    return [join(top, ".git"), ...folders.filter((folder) => folder !== top)];
  };
  return (await Promise.all([...tops].map(copiesOf))).flat();
}
