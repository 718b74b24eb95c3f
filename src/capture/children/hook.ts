import { ChildProcess, type StdioOptions } from "node:child_process";
import type { Network } from "../../core/transport.js";
import { isStartingOwnChild } from "../../platform/process/own-children.js";
import { processWide } from "../../platform/process-wide.js";
import { currentNetwork, trialContext } from "../current-trial.js";
import { fromPairs, toPairs } from "../proxy/variables.js";

/** A child that the user's code is about to start with `spawn`, `exec`, `execFile` or `fork`. Listeners may change it. */
export interface Spawn {
  /** If the caller asked for a shell, this is the shell, and the command is among the arguments. */
  file: string;
  args: string[];
  cwd: string | undefined;
  /** This is the child's whole environment. */
  env: Record<string, string | undefined>;
  stdio: StdioOptions | undefined;
  readonly network: Network;
  /** The child's own traffic goes out unrecorded, because replay replaces the child. It may be set while it runs. */
  passesThrough: boolean;
  /**
   * If this is set, no process starts. It must give `child` its streams and `kill`, and emit its events. It may call
   * `startReal` at any later time, to get the process that would have started.
   */
  substitute?(child: ChildProcess, startReal: () => ChildProcess): void;
}

/** A listener may return a function, which gets the child before the user's code does. */
export type SpawnListener = (spawn: Spawn) => ((child: ChildProcess) => void) | undefined;

/** Every asynchronous form ends in this method, so it is seen however early the user's code took its copy of `spawn`. */
interface Startable {
  spawn(options: NodeOptions): unknown;
  _handle: { close(): void } | null;
}

interface NodeOptions extends Pick<Spawn, "file" | "cwd" | "stdio"> {
  /** The first is the name that the program sees as its own. */
  args?: string[];
  envPairs?: string[];
}

const listeners = processWide("spawn listeners", () => new Map<string, SpawnListener>());

const outside = processWide("spawns outside runs", (): { watch?(spawn: Spawn, child: ChildProcess): void } => ({}));
export const DIRECT: Network = { send: (request, upstream) => upstream(request), connect: () => undefined };

/** `watch` hears of each child that starts outside a run, once it has started. */
export function onSpawnOutsideRuns(watch: (spawn: Spawn, child: ChildProcess) => void): void {
  outside.watch ??= watch;
}

/** Returns the way out for a child that starts now. Our own children have none, nor have those of an unknown owner. */
export function networkForChild(): Network | undefined {
  return trialContext.getStore() && !isStartingOwnChild() ? currentNetwork() : undefined;
}

/** Adds a listener for good. A second one of the same name, as from another copy of the library, is ignored. */
export function onSpawn(name: string, listener: SpawnListener): void {
  if (listeners.size === 0) hookSpawn();
  if (!listeners.has(name)) listeners.set(name, listener);
}

function hookSpawn(): void {
  const prototype = ChildProcess.prototype as unknown as Startable;
  const original = prototype.spawn;
  prototype.spawn = function (this: ChildProcess & Startable, options) {
    const network = networkForChild();
    const isOutsideRuns = !trialContext.getStore() && !isStartingOwnChild();
    if (!network && !isOutsideRuns) return original.call(this, options);
    const { file, cwd, stdio, args: [ownName = file, ...args] = [], envPairs = [] } = options;
    const spawn: Spawn = {
      file,
      // Node takes numbers too.
      args: args.map(String),
      cwd,
      stdio,
      env: fromPairs(envPairs),
      network: network ?? DIRECT,
      passesThrough: false,
    };
    if (!network) {
      const started = original.call(this, options);
      outside.watch?.(spawn, this);
      return started;
    }
    const watchers = [...listeners.values()].map((listener) => listener(spawn));
    const start = (child: ChildProcess): unknown =>
      original.call(child, {
        ...options,
        file: spawn.file,
        args: [spawn.file === file ? ownName : spawn.file, ...spawn.args],
        cwd: spawn.cwd,
        stdio: spawn.stdio,
        envPairs: toPairs(spawn.env),
      });

    let result: unknown = 0;
    if (spawn.substitute) {
      // A handle that was never started has process id 0, and a signal to that would reach our whole group.
      this._handle?.close();
      this._handle = null;
      spawn.substitute(this, () => {
        const real = new ChildProcess();
        start(real);
        return real;
      });
    } else result = start(this);
    for (const watch of watchers) watch?.(this);
    return result;
  };
}
