// `JSON.parse` would turn 10.50 into 10.5 and drop a repeated key, so a tree is cut from the text itself.

/** `text` is the value as it was written, and `key` has its quotes. Only objects and lists have `children`. */
export type JsonNode = { key?: string; text: string; children?: JsonNode[] };

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{}]|[^\s"[\]{}:,]+/g;

/** The tree of a JSON object or list, or undefined for any other text. */
export function jsonTree(text: string): JsonNode | undefined {
  if (!/^\s*[[{]/.test(text)) return undefined;
  try {
    JSON.parse(text);
  } catch {
    return undefined;
  }
  const top: JsonNode = { text: "[", children: [] };
  const open = [{ node: top, start: 0 }];
  let key: string | undefined;
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    const { node: parent, start } = open.at(-1) as (typeof open)[number];
    if (token === "}" || token === "]") {
      parent.text = text.slice(start, index + 1);
      open.pop();
    } else if (parent.text === "{" && key === undefined) key = token;
    else {
      const node: JsonNode = { key, text: token, children: token === "{" || token === "[" ? [] : undefined };
      parent.children?.push(node);
      if (node.children) open.push({ node, start: index });
      key = undefined;
    }
  }
  return top.children?.[0];
}
