import { readdirSync } from "node:fs";
import { basename, join } from "node:path";

/** The examples that a project commits hold no secrets, and their made-up values stay readable. */
const ENV_FILE = /^(?:\.env(?:rc|\.(?!.*(?:example|sample|template|dist)).+)?|[\w-]+\.env|\.dev\.vars)$/;
const SKIPPED_FOLDER = /^(?:\.git|node_modules|\.?venv)$/;
/** This reaches the packages of a monorepo. */
const DEEPEST_FOLDER = 3;

/** Lists the `.env` files in a folder. It follows no link. */
export function envFilesIn(folder: string, depth = 0): string[] {
  if (SKIPPED_FOLDER.test(basename(folder))) return [];
  try {
    return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
      const path = join(folder, entry.name);
      if (entry.isFile()) return isEnvFile(path) ? path : [];
      return entry.isDirectory() && depth < DEEPEST_FOLDER ? envFilesIn(path, depth + 1) : [];
    });
  } catch {
    // An agent may leave a folder that can't be read, or none at all.
    return [];
  }
}

export function isEnvFile(path: string): boolean {
  return ENV_FILE.test(basename(path));
}
