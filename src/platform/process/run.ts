import { type ChildProcess, spawn, spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, HarnessError, messageOf } from "../errors.js";
import { LONGEST_TIMER_MS } from "../limits.js";
import { type Environment, findExecutable, type Launch, windowsLaunch } from "./executable.js";
import { onProcessExit } from "./on-exit.js";
import { startOwnChild } from "./own-children.js";
import { ProcessTree, TREE_VARIABLE } from "./tree.js";

export interface ProcessOptions {
  cwd?: string;
  /** This replaces the child's whole environment, which by default is ours. */
  env?: Environment;
  /** This is written to stdin, which is then closed. A stream is piped for as long as the child lives. */
  input?: string | Uint8Array | Readable;
  signal?: AbortSignal;
  timeoutMs?: number;
  /** Gets all the output as it comes, also past `maxOutputBytes`. A throw ends the child and rejects. */
  onStdout?(chunk: string): void;
  onStderr?(chunk: string): void;
  /** The child writes straight to our stdout and stderr, and shares our terminal. */
  inherit?: boolean;
  /** The result keeps this much of each stream, by default 64 MiB. */
  maxOutputBytes?: number;
  /** Also end the daemons that the child leaves behind, and end the child if this process is killed. */
  endDaemons?: boolean;
}

export interface ProcessResult {
  exitCode: number | null;
  signal: string | null;
  stdout: string;
  stderr: string;
  timedOut: boolean;
  aborted: boolean;
  /** A stream passed `maxOutputBytes`, and the result has only its start. */
  truncated: boolean;
}

const MAX_OUTPUT_BYTES = 64 * 1024 * 1024;
/** A process has this long to end after SIGTERM, before it gets SIGKILL. */
const GRACE_MS = 1500;

let started = 0;

/** Runs a program, with no shell. When this settles, the child has ended, and after an abort so has its whole tree. */
export async function runProcess(argv: readonly string[], options: ProcessOptions = {}): Promise<ProcessResult> {
  const state = { timedOut: false, aborted: options.signal?.aborted ?? false };
  if (state.aborted) return { exitCode: null, signal: null, stdout: "", stderr: "", truncated: false, ...state };
  const mark = `${process.pid}-${Math.round(performance.timeOrigin)}-${started++}-${Math.random().toString(36)}`;
  const child = await start(argv, options, mark);
  const tree = new ProcessTree(child.pid as number, mark);
  const forget = onProcessExit(() => tree.kill(), options.endDaemons ? tree.killGroupCommand() : undefined);

  let ending: Promise<void> | undefined;
  let failure: { error: unknown } | undefined;
  const end = (why: "timedOut" | "aborted"): void => {
    if (!ending) state[why] = true;
    ending ??= endTree(tree);
  };
  const abort = (): void => end("aborted");
  const fail = (error: unknown): void => {
    failure ??= { error };
    abort();
  };
  const limit = options.maxOutputBytes ?? MAX_OUTPUT_BYTES;
  const stdout = collect(child.stdout, limit, options.onStdout, fail);
  const stderr = collect(child.stderr, limit, options.onStderr, fail);
  const { timeoutMs = Number.POSITIVE_INFINITY } = options;
  const timer = timeoutMs <= LONGEST_TIMER_MS ? setTimeout(end, timeoutMs, "timedOut") : undefined;
  options.signal?.addEventListener("abort", abort);
  if (options.signal?.aborted) abort();
  const stdin = child.stdin?.on("error", () => {});
  if (stdin && options.input instanceof Readable) options.input.pipe(stdin);
  else stdin?.end(options.input);

  const closed = new Promise<void>((resolve) => child.once("close", () => resolve()));
  await new Promise((resolve) => child.once("exit", resolve));
  tree.rootEnded();
  clearTimeout(timer);
  options.signal?.removeEventListener("abort", abort);
  await ending;
  // Something that the child left running may hold its output open for ever.
  const isDrained = await within(closed, 250);
  if (!isDrained || options.endDaemons) tree.kill();
  else tree.killGroup();
  if (!isDrained && !(await within(closed, 1000))) for (const stream of child.stdio) stream?.destroy();
  forget();

  if (failure) throw failure.error;
  return {
    exitCode: child.exitCode,
    signal: child.signalCode,
    stdout: Buffer.concat(stdout.chunks).toString(),
    stderr: Buffer.concat(stderr.chunks).toString(),
    truncated: stdout.size > limit || stderr.size > limit,
    ...state,
  };
}

