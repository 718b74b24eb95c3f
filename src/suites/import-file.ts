import Module, { createRequire, type LoadFnOutput, type ResolveFnOutput } from "node:module";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { MessageChannel } from "node:worker_threads";
import { readText } from "../platform/files.js";
import { isObject, tryParseJson } from "../platform/json.js";
import { folderHolding } from "../platform/paths.js";
import { processWide } from "../platform/process-wide.js";
import { type Aliases, appModule } from "./app-imports.js";
import { type Importer, resolveAsApp } from "./app-resolve.js";
import { asRequired } from "./commonjs-import.js";
import { tsxHooksRunOnMainThread } from "./hooks-thread.js";
import { hookRequire } from "./require-hooks.js";
import { requireWithAwait } from "./top-level-await.js";

type Exports = Record<string, unknown>;
type Resolve = (specifier: string, context: Importer & { conditions?: string[] }) => ResolveFnOutput;
type Load = (url: string, context: { conditions?: string[]; format?: string }) => LoadFnOutput;

/** The types of `node:module` for Node 20 lack this function. */
const { registerHooks } = Module as unknown as {
  registerHooks(hooks: {
    resolve(...request: [...Parameters<Resolve>, Resolve]): ResolveFnOutput;
    load(...request: [...Parameters<Load>, Load]): LoadFnOutput;
  }): unknown;
};

const require = createRequire(import.meta.url);

/**
 * Loads a file of the user's, in TypeScript or JavaScript, and returns its exports. In that file and its imports,
 * `agentprdiff` resolves to the running copy, so that a project needs no install of its own.
 */
export async function importFile(path: string): Promise<Exports> {
  await processWide("loader", registerLoader);
  if (!isCommonJs(path)) return import(pathToFileURL(path).href);
  const exported = (await requireWithAwait(path)) as Exports | undefined;
  return exported?.__esModule ? exported : { default: exported };
}

/** Sets what some imports of the user's files mean from now on. A path starts with a dot, and at the working folder. */
export async function addAliases(given: Aliases): Promise<void> {
  const entries = Object.entries(given).map(([name, target]) => [
    name.replace(/\/\*?$/, ""),
    target.startsWith(".") ? resolve(target.replace(/\*$/, "")) : target,
  ]);
  (await processWide("loader", registerLoader))(Object.fromEntries(entries));
}

/** The extension decides, or else the nearest package.json. The file's text is never read for this. */
function isCommonJs(path: string): boolean {
  if (/\.[cm][jt]s$/.test(path)) return /\.c[jt]s$/.test(path);
  const folder = folderHolding("package.json", dirname(path));
  // If the file is not valid JSON, `require` reports that.
  const manifest = folder && tryParseJson(readText(join(folder, "package.json")) ?? "");
  return !isObject(manifest) || manifest.type !== "module";
}

/** Each CommonJS build is a single file that exports the library. The ES module build has an entry beside its chunks. */
async function runningLibrary(): Promise<Exports> {
  const url = import.meta.url;
  const { main: _main, ...library } = url.endsWith(".cjs")
    ? require(fileURLToPath(url))
    : await import(new URL("index.js", url).href);
  return library;
}

/** Returns the function that adds aliases. */
async function registerLoader(): Promise<(added: Aliases) => void> {
  const library = await runningLibrary();
  processWide("library", () => library);
  const names = Object.keys(library).join();
  const libraryUrl = `data:text/javascript,export const {${names}} = globalThis[Symbol.for("agentprdiff.library")];`;
  const aliases: Aliases = {};
  const registerTsxForRequire = hookRequire(library, aliases);
  if (!tsxHooksRunOnMainThread()) {
    // tsx's own `register` would also load all of tsx on this thread, where an ES module project doesn't need it.
    process.setSourceMapsEnabled(true);
    const { port1, port2: aliasPort } = new MessageChannel();
    const data = { libraryUrl, aliasPort };
    Module.register(new URL("thread-hooks.js", import.meta.url), { data, transferList: [aliasPort] });
    return (added) => port1.postMessage(Object.assign(aliases, added));
  }
  registerTsxForRequire();
  (require("tsx/esm/api") as typeof import("tsx/esm/api")).register();
  registerHooks({
    resolve(specifier, context, next) {
      if (context.conditions?.includes("require")) return next(specifier, context);
      if (specifier === "agentprdiff") return { url: libraryUrl, shortCircuit: true };
      return resolveAsApp(specifier, context, aliases, (target) => next(target, context)) ?? next(specifier, context);
    },
    load: (url, context, next) =>
      (context.conditions?.includes("import") && (appModule(url, context.format) ?? asRequired(url, context.format))) ||
      next(url, context),
  });
  return (added) => Object.assign(aliases, added);
}
