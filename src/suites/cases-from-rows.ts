import { createRequire } from "node:module";

/** One row of a data file. Its line is worked out only for an error. */
export interface DataRow {
  value: unknown;
  line(): number | undefined;
}

/** A fault in a data file. `casesFrom` adds the file's name. */
export class DataError extends Error {
  readonly line: number | undefined;

  constructor(message: string, line?: number) {
    super(message);
    this.line = line;
  }
}

/** `casesFrom` is synchronous, and a suite that doesn't call it must not pay for a parser. */
export function loadParser<Library>(name: "csv-parse/sync" | "yaml"): Library {
  return createRequire(import.meta.url)(name) as Library;
}

const MAX_ROWS = 100_000;

/** Readers call this as they go, so that a file of millions of rows is refused before it fills the memory. */
export function checkRowCount(count: number): void {
  if (count > MAX_ROWS) throw new DataError(`it has over ${MAX_ROWS} rows, the limit. Split it`);
}
