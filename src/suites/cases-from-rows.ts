/** A row's line number is computed only when an error needs it. */
export interface DataRow {
  value: unknown;
  line(): number | undefined;
  /** A row of totals is refused unless the user's function leaves it out. */
  isTotals?: boolean;
}

/** `casesFrom` adds the data file's name to this error. */
export class DataError extends Error {
  readonly line: number | undefined;

  constructor(message: string, line?: number) {
    super(message);
    this.line = line;
  }
}

const MAX_ROWS = 100_000;
const MAX_VALUES = 5_000_000;

/** Readers call this as they go, so that a file of millions of rows is refused before it fills the memory. */
export function checkRowCount(count: number): void {
  if (count > MAX_ROWS) throw new DataError(`it has over ${MAX_ROWS} rows, the limit. Split it`);
}

export function checkValueCount(count: number): void {
  if (count > MAX_VALUES) throw new DataError(`it has over ${MAX_VALUES} cells or values, the limit. Split it`);
}

/** Counts separators before parsing, since each may start a value, which takes far more memory once parsed. */
export function checkSeparatorCount(text: string, separators: readonly string[]): void {
  let count = 0;
  for (const separator of separators) {
    for (let at = text.indexOf(separator); at >= 0; at = text.indexOf(separator, at + 1)) checkValueCount(++count);
  }
}
