import Module, { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import { messageOf } from "../platform/errors.js";
import { processWide } from "../platform/process-wide.js";
import { moduleUrlOf } from "./module-url.js";
import { nativeImport } from "./native-import.js";
import { hookRequire } from "./require-hooks.js";
import { AS_MODULE, type Resolve, resolveForSuites } from "./resolve.js";
import { isSelfContained } from "./self-contained.js";

type Exports = Record<string, unknown>;

/** Newer than the types of `node:module`. */
const internals = Module as unknown as {
  registerHooks(hooks: { resolve(...request: [...Parameters<Resolve>, Resolve]): unknown }): unknown;
};

const NEEDS_MODULE = /top-level await|await is only valid in async/i;

/** From these Node versions on, tsx runs its hooks on the main thread, and ours must run beside them. */
function hooksRunInThread(): boolean {
  const [major = 0, minor = 0, patch = 0] = process.versions.node.split(".").map(Number);
  const first: Record<number, number> = { 22: 22_003, 24: 11_001, 25: 1_000 };
  return major >= 26 || minor * 1000 + patch >= (first[major] ?? Number.POSITIVE_INFINITY);
}

/** A file's exports, with those of a CommonJS file among them. */
export type Importer = (path: string) => Promise<Exports>;

/**
 * Lets this process load some files of the user's, in TypeScript too. `agentprdiff` is answered with the running copy
 * of the library, so that a project needs no install of its own. The files load alike, and so share their imports.
 */
export async function importerFor(files: readonly string[]): Promise<Importer> {
  const library = { ...(await import("../index.js")) };
  processWide("library", () => library);
  const enableTypeScript = processWide("require", hookRequire);
  const enableModules = (): unknown => processWide("imports", () => hookImport(library, enableTypeScript));
  if (hooksRunInThread() || !isSelfContained(files)) {
    enableModules();
    return importFile;
  }
  return async (path) => {
    try {
      return requireFile(path);
    } catch (error) {
      if (!NEEDS_MODULE.test(messageOf(error))) throw error;
      enableModules();
      return importFile(path);
    }
  };
}

function hookImport(library: Exports, enableTypeScript: () => void): true {
  const url = moduleUrlOf("library", library);
  if (hooksRunInThread()) {
    // Its CommonJS build shares most of its code with the hooks for `require`.
    const tsx = createRequire(import.meta.url)("tsx/esm/api") as typeof import("tsx/esm/api");
    enableTypeScript();
    tsx.register();
    internals.registerHooks({ resolve: (...request) => resolveForSuites(url, ...request) });
  } else {
    // tsx's own `register` would load all of tsx on this thread too, which is a fifth of a run's start-up.
    process.setSourceMapsEnabled(true);
    Module.register(new URL("thread-hooks.js", import.meta.url), { data: url });
  }
  return true;
}

function requireFile(path: string): Exports {
  const exported = createRequire(path)(path) as Exports | undefined;
  return exported?.__esModule ? exported : { default: exported };
}

async function importFile(path: string): Promise<Exports> {
  if (/\.c[jt]s$/.test(path)) return requireFile(path);
  const url = pathToFileURL(path).href;
  // A CommonJS project can't await at the top level, so there the file, or else all that it imports, is read as ESM.
  const attempts = [url, `${url}${AS_MODULE}file`, `${url}${AS_MODULE}all`];
  for (;;) {
    try {
      return await nativeImport<Exports>(attempts.shift() as string);
    } catch (error) {
      if (!NEEDS_MODULE.test(messageOf(error)) || attempts.length === 0) throw error;
    }
  }
}
