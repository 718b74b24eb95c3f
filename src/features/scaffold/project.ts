import { existsSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { readText } from "../../platform/files.js";
import { isObject, type JsonObject, tryParseJson } from "../../platform/json.js";
import { ancestorsOf, folderHolding, isWithin } from "../../platform/paths.js";

export interface PackageManager {
  name: string;
  lockfile: string;
  /** CI needs this action to get the package manager. */
  action?: string;
  /** CI runs these lines to install from the lockfile. */
  install: string;
  add: string;
  run: string;
  /** CI starts an installed program with this, which never downloads a package of that name instead. */
  runInstalled: string;
}

const NPM: PackageManager = {
  name: "npm",
  lockfile: "package-lock.json",
  install: "npm ci",
  add: "npm install",
  run: "npx",
  runInstalled: "npx --no --",
};
const PNPM: PackageManager = {
  name: "pnpm",
  lockfile: "pnpm-lock.yaml",
  install: "corepack enable && pnpm install --frozen-lockfile",
  add: "pnpm add",
  run: "pnpm exec",
  runInstalled: "pnpm exec",
};
const YARN_1: PackageManager = {
  name: "yarn",
  lockfile: "yarn.lock",
  install: "corepack enable && yarn install --frozen-lockfile",
  add: "yarn add",
  run: "yarn",
  runInstalled: "yarn",
};
const YARN: PackageManager = {
  ...YARN_1,
  install: [
    "# The action is read from node_modules, which Plug'n'Play doesn't make. The lockfile is the same for both.",
    "export YARN_NODE_LINKER=node-modules",
    'echo YARN_NODE_LINKER=node-modules >> "$GITHUB_ENV"',
    "corepack enable && yarn install --immutable",
  ].join("\n"),
};
const BUN: PackageManager = {
  name: "bun",
  lockfile: "bun.lock",
  action: "oven-sh/setup-bun@v2",
  install: "bun install --frozen-lockfile",
  add: "bun add",
  run: "bun run",
  runInstalled: "bun run",
};
const MANAGERS = [PNPM, BUN, { ...BUN, lockfile: "bun.lockb" }, YARN_1, NPM];

/** All its paths are absolute. */
export interface Project {
  dir: string;
  /** This is the top of the git repository, or `dir` if there is none. */
  top: string;
  /** Packages are installed from this folder, which holds the lockfile. */
  installDir: string;
  manager: PackageManager;
}

export function projectAt(folder: string): Project {
  const dir = resolve(folder);
  const top = folderHolding(".git", dir) ?? dir;
  const lockfiles = MANAGERS.map(({ lockfile }) => lockfile);
  const found = findNearest({ dir, top }, lockfiles);
  const installDir = found?.folder ?? dir;
  const manager = MANAGERS.find(({ lockfile }) => lockfile === found?.file) ?? NPM;
  const isNewYarn = manager === YARN_1 && /^__metadata:/m.test(readText(join(installDir, "yarn.lock")) ?? "");
  return { dir, top, installDir, manager: isNewYarn ? YARN : manager };
}

/** Looks for one of the files in the project's folder, and then in each folder above it within the repository. */
export function findNearest(
  { dir, top }: Pick<Project, "dir" | "top">,
  files: readonly string[],
): { folder: string; file: string } | undefined {
  return ancestorsOf(dir)
    .filter((folder) => isWithin(top, folder))
    .reverse()
    .flatMap((folder) => files.map((file) => ({ folder, file })))
    .find(({ folder, file }) => existsSync(join(folder, file)));
}

/** Returns one table of a folder's package.json, such as `scripts`. It is empty if there is none. */
export function manifestTable(folder: string, name: string): JsonObject {
  const manifest = tryParseJson(readText(join(folder, "package.json")) ?? "");
  const table = isObject(manifest) ? manifest[name] : undefined;
  return isObject(table) ? table : {};
}

/** Returns the package.json's folder that asks for a package, and the version or address that it asks for. */
export function findDependency(
  { dir, installDir }: Project,
  name: string,
): { folder: string; spec: string } | undefined {
  for (const folder of [dir, installDir]) {
    const spec = manifestTable(folder, "devDependencies")[name] ?? manifestTable(folder, "dependencies")[name];
    if (typeof spec === "string") return { folder, spec };
  }
  return undefined;
}

/** Plug'n'Play has no node_modules, so a package that the project asks for counts too. */
export function hasPackage(project: Project, name: string): boolean {
  return (findDependency(project, name) ?? folderHolding(join("node_modules", name), project.dir)) !== undefined;
}

/** Returns a relative path as workflows and shell commands write it. */
export function pathFrom(folder: string, path: string): string {
  return relative(folder, path).replaceAll("\\", "/") || ".";
}
