// Makes `require` in the user's code mean what it does in the app.
import Module, { createRequire } from "node:module";
import { readUserText } from "../platform/files.js";
import { OUR_FOLDER } from "../platform/package-files.js";
import { type Aliases, AS_TEXT, appImport, firstFound, isMarker, userFile } from "./app-imports.js";
import { compiledByOwnTsconfig } from "./app-tsconfig.js";

type Compilable = { _compile(code: string, file: string): unknown };

/** The types of `node:module` leave these out. */
export const internals = Module as unknown as {
  _resolveFilename(request: string, parent: { filename?: string } | undefined, ...rest: unknown[]): string;
  _extensions: Record<string, (module: Compilable, file: string) => unknown>;
};

/** Puts a module that is in no file into the cache of `require`, and returns its name there. */
export function cached(name: string, exports: unknown): string {
  createRequire(import.meta.url).cache[name] ??= Object.assign(new Module(name), { exports, loaded: true });
  return name;
}

export function markerModule(request: string): string | undefined {
  return isMarker(request) ? cached(`${OUR_FOLDER}marker.cjs`, {}) : undefined;
}

/** Call it after tsx has registered, so that it is asked first. */
export function requireAsApp(aliases: Aliases): void {
  const resolveFilename = internals._resolveFilename;
  internals._resolveFilename = (request, parent, ...rest) => {
    const meant = appImport(request, parent?.filename, aliases);
    const path = firstFound(meant?.targets ?? [request], (one) => resolveFilename.call(Module, one, parent, ...rest));
    return meant?.isText(path) ? cached(path + AS_TEXT, readUserText(path)) : path;
  };
  for (const extension of [".ts", ".tsx", ".jsx"]) {
    const load = internals._extensions[extension];
    internals._extensions[extension] = (module, file) => {
      const code = userFile(file) && compiledByOwnTsconfig(file, "cjs");
      return code === undefined ? load?.(module, file) : module._compile(code, file);
    };
  }
}
