/** Defaults for flags, from `agentprdiff.config.ts`. A flag on the command line wins. */
export interface Config {
  /** `--root`. */
  root?: string;
  /** FILES, where none are given. */
  files?: readonly string[];
  concurrency?: number;
  /** `--timeout`. */
  timeoutMs?: number;
  bail?: boolean;
  strict?: boolean | readonly Strictness[];
  alpha?: number;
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

export const STRICTNESS = ["new", "changed", "removed"] as const;
export type Strictness = (typeof STRICTNESS)[number];

/** Types the default export of `agentprdiff.config.ts`. */
export function defineConfig(config: Config): Config {
  return config;
}
