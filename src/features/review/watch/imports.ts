// A run logs each file that it loads as a line of JSON, and the watcher reads the log as it grows. Files are logged
// when they are resolved, so the log also covers a file that doesn't compile or doesn't exist yet.
import fs from "node:fs";
import Module, { syncBuiltinESMExports } from "node:module";
import { tmpdir } from "node:os";
import { dirname, extname, isAbsolute, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { currentTrial } from "../../../capture/current-trial.js";
import { readText } from "../../../platform/files.js";
import { OUR_FOLDER } from "../../../platform/package-files.js";

/** An entry is the resolved file, or else the failed specifier and its importer. Each is a path or a URL. */
type Entry = [found: string] | [specifier: string, parent: string];

type Context = { parentURL?: string };
type Resolve = (specifier: string, context: Context) => { url: string };

/** The types of `node:module` leave these functions out. */
const internals = Module as unknown as {
  _resolveFilename(request: string, parent: { filename?: string } | undefined, ...rest: unknown[]): string;
  registerHooks?(hooks: { resolve(...request: [...Parameters<Resolve>, Resolve]): unknown }): unknown;
};

/** These hooks are for the Node versions that run hooks on a thread of their own. */
const THREAD_HOOKS = `
  import { appendFileSync } from "node:fs";
  let log;
  export const initialize = (path) => { log = path; };
  const note = (...entry) => entry.at(-1).includes("/node_modules/") || appendFileSync(log, JSON.stringify(entry) + "\\n");
  export async function resolve(specifier, context, next) {
    try {
      const found = await next(specifier, context);
      note(found.url);
      return found;
    } catch (error) {
      note(specifier, context.parentURL ?? "");
      throw error;
    }
  }`;

const INSTALLED = /[\\/]node_modules[\\/]/;
const DATA_FILE = /\.(csv|tsv|json|jsonl|ndjson|ya?ml|mdx?|txt)$/i;
const PROMPT_FILE =
  /(?:prompt|template|instruction)[^\\/]*(?:[\\/][^\\/]+)?\.(?:mdx?|txt|xml|ya?ml)$|\.(?:prompty?|hbs|mustache|liquid|j2|jinja2?|njk)$/i;

/** Call this before any suite loads. */
export function logImports(log: string): void {
  const note = (...entry: Entry): void => {
    if (!INSTALLED.test(entry.at(-1) as string)) fs.appendFileSync(log, `${JSON.stringify(entry)}\n`);
  };
  const noting = <Found>(asked: Entry, find: () => Found, pathOf: (found: Found) => string): Found => {
    try {
      const found = find();
      note(pathOf(found));
      return found;
    } catch (error) {
      note(...asked);
      throw error;
    }
  };

  const resolveFilename = internals._resolveFilename;
  internals._resolveFilename = (request, parent, ...rest) =>
    noting([request, parent?.filename ?? ""], () => resolveFilename.call(Module, request, parent, ...rest), String);
  if (internals.registerHooks) {
    internals.registerHooks({
      resolve: (specifier, context, next) =>
        noting(
          [specifier, context.parentURL ?? ""],
          () => next(specifier, context),
          ({ url }) => url,
        ),
    });
  } else {
    Module.register(`data:text/javascript,${encodeURIComponent(THREAD_HOOKS)}`, { data: log });
  }
  logDataFiles(note);
}

/** Logs the data files that a suite reads as it loads. What a trial reads may be state, so only prompts count there. */
function logDataFiles(note: (path: string) => void): void {
  const logging = <Read extends object>(read: Read): Read =>
    new Proxy(read, {
      apply(original, self, request) {
        const name: unknown = request[0] instanceof URL ? request[0].href : request[0];
        if (typeof name === "string" && (PROMPT_FILE.test(name) || (DATA_FILE.test(name) && !currentTrial())))
          note(name.startsWith("file:") ? name : resolve(name));
        return Reflect.apply(original as () => unknown, self, request);
      },
    });
  fs.readFileSync = logging(fs.readFileSync);
  fs.promises.readFile = logging(fs.promises.readFile);
  syncBuiltinESMExports();
}

/** Returns the user's files in a log, and the paths at which a missing import could be created. */
export function importsIn(log: string): string[] {
  // The last line is empty, or still being written.
  const lines = new Set((readText(log) ?? "").split("\n").slice(0, -1));
  return [...lines]
    .flatMap((line) => pathsOf(JSON.parse(line) as Entry))
    .filter((path) => !INSTALLED.test(path) && !path.startsWith(OUR_FOLDER) && !isTemporary(path));
}

function isTemporary(path: string): boolean {
  return path.startsWith(tmpdir() + sep) && !process.cwd().startsWith(tmpdir() + sep);
}

function pathsOf([name, parent]: Entry): string[] {
  const from = parent && asPath(parent);
  const isRelative = from && /^\.\.?([\\/]|$)/.test(name);
  const path = asPath(isRelative ? resolve(dirname(from), name) : name);
  if (path === undefined) return [];
  if (parent === undefined) return [path];
  return extname(path) === "" ? [`${path}.ts`, `${path}.js`] : [path, path.replace(/js(x?)$/, "ts$1")];
}

function asPath(name: string): string | undefined {
  const [bare = ""] = name.split(/\?|%3F/);
  try {
    return isAbsolute(bare) ? bare : fileURLToPath(bare);
  } catch {
    // The name is not a file, but a built-in module or a package.
    return undefined;
  }
}
