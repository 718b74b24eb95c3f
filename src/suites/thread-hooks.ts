// Module hooks for the Node versions that run them on a thread of their own. That thread loads this as a separate file.
import type { LoadHook, ResolveHook } from "node:module";
// @ts-expect-error tsx publishes no types for its hooks.
import * as untyped from "tsx/esm";

const tsx = untyped as { initialize(options: object): Promise<void>; resolve: ResolveHook; load: LoadHook };
const OUR_FOLDER_URL = new URL(".", import.meta.url).href;

/** Installed JavaScript needs nothing from tsx, and an SDK is hundreds of such files. */
const isInstalled = (url = ""): boolean => /\/node_modules\/.*\.[cm]?js$/.test(url) || url.startsWith(OUR_FOLDER_URL);

let libraryUrl = "";

export function initialize(url: string): Promise<void> {
  libraryUrl = url;
  return tsx.initialize({});
}

export const resolve: ResolveHook = async (specifier, context, next) => {
  if (specifier === "agentprdiff") return { url: libraryUrl, shortCircuit: true };
  // A package may still import the user's TypeScript, or rely on a bundler's looser rules.
  if (!isInstalled(context.parentURL) || /\.[cm]?tsx?$/.test(specifier)) return tsx.resolve(specifier, context, next);
  return Promise.resolve(next(specifier, context)).catch(() => tsx.resolve(specifier, context, next));
};

export const load: LoadHook = async (url, context, next) => {
  if (!isInstalled(url)) return tsx.load(url, context, next);
  const loaded = await next(url, context);
  if (loaded.format !== "module" || !Buffer.isBuffer(loaded.source)) return loaded;
  // Source maps are on for the user's stack traces, and Node would also read and parse those of every package.
  return { ...loaded, source: loaded.source.toString().replace(/\n\/\/# sourceMappingURL=\S+\s*$/, "\n") };
};
