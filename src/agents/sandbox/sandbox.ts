import { HarnessError } from "../../platform/errors.js";
import type { Environment } from "../../platform/process/executable.js";
import type { ProcessOptions, ProcessResult } from "../../platform/process/run.js";
import { truncateUnscrubbed } from "../../platform/text.js";

/** Under `model`, an agent reaches its model and nothing else. */
export type SandboxNetwork = "open" | "model";

/** This ends an error that says why the network can't be closed. */
export const OPEN_NETWORK = 'Or leave the network open, with --network open (or the option network: "open").';

export interface DockerOptions {
  /** An image that has the agent. Default: one that is built on `baseImage`, once. */
  image?: string;
  /** The image is built on this one, which needs npm. Default: `node:22-bookworm`. */
  baseImage?: string;
  /** The agent's npm version in a built image. Default: the one that agentprdiff is tested with. */
  agentVersion?: string;
  /** The engine's command. Default: `docker`, or else `podman`. */
  engine?: string;
  /** `model` closes all but the way to the model. Any other name but `open` is one of the engine's networks. */
  network?: string;
  /** More flags for `docker run`, such as `--memory=2g`. */
  args?: readonly string[];
}

export interface BubblewrapOptions {
  /** More paths to hide, relative to the suite file. */
  hide?: readonly string[];
  /** Paths under a hidden folder to show again, read-only, such as `~/.rustup`. */
  readable?: readonly string[];
  /** `model` closes all but the way to the model. Default: `open`. */
  network?: SandboxNetwork;
}

/** `docker()`, `bubblewrap()` and `local()` return one of these. */
export type SandboxChoice =
  | ({ readonly kind: "docker" } & DockerOptions)
  | ({ readonly kind: "bubblewrap" } & BubblewrapOptions)
  | { readonly kind: "local" };

export interface SandboxNeeds {
  /** The agent's program: a name on PATH, or a path. */
  command: string;
  /** An image installs this package. `programs` maps other commands that it needs to their Debian packages. */
  npm: { name: string; version: string; programs?: Readonly<Record<string, string>> };
  /** These other programs of this machine must work inside too. */
  hostPrograms: readonly string[];
  /** A sandbox that can't close its network refuses `model`. Default: `open`. */
  network?: SandboxNetwork;
  /** Relative paths in the options start from this folder. */
  baseDir: string;
}

/** A sandboxed program may write only in these folders. */
export interface Folders {
  workspace: string;
  home: string;
  tmp: string;
}

export const CONTAINER_FOLDERS: Folders = { workspace: "/workspace", home: "/home/agent", tmp: "/tmp" };

export interface RunOptions extends Pick<ProcessOptions, "input" | "signal" | "timeoutMs" | "maxOutputBytes"> {
  /** These are all of the program's variables, except that the sandbox sets PATH, HOME and TMPDIR. */
  env: Environment;
  /** The program can reach these ports of this machine's loopback, by the URLs that `reach` gives. */
  ports?: readonly number[];
  /** The program gets the network even where the sandbox's is closed, as `setup` does. */
  isOnline?: boolean;
  onStdout?(chunk: string): void;
  onStderr?(chunk: string): void;
}

/** An instance is a sandbox that is bound to one trial's folders. */
export interface SandboxInstance {
  /** These are the folders' paths as a program inside sees them. */
  readonly inside: Folders;
  /** Runs a program in the workspace. Nothing that it started is left when this settles. */
  run(argv: readonly string[], options: RunOptions): Promise<ProcessResult>;
}

export interface Sandbox {
  /** The run's summary shows this name. */
  readonly name: string;
  /** This starts the agent's program inside the sandbox. */
  readonly command: string;
  readonly isRoot: boolean;
  shell(commandLine: string): string[];
  /** Rewrites a URL of this machine so that it works from inside the sandbox. */
  reach(url: string): string;
  /** `hide` lists more paths of this machine that must not be readable. */
  instantiate(folders: Folders, hide: readonly string[]): SandboxInstance;
}

export type SandboxCheck = { works: true; version: string } | { works: false; version?: string; reason: string };

export const HOST_ALIAS = "host.docker.internal";

const LOCAL_HOSTS = [HOST_ALIAS, "localhost", "127.0.0.1", "[::1]"];

/** Lists the ports of those URLs that lead to this machine. */
export function localPorts(urls: readonly (string | undefined)[]): number[] {
  const local = urls.flatMap((url) => (url ? new URL(url) : [])).filter((url) => LOCAL_HOSTS.includes(url.hostname));
  return local.map(({ port, protocol }) => Number(port || (protocol === "https:" ? 443 : 80)));
}

/** Replaces the URL's host, if that is one of `hosts`. */
export function withHost(url: string, hosts: readonly string[], host: string): string {
  const { hostname } = new URL(url);
  return hosts.includes(hostname) ? url.replace(hostname, host) : url;
}

/** Returns the end of what a failed program printed, for use in a message. */
export function outputTail({
  stdout,
  stderr,
  timedOut,
}: Pick<ProcessResult, "stdout" | "stderr" | "timedOut">): string {
  const lines = (stderr.trim() || stdout.trim()).split("\n").slice(-12);
  return (
    lines.map((line) => truncateUnscrubbed(line, 300)).join("\n") ||
    (timedOut ? "it did not answer" : "it printed nothing")
  );
}

export function versionIn(text: string): string {
  return /\d+\.\d+(?:\.\d+)?(?:-[\w.]+)?/.exec(text)?.[0] ?? "unknown";
}

/** Makes an error that stops the run, since every trial would meet it. */
export function fatalError(message: string): HarnessError {
  return new HarnessError(message, { stopsRun: true });
}
