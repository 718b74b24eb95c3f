// A trace may hold the calls of several agents or steps, each with a prompt and settings of its own.
import type { LlmCall, Message, Trace } from "../../core/trace.js";
import { asText, fingerprint, isObject, type Json, jsonEqual } from "../../platform/json.js";
import { mapTexts, withPlaceholders } from "../../redact/volatile.js";
import { Slots, steadyText } from "./sentences.js";
import { type Settings, type SettingsSide, toolsOf } from "./setting-parts.js";
import { wordsOf } from "./similarity.js";
import type { Prompt } from "./text-parts.js";

/** A reply of at most this many words may be a router's choice. */
const CHOICE_WORDS = 3;

/** The model calls of a trace that share their settings, system prompt and first message. */
export interface Caller extends SettingsSide {
  key: string;
  agent: string | undefined;
  /** The index of its first call. */
  at: number;
  /** The messages of its first call. `place` counts the messages before one, apart from system prompts. */
  opening: (Prompt & { place: number })[];
  /** The messages that later calls add, such as the user's next turns. */
  later: Prompt[];
  words: Set<string>;
}

function textOf({ content }: Message): string {
  if (!Array.isArray(content)) return typeof content === "string" ? content : "";
  return content.flatMap((part) => (isObject(part) && typeof part.text === "string" ? part.text : [])).join("\n");
}

const messagesOf = ({ input_messages: messages }: Pick<LlmCall, "input_messages">): Message[] =>
  Array.isArray(messages) ? messages.filter(isObject) : [];

/** The messages at the start of a request, which tell one caller from another. */
function headOf(call: Pick<LlmCall, "input_messages">): Message[] {
  const messages = messagesOf(call);
  const first = messages.findIndex(({ role }) => role !== "system");
  return (first < 0 ? messages : messages.slice(0, first + 1)).filter(({ role }) => role !== "tool");
}

/** The words by which a request's caller is recognized. */
export function wordsOfCall(call: Settings & Pick<LlmCall, "input_messages">): Set<string> {
  const settings = Object.entries(call.parameters ?? {}).map(([name, value]) => `${name}=${fingerprint(value)}`);
  const tools = toolsOf(call).map(({ name }) => `tool=${name}`);
  return new Set([...wordsOf(headOf(call).map(textOf).join("\n")), ...settings, ...tools, `model=${call.model}`]);
}

/** `inputs` are values that the prompts quote from the start. `replacements` are what masks leave behind. */
export function callersOf(trace: Trace, inputs: readonly Json[], replacements: readonly string[]): Caller[] {
  const slots = new Slots(trace.volatile ?? [], replacements);
  for (const input of inputs) slots.add(input);
  const placeholders = withPlaceholders(trace.volatile ?? []);
  const callers = new Map<string, Caller>();
  const prompts = new Map<string, Prompt>();
  const replies = new Set<string>();
  // A message is read where it first appears, so that a reply which repeats it doesn't make it a quote.
  const promptOf = (message: Message): Prompt => {
    const [role, text] = [message.role, textOf(message)];
    const known = prompts.get(role + text);
    if (known) return known;
    const sentences = slots.read(text);
    const prompt = { role, text, sentences, quotes: new Set(sentences.filter((one) => slots.isQuote(one))) };
    prompts.set(role + text, prompt);
    return prompt;
  };
  const isWritten = (message: Message): boolean =>
    message.role !== "tool" && !message.tool_calls && !(message.role === "assistant" && replies.has(textOf(message)));

  for (const [at, call] of trace.llm_calls.entries()) {
    const { provider, model, api, parameters, tools } = call;
    const given = { provider, model, api, parameters, tools };
    const steady = mapTexts(given as Json, placeholders) as Settings;
    const key = fingerprint([steady, call.agent, headOf(call).map((one) => promptOf(one).sentences.map(steadyText))]);
    let place = 0;
    const written = messagesOf(call).flatMap((message) => {
      if (message.role !== "system") place++;
      return isWritten(message) ? { ...promptOf(message), place: place - Number(message.role !== "system") } : [];
    });
    const caller = callers.get(key);
    const known = new Set(caller && [...caller.opening, ...caller.later].map(({ sentences }) => sentences));
    if (caller) caller.later.push(...written.filter(({ sentences }) => !known.has(sentences)));
    else
      callers.set(key, {
        key,
        agent: call.agent,
        at,
        given,
        steady,
        opening: written,
        later: [],
        words: wordsOfCall(call),
      });

    replies.add(call.output_text);
    slots.add(call.output_text);
    for (const tool of trace.tool_calls) if (tool.llm_call === at) slots.add([tool.arguments, tool.result, tool.error]);
  }
  return [...callers.values()];
}

/** The index of the last call that both traces reached by the same choices. */
export function lastSharedCall(before: Trace, after: Trace): number {
  const choiceOf = (call: LlmCall | undefined): unknown[] => [
    Array.isArray(call?.tool_calls) ? call.tool_calls.map(({ name }) => name) : [],
    wordsOf(asText(call?.output_text)).size <= CHOICE_WORDS && call?.output_text,
  ];
  const at = after.llm_calls.findIndex((call, at) => !jsonEqual(choiceOf(call), choiceOf(before.llm_calls[at])));
  return at < 0 ? after.llm_calls.length : at;
}
