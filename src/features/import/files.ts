import { realpathSync } from "node:fs";
import { HarnessError } from "../../platform/errors.js";
import { isFile, isFolder } from "../../platform/stat.js";
import { expand } from "../../suites/discover.js";

const TRACE_FILE = /\.(jsonl?|ndjson)$/i;

export interface TraceFile {
  path: string;
  /** It lay in a folder that was named, so it may well be no trace. */
  isFound: boolean;
}

/** The files that FILES name, each once. */
export function findTraceFiles(patterns: readonly string[]): TraceFile[] {
  const files = new Map<string, TraceFile>();
  for (const pattern of patterns) {
    const all = expand(pattern);
    const isFound = isFolder(pattern);
    const paths = isFound ? all.filter((path) => TRACE_FILE.test(path)) : all;
    if (paths.length === 0) throw new HarnessError(`${pattern}: it holds no .json or .jsonl file. Check the path.`);
    for (const path of paths) {
      // A pipe, such as /dev/stdin, has no real path.
      const key = isFile(path) ? realpathSync(path) : path;
      if (!files.has(key) || !isFound) files.set(key, { path, isFound });
    }
  }
  return [...files.values()];
}
