import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

/** All the built code is in this folder. The path ends in a separator. */
export const OUR_FOLDER: string = fileURLToPath(new URL(".", import.meta.url));

/** The templates/ folder is found by the package's name, which works from both src/ and dist/. */
export function templatePath(path: string): string {
  return join(dirname(createRequire(import.meta.url).resolve("agentprdiff/package.json")), "templates", path);
}
