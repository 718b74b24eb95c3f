// These types hold what `doctor` found, and are also the shape of its JSON report.

export interface Installed {
  name: string;
  installed: boolean;
  /** It is installed, and answered in time. */
  works: boolean;
  version: string | null;
  /** This says why an installed program doesn't work. */
  problem: string | null;
}

export interface AgentHealth extends Installed {
  title: string;
  path: string | null;
  /** The agent's adapter is tested against this version. */
  tested_version: string | null;
  install: string | null;
  supported_for: string[];
  /** These are the names of the agent's credential variables that are set. */
  credentials: string[];
  /** This is the agent's login file, relative to HOME, if one was found. */
  login: string | null;
}

export interface SandboxHealth extends Installed {
  isolation: string;
}

export interface GitHealth {
  version: string | null;
  repository: boolean;
  has_commit: boolean;
  shallow: boolean;
  /** This rule, as `file:line:pattern`, keeps baselines or recordings out of git. */
  ignored_by: string | null;
  runs_ignored: boolean;
  uncommitted_baselines: string[];
  /** This says why git could not be queried. */
  problem: string | null;
}

export interface RootHealth {
  path: string;
  exists: boolean;
  writable: boolean;
  baselines: number;
  /** This counts the baselines that were imported, or written by the Python tool. */
  foreign_baselines: number;
  recordings: number;
  runs: number;
  /** There is one message for each baseline or recording that can't be read. */
  unreadable: string[];
  /** These are temporary files, recordings without a baseline, and folders under runs/ that hold no run. */
  leftovers: string[];
}

export interface Finding {
  level: "error" | "warning";
  message: string;
}

export interface DoctorReport {
  format_version: 1;
  version: string;
  node: string;
  platform: string;
  /** This is true if no finding is an error. */
  ok: boolean;
  agents: AgentHealth[];
  sandboxes: SandboxHealth[];
  /** A coding agent runs in this sandbox unless its suite names another. */
  default_sandbox: string | null;
  credentials: { name: string; set: boolean }[];
  judge: { model: string | null; problem: string | null };
  git: GitHealth;
  root: RootHealth;
  findings: Finding[];
}