/** Cleanups use this while the process exits, when nothing can be awaited. */
export function runProcessSync(argv: readonly string[], env: Environment, timeoutMs: number): void {
  const { file, args, verbatim } = launchOf(argv, { env });
  startOwnChild(() =>
    spawnSync(file, args, { env, stdio: "ignore", timeout: timeoutMs, windowsVerbatimArguments: verbatim }),
  );
}

function launchOf([name = "", ...args]: readonly string[], { env, cwd }: ProcessOptions): Launch {
  if (process.platform !== "win32") return { file: name, args, verbatim: false };
  return windowsLaunch(findExecutable(name, env, cwd) ?? name, args);
}

async function start(argv: readonly string[], options: ProcessOptions, mark: string): Promise<ChildProcess> {
  const { file, args, verbatim } = launchOf(argv, options);
  const output = options.inherit ? "inherit" : "pipe";
  try {
    const child = startOwnChild(() =>
      spawn(file, args, {
        cwd: options.cwd,
        env: { ...(options.env ?? process.env), [TREE_VARIABLE]: mark },
        stdio: [options.input === undefined ? "ignore" : "pipe", output, output],
        // In a session of its own, a child can't prompt on our terminal, and its group can be ended at once.
        detached: process.platform !== "win32" && !options.inherit,
        windowsHide: true,
        windowsVerbatimArguments: verbatim,
      }),
    );
    if (child.pid !== undefined) return child;
    throw await new Promise((resolve) => child.once("error", resolve));
  } catch (error) {
    throw startError(argv[0] ?? "", options.cwd, error);
  }
}

function startError(name: string, cwd: string | undefined, cause: unknown): HarnessError {
  const code = codeOf(cause);
  const cannot = (reason: string, stopsRun: boolean): HarnessError =>
    new HarnessError(`cannot run ${name}: ${reason}.`, { cause, stopsRun });
  if (cwd !== undefined && !existsSync(cwd)) return cannot(`its working folder ${cwd} does not exist`, false);
  if (code === "ENOENT") return cannot("it was not found. Install it, or put it on PATH", true);
  if (code === "EACCES") return cannot("it is not executable. Check its permissions", true);
  if (code === "E2BIG") return cannot("its arguments and environment are too long for this system", false);
  return cannot(messageOf(cause), false);
}

async function endTree(tree: ProcessTree): Promise<void> {
  const untilGone = async (limitMs: number): Promise<void> => {
    const deadline = performance.now() + limitMs;
    do await sleep(25);
    while (tree.signal(0) && performance.now() < deadline);
  };
  tree.signal("SIGTERM");
  await untilGone(GRACE_MS);
  tree.kill();
  if (tree.signal(0)) await untilGone(GRACE_MS);
}

function collect(
  stream: Readable | null,
  limit: number,
  onText: ((chunk: string) => void) | undefined,
  onError: (error: unknown) => void,
): { chunks: Buffer[]; size: number } {
  const kept = { chunks: [] as Buffer[], size: 0 };
  const decoder = onText && new TextDecoder();
  stream?.on("data", (chunk: Buffer) => {
    if (kept.size < limit) kept.chunks.push(chunk.subarray(0, limit - kept.size));
    kept.size += chunk.length;
    try {
      if (decoder) onText(decoder.decode(chunk, { stream: true }));
    } catch (error) {
      onError(error);
    }
  });
  return kept;
}

function within(event: Promise<void>, limitMs: number): Promise<boolean> {
  return new Promise((resolve) => {
    // One more turn of the event loop reads any output that arrived while this process was busy.
    const timer = setTimeout(() => setImmediate(resolve, false), limitMs);
    void event.then(() => {
      clearTimeout(timer);
      resolve(true);
    });
  });
}
