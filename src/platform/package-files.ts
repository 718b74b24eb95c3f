import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

/** All the built code is in this folder. The path ends in a separator. */
export const OUR_FOLDER: string = fileURLToPath(new URL(".", import.meta.url));

/** The package's folder is found by its name, which works from both src/ and dist/. */
function packagePath(...parts: string[]): string {
  return join(dirname(createRequire(import.meta.url).resolve("agentprdiff/package.json")), ...parts);
}

export function templatePath(path: string): string {
  return packagePath("templates", path);
}

/** Returns the path of a built file that another process or thread loads. */
export function builtPath(name: string): string {
  return packagePath("dist", name);
}
