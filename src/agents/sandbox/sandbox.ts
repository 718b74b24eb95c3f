import { HarnessError } from "../../platform/errors.js";
import type { Environment } from "../../platform/process/executable.js";
import type { ProcessOptions, ProcessResult } from "../../platform/process/run.js";
import { truncateUnscrubbed } from "../../platform/text.js";

export interface DockerOptions {
  /** An image that has the agent. Default: one that is built on `baseImage`, once. */
  image?: string;
  /** What to build on. It needs npm. Default: `node:22-bookworm`. */
  baseImage?: string;
  /** The agent's npm version in a built image. Default: the one that agentprdiff is tested with. */
  agentVersion?: string;
  /** The engine's command. Default: `docker`, or else `podman`. */
  engine?: string;
  /** Default: the engine's own; on Linux `host`, when the model runs on this machine. */
  network?: string;
  /** More flags for `docker run`, such as `--memory=2g`. */
  args?: readonly string[];
}

export interface BubblewrapOptions {
  /** More paths to hide, relative to the suite file. */
  hide?: readonly string[];
  /** Paths under a hidden folder to show again, read-only, such as `~/.rustup`. */
  readable?: readonly string[];
}

/** What `docker()`, `bubblewrap()` and `local()` return. */
export type SandboxChoice =
  | ({ readonly kind: "docker" } & DockerOptions)
  | ({ readonly kind: "bubblewrap" } & BubblewrapOptions)
  | { readonly kind: "local" };

/** What will run in a sandbox. */
export interface SandboxNeeds {
  /** The agent's program: a name on PATH, or a path. */
  command: string;
  /** How to put it in an image. `programs` are Debian packages that it needs, by their commands. */
  npm: { name: string; version: string; programs?: Readonly<Record<string, string>> };
  /** Other programs of this machine that must work inside. */
  hostPrograms: readonly string[];
  /** Where its model is, if not at the vendor's. */
  modelUrl: string | undefined;
  /** What relative paths in the options start from. */
  baseDir: string;
}

/** All that a sandboxed program may write. */
export interface Folders {
  workspace: string;
  home: string;
  tmp: string;
}

export const CONTAINER_FOLDERS: Folders = { workspace: "/workspace", home: "/home/agent", tmp: "/tmp" };

export interface RunOptions extends Pick<ProcessOptions, "input" | "signal" | "timeoutMs" | "maxOutputBytes"> {
  /** All its variables but PATH, HOME and TMPDIR, which are the sandbox's business. */
  env: Environment;
  onStdout?(chunk: string): void;
  onStderr?(chunk: string): void;
}

/** A sandbox around one trial's folders. */
export interface SandboxInstance {
  /** The folders as a program inside sees them. */
  readonly inside: Folders;
  /** Runs a program in the workspace. Nothing that it started is left when this settles. */
  run(argv: readonly string[], options: RunOptions): Promise<ProcessResult>;
}

/** A back end that is ready for use. */
export interface Sandbox {
  /** As the run's summary names it. */
  readonly name: string;
  /** The agent's program, as it is started inside. */
  readonly command: string;
  readonly isRoot: boolean;
  shell(commandLine: string): string[];
  /** A URL of this machine, as a program inside must write it. */
  reach(url: string): string;
  /** `hide` lists more paths of this machine that must not be readable. */
  instantiate(folders: Folders, hide: readonly string[]): SandboxInstance;
}

/** Whether a back end works on this machine. */
export type SandboxCheck = { works: true; version: string } | { works: false; version?: string; reason: string };

export const HOST_ALIAS = "host.docker.internal";

/** The URL with another host, where its own is one of `hosts`. */
export function withHost(url: string, hosts: readonly string[], host: string): string {
  const { hostname } = new URL(url);
  return hosts.includes(hostname) ? url.replace(hostname, host) : url;
}

/** The end of what a failed program printed, for a message. */
export function outputTail({ stdout, stderr, timedOut }: ProcessResult): string {
  const lines = (stderr.trim() || stdout.trim()).split("\n").slice(-12);
  return (
    lines.map((line) => truncateUnscrubbed(line, 300)).join("\n") ||
    (timedOut ? "it did not answer" : "it printed nothing")
  );
}

export function versionIn(text: string): string {
  return /\d+\.\d+(?:\.\d+)?(?:-[\w.]+)?/.exec(text)?.[0] ?? "unknown";
}

/** A fault that every trial would meet. */
export function fatalError(message: string): HarnessError {
  return new HarnessError(message, { stopsRun: true });
}
