import * as v from "valibot";
import { HTTP_CALL, VOLATILE_VALUE } from "../../core/trace.js";
import { AMOUNT, expecting, listOf, TEXT, wholeNumber } from "../../platform/schema.js";

const FLAG = v.optional(v.literal(true, "true"));

export const RECORDED_REQUEST = v.object({
  ...v.pick(HTTP_CALL, ["method", "url", "body", "read", "shared", "error"]).entries,
  /** The vectors that `body` leaves out, in order. */
  vectors: v.optional(listOf(listOf(v.number("a number")))),
  /** These values in its address and body are new in each run. */
  volatile: v.optional(listOf(VOLATILE_VALUE)),
  /** It is no step of the trace, because a hook or a grader made it, or the trace shows it as a tool call. */
  hidden: FLAG,
  /** It is a retry or a poll, and so belongs to the step of an earlier request. */
  repeat: FLAG,
  /** The index of the replayed tool that made it. */
  in_tool: v.optional(wholeNumber(0)),
  /** It stands for the branch that made it, and tells equal requests apart. */
  place: v.optional(TEXT),
  /** It was made before its suite was known, to an address that the suite keeps real. No response is stored. */
  pass_through: FLAG,
  latency_ms: AMOUNT,
  /** It is 0 if no response came. Without an `error`, the caller had given up by then. */
  status: expecting("an HTTP status, or 0", v.union([v.literal(0), wholeNumber(200, 599)])),
  headers: v.optional(listOf(v.tuple([v.pipe(TEXT, v.regex(/^[\w!#$%&'*+.^`|~-]+$/, "a header's name")), TEXT]))),
  redirected_to: v.optional(TEXT),
  /** The response's body is in one of these two. */
  text: v.optional(TEXT),
  base64: v.optional(TEXT),
  /** The length in bytes of each chunk of a stream. */
  chunks: v.optional(listOf(wholeNumber(0))),
  /** The body had not ended when the caller or the trial did. */
  open: FLAG,
  /** The body was over the size limit, so it is not stored. */
  too_large: FLAG,
  /** It comes with `too_large`, where the body is left out because a hidden value in it can't be overwritten. */
  withheld: FLAG,
});
/** An outside request and its response, masked, as a recording holds them. */
export type RecordedRequest = v.InferOutput<typeof RECORDED_REQUEST>;

/** These parts decide whether a recorded response answers a request. */
export type DescribedRequest = Pick<RecordedRequest, "method" | "url" | "body" | "vectors">;
