import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { type Config, STRICTNESS, type Strictness } from "../core/config.js";
import { ToolError } from "../core/errors.js";
import {
  BOOLEAN,
  checkFields,
  listOf,
  POSITIVE,
  type Rule,
  STRINGS,
  TEXT,
  wholeNumber,
  within,
} from "../core/field-rules.js";

export const CONFIG_FILES: readonly string[] = ["ts", "mts", "js", "mjs", "cjs"].map(
  (extension) => `agentprdiff.config.${extension}`,
);

const areKinds = listOf((kind) => STRICTNESS.includes(kind as Strictness));

export const CONFIG_RULES: Record<keyof Config, Rule> = {
  root: TEXT,
  files: STRINGS,
  concurrency: wholeNumber(1),
  timeoutMs: POSITIVE,
  bail: BOOLEAN,
  strict: [
    (value) => typeof value === "boolean" || areKinds(value),
    `true, false, or some of ${STRICTNESS.join(", ")}`,
  ],
  alpha: [(value) => typeof value === "number" && value >= 0.0001 && value <= 0.5, "a number from 0.0001 to 0.5"],
  budgetUsd: POSITIVE,
  runBudgetUsd: POSITIVE,
  maxRuns: wholeNumber(1),
  rpm: POSITIVE,
  keepRuns: wholeNumber(1),
  passEnv: STRINGS,
  passHome: STRINGS,
};

let current: Config = {};

/** What `loadConfig` last found. */
export function currentConfig(): Config {
  return current;
}

/** Reads the working folder's config file, if there is one. */
export async function loadConfig(): Promise<void> {
  const [file, another] = CONFIG_FILES.filter((name) => existsSync(name));
  if (another) throw new ToolError(`there are both ${file} and ${another}. Keep one.`);
  current = {};
  if (file === undefined) return;
  const { importUserFile } = await import("./run/load.js");
  const { default: exported } = await importUserFile(resolve(file));
  // A TypeScript file in a CommonJS project has its default export one level down.
  const config = (exported as { default?: unknown } | undefined)?.default ?? exported;
  if (typeof config !== "object" || config === null)
    throw new ToolError(`${file}: it needs 'export default defineConfig({…})'.`);
  within(file, () => checkFields(config, CONFIG_RULES));
  current = config;
}

/** Fills in the options that were not given. `files` stays out, so that a run knows that it took every suite. */
export function withDefaults<Options extends Config>(options: Options): Options {
  const { files: _files, ...defaults } = current;
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  return { ...defaults, ...Object.fromEntries(given) } as Options;
}
