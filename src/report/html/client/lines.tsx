import type { VNode } from "preact";
import type { DiffLine, Hunk, Span, TextChange } from "../../../compare/diff-types.js";

const SIGNS = { same: " ", removed: "−", added: "+" };

type Numbered = DiffLine & { number: number };

export function Words({ spans }: { spans: readonly Span[] }): VNode {
  return <span>{spans.map(({ text, changed }) => (changed ? <mark>{text}</mark> : text))}</span>;
}

function Line({ kind, spans, number, isRepeat }: Numbered & { isRepeat?: boolean }): VNode {
  return (
    <div class={`line ${kind} ${isRepeat ? "repeat" : ""}`} data-number={number}>
      <span class="sign">{SIGNS[kind]}</span>
      <Words spans={spans} />
    </div>
  );
}

/** Pairs each run of removed lines with the added lines that replace it. */
function HunkView({ lines, before_line: before, after_line: after }: Hunk): VNode {
  const cells: VNode[] = [];
  const waiting: Record<"removed" | "added", Numbered[]> = { removed: [], added: [] };
  const flush = (): void => {
    while (waiting.removed.length + waiting.added.length > 0) {
      for (const line of [waiting.removed.shift(), waiting.added.shift()])
        cells.push(line ? <Line {...line} /> : <div class="absent" />);
    }
  };
  for (const line of lines) {
    if (line.kind === "same") {
      flush();
      cells.push(<Line {...line} number={before++} isRepeat />, <Line {...line} number={after++} />);
    } else waiting[line.kind].push({ ...line, number: line.kind === "removed" ? before++ : after++ });
  }
  flush();
  return <div class="pair hunk">{cells}</div>;
}

export function Change({ label, diff }: TextChange): VNode {
  const note = diff.bounded && " (too large to align in full, so coarser or cut short)";
  const kinds = diff.hunks.flatMap(({ lines }) => lines.map(({ kind }) => kind));
  const isOneLine = !kinds.includes("same") && new Set(kinds).size === kinds.length;
  return (
    <div class={`change ${isOneLine ? "unnumbered" : ""}`}>
      {(label || note) && (
        <div class="label">
          {label}
          {note}
        </div>
      )}
      {diff.hunks.map((hunk) => (
        <HunkView {...hunk} />
      ))}
    </div>
  );
}

const PATCH_KINDS: Record<string, DiffLine["kind"]> = { "+": "added", "-": "removed", " ": "same" };

/** A file's unified diff, numbered as the file is after it, and before it for removed lines. */
export function Patch({ patch }: { patch: string }): VNode {
  let [before, after] = [1, 1];
  const draw = (text: string): VNode => {
    const header = /^@@ -(\d+)\S* \+(\d+)/.exec(text);
    if (header) [before, after] = [Number(header[1]), Number(header[2])];
    const kind = PATCH_KINDS[text[0] ?? " "];
    if (!kind) {
      return (
        <div class="line muted">
          <span />
          <span>{text}</span>
        </div>
      );
    }
    if (kind === "same") before++;
    const number = kind === "removed" ? before++ : after++;
    return <Line kind={kind} number={number} spans={[{ text: text.slice(1), changed: false }]} />;
  };
  return <div>{patch.replace(/\n$/, "").split("\n").map(draw)}</div>;
}
