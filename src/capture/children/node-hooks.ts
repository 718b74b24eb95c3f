// These hooks serve both this process and the preload of a Node child, which bundles them.
import { syncBuiltinESMExports } from "node:module";
import { resolve } from "node:path";
import threads, { type WorkerOptions } from "node:worker_threads";
import { codeOf, messageOf } from "../../platform/errors.js";
import { fromPairs, PRELOAD_VARIABLE, toPairs, type Variables } from "../proxy/variables.js";
import type { LaunchRequest } from "./admit.js";
import type { Launch } from "./programs.js";

/** A worker finds the proxy's variables under this key of its environment data, so its own `env` stays as it was given. */
export const WORKER_DATA = "agentprdiff.proxy";

type WorkerRoute = { variables: Variables; onStart?(worker: threads.Worker): void; onExit?(): void };

/** `routeFor` gets the worker's file and its own variables, and returns nothing for a worker that is to be left alone. */
export function hookWorkers(routeFor: (file: string, env: Variables) => WorkerRoute | undefined): void {
  threads.Worker = new Proxy(threads.Worker, {
    construct(target, [file, given]: [string | URL, WorkerOptions?], subclass) {
      const options = given ?? {};
      const start = (more: WorkerOptions = {}): threads.Worker =>
        Reflect.construct(target, [file, { ...options, ...more }], subclass);
      const route = routeFor(String(file), typeof options.env === "object" ? options.env : {});
      if (!route) return start();

      const before = threads.getEnvironmentData(WORKER_DATA);
      const startWith = (flags: readonly string[]): threads.Worker => {
        const worker = start({ execArgv: ["--require", route.variables[PRELOAD_VARIABLE] as string, ...flags] });
        route.onStart?.(worker);
        return worker.once("exit", () => route.onExit?.());
      };
      threads.setEnvironmentData(WORKER_DATA, route.variables);
      try {
        return startWith(options.execArgv ?? process.execArgv);
      } catch (error) {
        if (options.execArgv || codeOf(error) !== "ERR_WORKER_INVALID_EXEC_ARGV") throw error;
        // A worker inherits flags such as --max-old-space-size, but refuses to be given them. The message lists them.
        const refused = messageOf(error).split(/[:,] /);
        return startWith(process.execArgv.filter((flag) => !refused.includes(flag)));
      } finally {
        threads.setEnvironmentData(WORKER_DATA, before);
      }
    },
  });
  syncBuiltinESMExports();
}

/** Node passes these on to its native code, for a child of either kind. */
export interface SyncOptions {
  file: string;
  /** The first is the name that the program sees as its own. */
  args: string[];
  cwd?: string;
  envPairs: string[];
  stdio?: unknown;
}

export function hasMoreStreams(stdio: unknown): boolean {
  return Array.isArray(stdio) && (stdio.length > 3 || stdio.includes("ipc"));
}

export function requestFor({ file, args, cwd, envPairs, stdio }: SyncOptions): LaunchRequest {
  const env = fromPairs(envPairs);
  return {
    file,
    args: args.slice(1).map(String),
    cwd: resolve(cwd ?? "."),
    env,
    hasMoreStreams: hasMoreStreams(stdio),
  };
}

export function optionsFor<Options extends SyncOptions>({ file, args, env }: Launch, asked: Options): Options {
  const ownName = file === asked.file ? (asked.args[0] ?? file) : file;
  return { ...asked, file, args: [ownName, ...args], envPairs: toPairs(env) };
}

export interface SyncResult {
  output: (Uint8Array | null)[] | null;
}

/**
 * `spawnSync`, `execSync` and `execFileSync` all end in this object's method, so they are seen however early the user's
 * code took its copies of them. Node's permission model withholds it.
 */
export function syncSpawner(): { spawn(options: SyncOptions): SyncResult } | undefined {
  const { noDeprecation } = process;
  try {
    // With --pending-deprecation, Node would warn of our use as if it were the user's.
    if (!noDeprecation) process.noDeprecation = true;
    return (process as unknown as { binding(name: string): ReturnType<typeof syncSpawner> }).binding("spawn_sync");
  } catch {
    return undefined;
  } finally {
    if (!noDeprecation) process.noDeprecation = false;
  }
}
