// Module hooks for the Node versions that run them on a thread of their own. That thread loads this as a separate file.
import { existsSync, readFileSync } from "node:fs";
import { createRequire, type LoadHook, type ResolveFnOutput, type ResolveHook } from "node:module";
import { type MessagePort, receiveMessageOnPort } from "node:worker_threads";
import { folderHolding } from "../platform/paths.js";
import { type Aliases, appModule } from "./app-imports.js";
import { resolveAsApp } from "./app-resolve.js";
import { asRequired } from "./commonjs-import.js";

type Hooks = { initialize(options: object): Promise<void>; resolve: ResolveHook; load: LoadHook };

const ESBUILD_URL = "data:text/javascript,/*esbuild*/";
const OUR_FOLDER_URL = new URL(".", import.meta.url).href;

/** Installed JavaScript needs nothing from tsx, and an SDK is hundreds of such files. */
const isInstalled = (url = ""): boolean =>
  /\/node_modules\/.*\.[cm]?js$/.test(url) || url.startsWith(OUR_FOLDER_URL) || isOfTsx(url);
const isOfTsx = (url = ""): boolean => url.includes("/tsx/dist/");
const isPlainModule = (url: string, format: unknown): boolean => format === "module" && /^file:.*\.m?js$/.test(url);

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
  return ESBUILD_URL + encodeURIComponent(code);
}

let libraryUrl = "";
/** The config is loaded through these hooks, so its aliases come later. */
let aliasPort: MessagePort;
const aliases: Aliases = {};
/** Loading tsx is a sixth of a short run, so a project of plain ES modules goes without it until a file needs it. */
let tsx: Promise<Hooks> | undefined;
/** The files of one installed folder import the same few modules over and over. */
const resolved = new Map<string, Promise<ResolveFnOutput>>();

function loadTsx(): Promise<Hooks> {
  // @ts-expect-error tsx publishes no types for its hooks.
  return (tsx ??= import("tsx/esm").then((hooks: Hooks) => hooks.initialize({}).then(() => hooks)));
}

export async function initialize(data: { libraryUrl: string; aliasPort: MessagePort }): Promise<void> {
  ({ libraryUrl, aliasPort } = data);
  // A tsconfig may change what any import means.
  if (process.env.TSX_TSCONFIG_PATH || folderHolding("tsconfig.json", ".")) await loadTsx();
}

function receiveAliases(): void {
  for (let sent = receiveMessageOnPort(aliasPort); sent; sent = receiveMessageOnPort(aliasPort))
    Object.assign(aliases, sent.message);
}

export const resolve: ResolveHook = async (specifier, context, next) => {
  const { parentURL } = context;
  if (specifier === "agentprdiff") return { url: libraryUrl, shortCircuit: true };
  // The imports of tsx itself pass through these hooks too.
  if (specifier === "esbuild" && isOfTsx(parentURL))
    return { url: esbuildFor(parentURL as string), shortCircuit: true };
  if (specifier.startsWith("node:") || parentURL === import.meta.url) return next(specifier, context);
  const byTsx = async (target: string): Promise<ResolveFnOutput> => (await loadTsx()).resolve(target, context, next);
  const throughTsx = (): Promise<ResolveFnOutput> => byTsx(specifier);
  receiveAliases();
  const meant = resolveAsApp(specifier, context, aliases, byTsx);
  if (meant) return meant;
  // A package may still import the user's TypeScript, or rely on a bundler's looser rules.
  if (/\.[cm]?tsx?$/.test(specifier)) return throughTsx();
  if (!isInstalled(parentURL)) {
    if (tsx || !/\.[cm]?js$/.test(parentURL ?? "")) return throughTsx();
    const plain = await Promise.resolve(next(specifier, context)).catch(() => undefined);
    return plain && (isInstalled(plain.url) || isPlainModule(plain.url, plain.format)) ? plain : throughTsx();
  }
  const folder = parentURL?.replace(/[^/]*$/, "");
  const key = JSON.stringify([folder, specifier, context.conditions, context.importAttributes]);
  const found = resolved.get(key) ?? Promise.resolve(next(specifier, context)).catch(throughTsx);
  resolved.set(key, found);
  // A module that is missing now may be installed later.
  found.catch(() => resolved.delete(key));
  return { ...(await found), shortCircuit: true };
};

function needsTsx(url: string, format: unknown): boolean {
  if (isInstalled(url) || url.startsWith("node:") || url === libraryUrl || url.startsWith(ESBUILD_URL)) return false;
  if (tsx || !isPlainModule(url, format) || !existsSync(new URL(url))) return true;
  // tsx lets `import()` of a compiled CommonJS module give its real exports.
  return /\bimport\s*\(/.test(readFileSync(new URL(url), "utf8"));
}

export const load: LoadHook = async (url, context, next) => {
  const own = appModule(url, context.format);
  if (own) return own;
  if (needsTsx(url, context.format))
    return asRequired(url, context.format) ?? (await loadTsx()).load(url, context, next);
  // Unless it is given the source, Node reads the file in four trips to another thread.
  const isOnDisk = context.format === "module" && existsSync(new URL(url));
  const loaded = await next(url, { ...context, ...(isOnDisk && { source: readFileSync(new URL(url)) }) });
  if (!isInstalled(url) || loaded.format !== "module" || !Buffer.isBuffer(loaded.source)) return loaded;
  // Source maps are on for the user's stack traces, and Node would also read and parse those of every package.
  return { ...loaded, source: loaded.source.toString().replace(/\n\/\/# sourceMappingURL=\S+\s*$/, "\n") };
};
