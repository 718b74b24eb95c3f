import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

/** Where the built code lies, all in one folder. It ends in a separator. */
export const OUR_FOLDER: string = fileURLToPath(new URL(".", import.meta.url));

/** A path under the package's templates/. It is found by the package's name, which holds from src/ and the bundle alike. */
export function templatePath(path: string): string {
  return join(dirname(createRequire(import.meta.url).resolve("agentprdiff/package.json")), "templates", path);
}
