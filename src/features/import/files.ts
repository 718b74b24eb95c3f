import { realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import { currentCredentials } from "../../engine/environment.js";
import { catchHarnessError, HarnessError, isHarnessError } from "../../platform/errors.js";
import { readUserText } from "../../platform/files.js";
import { displayPath } from "../../platform/paths.js";
import { isFile, isFolder } from "../../platform/stat.js";
import { maskingOf } from "../../redact/masks.js";
import { expand } from "../../suites/discover.js";
import type { Imported, LeftOut } from "./imported.js";
import { readTraces } from "./read.js";

const TRACE_FILE = /\.(jsonl?|ndjson)$/i;

/** Claude Code writes one of these beside each subagent's log. */
const SUBAGENT_SETTINGS = /agent-[\w-]+\.meta\.json$/;

/** Claude Code keeps the logs of a session's subagents in a folder that is named after the session's own log. */
function subagentLogsOf(path: string): string[] {
  const folder = join(path.replace(/\.jsonl$/, ""), "subagents");
  return isFolder(folder) ? expand(folder).filter((one) => /agent-[\w-]+\.jsonl$/.test(one)) : [];
}

/** Each line of `leftOut` says why a trace is no baseline. `problems` are about the named files that could not be read. */
export type ReadFiles = { traces: Imported[]; leftOut: string[]; problems: string[]; secrets: Set<string> };

/** Lists each file once. One that `isInFolder` was not named itself, so it may well be no trace. */
function findTraceFiles(patterns: readonly string[]): { path: string; isInFolder: boolean }[] {
  const files = new Map<string, { path: string; isInFolder: boolean }>();
  for (const pattern of patterns) {
    const isInFolder = isFolder(pattern);
    const paths = expand(pattern).filter(
      (path) => !isInFolder || (TRACE_FILE.test(path) && !SUBAGENT_SETTINGS.test(path)),
    );
    if (paths.length === 0) throw new HarnessError(`${pattern}: it holds no .json or .jsonl file. Check the path.`);
    for (const path of [...paths, ...paths.flatMap(subagentLogsOf)]) {
      // A pipe, such as /dev/stdin, has no real path.
      const key = isFile(path) ? realpathSync(path) : path;
      if (!files.has(key) || !isInFolder) files.set(key, { path, isInFolder });
    }
  }
  return [...files.values()];
}

export function readFiles(patterns: readonly string[]): ReadFiles {
  const problems: string[] = [];
  const files = new Map(findTraceFiles(patterns).map((file) => [displayPath(resolve(file.path)), file]));
  function* texts(): Generator<{ file: string; text: string }> {
    for (const [file, { path }] of files) {
      const text = catchHarnessError(() => readUserText(path) ?? "");
      if (isHarnessError(text)) problems.push(text.message);
      else yield { file, text };
    }
  }
  const { traces, unreadable, secrets } = readTraces(texts());
  const scrub = maskingOf([...currentCredentials(), ...secrets]).text;
  const describe = ({ file, part, reason }: LeftOut): string =>
    scrub(`${file}${part ? `, trace ${part}` : ""}: ${reason}.`);
  const isInFolder = ({ file }: LeftOut): boolean => files.get(file)?.isInFolder ?? false;
  return {
    traces: traces.filter((found) => "trace" in found),
    leftOut: [...traces.filter((found) => "reason" in found), ...unreadable.filter(isInFolder)].map(describe),
    problems: [...problems, ...unreadable.filter((one) => !isInFolder(one)).map(describe)],
    secrets,
  };
}
