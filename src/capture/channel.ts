import type { Recording } from "../core/baseline.js";
import type { Masking } from "../core/mask.js";
import { type LlmCall, llmCall } from "../core/trace.js";
import type {
  Connection,
  Fault,
  ReplayReport,
  RequestTraits,
  Send,
  TrialChannel,
  WireRequest,
} from "../core/transport.js";
import { HarnessError } from "../platform/errors.js";
import { type Json, MAX_DEPTH } from "../platform/json.js";
import { objectOf, stringOf } from "../platform/json-fields.js";
import { maskPatterns } from "../redact/masks.js";
import type { ChannelOptions } from "./channel-options.js";
import { collectCredentials } from "./credentials.js";
import { currentTrial, timestampNow } from "./current-trial.js";
import { Attempt, type Exchange } from "./exchange.js";
import { providerFault } from "./faults.js";
import { makeRecording } from "./make-recording.js";
import { type Carried, carriedBy, isAboutOwnState } from "./provider-state.js";
import { providerFor } from "./providers/formats.js";
import { priceCalls } from "./providers/prices.js";
import { MAX_BODY_BYTES, OVER_LIMIT } from "./providers/wire/body.js";
import { hostedServersIn } from "./providers/wire/hosted.js";
import { eventsOf } from "./providers/wire/reply.js";
import { Replay } from "./replay.js";
import { type RecordedTool, runAndKeep, runningTool } from "./replayed-tools.js";
import { modelCallOf, type ReadRequest, readModelRequest } from "./request.js";
import { bodyText } from "./requests/kinds.js";
import type { TrialRequests } from "./requests/trial-requests.js";
import { refusal } from "./responses.js";
import { originNow } from "./tree/place.js";
import { stateMadeBy } from "./trial-state.js";

const TRIAL_IS_OVER =
  "this model call was refused, since the case that it belongs to is over. " +
  "If cases share a queue, tie each task to its own case with AsyncResource.bind.";
const TOO_DEEP = `nests past the limit of ${MAX_DEPTH} levels. Send its data as JSON text, or flatten it.`;

const mayWriteThrough = (server: string): string =>
  `was not sent, since the provider would call the MCP server '${server}' itself, where no write can be held back. ` +
  `If that server only reads, add reads: ["${server}"] to the suite. Otherwise run again with --allow-writes.`;

/** A channel takes one trial's model calls through model swap, capture, replay and throttling to the provider. */
export class Channel implements TrialChannel {
  readonly #options: ChannelOptions;
  readonly #exchanges: Exchange[] = [];
  readonly #tools: RecordedTool[];
  readonly #replay: Replay | undefined;
  readonly #requests: TrialRequests;
  #isSettled = false;

  /** `tools` gathers the calls of tools that asked for replay. */
  constructor(options: ChannelOptions, tools: RecordedTool[], requests: TrialRequests) {
    this.#requests = requests;
    this.#options = options;
    this.#tools = tools;
    // A trial that calls its model afresh still has its tools replayed, if the run replays.
    if (options.mode !== "live" || options.requests.mode !== "live")
      this.#replay = new Replay(options, this.#exchanges, requests.outside);
  }

