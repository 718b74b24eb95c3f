/** One line of a file, and where it stands in the Markdown around it. */
export interface Line {
  /** Counted from 1. */
  number: number;
  /** The offset of its first character. */
  start: number;
  text: string;
  /** In a fenced block, or in a file that is no prose. */
  isCode: boolean;
  /** For a list item, a table row, a quote or fenced code: the heading or line of prose that introduces it. */
  leadIn: string;
  previous: string;
}

const FENCE = /^[ \t>]*(`{3,}(?=[^`]*$)|~{3,})(.*)/s;
const DEPENDENT = /^(?:\s*(?:[-*+] |\d+[.)] |[|>])|\s{2})/;

export function isProse(file: string): boolean {
  return /\.(?:md|mdx|markdown|txt|rst)$/i.test(file);
}

function outline(text: string, prose: boolean): Line[] {
  let [start, fence, intro, lastProse, previous] = [0, "", "", "", ""];
  return text.split("\n").map((line, index) => {
    const [, marker = "", info = ""] = (prose && FENCE.exec(line)) || [];
    const isCode = !prose || fence !== "" || marker !== "";
    if (fence === "") fence = marker;
    else if (marker.startsWith(fence) && info.trim() === "") [fence, intro, lastProse] = ["", "", ""];
    const isDependent = !isCode && DEPENDENT.test(line);
    const leadIn = isCode ? lastProse : isDependent ? intro : "";
    const entry = { number: index + 1, start, text: line, isCode, leadIn, previous };
    if (!isCode && line.trim() !== "") [intro, lastProse] = [isDependent ? intro : line, line];
    start += line.length + 1;
    previous = line;
    return entry;
  });
}

/** Finds the line that holds an offset. Most files are never asked, so the text is split on the first call. */
export function lineFinder(text: string, file: string): (offset: number) => Line {
  let lines: Line[] | undefined;
  return (offset) => {
    lines ??= outline(text, isProse(file));
    let [low, high] = [0, lines.length - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if ((lines[middle] as Line).start <= offset) low = middle;
      else high = middle - 1;
    }
    return lines[low] as Line;
  };
}
