import { createRequire } from "node:module";
import { dirname, join } from "node:path";

/** A path under the package's templates/. It is found by the package's name, which holds from src/ and the bundle alike. */
export function templatePath(path: string): string {
  return join(dirname(createRequire(import.meta.url).resolve("agentprdiff/package.json")), "templates", path);
}
