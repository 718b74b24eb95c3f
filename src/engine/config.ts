import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Config } from "../core/config.js";
import { HarnessError, ignoreHarnessError } from "../platform/errors.js";
import { withEnvironmentRestored } from "./environment.js";
import { checkConfig } from "./option-checks.js";
import { type AnyRunOptions, withFallback } from "./options.js";

export const CONFIG_FILES: readonly string[] = ["ts", "mts", "js", "mjs", "cjs"].map(
  (extension) => `agentprdiff.config.${extension}`,
);

type ReplayFlags = Pick<AnyRunOptions, "replay" | "replayOrLive" | "allowWrites" | "resume" | "root">;

export function findConfigFile(): string | undefined {
  const [file, another] = CONFIG_FILES.filter((name) => existsSync(name));
  if (another) throw new HarnessError(`there are both ${file} and ${another}. Keep one.`);
  return file;
}

/** Reads the working folder's config file. With no such file, the config is empty. `kind` is the command's name. */
export async function loadConfig(flags: ReplayFlags = {}, kind = ""): Promise<Config> {
  const file = findConfigFile();
  if (file === undefined) return {};
  const { importUserFile } = await import("./load.js");
  const load = (): ReturnType<typeof importUserFile> => importUserFile(resolve(file));
  const { replay, replayOrLive, allowWrites } = flags.resume ? await resumedFlags(flags, kind) : flags;
  const mode = replay ? "replay" : replayOrLive && !allowWrites ? "replay-or-live" : undefined;
  const { default: exported } = await (mode
    ? (await import("./config-network.js")).loadUnderReplay(file, mode, load)
    : load());
  const { alias, ...config } = configFrom(file, exported);
  if (alias) await (await import("../suites/import-file.js")).addAliases(alias);
  return config;
}

/** Checks what a config file exported. */
export function configFrom(file: string, exported: unknown): Config {
  // A TypeScript file in a CommonJS project has its default export one level down.
  const config = (exported as { default?: unknown } | undefined)?.default ?? exported;
  if (typeof config !== "object" || config === null)
    throw new HarnessError(`${file}: it needs 'export default defineConfig({…})'.`);
  checkConfig(file, config);
  return config;
}

/** The config may name the root, so the run to resume may not be found yet. Nothing is sent then. */
async function resumedFlags(
  { replay, replayOrLive, allowWrites, root }: ReplayFlags,
  kind: string,
): Promise<ReplayFlags> {
  const given = { replay, replayOrLive, allowWrites, root, resume: true };
  if (!["record", "check", "review"].includes(kind)) return given;
  const { resumed } = await import("./resume.js");
  return ignoreHarnessError(() => resumed(kind, given).options) ?? { replay: !replayOrLive, replayOrLive, allowWrites };
}

/** Runs a function of the API with the config's defaults. The variables that `.env` adds are gone again afterwards. */
export function withConfig<Options extends object, Result>(
  options: Options,
  work: (settled: Options) => Promise<Result>,
  kind?: "record" | "check",
): Promise<Result> {
  return withEnvironmentRestored(async () => {
    // The config's `files` stay apart from the given ones, so that a run knows if it took every suite.
    const { files, ...defaults } = await loadConfig(options, kind);
    return work(withFallback(options, { ...defaults, defaultFiles: files }));
  });
}
