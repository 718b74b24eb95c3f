/** This is one line of a file, with its context in the Markdown around it. */
export interface Line {
  /** Lines count from 1. */
  number: number;
  /** This is the offset of the line's first character. */
  start: number;
  text: string;
  /** The line is in a fenced block, or in a file that is not prose. */
  isCode: boolean;
  /** This is the heading or line of prose that introduces a list item, a table row, a quote or fenced code. */
  leadIn: string;
  previous: string;
}

const FENCE = /^[ \t>]*(`{3,}(?!`)(?=[^`]*$)|~{3,})(.*)/s;
const DEPENDENT = /^(?:\s*(?:[-*+] |\d+[.)] |[|>])|\s{2})/;

export function isProse(file: string): boolean {
  return /\.(?:md|mdx|markdown|txt|rst)$/i.test(file);
}

function* outline(text: string, prose: boolean): Generator<Line> {
  let [fence, intro, lastProse, previous] = ["", "", "", ""];
  for (let [start, number] = [0, 1]; start <= text.length; number++) {
    const end = text.indexOf("\n", start);
    const line = text.slice(start, end < 0 ? undefined : end);
    const [, marker = "", info = ""] = (prose && FENCE.exec(line)) || [];
    const isCode = !prose || fence !== "" || marker !== "";
    if (fence === "") fence = marker;
    else if (marker.startsWith(fence) && info.trim() === "") [fence, intro, lastProse] = ["", "", ""];
    const isDependent = !isCode && DEPENDENT.test(line);
    yield { number, start, text: line, isCode, leadIn: isCode ? lastProse : isDependent ? intro : "", previous };
    if (!isCode && line.trim() !== "") [intro, lastProse] = [isDependent ? intro : line, line];
    start += line.length + 1;
    previous = line;
  }
}

/** Finds the line that holds an offset. It keeps one line, and starts again for an offset before that. */
export function lineFinder(text: string, file: string): (offset: number) => Line {
  let lines: Generator<Line>;
  let line: Line | undefined;
  return (offset) => {
    if (!line || offset < line.start) {
      lines = outline(text, isProse(file));
      line = undefined;
    }
    while (!line || offset > line.start + line.text.length) line = lines.next().value as Line;
    return line;
  };
}
