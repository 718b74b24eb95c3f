// Says what an import in the user's code means to the app's bundler. Node's three kinds of module hooks all ask here.
import { isBuiltin, type LoadFnOutput } from "node:module";
import { isAbsolute, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { readUserText } from "../platform/files.js";
import { OUR_FOLDER } from "../platform/package-files.js";
import { compiledByOwnTsconfig, mappedPaths } from "./app-tsconfig.js";

/** From a specifier, or from its first parts, to an absolute path or a package's name. */
export type Aliases = Record<string, string>;

export const AS_TEXT = "?raw";
/** These only tell a bundler where a module may run. `server-only` throws anywhere else, and Next.js needs neither installed. */
const MARKERS = ["server-only", "client-only"];
const TEXT_FILE = /\?raw$|\.(?:md|txt|prompt)$/;

export function isMarker(specifier: string): boolean {
  return MARKERS.includes(specifier);
}

/** Returns the path of a file of the user's, given by its path or its URL. */
export function userFile(place: string | undefined): string | undefined {
  // tsx adds a query to the address, and an escaped one to its path.
  const path = place?.startsWith("file:") ? fileURLToPath(place.split(/\?|%3F/)[0] as string) : place;
  const isOwn = path && isAbsolute(path) && !path.includes(`${sep}node_modules${sep}`) && !path.startsWith(OUR_FOLDER);
  return isOwn ? path : undefined;
}

export interface AppImport {
  /** The specifiers to try in turn. */
  targets: string[];
  /** Says whether the default export is the text of the file that was found, given by its path or its URL. */
  isText(found: string): boolean;
}

/** It returns undefined if the import means what it says. `type` is the import's attribute. */
export function appImport(
  specifier: string,
  parent: string | undefined,
  aliases: Aliases,
  type?: string,
): AppImport | undefined {
  const file = userFile(parent);
  if (file === undefined) return undefined;
  const bare = specifier.endsWith(AS_TEXT) ? specifier.slice(0, -AS_TEXT.length) : specifier;
  // A package may be named like a file, and always has no slash then.
  const mayBeText = type === "text" || (TEXT_FILE.test(specifier) && specifier.includes("/"));
  // `./support.prompt` may well be the module `support.prompt.ts`.
  const isText = (found: string): boolean =>
    mayBeText && (type === "text" || bare !== specifier || TEXT_FILE.test(found.split("?")[0] as string));
  const [name] = Object.keys(aliases)
    .filter((key) => bare === key || bare.startsWith(`${key}/`))
    .sort((a, b) => b.length - a.length);
  if (name !== undefined) return { targets: [aliases[name] + bare.slice(name.length)], isText };
  const isPlain = /^(?:\.|[a-z]+:)/.test(bare) || isAbsolute(bare) || isBuiltin(bare);
  const targets = isPlain ? [bare] : mappedPaths(bare, file, mayBeText);
  return mayBeText || targets[0] !== specifier ? { targets, isText } : undefined;
}

/** Returns the first target that resolves, or throws what the last one did. */
export function firstFound<Found>([target, ...rest]: readonly string[], resolve: (target: string) => Found): Found {
  const next = (error: unknown): Found => {
    if (rest.length === 0) throw error;
    return firstFound(rest, resolve);
  };
  try {
    const found = resolve(target as string);
    return found instanceof Promise ? (found.catch(next) as Found) : found;
  } catch (error) {
    return next(error);
  }
}

/** Returns the ES module for a file that is imported as text, or that has a tsconfig of its own. */
export function appModule(url: string, format: string | null | undefined): LoadFnOutput | undefined {
  if (url.startsWith("file:") && url.endsWith(AS_TEXT)) {
    const source = `export default ${JSON.stringify(readUserText(fileURLToPath(url)))};`;
    return { format: "module", source, shortCircuit: true };
  }
  const file = format?.startsWith("module") ? userFile(url) : undefined;
  const source = file && compiledByOwnTsconfig(file, "esm");
  return source === undefined ? undefined : { format: "module", source, shortCircuit: true };
}
