// Under `--json`, stdout holds the JSON alone. Node can't move a descriptor, so each way of reaching it is redirected.
import { ChildProcess } from "node:child_process";
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { isStartingOwnChild } from "../../platform/process/own-children.js";
import { syncSpawner } from "./node-hooks.js";

const FILE_WRITERS = ["write", "writeSync", "writev", "writevSync", "writeFile", "writeFileSync"];

/** Sends to stderr what a config, a suite, a logger such as pino, or a child of theirs prints. */
export function reserveStdout(): void {
  const write = process.stderr.write.bind(process.stderr);
  process.stdout.write = (...given: unknown[]): true => {
    Reflect.apply(write, undefined, given);
    // A stream that is piped here would wait for a `drain` that only stderr emits.
    return true;
  };
  for (const name of FILE_WRITERS) mapFirstArgument(fs, name, (file) => (file === 1 ? 2 : file));
  syncBuiltinESMExports();
  mapFirstArgument(ChildProcess.prototype, "spawn", withoutStdout);
  const spawner = syncSpawner();
  if (spawner) mapFirstArgument(spawner, "spawn", withoutStdout);
}

function mapFirstArgument(holder: object, name: string, map: (first: never) => unknown): void {
  const redirected = new Proxy(Reflect.get(holder, name), {
    apply: (original, self, [first, ...rest]) => Reflect.apply(original, self, [map(first as never), ...rest]),
  });
  Reflect.set(holder, name, redirected);
}

/** An asynchronous child has its `stdio` as the user gave it, and a synchronous one has `{ type, fd }` for each. */
function withoutStdout(options: { stdio?: unknown }): object {
  const stdio = options.stdio === "inherit" ? [0, 1, 2] : options.stdio;
  if (!Array.isArray(stdio) || isStartingOwnChild()) return options;
  const isStdout = (one: unknown, at: number): boolean =>
    one === 1 || (one === "inherit" && at === 1) || (one as { fd?: number } | null)?.fd === 1;
  return { ...options, stdio: stdio.map((one, at) => (isStdout(one, at) ? { type: "fd", fd: 2 } : one)) };
}
