/** An outline lists each object and array of a value, with its size and its contents, so that edits can be detected. */
export type Outline = unknown[];

/** Returns undefined for a value that is large or circular, or that could change unseen, such as a Date or a Map. */
export function outlineOf(value: unknown): Outline | undefined {
  const outline: Outline = [];
  const waiting = [value];
  for (const node of waiting) {
    if (typeof node !== "object" || node === null) continue;
    const isList = Array.isArray(node);
    if (waiting.length > 1000 || "toJSON" in node) return undefined;
    if (!isList && Object.getPrototypeOf(node) !== Object.prototype) return undefined;
    const held = isList ? Array.from(node) : Object.entries(node).flat();
    if (held.length > 1000) return undefined;
    outline.push(node, held.length, ...held);
    waiting.push(...held);
  }
  return outline;
}

/** Tells whether this is the outlined value with nothing in it edited. It is several times as quick as `jsonEqual`. */
export function isUnedited(value: unknown, outline: Outline | undefined): boolean {
  if (outline === undefined || outline.length === 0 || outline[0] !== value) return false;
  for (let at = 0; at < outline.length; ) {
    const node = outline[at++] as Record<string, unknown>;
    const end = (outline[at++] as number) + at;
    if (Array.isArray(node)) {
      if (node.length !== end - at) return false;
      for (let index = 0; at < end; index++) if (node[index] !== outline[at++]) return false;
    } else {
      for (const key in node) if (at >= end || key !== outline[at++] || node[key] !== outline[at++]) return false;
      if (at !== end) return false;
    }
  }
  return true;
}
