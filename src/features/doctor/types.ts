// What `doctor` found. It is also the JSON report.

export interface Installed {
  name: string;
  installed: boolean;
  /** It is installed, and answered in time. */
  works: boolean;
  version: string | null;
  /** Why one that is installed doesn't work. */
  problem: string | null;
}

export interface AgentHealth extends Installed {
  title: string;
  path: string | null;
  /** The version that its adapter is tested against. */
  tested_version: string | null;
  install: string | null;
  supported_for: string[];
  /** The names of its variables that are set. */
  credentials: string[];
  /** Where in HOME a login of its own was found. */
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
  /** The rule that keeps baselines or recordings out of git, as `file:line:pattern`. */
  ignored_by: string | null;
  runs_ignored: boolean;
  uncommitted_baselines: string[];
  /** Why git could not tell. */
  problem: string | null;
}

export interface RootHealth {
  path: string;
  exists: boolean;
  writable: boolean;
  baselines: number;
  /** Those that were imported, or written by the Python tool. */
  foreign_baselines: number;
  recordings: number;
  runs: number;
  /** A message for each baseline or recording that can't be read. */
  unreadable: string[];
  /** Temporary files, recordings without a baseline, and folders under runs/ that are no run. */
  leftovers: string[];
}

export interface Advice {
  level: "error" | "warning";
  message: string;
}

export interface DoctorReport {
  format_version: 1;
  version: string;
  node: string;
  platform: string;
  /** No finding is an error. */
  ok: boolean;
  agents: AgentHealth[];
  sandboxes: SandboxHealth[];
  /** Where a coding agent runs unless a suite says otherwise. */
  default_sandbox: string | null;
  credentials: { name: string; set: boolean }[];
  judge: { model: string | null; problem: string | null };
  git: GitHealth;
  root: RootHealth;
  findings: Advice[];
}
