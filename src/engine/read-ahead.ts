import type { Baseline } from "../core/baseline.js";
import { isHarnessError } from "../platform/errors.js";
import { parseBaseline } from "../store/baseline-format.js";
import { type BaselineSource, stampOf } from "../store/baselines.js";

/** A baseline's file. `stored` is missing until it has been parsed. */
export interface ReadFile {
  text: string | undefined;
  stamp: string | undefined;
  stored?: Baseline;
}

export type ReadAhead = Map<string, ReadFile>;

/** About a millisecond's worth, so that the loading is never kept waiting for long. */
const FILES_A_TURN = 16;

export function readStamped(source: BaselineSource, file: string): ReadFile {
  const text = source.text(file);
  return { text, stamp: stampOf(text), stored: undefined };
}

/**
 * Reads baselines for as long as `wait` lasts, a few for each turn of the event loop. Where module hooks run on a
 * thread of their own, this one would spend most of a suite's loading idle.
 */
export async function readWhile<Value>(wait: Promise<Value>, source: BaselineSource): Promise<[Value, ReadAhead]> {
  const ahead: ReadAhead = new Map();
  let files: string[] | undefined;
  const readNext = (): void => {
    try {
      files ??= source.files();
      for (const file of files.slice(ahead.size, ahead.size + FILES_A_TURN)) {
        const read = readStamped(source, file);
        if (read.text !== undefined) read.stored = parseBaseline(read.text, source.label(file));
        ahead.set(file, read);
      }
      if (ahead.size < files.length) next = setImmediate(readNext);
    } catch (error) {
      // The case that it belongs to, if one runs, reads it again and reports it.
      if (!isHarnessError(error)) throw error;
    }
  };
  let next = setImmediate(readNext);
  try {
    return [await wait, ahead];
  } finally {
    clearImmediate(next);
  }
}
