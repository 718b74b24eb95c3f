import { readdirSync, realpathSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import picomatch from "picomatch";
import { ToolError } from "../../core/errors.js";
import { fileError } from "../../store/files.js";

const TRACE_FILE = /\.(jsonl?|ndjson)$/i;

export interface TraceFile {
  path: string;
  /** It lay in a folder that was named, so it may well be no trace. */
  isFound: boolean;
}

/** The files that FILES name, each once. */
export function findTraceFiles(patterns: readonly string[]): TraceFile[] {
  const files = new Map<string, TraceFile>();
  for (const file of patterns.flatMap(expand)) {
    // A pipe, such as /dev/stdin, has no real path.
    const key = statSync(file.path).isFile() ? realpathSync(file.path) : file.path;
    if (!files.has(key) || !file.isFound) files.set(key, file);
  }
  return [...files.values()];
}

function expand(pattern: string): TraceFile[] {
  const kind = kindOf(pattern);
  if (kind === "file") return [{ path: pattern, isFound: false }];
  const { base, glob, isGlob } = picomatch.scan(process.platform === "win32" ? pattern.replaceAll("\\", "/") : pattern);
  if (!kind && !isGlob) throw new ToolError(`${pattern}: there is no such file or folder. Check the path.`);
  const folder = kind ? pattern : base || ".";
  const matches = kind ? (path: string) => TRACE_FILE.test(path) : picomatch(glob);
  const paths = walk(folder).filter((path) => matches(relative(folder, path).replaceAll("\\", "/")));
  if (paths.length > 0) return paths.map((path) => ({ path, isFound: kind !== undefined }));
  throw new ToolError(`${pattern}: ${kind ? "it holds no .json or .jsonl file" : "no file matches"}. Check the path.`);
}

function kindOf(path: string): "file" | "folder" | undefined {
  try {
    return statSync(path).isDirectory() ? "folder" : "file";
  } catch {
    return undefined;
  }
}

function walk(folder: string): string[] {
  if (kindOf(folder) !== "folder") return [];
  try {
    return readdirSync(folder, { withFileTypes: true })
      .filter(({ name }) => !name.startsWith(".") && name !== "node_modules")
      .sort((a, b) => (a.name < b.name ? -1 : 1))
      .flatMap((entry) => {
        const path = join(folder, entry.name);
        return entry.isDirectory() ? walk(path) : kindOf(path) === "file" ? [path] : [];
      });
  } catch (error) {
    throw error instanceof ToolError ? error : fileError("read", folder, error);
  }
}
