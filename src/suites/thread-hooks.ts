// Module hooks for the Node versions that run them on a thread of their own. That thread loads this as a separate file.
import { existsSync, readFileSync } from "node:fs";
import { createRequire, type LoadHook, type ResolveFnOutput, type ResolveHook } from "node:module";
import { asRequired } from "./commonjs-import.js";

type Hooks = { initialize(options: object): Promise<void>; resolve: ResolveHook; load: LoadHook };

const OUR_FOLDER_URL = new URL(".", import.meta.url).href;

/** Installed JavaScript needs nothing from tsx, and an SDK is hundreds of such files. */
const isInstalled = (url = ""): boolean => /\/node_modules\/.*\.[cm]?js$/.test(url) || url.startsWith(OUR_FOLDER_URL);

/**
 * tsx imports esbuild, which is CommonJS, and Node would search all its text for the names that it exports. That takes
 * longer than the rest of this thread's start, so tsx gets this module in its place.
 */
function esbuildFor(parentUrl: string): string {
  const names = Object.keys(createRequire(parentUrl)("esbuild")).filter((name) => name !== "default");
  const code = `import { createRequire } from "node:module";
    const esbuild = createRequire(${JSON.stringify(parentUrl)})("esbuild");
    export const { ${names} } = esbuild;
    export default esbuild;`;
  return `data:text/javascript,${encodeURIComponent(code)}`;
}

let libraryUrl = "";
/** It is undefined while tsx itself is being loaded, which passes through these hooks. */
let tsx: Hooks | undefined;
/** The files of one installed folder import the same few modules over and over. */
const resolved = new Map<string, Promise<ResolveFnOutput>>();

export async function initialize(url: string): Promise<void> {
  libraryUrl = url;
  // @ts-expect-error tsx publishes no types for its hooks.
  tsx = (await import("tsx/esm")) as Hooks;
  await tsx.initialize({});
}

export const resolve: ResolveHook = async (specifier, context, next) => {
  if (!tsx) {
    if (specifier !== "esbuild") return next(specifier, context);
    return { url: esbuildFor(context.parentURL as string), shortCircuit: true };
  }
  if (specifier === "agentprdiff") return { url: libraryUrl, shortCircuit: true };
  const throughTsx = tsx.resolve.bind(undefined, specifier, context, next);
  // A package may still import the user's TypeScript, or rely on a bundler's looser rules.
  if (!isInstalled(context.parentURL) || /\.[cm]?tsx?$/.test(specifier)) return throughTsx();
  const folder = context.parentURL?.replace(/[^/]*$/, "");
  const key = JSON.stringify([folder, specifier, context.conditions, context.importAttributes]);
  const found = resolved.get(key) ?? Promise.resolve(next(specifier, context)).catch(() => throughTsx());
  resolved.set(key, found);
  // A module that is missing now may be installed later.
  found.catch(() => resolved.delete(key));
  return { ...(await found), shortCircuit: true };
};

export const load: LoadHook = async (url, context, next) => {
  if (tsx && !isInstalled(url)) return asRequired(url, context.format) ?? tsx.load(url, context, next);
  // Unless it is given the source, Node reads the file in four trips to another thread.
  const isOnDisk = context.format === "module" && existsSync(new URL(url));
  const loaded = await next(url, { ...context, ...(isOnDisk && { source: readFileSync(new URL(url)) }) });
  if (loaded.format !== "module" || !Buffer.isBuffer(loaded.source)) return loaded;
  // Source maps are on for the user's stack traces, and Node would also read and parse those of every package.
  return { ...loaded, source: loaded.source.toString().replace(/\n\/\/# sourceMappingURL=\S+\s*$/, "\n") };
};
