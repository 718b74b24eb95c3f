// Module hooks for the Nodes that run them on a thread of their own. Built as a separate file, which that thread loads.
import { createRequire, type LoadHook, type ResolveHook } from "node:module";
import { moduleUrlOf } from "./module-url.js";
import { AS_MODULE, type Resolve, resolveForSuites } from "./resolve.js";

type Hooks = { initialize(options: object): Promise<void>; resolve: ResolveHook; load: LoadHook };

/** Installed JavaScript needs nothing from tsx, and an SDK is hundreds of such files. */
const INSTALLED = /\/node_modules\/.*\.[cm]?js$/;

let libraryUrl = "";
let tsx: Promise<Hooks>;
let isTsxLoading = true;

/** The main thread is blocked until this returns, so tsx loads afterwards, while that thread gets on with its work. */
export function initialize(url: string): void {
  libraryUrl = url;
  tsx = new Promise((resolve) => setImmediate(resolve)).then(async () => {
    // @ts-expect-error tsx publishes no types for its hooks.
    const hooks = (await import("tsx/esm")) as Hooks;
    isTsxLoading = false;
    await hooks.initialize({});
    return hooks;
  });
  // A broken tsconfig.json is reported by the import that meets it.
  tsx.catch(() => {});
}

export const resolve: ResolveHook = (specifier, context, next) => {
  // Hooks also resolve this thread's own imports, and so tsx's.
  if (context.parentURL === import.meta.url) return next(specifier, context);
  if (specifier === "esbuild" && isTsxLoading)
    return { url: required(specifier, context.parentURL), shortCircuit: true };
  const throughTsx: Resolve = async (...request) => (await tsx).resolve(...request, next);
  if (specifier === "agentprdiff" || specifier.includes(AS_MODULE) || !INSTALLED.test(context.parentURL ?? "")) {
    return resolveForSuites(libraryUrl, specifier, context, throughTsx);
  }
  // A package may still import the user's TypeScript, or rely on a bundler's looser rules.
  return /\.[cm]?tsx?$/.test(specifier)
    ? throughTsx(specifier, context)
    : Promise.resolve(next(specifier, context)).catch(() => throughTsx(specifier, context));
};

/** A CommonJS package as a module. Node would scan its source for the names, which for esbuild takes 15 ms. */
function required(name: string, parentUrl = ""): string {
  return moduleUrlOf(name, createRequire(parentUrl)(name));
}

export const load: LoadHook = async (url, context, next) => {
  if (url.startsWith("node:") || (isTsxLoading && url.startsWith("data:"))) return next(url, context);
  if (!INSTALLED.test(url)) return (await tsx).load(url, context, next);
  const loaded = await next(url, context);
  if (loaded.format !== "module" || !Buffer.isBuffer(loaded.source)) return loaded;
  // Source maps are on for the user's stack traces, and Node would read and parse a package's too.
  return { ...loaded, source: loaded.source.toString().replace(/\n\/\/# sourceMappingURL=\S+\s*$/, "\n") };
};
