// A spreadsheet can be a valid table, and still hold something other than what its author meant.

const TOTAL = /^(?:grand |sub-?)?(?:totals?|totale|totaal|sum|summe|gesamt|合计|合計)\s*(?::|\(.*\))?$/i;
const QUANTITY = /^[^\p{L}\d]{0,3}\d[\d.,'\s]*(?:[^\d\s]\S*)?$/u;

/** A row of totals has such a label and only figures beside it, or else ends the table with a sum and a gap. */
export function isTotalsRow(rows: readonly { cells: string[] }[], at: number): boolean {
  const cells = rows[at]?.cells ?? [];
  const words = cells.filter((cell) => cell !== "" && !QUANTITY.test(cell));
  if (words.length === 1 && TOTAL.test(words[0] as string)) return true;
  if (at < 2 || at < rows.length - 1 || words.length > 1) return false;
  const above = (column: number): string[] => rows.slice(0, at).map((row) => row.cells[column] ?? "");
  const figure = (cell: string): number => Number(cell.replace(",", "."));
  const isSum = (cell: string, column: number): boolean =>
    figure(cell) > 0 && Math.abs(above(column).reduce((sum, one) => sum + figure(one), 0) - figure(cell)) < 0.005;
  // An id of 3 under 1 and 2 is a sum too, so the row must also lack a text that every other row has.
  const isGap = (cell: string, column: number): boolean =>
    cell === "" && above(column).every((one) => one !== "" && !QUANTITY.test(one));
  return cells.some(isSum) && cells.some(isGap);
}

/**
 * Tells whether a cell of several lines began with a quote that was never closed, and ran on to a later row's quote.
 * `source` is the row as the file has it, and `header` is the header's line.
 */
export function swallowsRows(cell: string, source: string, header: string, delimiter: string): boolean {
  if (!source.includes(`"${cell.replaceAll('"', '""')}"`)) return true;
  // What is left is valid CSV, so the closing quote must look like an inch mark, and the lines like rows.
  if (!/[\d¼½¾]$/.test(cell)) return false;
  const isProse = delimiter === "," && !header.includes(", ");
  const widthOf = (line: string): number =>
    (isProse ? line.replace(/, |(?<!\w)\d{1,3}(?:,\d{3})+\b/g, "") : line).split(delimiter).length;
  const width = header.split(delimiter).length;
  return width > 1 && source.split("\n").every((line, at) => at === 0 || line === "" || widthOf(line) === width);
}
