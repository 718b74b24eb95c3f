// tsx knows only the working folder's tsconfig. This gives each of the user's files the nearest one, as its app does.
import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type * as Esbuild from "esbuild";
import type * as Tsconfigs from "get-tsconfig";
import { messageOf } from "../platform/errors.js";
import { ancestorsOf, displayPath } from "../platform/paths.js";

type Tsconfig = Tsconfigs.TsConfigResult;

const require = createRequire(import.meta.url);
/** Most projects have one tsconfig, and never pay for loading this. */
const library = (): typeof Tsconfigs => require("get-tsconfig");

const nearest = new Map<string, string | undefined>();
const parsed = new Map<string, Tsconfig>();
const startFolder = process.cwd();

function nearestPath(folder: string): string | undefined {
  if (!nearest.has(folder)) {
    const paths = ancestorsOf(folder).flatMap((one) => [join(one, "jsconfig.json"), join(one, "tsconfig.json")]);
    nearest.set(folder, paths.findLast(existsSync));
  }
  return nearest.get(folder);
}

function read(path: string): Tsconfig {
  try {
    if (!parsed.has(path)) parsed.set(path, { path, config: library().parseTsconfig(path) });
    return parsed.get(path) as Tsconfig;
  } catch (error) {
    throw new Error(`${displayPath(path)} can't be read: ${messageOf(error)}`);
  }
}

/** A tsconfig may only refer to others, as Vite's does. Then the one that includes the file applies. */
function tsconfigOf(file: string): Tsconfig | undefined {
  const path = nearestPath(dirname(file));
  if (path === undefined) return undefined;
  const own = read(path);
  const referred = (own.config.references ?? [])
    .map((one) => resolve(dirname(path), one.path, one.path.endsWith(".json") ? "" : "tsconfig.json"))
    .filter((one) => dirname(one) === dirname(path) && existsSync(one));
  return referred.map(read).find((one) => library().createFilesMatcher(one)(file)) ?? own;
}

function pathOfTsx(): string | undefined {
  const { TSX_TSCONFIG_PATH: chosen } = process.env;
  return chosen ? resolve(startFolder, chosen) : nearestPath(startFolder);
}

const leftToTsx = new Map<string, boolean>();

function isLeftToTsx(file: string): boolean {
  const path = nearestPath(dirname(file));
  if (path === undefined || process.env.TSX_TSCONFIG_PATH) return true;
  if (!leftToTsx.has(path)) {
    const isOwn = path === pathOfTsx() && path.endsWith("tsconfig.json");
    leftToTsx.set(path, isOwn && !readFileSync(path, "utf8").includes('"references"'));
  }
  return leftToTsx.get(path) === true;
}

/** What a bare specifier may mean in this file, in order. `isExact` also lists what tsx would find by itself. */
export function mappedPaths(specifier: string, file: string, isExact: boolean): string[] {
  if (isLeftToTsx(file) && !isExact) return [specifier];
  const [own, other] = [tsconfigOf(file), pathOfTsx()];
  const byPaths = (tsconfig: Tsconfig | undefined): string[] =>
    (tsconfig && library().createPathsMatcher(tsconfig)?.(specifier)) ?? [];
  const found = byPaths(own);
  // Left to tsx, a file that this package lacks would be taken from the working folder's package, in silence.
  const isTaken = found.length > 0 && other !== undefined && hasPrefix(read(other), specifier);
  return isTaken ? found : [...found, specifier];
}

function hasPrefix({ config }: Tsconfig, specifier: string): boolean {
  return Object.keys(config.compilerOptions?.paths ?? {})
    .map((pattern) => pattern.split("*")[0] ?? "")
    .some((prefix) => prefix !== "" && specifier.startsWith(prefix));
}

/** Compiles a file whose JSX or decorators tsx would get wrong. Any other is left to tsx, which has a cache. */
export function compiledByOwnTsconfig(file: string, format: "esm" | "cjs"): string | undefined {
  const isJsx = /\.[jt]sx$/.test(file);
  if (!isJsx && (!/\.[cm]?ts$/.test(file) || isLeftToTsx(file))) return undefined;
  const { jsx, ...options } = tsconfigOf(file)?.config.compilerOptions ?? {};
  const isPreserved = isJsx && jsx === "preserve";
  if (!isPreserved && (isLeftToTsx(file) || !(isJsx || options.experimentalDecorators))) return undefined;
  const meta = { url: pathToFileURL(file), filename: file, dirname: dirname(file) };
  return (require("esbuild") as typeof Esbuild).transformSync(readFileSync(file), {
    loader: "default",
    sourcefile: file,
    format,
    target: `node${process.versions.node}`,
    // Next.js leaves JSX to its own compiler, which uses the automatic runtime.
    tsconfigRaw: JSON.stringify({ compilerOptions: { ...options, jsx: isPreserved ? "react-jsx" : jsx } }),
    define: format === "cjs" ? { "import.meta": JSON.stringify(meta) } : {},
    keepNames: true,
    sourcemap: "inline",
  }).code;
}
