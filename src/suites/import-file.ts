import Module, { createRequire, type LoadFnOutput, type ResolveFnOutput } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { readText } from "../platform/files.js";
import { isObject, tryParseJson } from "../platform/json.js";
import { folderHolding } from "../platform/paths.js";
import { processWide } from "../platform/process-wide.js";
import { asRequired } from "./commonjs-import.js";
import { tsxHooksRunOnMainThread } from "./hooks-thread.js";
import { hookRequire } from "./require-hooks.js";
import { requireWithAwait } from "./top-level-await.js";

type Exports = Record<string, unknown>;
type Resolve = (specifier: string, context: { conditions?: string[] }) => ResolveFnOutput;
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

async function registerLoader(): Promise<void> {
  const library = await runningLibrary();
  processWide("library", () => library);
  const names = Object.keys(library).join();
  const libraryUrl = `data:text/javascript,export const {${names}} = globalThis[Symbol.for("agentprdiff.library")];`;
  const registerTsxForRequire = hookRequire(library);
  if (!tsxHooksRunOnMainThread()) {
    // tsx's own `register` would also load all of tsx on this thread, where an ES module project doesn't need it.
    process.setSourceMapsEnabled(true);
    return Module.register(new URL("thread-hooks.js", import.meta.url), { data: libraryUrl });
  }
  registerTsxForRequire();
  (require("tsx/esm/api") as typeof import("tsx/esm/api")).register();
  registerHooks({
    resolve: (specifier, context, next) =>
      specifier === "agentprdiff" && !context.conditions?.includes("require")
        ? { url: libraryUrl, shortCircuit: true }
        : next(specifier, context),
    load: (url, context, next) =>
      (context.conditions?.includes("import") && asRequired(url, context.format)) || next(url, context),
  });
}
