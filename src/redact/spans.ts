export const SECRET_REPLACEMENT = "<secret>";

/** A stretch of a text that holds a secret. */
export interface Span {
  start: number;
  end: number;
  /** The default is `<secret>`. */
  replacement?: string;
  /** It is too likely to be an ordinary value to be searched for elsewhere. */
  isLocal?: boolean;
  /** The part that is surely the secret, where the span takes in more. */
  core?: Span;
}

/** Sorts spans, and makes one of those that overlap. */
export function mergeSpans(spans: Span[]): Span[] {
  if (spans.length < 2) return spans;
  const merged: Span[] = [];
  for (const span of spans.toSorted((a, b) => a.start - b.start || b.end - a.end)) {
    const last = merged.at(-1);
    if (last && span.start < last.end) last.end = Math.max(last.end, span.end);
    else merged.push({ ...span });
  }
  return merged;
}

/** `replace` gets each span's text, and returns what stands in its place. */
export function replaceSpans(
  text: string,
  spans: Span[],
  replace = (_: string, span: Span): string => span.replacement ?? SECRET_REPLACEMENT,
): string {
  let edited = "";
  let copied = 0;
  for (const span of mergeSpans(spans)) {
    edited += text.slice(copied, span.start) + replace(text.slice(span.start, span.end), span);
    copied = span.end;
  }
  return edited + text.slice(copied);
}
