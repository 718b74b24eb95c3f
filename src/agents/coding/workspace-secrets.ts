import { readEnvFile } from "../../platform/env-file.js";
import { catchHarnessError, isHarnessError } from "../../platform/errors.js";
import { credentialsInFile } from "../../redact/secrets.js";
import { envFilesIn } from "../sandbox/env-files.js";

/** Lists the credentials in a workspace's `.env` files, which an agent may read or show in a patch. */
export function workspaceSecrets(folder: string): string[] {
  return envFilesIn(folder).flatMap((path) => {
    const variables = catchHarnessError(() => readEnvFile(path));
    return isHarnessError(variables) ? [] : credentialsInFile(variables);
  });
}
