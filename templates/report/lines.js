import { h } from "./dom.js";

const SIGNS = { same: " ", removed: "−", added: "+" };

function lineView({ kind, spans, number }, extra = "") {
  const words = spans.map(({ text, changed }) => (changed ? h("mark", text) : text));
  return h(`div.line.${kind}.${extra}`, { "data-number": number }, h("span.sign", SIGNS[kind]), h("span", words));
}

/** Pairs each run of removed lines with the added lines that replace it. */
function hunkView(hunk) {
  const cells = [];
  const waiting = { removed: [], added: [] };
  const flush = () => {
    for (let at = 0; at < Math.max(waiting.removed.length, waiting.added.length); at++) {
      for (const side of [waiting.removed, waiting.added]) cells.push(side[at] ? lineView(side[at]) : h("div.absent"));
    }
    waiting.removed = [];
    waiting.added = [];
  };
  let before = hunk.before_line;
  let after = hunk.after_line;
  for (const line of hunk.lines) {
    if (line.kind === "same") {
      flush();
      cells.push(lineView({ ...line, number: before++ }, "repeat"), lineView({ ...line, number: after++ }));
    } else waiting[line.kind].push({ ...line, number: line.kind === "removed" ? before++ : after++ });
  }
  flush();
  return h("div.pair.hunk", cells);
}

export function textChangeView({ label, diff }) {
  const note = diff.bounded && " (too large to align in full, so coarser or cut short)";
  const kinds = diff.hunks.flatMap(({ lines }) => lines.map(({ kind }) => kind));
  const isOneLine = !kinds.includes("same") && new Set(kinds).size === kinds.length;
  const heading = (label || note) && h("div.label", label, note);
  return h(`div.change.${isOneLine ? "unnumbered" : ""}`, heading, diff.hunks.map(hunkView));
}

/** A file's unified diff, numbered as the file is after it, and before it for removed lines. */
export function patchView(patch) {
  const numbers = { before: 1, after: 1 };
  const lines = patch.replace(/\n$/, "").split("\n");
  return lines.map((text) => {
    const header = /^@@ -(\d+)\S* \+(\d+)/.exec(text);
    if (header) Object.assign(numbers, { before: Number(header[1]), after: Number(header[2]) });
    const kind = { "+": "added", "-": "removed", " ": "same" }[text[0] ?? " "];
    if (!kind) return h("div.line.muted", h("span"), h("span", text));
    if (kind === "same") numbers.before++;
    const number = kind === "removed" ? numbers.before++ : numbers.after++;
    return lineView({ kind, number, spans: [{ text: text.slice(1) }] });
  });
}
