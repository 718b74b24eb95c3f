import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Config } from "../core/config.js";
import { HarnessError } from "../platform/errors.js";
import { withEnvironmentRestored } from "./environment.js";
import { checkConfig } from "./option-checks.js";
import { withFallback } from "./options.js";

export const CONFIG_FILES: readonly string[] = ["ts", "mts", "js", "mjs", "cjs"].map(
  (extension) => `agentprdiff.config.${extension}`,
);

interface ReplayFlags {
  replay?: boolean;
  replayOrLive?: boolean;
  allowWrites?: boolean;
}

/** Reads the working folder's config file. With no such file, the config is empty. */
export async function loadConfig({ replay, replayOrLive, allowWrites }: ReplayFlags = {}): Promise<Config> {
  const [file, another] = CONFIG_FILES.filter((name) => existsSync(name));
  if (another) throw new HarnessError(`there are both ${file} and ${another}. Keep one.`);
  if (file === undefined) return {};
  const { importUserFile } = await import("./load.js");
  const load = (): ReturnType<typeof importUserFile> => importUserFile(resolve(file));
  const mode = replay ? "replay" : replayOrLive && !allowWrites ? "replay-or-live" : undefined;
  const { default: exported } = await (mode
    ? (await import("./config-network.js")).loadUnderReplay(file, mode, load)
    : load());
  // A TypeScript file in a CommonJS project has its default export one level down.
  const config = (exported as { default?: unknown } | undefined)?.default ?? exported;
  if (typeof config !== "object" || config === null)
    throw new HarnessError(`${file}: it needs 'export default defineConfig({…})'.`);
  checkConfig(file, config);
  return config;
}

/** Runs a function of the API with the config's defaults. The variables that `.env` adds are gone again afterwards. */
export function withConfig<Options extends object, Result>(
  options: Options,
  work: (settled: Options) => Promise<Result>,
): Promise<Result> {
  return withEnvironmentRestored(async () => {
    // The config's `files` stay apart from the given ones, so that a run knows if it took every suite.
    const { files, ...defaults } = await loadConfig(options);
    return work(withFallback(options, { ...defaults, defaultFiles: files }));
  });
}
