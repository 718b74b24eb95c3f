import type { Recording } from "../core/baseline.js";
import type { Masking } from "../core/mask.js";
import { type LlmCall, llmCall } from "../core/trace.js";
import type { Fault, ReplayReport, Send, TrialChannel, WireRequest } from "../core/transport.js";
import { HarnessError } from "../platform/errors.js";
import { type Json, MAX_DEPTH } from "../platform/json.js";
import type { ChannelOptions } from "./channel-options.js";
import { collectCredentials } from "./credentials.js";
import { currentTrial } from "./current-trial.js";
import { Attempt, type Exchange } from "./exchange.js";
import { providerFault } from "./faults.js";
import { makeRecording } from "./make-recording.js";
import { priceCalls } from "./providers/prices.js";
import { Replay } from "./replay.js";
import { type RecordedTool, runAndKeep, runningTool } from "./replayed-tools.js";
import { modelCallOf, type ReadRequest, readModelRequest, textOf } from "./request.js";
import { refusal } from "./responses.js";

const TRIAL_IS_OVER =
  "this model call was refused, since the case that it belongs to is over. " +
  "If cases share a queue, tie each task to its own case with AsyncResource.bind.";
const NOT_REPLAYABLE =
  "is a model call of a kind that is not recorded, and --replay never calls a model. Make it inside a tool that " +
  "instrumentTools(tools, { replay }) names and record the case again, or set replay: false on its suite.";
const TOO_DEEP = `nests past the limit of ${MAX_DEPTH} levels. Send its data as JSON text, or flatten it.`;

/** A channel takes one trial's model calls through model swap, capture, replay and throttling to the provider. */
export class Channel implements TrialChannel {
  readonly #options: ChannelOptions;
  readonly #exchanges: Exchange[] = [];
  readonly #tools: RecordedTool[];
  readonly #replay: Replay | undefined;
  #isSettled = false;

  /** `tools` gathers the calls of tools that asked for replay. */
  constructor(options: ChannelOptions, tools: RecordedTool[]) {
    this.#options = options;
    this.#tools = tools;
    if (options.mode !== "live") this.#replay = new Replay(options, this.#exchanges);
  }

  async send(given: WireRequest, upstream: Send): Promise<Response> {
    const modelCall = modelCallOf(given);
    if (!modelCall) return upstream(given);
    const { recorder, model, mode, throttle } = this.#options;
    const { url } = modelCall;
    if (this.#isOver()) return refusal(given.url, TRIAL_IS_OVER);
    collectCredentials(url, given.headers, recorder.secrets);
    if (modelCall.kind !== "readable") {
      if (modelCall.kind === "too deep") return endTrial(url, TOO_DEEP);
      return mode === "replay" ? endTrial(url, NOT_REPLAYABLE) : upstream(given);
    }
    given.signal?.throwIfAborted();

    const read = readModelRequest(given, modelCall, model);
    const exchange = this.#begin(read);
    const replayed = this.#replay?.answer(exchange);
    if (replayed) return replayed;
    const { attempt } = exchange;
    const timed: Send = (request) => {
      attempt.sentAt = performance.now();
      return upstream(request);
    };
    const pending = throttle({ ...read.request, signal: attempt.signal }, timed);
    return attempt.observe(pending, read.request.url, read.streamed);
  }

  connect(): undefined {}

  replayTool(name: string, args: Json, run: () => unknown): unknown {
    const tool: RecordedTool = { name, arguments: args };
    return runAndKeep(tool, this.#replay?.answerTool(tool, this.#tools.length) ?? run, this.#tools);
  }

  isReplaying(): boolean {
    return this.#replay?.isReplaying ?? false;
  }

  async settle(): Promise<{ fault?: Fault; replay?: ReplayReport }> {
    this.#isSettled = true;
    this.#options.signal.removeEventListener("abort", this.#dropOpenCalls);
    this.#dropOpenCalls();
    await priceCalls(this.#options.recorder.llmCalls);
    const replayed = await this.#replay?.settle();
    const fault = replayed?.fault ?? providerFault(this.#exchanges);
    return { ...(fault && { fault }), ...(replayed && { replay: replayed.report }) };
  }

  recording(masking: Masking): Recording | undefined {
    const { keepRecording, recorder } = this.#options;
    if (!keepRecording || this.#replay?.hasMissed || this.#exchanges.length + this.#tools.length === 0)
      return undefined;
    return makeRecording(this.#exchanges, this.#tools, recorder, masking);
  }

  #isOver(): boolean {
    return this.#isSettled || this.#options.signal.aborted;
  }

  readonly #dropOpenCalls = (): void => {
    for (const { attempt } of this.#exchanges) attempt.drop(this.#options.signal.reason);
  };

  /** SDKs mark retries in different ways or not at all, so we count the same request after a failed one as a retry. */
  #begin({ request, provider, parsed, streamed }: ReadRequest): Exchange {
    const { recorder, signal } = this.#options;
    signal.addEventListener("abort", this.#dropOpenCalls);
    let concurrent = false;
    for (const earlier of this.#exchanges) {
      if (earlier.attempt.ending === undefined) concurrent = true;
      else if (!earlier.attempt.failed) earlier.sent = undefined;
      else if (earlier.sent === textOf(request) && earlier.url === request.url) {
        clearReply(earlier.call);
        earlier.attempt = new Attempt(earlier.call, provider, request.signal);
        return earlier;
      }
    }
    const call = recorder.startModelCall({ ...parsed, timestamp: new Date().toISOString() });
    const attempt = new Attempt(call, provider, request.signal);
    const toolIndex = this.#tools.indexOf(runningTool.getStore() as RecordedTool);
    const inTool = toolIndex < 0 ? undefined : toolIndex;
    const exchange = { call, provider, url: request.url, sent: textOf(request), streamed, concurrent, inTool, attempt };
    this.#exchanges.push(exchange);
    return exchange;
  }
}

/** The trial is an error, even if the agent catches the refusal. */
function endTrial(url: URL, problem: string): Response {
  const message = `the request to ${url.host}${url.pathname} ${problem}`;
  currentTrial()?.crash(new HarnessError(message));
  return refusal(url.href, message);
}

function clearReply(call: LlmCall): void {
  const { provider, model, input_messages, parameters, tools, timestamp } = call;
  for (const key of Object.keys(call)) delete call[key as keyof LlmCall];
  Object.assign(call, llmCall({ provider, model, input_messages, parameters, tools, timestamp }));
}
