import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Config } from "../core/config.js";
import { HarnessError } from "../platform/errors.js";
import { checkConfig } from "./option-checks.js";

export const CONFIG_FILES: readonly string[] = ["ts", "mts", "js", "mjs", "cjs"].map(
  (extension) => `agentprdiff.config.${extension}`,
);

let current: Config = {};

/** What `loadConfig` last found. */
export function currentConfig(): Config {
  return current;
}

/** Reads the working folder's config file, if there is one. */
export async function loadConfig(): Promise<void> {
  const [file, another] = CONFIG_FILES.filter((name) => existsSync(name));
  if (another) throw new HarnessError(`there are both ${file} and ${another}. Keep one.`);
  current = {};
  if (file === undefined) return;
  const { importUserFile } = await import("./load.js");
  const { default: exported } = await importUserFile(resolve(file));
  // A TypeScript file in a CommonJS project has its default export one level down.
  const config = (exported as { default?: unknown } | undefined)?.default ?? exported;
  if (typeof config !== "object" || config === null)
    throw new HarnessError(`${file}: it needs 'export default defineConfig({…})'.`);
  checkConfig(file, config);
  current = config;
}

/** Fills in the options that were not given. `files` stays out, so that a run knows that it took every suite. */
export function withDefaults<Options extends Config>(options: Options): Options {
  const { files: _files, ...defaults } = current;
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  return { ...defaults, ...Object.fromEntries(given) } as Options;
}
