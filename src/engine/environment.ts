import { parseEnv } from "node:util";
import { buildTrace } from "../core/trace.js";
import { readText } from "../platform/files.js";
import { statOf } from "../platform/stat.js";
import { maskTrace } from "../redact/masks.js";
import { credentialsIn } from "../redact/secrets.js";

export const ENV_FILES: readonly string[] = [".env.local", ".env"];

/** The real environment wins over the files, and an earlier file over a later one. */
export function loadEnvironment(files = ENV_FILES): void {
  for (const file of files) {
    // Python projects often keep their virtual environment in a folder of this name.
    if (statOf(file)?.isDirectory() !== false) continue;
    for (const [name, value] of Object.entries(parseEnv(readText(file) ?? ""))) process.env[name] ??= value;
  }
}

/** Removes the environment's credentials, and vendors' keys, from what belongs to no trial. */
export function scrubber(): ReturnType<typeof maskTrace> {
  return maskTrace(buildTrace({ suite_name: "", case_name: "" }), [], credentialsIn(process.env));
}

export function scrub(text: string): string {
  return scrubber().text(text);
}
