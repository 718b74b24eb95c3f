import Module from "node:module";
import { pathToFileURL } from "node:url";
import { processWide } from "../core/current-trial.js";
import { messageOf } from "../core/errors.js";
import * as hook from "./resolve-hook.js";

type Exports = Record<string, unknown>;

/** The parts of `node:module` that its types leave out. */
const internals = Module as unknown as {
  _load(request: string, ...rest: unknown[]): unknown;
  registerHooks(hooks: { resolve: typeof hook.resolve }): unknown;
};

/** From these Node versions on, tsx runs its hooks on the main thread, and ours must run beside them. */
function hooksRunInThread(): boolean {
  const [major = 0, minor = 0, patch = 0] = process.versions.node.split(".").map(Number);
  const first: Record<number, number> = { 22: 22_003, 24: 11_001, 25: 1_000 };
  return major >= 26 || minor * 1000 + patch >= (first[major] ?? Number.POSITIVE_INFINITY);
}

/**
 * Lets this process import TypeScript, and answers `agentprdiff` with the running copy of the library, so that a
 * project needs no install of its own.
 */
export async function enableSuiteImports(library: Exports): Promise<void> {
  const [commonJs, modules] = await Promise.all([import("tsx/cjs/api"), import("tsx/esm/api")]);
  processWide("library", () => {
    commonJs.register();
    modules.register();

    const names = Object.keys(library).join(",");
    const url = `data:text/javascript,export const {${names}} = globalThis[Symbol.for("agentprdiff.library")];`;
    if (hooksRunInThread()) {
      hook.initialize(url);
      internals.registerHooks({ resolve: hook.resolve });
    } else {
      Module.register(new URL("resolve-hook.js", import.meta.url), { data: url });
    }
    const load = internals._load;
    internals._load = (request, ...rest) => (request === "agentprdiff" ? library : load.call(Module, request, ...rest));
    return library;
  });
}

/** A file's exports, with those of a CommonJS file among them. */
export async function importFile(path: string): Promise<Exports> {
  const url = pathToFileURL(path).href;
  // A CommonJS project can't await at the top level, so there the file, or else all that it imports, is read as ESM.
  const attempts = [url, `${url}${hook.AS_MODULE}file`, `${url}${hook.AS_MODULE}all`];
  for (;;) {
    try {
      return (await import(attempts.shift() as string)) as Exports;
    } catch (error) {
      const needsModule = /top-level await|await is only valid in async/i.test(messageOf(error));
      if (!needsModule || attempts.length === 0 || /\.c[jt]s$/.test(path)) throw error;
    }
  }
}
