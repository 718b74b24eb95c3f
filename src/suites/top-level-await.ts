// CommonJS has no top-level `await`, but a suite in a CommonJS project may use it. Loading such a file as an ES module
// would take away its `require` and `__dirname`, so it stays CommonJS, and its body runs in an async function.
import Module, { createRequire } from "node:module";
import { dirname } from "node:path";
import { pathToFileURL } from "node:url";
import type { Plugin } from "esbuild";
import { messageOf } from "../platform/errors.js";
import { isFile } from "../platform/stat.js";

type Compilable = { _compile(code: string, file: string): Promise<void> };

const AWAITS = /top-level await|await is only valid in async/i;
/** esbuild names the file in its message, and Node names it in the first line of the stack. */
const NAMED_FILE = /^(.+?):\d+(?::\d+: ERROR: |$)/m;

/** Requires a file. If it or one of its imports awaits at the top level, that one is run first, and this is retried. */
export function requireWithAwait(path: string): Promise<unknown> {
  return retryAfterAwait(path, () => createRequire(path)(path));
}

async function retryAfterAwait(path: string, load: () => unknown): Promise<unknown> {
  try {
    return await load();
  } catch (error) {
    if (!AWAITS.test(messageOf(error))) throw error;
    // Some errors name no file, and tsx reports a .cts file under another name.
    const named = NAMED_FILE.exec((error as Error).stack ?? "")?.[1] ?? "";
    const file = isFile(named) ? named : path;
    if (createRequire(file).cache[file]) throw error;
    await runAsync(file);
    return retryAfterAwait(path, load);
  }
}

/** Runs a file to its end, and leaves its exports in the cache of `require`. */
async function runAsync(file: string): Promise<void> {
  const { cache, resolve } = createRequire(file);
  const module = Object.assign(new Module(file), { filename: file, paths: resolve.paths("package") });
  const code = await compile(file);
  // As in `require`, the file is cached before it runs, so that files which import each other don't load for ever.
  cache[file] = module;
  try {
    await retryAfterAwait(file, () => (module as unknown as Compilable)._compile(code, file));
    module.loaded = true;
  } catch (error) {
    delete cache[file];
    throw error;
  }
}

/** esbuild allows the `await` only in its ES module format, so the imports and exports are turned into CommonJS here. */
async function compile(file: string): Promise<string> {
  const { build } = await import("esbuild");
  const { outputFiles } = await build({
    stdin: {
      contents: `import * as all from ${JSON.stringify(file)};
        Object.defineProperties(ownExports, { __esModule: { value: true }, ...Object.getOwnPropertyDescriptors(all) });`,
    },
    bundle: true,
    format: "esm",
    target: `node${process.versions.node}`,
    define: { "import.meta": JSON.stringify({ url: pathToFileURL(file), filename: file, dirname: dirname(file) }) },
    banner: { js: '"use strict"; const ownExports = exports; return (async () => {' },
    footer: { js: "})();" },
    plugins: [importsAsRequires(file)],
    keepNames: true,
    sourcemap: "inline",
    outdir: dirname(file),
    write: false,
    logLevel: "silent",
  });
  return outputFiles[0]?.text ?? "";
}

function importsAsRequires(file: string): Plugin {
  return {
    name: "imports-as-requires",
    setup(bundler) {
      bundler.onResolve({ filter: /./ }, ({ path, kind }) => {
        if (kind !== "import-statement") return { external: true };
        return { path, namespace: path === file ? "file" : "required" };
      });
      bundler.onLoad({ filter: /./, namespace: "required" }, ({ path }) => ({
        contents: `module.exports = require(${JSON.stringify(path)});`,
      }));
    },
  };
}
