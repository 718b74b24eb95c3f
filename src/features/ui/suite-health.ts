import { existsSync } from "node:fs";
import type { Health } from "../../report/health-types.js";
import { diskBaselines } from "../../store/baselines.js";
import { ownerOf, pathOfSuiteFile } from "../../store/owners.js";
import { type Project, printedJson } from "./project.js";

/** It asks `health` in a new process, since that loads the suites: those that the baselines name, or else the default ones. */
export async function suiteHealth({ root, cli }: Project, signal: AbortSignal): Promise<Health> {
  const disk = diskBaselines(root);
  const named = new Set(disk.files().flatMap((file) => ownerOf(disk.text(file), file)?.suite_file ?? []));
  const files = [...named].map((file) => pathOfSuiteFile(root, file)).filter(existsSync);
  return printedJson(await cli(["health", "--json", ...files], { signal }));
}
