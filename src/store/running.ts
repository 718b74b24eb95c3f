// A run that goes on has the same files as one that was killed, so its process leaves a mark while it runs.
import { hostname } from "node:os";
import { join } from "node:path";
import { codeOf } from "../platform/errors.js";
import { readText, remove, writeOutput } from "../platform/files.js";
import { sha256 } from "../platform/json.js";

const markIn = (folder: string): string => join(folder, "@running");
const ownHost = (): string => sha256(hostname()).slice(0, 8);

export function markRunning(folder: string): void {
  writeOutput(markIn(folder), `${ownHost()} ${process.pid}\n`);
}

export function markEnded(folder: string): void {
  remove(markIn(folder));
}

/** Says whether a process of this machine is still making the run in this folder. */
export function isRunning(folder: string): boolean {
  const [host, pid] = readText(markIn(folder))?.split(" ") ?? [];
  if (host !== ownHost() || !(Number(pid) > 0)) return false;
  try {
    return process.kill(Number(pid), 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}
