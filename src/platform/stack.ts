import { sep } from "node:path";
import { fileURLToPath } from "node:url";
import { OUR_FOLDER } from "./package-files.js";
import { displayPath } from "./paths.js";

const FRAME = /^\s+at (?:async )?(?:(.+?) \()?((?:file:\/\/|\/|[A-Za-z]:\\)[^?]*?)(?:\?.*?)?:(\d+):\d+\)?$/gm;

/** Returns the stack frames in the user's own code, innermost first, as `file:line` from the working folder. */
export function userFrames(error: unknown): { place: string; name: string | undefined }[] {
  return [...(error instanceof Error ? (error.stack ?? "") : "").matchAll(FRAME)].flatMap(
    ([, name, file = "", line]) => {
      const path = file.startsWith("file:") ? fileURLToPath(file) : file;
      if (path.includes(`${sep}node_modules${sep}`) || path.startsWith(OUR_FOLDER)) return [];
      return [{ place: `${displayPath(path)}:${line}`, name }];
    },
  );
}
