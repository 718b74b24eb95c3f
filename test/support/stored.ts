import { readFileSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { parseExpanded } from "../../src/store/baseline-format.js";
import { sharedOnDisk } from "../../src/store/shared-files.js";

/** The shared files that lie beside a baseline. */
export const sharedBeside = (path) => sharedOnDisk(resolve(path, "../../.."), basename(dirname(path)));

export const expandedBaseline = (path) =>
  JSON.parse(JSON.stringify(parseExpanded(readFileSync(path, "utf8"), path, sharedBeside(path))));
