import { readdirSync } from "node:fs";
import { join } from "node:path";
import { readEnvFile } from "../../platform/env-file.js";
import { catchHarnessError, isHarnessError } from "../../platform/errors.js";
import { credentialsInFile } from "../../redact/secrets.js";

/** The examples that a project commits hold no secrets, and their made-up values stay readable. */
const ENV_FILE = /^(?:\.env(?:rc|\.(?!.*(?:example|sample|template|dist)).+)?|[\w-]+\.env|\.dev\.vars)$/;
const SKIPPED_FOLDER = /^(?:\.git|node_modules|\.?venv)$/;
/** This reaches the packages of a monorepo. */
const DEEPEST_FOLDER = 3;

/** Lists the credentials in a workspace's `.env` files, which an agent may read or show in a patch. It follows no link. */
export function workspaceSecrets(folder: string, depth = 0): string[] {
  try {
    return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
      const path = join(folder, entry.name);
      if (entry.isFile()) return ENV_FILE.test(entry.name) ? secretsOf(path) : [];
      const isEntered = entry.isDirectory() && depth < DEEPEST_FOLDER && !SKIPPED_FOLDER.test(entry.name);
      return isEntered ? workspaceSecrets(path, depth + 1) : [];
    });
  } catch {
    // An agent may leave a folder that can't be read, or none at all.
    return [];
  }
}

function secretsOf(path: string): string[] {
  const variables = catchHarnessError(() => readEnvFile(path));
  return isHarnessError(variables) ? [] : credentialsInFile(variables);
}
