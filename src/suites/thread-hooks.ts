// Module hooks for the Nodes that run them on a thread of their own. Built as a separate file, which that thread loads.
import type { LoadHook, ResolveHook } from "node:module";
// @ts-expect-error tsx publishes no types for its hooks.
import * as untypedHooks from "tsx/esm";
import { type Resolve, resolveForSuites } from "./resolve.js";

const tsx = untypedHooks as { initialize(options: object): Promise<void>; resolve: ResolveHook; load: LoadHook };

/** Installed JavaScript needs nothing from tsx, and an SDK is hundreds of such files. */
const INSTALLED = /\/node_modules\/.*\.[cm]?js$/;

let libraryUrl = "";

export async function initialize(url: string): Promise<void> {
  libraryUrl = url;
  await tsx.initialize({});
}

export const resolve: ResolveHook = (specifier, context, next) => {
  const throughTsx: Resolve = (...request) => tsx.resolve(...request, next);
  if (specifier === "agentprdiff" || !INSTALLED.test(context.parentURL ?? "")) {
    return resolveForSuites(libraryUrl, specifier, context, throughTsx);
  }
  // A package may still import the user's TypeScript, or rely on a bundler's looser rules.
  return /\.[cm]?tsx?$/.test(specifier)
    ? throughTsx(specifier, context)
    : Promise.resolve(next(specifier, context)).catch(() => throughTsx(specifier, context));
};

export const load: LoadHook = async (url, context, next) => {
  if (!INSTALLED.test(url)) return tsx.load(url, context, next);
  const loaded = await next(url, context);
  if (loaded.format !== "module" || !Buffer.isBuffer(loaded.source)) return loaded;
  // Source maps are on for the user's stack traces, and Node would read and parse a package's too.
  return { ...loaded, source: loaded.source.toString().replace(/\n\/\/# sourceMappingURL=\S+\s*$/, "\n") };
};
