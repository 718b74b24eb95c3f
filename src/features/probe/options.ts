import type { TrialOptions } from "../../engine/options.js";

/** Each of these settings works like the flag of the same name. */
export interface ProbeSettings extends Omit<TrialOptions, "repeats"> {
  /** Default: 1. */
  runs?: number;
  /** Each run gets a copy of this folder. Default: an empty one. */
  workDir?: string;
  /** Default: `claude-code`. */
  agent?: string;
  /** `docker`, `podman`, `bubblewrap` or `local`. Default: `bubblewrap`. */
  sandbox?: string;
  /** Bubblewrap shows these hidden paths, read-only. */
  readable?: readonly string[];
  oauthTokenFile?: string;
  /** `provider:model`, `agent`, a coding agent's name or `none`. Default: the environment's judge, if it has one. */
  judge?: string;
  record?: boolean;
  check?: boolean;
  /** With `record`, this rewrites the baseline even if nothing changed, or it can't be read. */
  force?: boolean;
  /** Run scenarios that act on a real account. */
  yes?: boolean;
  /** Default: `.agentprdiff`. */
  root?: string;
}

export interface ProbeOptions extends ProbeSettings {
  tool: string;
  scenario: string;
}

/** A command or `probe()` makes this request. With no tool, a benchmark takes all of them. */
export interface ProbeRequest extends ProbeSettings {
  tool?: string;
  scenario?: string;
  isBenchmark?: boolean;
  /** This is `--all`, which keeps `--resume` from restoring an earlier run's tool. */
  all?: boolean;
  resume?: boolean;
}
