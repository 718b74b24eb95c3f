/** How trials run, as both the config file and a call can set it. Each is the flag of the same name. */
export interface TrialDefaults {
  concurrency?: number;
  /** `--timeout`, for cases and suites that set none. */
  timeoutMs?: number;
  /** `--budget`. */
  budgetUsd?: number;
  /** `--run-budget`. */
  runBudgetUsd?: number;
  maxRuns?: number;
  rpm?: number;
  keepRuns?: number;
  passEnv?: readonly string[];
  passHome?: readonly string[];
}

/** Defaults for flags, from `agentprdiff.config.ts`. A flag on the command line wins. */
export interface Config extends TrialDefaults {
  /** `--root`. */
  root?: string;
  /** FILES, where none are given. */
  files?: readonly string[];
  bail?: boolean;
  strict?: boolean | readonly Strictness[];
  alpha?: number;
  /** What imports of your files mean, as in `{ "next/headers": "./evals/headers.ts" }`. No flag sets it. */
  alias?: Readonly<Record<string, string>>;
}

export const STRICTNESS = ["new", "changed", "removed"] as const;
export type Strictness = (typeof STRICTNESS)[number];

/** Types the default export of `agentprdiff.config.ts`. */
export function defineConfig(config: Config): Config {
  return config;
}
