import { promptEchoes } from "../compare/echoes.js";
import { haveSameSettings } from "../core/field-order.js";
import { type LlmCall, type Message, type Trace, toolCall } from "../core/trace.js";
import { type Json, jsonEqual, toJsonValue } from "../platform/json.js";
import { rounded } from "../platform/long-numbers.js";
import type { ChannelOptions } from "./channel-options.js";
import type { Exchange } from "./exchange.js";
import { MaskWildcards } from "./mask-wildcards.js";
import {
  asCompared,
  comparableInPlace,
  type Miss,
  type Prompt,
  partialTrace,
  promptOf,
  type Rules,
  traceOfRecording,
} from "./matching.js";
import type { Recorded, RecordedCall } from "./recording-format.js";
import { followedBy } from "./trial-state.js";
import type { Bindings } from "./volatile/bindings.js";

/** Finds the recorded call that answers a live one. Each answers once, and identical requests get their own branch's in turn. */
export class Matcher {
  readonly #recorded: Recorded;
  readonly #options: ChannelOptions;
  readonly #exchanges: readonly Exchange[];
  readonly #bindings: Bindings;
  readonly #unusedCalls: Set<number>;
  readonly #unusedTools: Set<number>;
  /** Prompts share their messages on both sides, so each pair is compared once. */
  readonly #equalMessages = new Map<Message, Message>();
  #masked: { wildcards: MaskWildcards; prompts: Prompt[]; toolArguments: Json[] } | undefined;

  constructor(recorded: Recorded, options: ChannelOptions, exchanges: readonly Exchange[], bindings: Bindings) {
    this.#bindings = bindings;
    this.#recorded = recorded;
    this.#options = options;
    this.#exchanges = exchanges;
    this.#unusedCalls = new Set(recorded.calls.keys());
    this.#unusedTools = new Set(recorded.tools.keys());
  }

