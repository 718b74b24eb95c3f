import Module, { createRequire } from "node:module";
import { isAbsolute, sep } from "node:path";
import { OUR_FOLDER } from "../platform/package-files.js";

const require = createRequire(import.meta.url);

/** The types of `node:module` leave this function out. */
const internals = Module as unknown as {
  _resolveFilename(request: string, parent: { filename?: string } | undefined, ...rest: unknown[]): string;
};

const isUserFile = (path: string): boolean =>
  !path.includes(`${sep}node_modules${sep}`) && !path.startsWith(OUR_FOLDER);

/**
 * Makes `require("agentprdiff")` return `library`. tsx is slow to load, so its hooks for `require` are registered
 * only when the user's code first needs them, or when the returned function is called.
 */
export function hookRequire(library: object): () => void {
  const entry = `${OUR_FOLDER}index.cjs`;
  require.cache[entry] ??= Object.assign(new Module(entry), { exports: { ...library }, loaded: true });
  let isRegistered = false;
  const registerTsx = (): void => {
    if (isRegistered) return;
    isRegistered = true;
    (require("tsx/cjs/api") as typeof import("tsx/cjs/api")).register();
  };
  const resolveFilename = internals._resolveFilename;
  internals._resolveFilename = (request, parent, ...rest) => {
    if (request === "agentprdiff") return entry;
    if (isRegistered || !isUserFile(isAbsolute(request) ? request : (parent?.filename ?? request))) {
      return resolveFilename.call(Module, request, parent, ...rest);
    }
    registerTsx();
    return internals._resolveFilename(request, parent, ...rest);
  };
  return registerTsx;
}
