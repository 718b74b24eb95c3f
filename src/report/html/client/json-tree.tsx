import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { useReport } from "./context.js";
import { type JsonNode, jsonTree } from "./json-nodes.js";
import { counted } from "./parts.js";

/** A branch starts open if it is no longer than this, or is the root, or holds what was searched for. */
const SHORT = 400;
const MOST_OPEN_DEPTH = 30;

/** Any text of a trace. JSON is drawn as a tree. */
export function Value({ text = "" }: { text: string | undefined }): VNode {
  const tree = useMemo(() => jsonTree(text), [text]);
  if (!tree) return <pre>{text || <i class="muted">empty</i>}</pre>;
  return (
    <div class="tree">
      <Branch node={tree} depth={0} />
    </div>
  );
}

function Branch({ node: { key, text, children }, depth }: { node: JsonNode; depth: number }): VNode {
  const { finder } = useReport();
  const [chosen, choose] = useState<boolean>();
  const name = key && <span class="key">{key}: </span>;
  if (!children?.length) {
    // A line break in a string stays as it was written, and also breaks the line.
    const lines = text.split(/(?<=(?<!\\)\\n)/);
    return (
      <div>
        {name}
        <span class={text.startsWith('"') ? "string" : "literal"}>
          {lines.map((line, at) => [at > 0 && <br />, line])}
        </span>
      </div>
    );
  }
  const isOpen = chosen ?? (depth === 0 || (depth < MOST_OPEN_DEPTH && (text.length <= SHORT || finder.in(text))));
  const size = text.startsWith("[") ? `[${counted(children.length, "item")}]` : `{${counted(children.length, "key")}}`;
  return (
    <details open={isOpen} onToggle={({ currentTarget }) => currentTarget.open !== isOpen && choose(!isOpen)}>
      <summary class="clipped">
        {name}
        <span class="muted">{isOpen ? size : text.slice(0, 200)}</span>
      </summary>
      {isOpen && children.map((child) => <Branch node={child} depth={depth + 1} />)}
    </details>
  );
}
