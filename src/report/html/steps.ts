import { requestName, requestParts } from "../../compare/requests.js";
import { timeline } from "../../core/timeline.js";
import {
  type CodingRecord,
  type HttpCall,
  type LlmCall,
  type RequestedToolCall,
  sumKnown,
  type ToolCall,
  type Trace,
} from "../../core/trace.js";
import { asText, type Json, type JsonObject } from "../../platform/json.js";
import { formatDuration, formatUsd, plural, truncate } from "../../platform/text.js";
import { abridgeCalls } from "../../store/abridge.js";
import type { StepView, TextIndex } from "./view-types.js";

/** Stores each distinct text once, since cases share their system prompts and a trial repeats most of its baseline. */
export class Texts {
  readonly #places = new Map<string, TextIndex>();

  add(text: string): TextIndex {
    if (!this.#places.has(text)) this.#places.set(text, this.#places.size);
    return this.#places.get(text) as TextIndex;
  }

  all(): string[] {
    return [...this.#places.keys()];
  }
}

/** A trace's steps in order, by a key that names the same step in another trace: `input`, `llm 0`, `patch of a.py`. */
export type Steps = Map<string, StepView>;

type Block = [label: string, value: Json | undefined];
type Draft = Omit<StepView, "preview" | "blocks" | "said" | "heard"> & {
  preview: string;
  blocks: Block[];
  said?: string;
  heard?: string;
};

const PREVIEW_LENGTH = 120;

export function stepsOf(trace: Trace, texts: Texts): Steps {
  const steps: Steps = new Map();
  const add = (key: string, { preview, blocks, said, heard, ...rest }: Draft): void => {
    steps.set(key, {
      said: said === undefined ? undefined : texts.add(said),
      heard: heard ? texts.add(heard) : undefined,
      preview: texts.add(truncate(preview, PREVIEW_LENGTH).replace(/\s+/g, " ")),
      blocks: blocks.flatMap(([label, value]) =>
        value === undefined ? [] : [[texts.add(label), texts.add(asText(value))]],
      ),
      ...rest,
    });
  };
  const turns = trace.turns ?? [];
  let ended = 0;
  const endTurnsBefore = (kind?: "llm_calls" | "tool_calls" | "http_calls", index = 0): void => {
    for (; ended < turns.length - 1 && (!kind || (turns[ended]?.[kind] ?? 0) <= index); ended++) {
      add(`turn ${ended + 1} output`, message("output", `turn ${ended + 1}`, turns[ended]?.output ?? null));
      add(`turn ${ended + 2} input`, message("input", `turn ${ended + 2}`, turns[ended + 1]?.input ?? null));
    }
  };

  if (trace.coding) add("agent", codingAgent(trace.coding));
  add("input", message("input", "", trace.input));
  const prompts = abridgeCalls(trace.llm_calls);
  for (const step of timeline(trace)) {
    const { kind, index, call } = step;
    endTurnsBefore(`${kind}_calls`, index);
    const draft =
      kind === "http"
        ? requestStep(call, step.tool !== undefined)
        : kind === "tool"
          ? toolStep(call)
          : modelStep(
              call,
              prompts[index] as JsonObject,
              turns.length === 0 ? heardBefore(call, index, trace.input) : "",
            );
    const { latency_ms, start_ms, agent } = call;
    add(`${kind} ${index}`, { latency_ms, start_ms, agent, ...draft });
  }
  endTurnsBefore();
  add("output", outputStep(trace));
  for (const { path, status, old_path, binary, patch } of trace.coding?.changes ?? []) {
    const preview = [status, old_path && `from ${old_path}`, binary && "(binary)"].filter(Boolean).join(" ");
    const content = patch ? { patch: texts.add(patch), blocks: [] } : { blocks: [["", preview] as Block] };
    add(`patch of ${path}`, { kind: "file", name: path, preview, ...content });
  }
  return steps;
}

/** An agent may talk with its user inside one trial, with no turns. What the user wrote is then in the prompts alone. */
function heardBefore({ input_messages: messages }: LlmCall, index: number, input: Json): string {
  const fresh = messages.slice(messages.findLastIndex(({ role }) => role !== "user") + 1);
  const said = fresh.map(({ content }) => asText(content ?? "")).join("\n\n");
  // A later prompt with no reply in it is the agent's own, such as the task of a subagent.
  const isNews = index === 0 ? !said.includes(asText(input)) : messages.some(({ role }) => role === "assistant");
  return isNews ? said : "";
}

function message(kind: "input" | "output", name: string, value: Json): Draft {
  return { kind, name, preview: asText(value), said: asText(value), blocks: [["", value]] };
}

function outputStep({ output, error }: Trace): Draft {
  if (error === null) return message("output", "", output);
  const blocks: Block[] = [
    ["", output ?? undefined],
    ["error", error],
  ];
  return { kind: "output", name: "", preview: error, said: error, blocks, failed: true };
}

function codingAgent(coding: CodingRecord): Draft {
  const blocks: Block[] = [
    ["version", coding.agent_version],
    ["model", coding.model],
    ["skills installed", coding.skills_installed.map(({ name }) => name).join(", ") || "none"],
    ["skills used", coding.skills_used.join(", ") || "none"],
  ];
  return { kind: "agent", name: coding.agent, preview: `${coding.agent_version}, ${coding.model}`, blocks };
}

function askedFor(calls: readonly RequestedToolCall[]): string | undefined {
  return calls.map((call) => `${call.name}(${asText(call.arguments)})`).join("\n") || undefined;
}

/** `prompt` has references in place of what earlier calls were sent, so that size stays linear. */
function modelStep(call: LlmCall, prompt: JsonObject, heard: string): Draft {
  const items = prompt.input_messages as JsonObject[];
  const messages = items.flatMap((item): Block[] => {
    if ("reply_of_call" in item) return [["prompt", `… the reply of call ${Number(item.reply_of_call) + 1}`]];
    if (!("role" in item)) {
      return [["prompt", `… ${plural(item.count as number, "message")} as in call ${Number(item.same_as_call) + 1}`]];
    }
    const asked = askedFor((item.tool_calls ?? []) as RequestedToolCall[]);
    return [
      [item.role === "system" ? "system prompt" : `prompt: ${item.role}`, item.content || (asked ? undefined : "")],
      [`prompt: ${item.role} asked for`, asked],
    ];
  });
  const newTools = ((prompt.tools ?? []) as JsonObject[]).filter((tool) => "name" in tool || !("same_as_call" in tool));
  const tokens = sumKnown([call.prompt_tokens, call.completion_tokens]);
  const figures = [
    tokens !== null && plural(tokens, "token"),
    call.cost_usd !== null && formatUsd(call.cost_usd),
    call.latency_ms > 0 && formatDuration(call.latency_ms),
  ];
  return {
    kind: "model",
    name: call.model,
    preview: call.error ?? (call.output_text || call.tool_calls.map((tool) => `→ ${tool.name}`).join(" ")),
    figures: figures.filter(Boolean).join(" · "),
    said: call.output_text || undefined,
    heard,
    ...(call.error !== undefined && { failed: true }),
    blocks: [
      ["error", call.error],
      ["reply", call.output_text || undefined],
      ["asked for", askedFor(call.tool_calls)],
      ["reasoning", call.reasoning || undefined],
      ...messages,
      ["tools first offered here", newTools.length > 0 ? newTools : undefined],
      ["parameters", Object.keys(call.parameters ?? {}).length > 0 ? call.parameters : undefined],
      ["answered by", call.response_model === call.model ? undefined : call.response_model],
    ],
  };
}

function toolStep(call: ToolCall): Draft {
  return {
    kind: "tool",
    name: call.name,
    preview: asText(call.arguments),
    figures: call.latency_ms > 0 ? formatDuration(call.latency_ms) : "",
    ...(call.error !== null && { failed: true }),
    blocks: [
      [call.invalid_arguments ? "arguments (not valid JSON)" : "arguments", call.arguments],
      ["result", call.result ?? undefined],
      ["error", call.error ?? undefined],
    ],
  };
}

function requestStep(call: HttpCall, isNested: boolean): Draft {
  const { query, body } = requestParts(call);
  const sent = body ?? (Object.keys(query).length > 0 ? query : "");
  const figures = [call.status, call.latency_ms > 0 && formatDuration(call.latency_ms)];
  return {
    kind: "request",
    name: requestName(call),
    preview: call.unreadable ? "its traffic could not be read" : asText(sent),
    figures: figures.filter(Boolean).join(" · "),
    ...(isNested && { nested: true }),
    ...((call.error !== undefined || (call.status ?? 0) >= 400) && { failed: true }),
    blocks: [
      [call.unreadable ? "connection" : call.read ? "read" : "write", `${call.method} ${call.url}`],
      ["body", body ?? undefined],
      ["status", call.status ?? undefined],
      ["error", call.error],
    ],
  };
}
