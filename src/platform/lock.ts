import { randomBytes } from "node:crypto";
import { statSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { codeOf } from "./errors.js";
import { listFolder, remove, writeNew } from "./files.js";
import { sha256 } from "./json.js";

/** A claim that is this old was left behind, even if another process now has its owner's id. */
const STALE_MS = 60_000;
const PREFIX = ".lock.";

/**
 * Runs `work` while no other process does so with the same folder. Each contender puts a claim there, and goes ahead
 * only if it then sees no other. A killed owner's claim has a name of its own, so removing it can't remove a live one.
 */
export function withLock<Value>(folder: string, work: () => Value): Value {
  const host = sha256(hostname()).slice(0, 8);
  const own = `${PREFIX}${host}-${process.pid}-${randomBytes(4).toString("hex")}`;
  for (;;) {
    writeNew(join(folder, own), "");
    try {
      const others = listFolder(folder).filter((claim) => claim.startsWith(PREFIX) && claim !== own);
      // The disk tells the time, since a test may have set this process's date.
      const now = statSync(join(folder, own), { throwIfNoEntry: false })?.mtimeMs ?? Number.NaN;
      const left = others.filter((claim) => isLeftBehind(folder, claim, host, now));
      for (const claim of left) remove(join(folder, claim));
      if (left.length === others.length) return work();
    } finally {
      remove(join(folder, own));
    }
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1 + (randomBytes(1)[0] as number) / 16);
  }
}

function isLeftBehind(folder: string, claim: string, ownHost: string, now: number): boolean {
  const [host, pid] = claim.slice(PREFIX.length).split("-");
  const made = statSync(join(folder, claim), { throwIfNoEntry: false })?.mtimeMs;
  // Its owner may be about to make it again, so a claim that has just gone must not be removed.
  if (made === undefined) return false;
  if (Math.abs(now - made) > STALE_MS) return true;
  try {
    if (host === ownHost) process.kill(Number(pid), 0);
    return false;
  } catch (error) {
    return codeOf(error) === "ESRCH";
  }
}
