// Git gives a clone on Windows CRLF in its prompts and data files, so CRLF and LF are compared as the same.
import type { Trace } from "../core/trace.js";
import { withLf } from "../platform/text.js";
import { mapTraceTexts } from "../redact/volatile-trace.js";

export function traceWithLf(trace: Trace): Trace {
  return mapTraceTexts(trace, withLf);
}

/** Tells whether one trace has more CRLFs than the other, for which a model counts more tokens. */
export function differInLineEnds(before: Trace, after: Trace): boolean {
  const countIn = (trace: Trace): number => {
    let count = 0;
    mapTraceTexts(trace, (text) => {
      count += text.length - withLf(text).length;
      return text;
    });
    return count;
  };
  return countIn(before) !== countIn(after);
}
