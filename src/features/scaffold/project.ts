import { existsSync } from "node:fs";
import { join } from "node:path";
import { folderHolding } from "../../platform/paths.js";

export interface PackageManager {
  /** CI uses this command to install from the lockfile. */
  install: string;
  add: string;
  run: string;
}

const NPM: PackageManager = { install: "npm ci", add: "npm install", run: "npx" };
const BY_LOCKFILE: Readonly<Record<string, PackageManager>> = {
  "pnpm-lock.yaml": { install: "corepack enable && pnpm install --frozen-lockfile", add: "pnpm add", run: "pnpm exec" },
  "yarn.lock": { install: "corepack enable && yarn install --frozen-lockfile", add: "yarn add", run: "yarn" },
};

export function isInstalled(name: string, dir: string): boolean {
  return folderHolding(join("node_modules", name), dir) !== undefined;
}

export function packageManagerOf(dir: string): PackageManager {
  const folders = [dir, folderHolding(".git", dir) ?? dir];
  const has = (lockfile: string): boolean => folders.some((folder) => existsSync(join(folder, lockfile)));
  return Object.entries(BY_LOCKFILE).find(([lockfile]) => has(lockfile))?.[1] ?? NPM;
}
