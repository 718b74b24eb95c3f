import Module, { createRequire } from "node:module";
import { isAbsolute, sep } from "node:path";
import { OUR_FOLDER } from "../platform/package-files.js";
import type { Aliases } from "./app-imports.js";
import { cached, internals, markerModule, requireAsApp } from "./app-require.js";

const require = createRequire(import.meta.url);

const isUserFile = (path: string): boolean =>
  !path.includes(`${sep}node_modules${sep}`) && !path.startsWith(OUR_FOLDER);

/**
 * Makes `require("agentprdiff")` return `library`. tsx is slow to load, so its hooks for `require` are registered
 * only when the user's code first needs them, or when the returned function is called.
 */
export function hookRequire(library: object, aliases: Aliases): () => void {
  const entry = cached(`${OUR_FOLDER}index.cjs`, { ...library });
  let isRegistered = false;
  const registerTsx = (): void => {
    if (isRegistered) return;
    isRegistered = true;
    (require("tsx/cjs/api") as typeof import("tsx/cjs/api")).register();
    requireAsApp(aliases);
  };
  const resolveFilename = internals._resolveFilename;
  internals._resolveFilename = (request, parent, ...rest) => {
    if (request === "agentprdiff") return entry;
    const marker = markerModule(request);
    if (marker) return marker;
    if (isRegistered || !isUserFile(isAbsolute(request) ? request : (parent?.filename ?? request))) {
      return resolveFilename.call(Module, request, parent, ...rest);
    }
    registerTsx();
    return internals._resolveFilename(request, parent, ...rest);
  };
  return registerTsx;
}
