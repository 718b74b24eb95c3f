import Module, { createRequire } from "node:module";
import { isAbsolute, sep } from "node:path";
import { OUR_FOLDER } from "../platform/package-files.js";

type Load = (module: Module, file: string) => void;

/** The parts of `node:module` that its types leave out. */
const internals = Module as unknown as {
  _resolveFilename(request: string, parent: { filename?: string } | undefined, ...rest: unknown[]): string;
  _extensions: { ".js": Load };
};

/** tsx's CommonJS hooks are loaded once the user's own code meets `require`, or the returned function is called. */
export function hookRequire(): () => void {
  const resolveFilename = internals._resolveFilename;
  const ourLibraries = new Set<string>();
  const isOurs = (path: string): boolean => path.startsWith(OUR_FOLDER) || ourLibraries.has(path);
  const isTheirs = (path: string): boolean => !path.includes(`${sep}node_modules${sep}`) && !isOurs(path);
  let isEnabled = false;
  const enable = (): void => {
    if (isEnabled) return;
    isEnabled = true;
    const plain = internals._extensions[".js"];
    (createRequire(import.meta.url)("tsx/cjs/api") as typeof import("tsx/cjs/api")).register();
    const compiling = internals._extensions[".js"];
    // tsx would scan all that we load later, such as the price list, for syntax to translate.
    internals._extensions[".js"] = (module, file) => (isOurs(file) ? plain : compiling)(module, file);
  };
  internals._resolveFilename = (request, parent, ...rest) => {
    if (request === "agentprdiff") return `${OUR_FOLDER}running-copy.cjs`;
    if (!isEnabled && isTheirs(isAbsolute(request) ? request : (parent?.filename ?? request))) {
      enable();
      return internals._resolveFilename(request, parent, ...rest);
    }
    const found = resolveFilename.call(Module, request, parent, ...rest);
    if (isOurs(parent?.filename ?? "")) ourLibraries.add(found);
    return found;
  };
  return enable;
}
