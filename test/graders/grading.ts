import { buildTrace, llmCall, toolCall } from "../../src/core/trace.js";
import { toGrader } from "../../src/graders/custom.js";
import { maskTrace } from "../../src/redact/masks.js";
import { convertBaseline } from "../../src/store/old-formats.js";

/** A trace from its parts. A tool is a name, `[name, arguments]` or its fields. */
export function trace({ tools = [], calls = [], ...fields } = {}) {
  const asCall = (tool) =>
    typeof tool === "string" ? { name: tool } : Array.isArray(tool) ? { name: tool[0], arguments: tool[1] } : tool;
  return buildTrace({
    suite_name: "billing",
    case_name: "refund",
    llm_calls: calls.map((call) => llmCall({ model: "m", ...call })),
    tool_calls: tools.map((tool) => toolCall(asCall(tool))),
    ...fields,
  });
}

export function baseline(fields, more = {}) {
  return convertBaseline({
    trace: trace(fields),
    format_version: 1,
    verdicts: [],
    judgements: [],
    unknown: {},
    ...more,
  });
}

/** A trial's way to its judges, which notes what was kept and spent. */
export function judging(more = {}) {
  const kept = [];
  const spent = [];
  const notes = { kept, spent, keep: (judgement) => kept.push(judgement), spend: (cost) => spent.push(cost) };
  return { offline: false, recorded: [], asked: new Map(), mask: String, fetch, ...notes, ...more };
}

/** One grader's verdict on a trace made of `fields`, which is taken to hold every call. */
export async function grade(assertion, fields, { masks = [], judging: given = judging(), ...context } = {}) {
  const raw = fields.suite_name ? fields : trace(fields);
  const masking = maskTrace(raw, masks, []);
  const { restsOn: _, ...verdict } = await toGrader(assertion).grade(raw, {
    masked: masking.trace,
    ignore: [],
    replayed: false,
    judging: { ...given, mask: masking.text },
    signal: new AbortController().signal,
    ...context,
  });
  return verdict;
}

export const statusOf = async (...given) => (await grade(...given)).status;