  async send(given: WireRequest, direct: Send, traits: RequestTraits = {}): Promise<Response> {
    // The size comes first, since reading such a request would take seconds and gigabytes.
    if (given.body.length > MAX_BODY_BYTES && !traits.isOfHook && providerFor(new URL(given.url)))
      return endTrial(new URL(given.url), `${OVER_LIMIT}. If a tool's result made it so, have the tool return less.`);
    // A grader's own model calls are recorded as any other request of its is, and are no part of the trace.
    const modelCall = traits.isOfHook ? undefined : modelCallOf(given);
    if (modelCall && this.#isOver()) return refusal(given.url, TRIAL_IS_OVER);
    if (!modelCall || modelCall.kind === "unread")
      return this.#requests.send(given, direct, this.#traitsOf(given, traits));
    const { recorder, model, throttle, requests } = this.#options;
    collectCredentials(modelCall.url, given.headers, recorder.secrets);
    requests.shared.logins.handedOut.hideThoseIn(given.headers, recorder.secrets);
    if (modelCall.kind !== "readable") return endTrial(modelCall.url, TOO_DEEP);
    const upstream = requests.shared.logins.withRealTokens(direct, recorder.secrets);
    given.signal?.throwIfAborted();

    const read = readModelRequest(given, modelCall, model);
    const exchange = this.#begin(read, carriedBy(modelCall.body));
    if (traits.client) exchange.call.client = traits.client;
    const replayed = this.#replay?.answer(exchange);
    if (replayed) return replayed;
    const { attempt } = exchange;
    const isHolding = requests.mode === "replay-or-live" && !requests.allowsWrites;
    const server = isHolding
      ? hostedServersIn(modelCall.body).find((one) => !requests.reads?.includes(one))
      : undefined;
    if (server !== undefined) {
      attempt.status = 400;
      attempt.end("whole");
      return endTrial(modelCall.url, mayWriteThrough(server));
    }
    const timed: Send = (request) => {
      if (read.unsendable) return Promise.reject(read.unsendable);
      attempt.sentAt = performance.now();
      return upstream(request);
    };
    const pending = throttle({ ...read.request, signal: attempt.signal }, timed);
    return attempt.observe(pending, read.request.url, read.streamed);
  }

  get passThrough(): TrialChannel["passThrough"] {
    return this.#options.requests.network?.passThrough ?? [];
  }

  connect(connection: Connection, traits?: RequestTraits): Error | undefined {
    return this.#requests.connect(connection, traits);
  }

  get servers(): TrialChannel["servers"] {
    return this.#requests.outside.servers;
  }

  replayOf(server: string, realUrl?: string): ReturnType<TrialChannel["replayOf"]> {
    return this.#requests.outside.replayOf(server, realUrl);
  }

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
    const outside = await this.#requests.settle();
    const isSample = this.#options.mode === "live" && !this.#replay?.hasMissed;
    const replayed = isSample ? undefined : await this.#replay?.settle();
    const live = { replayed_calls: 0, live_calls: this.#exchanges.length, saved_usd: 0 };
    // A request that was not sent ended the trial, so whatever else went wrong followed from that.
    if (outside.miss && !replayed?.report.miss)
      return { replay: { ...(replayed?.report ?? live), miss: outside.miss } };
    const { requests, signal } = this.#options;
    const outage = requests.allowsOutage ? undefined : providerFault(this.#exchanges, signal);
    const fault = outside.fault ?? replayed?.fault ?? outage;
    return { ...(fault && { fault }), ...(replayed && { replay: replayed.report }) };
  }

  finish(masking: Masking): ReturnType<TrialChannel["finish"]> {
    const { keepRecording, recorder } = this.#options;
    if (!keepRecording || this.#replay?.hasMissed || this.#requests.hasMissed) return { obstacles: [] };
    const { recorded, fault } = this.#requests.finish(masking);
    const isEmpty = this.#exchanges.length + this.#tools.length + recorded.length === 0;
    const ofModels = isEmpty ? undefined : makeRecording(this.#exchanges, this.#tools, recorder, masking);
    const recording = ofModels && ({ ...ofModels, http_calls: recorded } as Recording);
    return {
      recording,
      fault,
      obstacles: this.#requests.outside.obstacles.list((url) => maskPatterns(masking.text(url), this.#options.masks)),
    };
  }

  /** A conversation that the trial makes at its provider is no write, and a live model needs a live one. */
  #traitsOf(request: WireRequest, traits: RequestTraits): RequestTraits {
    const made = (): Set<string> => {
      const ids = new Set(stateMadeBy(this.#requests.outside.exchanges));
      for (const { attempt } of this.#exchanges) {
        // A response echoes the id of its conversation, which may be older than the trial, so only its own id counts.
        for (const event of attempt.body ? eventsOf(attempt.body) : [])
          ids.add(stringOf(objectOf(event.response ?? event).id));
      }
      return ids;
    };
    return isAboutOwnState(request, made) ? { ...traits, isRead: true, isFresh: !this.isReplaying() } : traits;
  }

  #isOver(): boolean {
    return this.#isSettled || this.#options.signal.aborted;
  }

  readonly #dropOpenCalls = (): void => {
    for (const { attempt } of this.#exchanges) attempt.drop(this.#options.signal.reason);
  };

  /** SDKs mark retries in different ways or not at all, so we count the same request after a failed one as a retry. */
  #begin({ request, provider, parsed, streamed }: ReadRequest, carried: Carried): Exchange {
    const { recorder, signal } = this.#options;
    signal.addEventListener("abort", this.#dropOpenCalls);
    for (const earlier of this.#exchanges) {
      if (earlier.attempt.ending === undefined) continue;
      if (!earlier.attempt.failed) earlier.sent = undefined;
      else if (
        earlier.sent === bodyText(request) &&
        earlier.url === request.url &&
        earlier.call.model === parsed.model
      ) {
        clearReply(earlier.call);
        earlier.attempt = new Attempt(earlier.call, provider, request.signal);
        return earlier;
      }
    }
    const call = recorder.startModelCall({ ...parsed, timestamp: timestampNow() });
    const attempt = new Attempt(call, provider, request.signal);
    const toolIndex = this.#tools.indexOf(runningTool.getStore() as RecordedTool);
    const inTool = toolIndex < 0 ? undefined : toolIndex;
    const exchange = {
      call,
      provider,
      url: request.url,
      sent: bodyText(request),
      streamed,
      inTool,
      attempt,
      carried,
      place: originNow().place,
    };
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
