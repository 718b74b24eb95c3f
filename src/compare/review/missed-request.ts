// Reads the edits out of a replay miss, which keeps the recorded request and the new one as text.
import { buildTrace, llmCall, type Message, type Trace } from "../../core/trace.js";
import type { ReplayReport } from "../../core/transport.js";
import { isObject, tryParseJson } from "../../platform/json.js";
import { diffTraces } from "../diff.js";
import { type EditPart, editsOf } from "./case-edits.js";

const MESSAGE_START = /\n\[(system|developer|user|assistant|tool)(?:, [^\n]*)?\](?:\n|$|(?=\n))/;

/** A miss has no edits if it is of a tool or an outside request, or if only results and replies differ in it. */
export function editsInMiss({ recorded, requested }: NonNullable<ReplayReport["miss"]>): EditPart[] {
  const [before, after] = [recorded, requested].map(traceOfRequest);
  if (!before || !after) return [];
  const parts = editsOf({ before, after, diff: diffTraces(before, after) }, []);
  return parts.filter(({ label }) => !/\((tool|assistant)\)$/.test(label));
}

/** This undoes `promptText` in src/capture/miss.ts. */
function traceOfRequest(text: string): Trace | undefined {
  const [head = "", ...rest] = text.split(MESSAGE_START);
  const [first = "", ...settings] = head.split(/\n(?=parameters: |tool definition: )/);
  const model = /^model: (.*) \([^()]*\)$/.exec(first)?.[1];
  if (model === undefined) return undefined;
  const objectsAfter = (start: string) =>
    settings.flatMap((one) => (one.startsWith(start) ? [tryParseJson(one.slice(start.length))] : [])).filter(isObject);
  const input_messages = rest.flatMap((role, at): Message[] => (at % 2 === 0 ? [{ role, content: rest[at + 1] }] : []));
  const [parameters] = objectsAfter("parameters: ");
  const call = llmCall({ model, parameters, tools: objectsAfter("tool definition: "), input_messages });
  return buildTrace({ suite_name: "", case_name: "", llm_calls: [call] });
}
