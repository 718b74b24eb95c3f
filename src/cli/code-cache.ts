// Compiling our own code is a quarter of a short `check`. Node's own cache needs Node 22.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import Module from "node:module";
import { Script } from "node:vm";
import { isHarnessError } from "../platform/errors.js";
import { writeAtomic } from "../platform/files.js";
import { processWide } from "../platform/process-wide.js";

interface Unsaved {
  /** Beside the code, so that whoever can write the one can write the other. */
  path: string;
  source: Buffer;
  script: Script;
}

const SEAL_BYTES = 32;
const cache = processWide<{ unsaved?: Unsaved }>("code cache", () => ({}));

/** Loads a CommonJS file of ours, from its compiled code where an earlier run has left that. */
export function requireCompiled(file: string, require: NodeJS.Require): void {
  const path = `${file}.${process.arch}-${process.version}.cache`;
  const source = readFileSync(file);
  const cachedData = readSealed(path, source);
  const script = new Script(`(function(require,module,__filename){${source}\n})`, { filename: file, cachedData });
  if (!cachedData || script.cachedDataRejected) cache.unsaved = { path, source, script };
  const module = Object.assign(new Module(file), { filename: file, loaded: true });
  require.cache[file] = module;
  script.runInThisContext()(require, module, file);
}

/** V8 itself compares only the length of the source, and crashes on damaged code. */
function sealOf(source: Buffer, compiled: Buffer): Buffer {
  return createHash("sha256").update(source).update(compiled).digest();
}

function readSealed(path: string, source: Buffer): Buffer | undefined {
  try {
    const saved = readFileSync(path);
    const compiled = saved.subarray(SEAL_BYTES);
    return sealOf(source, compiled).equals(saved.subarray(0, SEAL_BYTES)) ? compiled : undefined;
  } catch {
    return undefined;
  }
}

/** Saves the compiled code, if the disk lacks it. Call it once a run has been through the usual functions. */
export function keepCompiled(): void {
  if (!cache.unsaved) return;
  const { path, source, script } = cache.unsaved;
  const compiled = script.createCachedData();
  try {
    writeAtomic(path, Buffer.concat([sealOf(source, compiled), compiled]));
  } catch (error) {
    // An install may well be read-only, which only costs a little time at each start.
    if (!isHarnessError(error)) throw error;
  }
}