  /** Returns the index of the recorded call for the newest exchange, or else how the nearest one differs. */
  takeCall(exchange: Exchange): number | Miss {
    const followed = followedBy(exchange, this.#exchanges);
    const isElsewhere = (at: number): number => Number(this.#recorded.calls[at]?.place !== exchange.place);
    const unused = [...this.#unusedCalls]
      .filter((at) => this.#followsAlike(at, followed))
      .sort((a, b) => isElsewhere(a) - isElsewhere(b));
    const exact = unused.find((at) => this.#isExactly(this.#recorded.calls[at] as RecordedCall, exchange));
    if (exact !== undefined) {
      this.#bindings.keepAsRecorded(exchange.call.input_messages);
      return take(this.#unusedCalls, exact);
    }

    const { wildcards, prompts } = this.#prepare();
    const promptIn = ({ llm_calls: calls }: Trace): Prompt =>
      promptOf(calls[this.#exchanges.indexOf(exchange)] as LlmCall, {
        format: exchange.provider.name,
        streamed: exchange.streamed,
      });
    // We try the unmasked request first. A mask on today's date would also hit a fixed text that names the same day.
    const llm_calls = this.#exchanges.map(({ call }) => call);
    const unmasked = promptIn(comparableInPlace(partialTrace({ llm_calls }), this.#rules().ignore));
    const filled = unused.find((at) => this.#fitsPrompt(prompts[at], unmasked));
    if (filled !== undefined) return take(this.#unusedCalls, filled);

    const requested = promptIn(this.#traceSoFar());
    const fitting = unused.find((at) => this.#fitsPrompt(prompts[at], requested));
    if (fitting !== undefined) return take(this.#unusedCalls, fitting);
    const echoing = this.#findEchoing(unused, requested);
    if (echoing !== undefined) return take(this.#unusedCalls, echoing);

    const distance = ({ input_messages: messages }: Prompt): number =>
      Math.max(messages.length, requested.input_messages.length) -
      messages.filter((message, at) =>
        wildcards.fits(message, this.#bindings.translate(message, requested.input_messages[at]).value),
      ).length;
    const candidates = [...(this.#unusedCalls.size > 0 ? this.#unusedCalls : prompts.keys())];
    const [nearest] = candidates
      .map((at) => ({ at, prompt: prompts[at] as Prompt, far: distance(prompts[at] as Prompt) }))
      .sort((a, b) => a.far - b.far);
    return {
      kind: "call",
      number: this.#options.recorder.llmCalls.indexOf(exchange.call) + 1,
      recorded: nearest?.prompt,
      requested: wildcards.align(
        nearest?.prompt,
        toJsonValue(this.#bindings.translate(nearest?.prompt, requested).value),
      ) as Prompt,
      isExtra: this.#unusedCalls.size === 0,
      followsAnother: nearest !== undefined && !this.#followsAlike(nearest.at, followed),
    };
  }

  /** Takes the indexes of the model calls that a recorded tool made. */
  takeCallsOf(tool: number): number[] {
    const made = [...this.#unusedCalls].filter((at) => this.#recorded.calls[at]?.in_tool === tool);
    return made.map((at) => take(this.#unusedCalls, at));
  }

  takeTool(name: string, args: Json): number | Miss {
    const { tools } = this.#recorded;
    const unused = [...this.#unusedTools].filter((at) => tools[at]?.name === name);
    const exact = unused.find((at) => jsonEqual(tools[at]?.arguments, args));
    if (exact !== undefined) return take(this.#unusedTools, exact);

    const { wildcards, toolArguments } = this.#prepare();
    const requested = this.#traceSoFar(toolCall({ name, arguments: args })).tool_calls.at(-1)?.arguments ?? null;
    const fitting = unused.find((at) => this.#fits(toolArguments[at], requested));
    if (fitting !== undefined) return take(this.#unusedTools, fitting);
    const recorded = toolArguments[unused[0] ?? -1];
    return {
      kind: "tool",
      name,
      recorded,
      requested: wildcards.align(recorded, this.#bindings.translate(recorded, requested).value),
    };
  }

  /** The history that a provider keeps is part of the prompt. Calls that asked the same may have swapped answers. */
  #followsAlike(at: number, followed: readonly Exchange[]): boolean {
    const { calls } = this.#recorded;
    const { follows } = calls[at] as RecordedCall;
    if (!follows) return true;
    const askedIn = (index = -1): unknown => [calls[index]?.input_messages, calls[index]?.follows];
    return follows.every(
      (index, place) =>
        index === followed[place]?.replayedFrom || jsonEqual(askedIn(index), askedIn(followed[place]?.replayedFrom)),
    );
  }

  /** Finds a recorded prompt that differs only where the code copied an ignored value into it. */
  #findEchoing(unused: readonly number[], live: Prompt): number | undefined {
    const { recordedTrace, ignore, masking } = this.#options;
    if (!recordedTrace || ignore.length === 0) return undefined;
    const excused = promptEchoes([recordedTrace, masking().trace], ignore);
    return unused.find((at) => {
      const recorded = this.#prepare().prompts[at] as Prompt;
      const { value } = this.#bindings.translate(recorded, live);
      return this.#fitsPrompt(
        { ...recorded, input_messages: excused(recorded.input_messages, value.input_messages) },
        live,
      );
    });
  }

  #fitsPrompt(recorded: Prompt | undefined, live: Prompt): boolean {
    return recorded?.input_messages.length === live.input_messages.length && this.#fits(recorded, live);
  }

  /** A request that fits ties its volatile values to the recorded ones. */
  #fits(recorded: unknown, live: unknown): boolean {
    const { value, keep } = this.#bindings.translate(recorded, live);
    // A recording from before outside requests were kept has its long numbers rounded.
    const [old, now] = this.#options.recording?.http_calls ? [recorded, value] : rounded([recorded, value]);
    const isFit = this.#prepare().wildcards.fits(old, now);
    if (isFit) keep();
    return isFit;
  }

  /** Most requests equal the recorded one exactly, and then need no masking. */
  #isExactly(recorded: RecordedCall, { call, provider, streamed }: Exchange): boolean {
    const isSameMessage = (message: Message, at: number): boolean => {
      const old = recorded.input_messages[at] as Message;
      if (this.#equalMessages.get(message) !== old && !jsonEqual(message, old)) return false;
      this.#equalMessages.set(message, old);
      return true;
    };
    return (
      recorded.input_messages.length === call.input_messages.length &&
      recorded.format === provider.name &&
      recorded.streamed === streamed &&
      recorded.model === call.model &&
      call.input_messages.every(isSameMessage) &&
      haveSameSettings(recorded, call)
    );
  }

  #rules(): Rules {
    const { masks, ignore, credentials, recorder, model } = this.#options;
    // `--model` asks for another model's answers, so the model is compared even if the suite ignores it.
    const kept = model ? ignore.filter((path) => !/^llm_calls[.\d[\]]*(model)?$/.test(path)) : ignore;
    return { masks, ignore: kept, credentials: [...credentials, ...recorder.secrets] };
  }

  #prepare(): { wildcards: MaskWildcards; prompts: Prompt[]; toolArguments: Json[] } {
    if (this.#masked) return this.#masked;
    const { masks, input } = this.#options;
    const trace = asCompared(traceOfRecording(this.#recorded), this.#rules());
    this.#masked = {
      wildcards: new MaskWildcards(masks, input === undefined ? [] : ["input"]),
      prompts: trace.llm_calls.map((call, at) => promptOf(call, this.#recorded.calls[at] as RecordedCall)),
      toolArguments: trace.tool_calls.map((call) => call.arguments),
    };
    return this.#masked;
  }

  /** Builds the trace so far, as it would be compared. */
  #traceSoFar(...moreTools: Trace["tool_calls"]): Trace {
    const { recorder, input = null, masks } = this.#options;
    const trace = partialTrace({
      input,
      llm_calls: this.#exchanges.map(({ call }) => call),
      tool_calls: [...(masks.length > 0 ? recorder.toolCalls() : []), ...moreTools],
      metadata: toJsonValue(recorder.metadata) as Trace["metadata"],
    });
    return asCompared(trace, this.#rules());
  }
}

function take(unused: Set<number>, index: number): number {
  unused.delete(index);
  return index;
}
