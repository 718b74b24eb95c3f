import { totalsOf } from "../core/trace.js";
import type { Fault, ReplayReport } from "../core/transport.js";
import { HarnessError } from "../platform/errors.js";
import { groupBy } from "../platform/group-by.js";
import { asText, jsonEqual } from "../platform/json.js";
import { plural } from "../platform/text.js";
import { SECRET_REPLACEMENT } from "../redact/secrets.js";
import type { ChannelOptions } from "./channel-options.js";
import { NeedsLiveStart } from "./channel-options.js";
import { currentTrial, timestampNow } from "./current-trial.js";
import { unpackResponse } from "./exact-response.js";
import { Attempt, type Exchange } from "./exchange.js";
import { maskFault, maskIn } from "./mask-fault.js";
import { replacementOf } from "./mask-wildcards.js";
import { Matcher } from "./matcher.js";
import type { Miss } from "./matching.js";
import { usesState } from "./provider-state.js";
import { causeOfFailure } from "./providers/failure.js";
import { providerNamed } from "./providers/formats.js";
import { PLACEHOLDER_KEY } from "./providers/keys.js";
import type { Provider } from "./providers/provider.js";
import { withQuotedSecrets } from "./quoted-secrets.js";
import { fromRecording, type Recorded, type RecordedCall } from "./recording-format.js";
import { replayState } from "./replay-setup.js";
import { type RecordedTool, replayToolResult } from "./replayed-tools.js";
import type { OutsideExchange } from "./requests/exchange.js";
import type { OutsideRequests } from "./requests/outside-requests.js";
import { streamOf } from "./requests/play.js";
import { refusal, responseFrom } from "./responses.js";
import { sourcesOf, stateMadeBy } from "./trial-state.js";
import type { Bindings } from "./volatile/bindings.js";

const NOT_RECORDED = "this request is not in the recording, and --replay never calls a model.";
const HELD = "a call of a replayed tool that is not in the recording was held back";
/** A recorded failure is final, so there is nothing to wait for. */
const NO_BACKOFF = { "x-should-retry": "false", "retry-after-ms": "1" };

const REPLAYED_STATE = "this call continues a replayed one, which the provider never saw.";
const CANNOT_RESTART =
  "a model call continues a replayed one, which the provider never saw, and starting again would send a write twice. " +
  "Run the case without --replay-or-live.";

class ReplayMiss extends Error {}

/** Answers one trial's model calls and replayed tools from its recording. */
export class Replay {
  readonly #options: ChannelOptions;
  readonly #exchanges: Exchange[];
  readonly #recorded: Recorded;
  readonly #matcher: Matcher;
  readonly #bindings: Bindings;
  readonly #outside: OutsideRequests;
  #miss: Miss | undefined;
  #isLive: boolean;
  /** The model was live from the first call on. */
  readonly #beganLive: boolean;

  constructor(options: ChannelOptions, exchanges: Exchange[], outside: OutsideRequests) {
    this.#outside = outside;
    this.#options = options;
    this.#exchanges = exchanges;
    this.#recorded = fromRecording(options.recording);
    // A trial that has sent a write can't start again, so one that might have to is live from its start.
    const mightRestart = options.requests.allowsWrites && this.#recorded.calls.some(usesState);
    this.#beganLive = options.mode === "live" || (options.mode !== "replay" && (options.beginsLive || mightRestart));
    this.#isLive = this.#beganLive;
    this.#bindings = outside.bindings;
    this.#bindings.learn(this.#recorded.volatile);
    this.#matcher = new Matcher(this.#recorded, options, exchanges, this.#bindings);
    // A tool may encode the replacement that it is handed.
    for (const key of [PLACEHOLDER_KEY, SECRET_REPLACEMENT, ...replayState.hiddenKeys])
      options.recorder.secrets.add(key);
  }

  get isReplaying(): boolean {
    return !this.#isLive;
  }

  get hasMissed(): boolean {
    return this.#miss !== undefined;
  }

  /** Returns the recorded response or a refusal, or undefined if the call should go live. */
  answer(exchange: Exchange): Promise<Response> | undefined {
    // Each side of a merge may have recorded other calls, so those after a live one are looked up too.
    const isPast = this.#isLive && (this.#beganLive || !this.#options.recording?.merged);
    const found = isPast ? undefined : (exchange.replayedFrom ?? this.#miss ?? this.#matcher.takeCall(exchange));
    const recorded = typeof found === "number" ? this.#recorded.calls[found] : undefined;
    if (recorded && !this.#shouldRunLive(recorded, exchange)) {
      exchange.replayedFrom = found as number;
      const filled = withQuotedSecrets(recorded, exchange.call, this.#options.recorder.secrets);
      return play(this.#withLiveValues(filled), exchange);
    }
    exchange.replayedFrom = undefined;
    if (this.#goesLive() && !this.#needsReplayedState(exchange)) return undefined;
    exchange.attempt.status = 400;
    exchange.attempt.end("whole");
    if (this.#isLive) {
      this.#options.crash(this.#hasSentWrite() ? new HarnessError(CANNOT_RESTART) : new NeedsLiveStart(REPLAYED_STATE));
      return Promise.resolve(refusal(exchange.url, REPLAYED_STATE));
    }
    exchange.call.error = "ReplayMiss: not in the recording";
    this.#endTrial(found as Miss);
    return Promise.resolve(refusal(exchange.url, NOT_RECORDED));
  }

  /** Returns a stand-in for the trial's tool call number `index`, or undefined if the real tool should run. */
  answerTool(tool: RecordedTool, index: number): (() => unknown) | undefined {
    const found = this.#miss ?? this.#matcher.takeTool(tool.name, tool.arguments);
    if (typeof found !== "number") {
      if (!this.#miss && this.#mayRun(tool.name) && this.#goesLive()) return undefined;
      throw this.#endTrial(found);
    }
    for (const at of this.#matcher.takeCallsOf(found)) this.#restoreCall(at, index);
    this.#outside.restoreRequestsOf(found, index);
    return () => replayToolResult(this.#bindings.toLive(this.#recorded.tools[found] as RecordedTool));
  }

  /** Call this after the calls are priced. */
  async settle(): Promise<{ report: ReplayReport; fault: Fault | undefined }> {
    const replayed = this.#exchanges.filter((exchange) => exchange.replayedFrom !== undefined);
    const report: ReplayReport = {
      replayed_calls: replayed.length,
      live_calls: this.#isLive ? this.#exchanges.length - replayed.length : 0,
      saved_usd: totalsOf(replayed.map(({ call }) => call)).total_cost_usd,
    };
    const fault = this.#isLive ? undefined : maskFault(this.#options, this.#recorded, replayed, this.#miss);
    if (this.#miss && !fault) {
      const { describeMiss } = await import("./miss.js");
      const { mode, recording, requests } = this.#options;
      const isWrite = this.#miss.kind === "tool" && !requests.reads?.includes(this.#miss.name);
      const isHeld = isWrite && mode !== "replay";
      report.miss = { ...describeMiss(this.#miss, isHeld || recording !== undefined), ...(isWrite && { write: true }) };
      if (isHeld)
        Object.assign(report.miss, { held: true, summary: report.miss.summary.replace("`:", "` was held back:") });
    }
    this.#markRaces(replayed);
    return { report, fault: fault ?? this.#unusedFault() };
  }

  /** A replayed tool doesn't run, so the model calls that it once made are copied into the trace from the recording. */
  #restoreCall(at: number, inTool: number): void {
    const recorded = this.#withLiveValues(this.#recorded.calls[at] as RecordedCall);
    const { model, parameters, tools, streamed, format, agent, place } = recorded;
    const input_messages = this.#bindings.toLive(recorded.input_messages);
    const timestamp = timestampNow();
    const call = this.#options.recorder.startModelCall({ model, input_messages, parameters, tools, timestamp, agent });
    const provider = providerNamed(format) as Provider;
    const attempt = new Attempt(call, provider, undefined);
    const exchange = { call, provider, url: "", sent: undefined, streamed, inTool, attempt, place };
    complete(exchange, recorded);
    this.#exchanges.push({ ...exchange, replayedFrom: at });
  }

  /** A stream may cut a value across deltas, so one that holds a value to replace is played in its joined form. */
  #withLiveValues(recorded: RecordedCall): RecordedCall {
    if (!this.#recorded.volatile || !recorded.response) return recorded;
    const response = this.#bindings.toLive(recorded.response);
    return response === recorded.response ? recorded : { ...recorded, response, exact: undefined };
  }

  /** What a replayed answer names may have expired at the provider, or may hold the turns of the recorded trial. */
  #needsReplayedState(exchange: Exchange): boolean {
    const { history = [], items = [], signatures = [] } = exchange.carried ?? {};
    const ids = [...history, ...items];
    const replayedFor = (some: string[]): Exchange[] =>
      sourcesOf(some, exchange, this.#exchanges).filter(({ replayedFrom }) => replayedFrom !== undefined);
    if (replayedFor(ids).length > 0 || replayedFor(signatures).some((one) => this.#breaksSignature(one))) return true;
    const made = ids.length > 0 ? stateMadeBy(this.#outside.exchanges.filter(({ replayed }) => replayed)) : [];
    return ids.some((id) => made.includes(id));
  }

  /** A signature covers the thinking and the prompt before it, so it fails if a mask or a new date changed either. */
  #breaksSignature({ call, attempt, replayedFrom }: Exchange): boolean {
    const { input_messages, response = null } = this.#recorded.calls[replayedFrom as number] as RecordedCall;
    if (!jsonEqual(input_messages, call.input_messages)) return true;
    if (attempt.received) return false;
    const text = asText(response);
    return [SECRET_REPLACEMENT, ...this.#options.masks.map(replacementOf)].some((replacement) =>
      text.includes(asText([replacement]).slice(2, -2)),
    );
  }

  #hasSentWrite(): boolean {
    const isSentWrite = ({ marks, replayed, staysReal }: OutsideExchange): boolean =>
      !marks.read && !replayed && !staysReal;
    return this.#options.requests.allowsWrites && this.#outside.exchanges.some(isSentWrite);
  }

  /** A replayed tool acts where we can't see, so a new call of it is a write, unless the suite lists it as a read. */
  #mayRun(tool: string): boolean {
    const { mode, allowsWrites, reads = [] } = this.#options.requests;
    return mode === "live" || allowsWrites || reads.includes(tool);
  }

  #goesLive(): boolean {
    this.#isLive = this.#options.mode !== "replay";
    return this.#isLive;
  }

  /** A recorded failure may not recur, and a real tool must not be handed a mask's replacement. */
  #shouldRunLive({ status, broken, response }: RecordedCall, { provider }: Exchange): boolean {
    const { mode, masks } = this.#options;
    if (mode === "replay") return false;
    if (broken !== undefined || status === 0) return true;
    const reply = response && provider.parseReply(response);
    if ((status >= 400 || reply?.error) && causeOfFailure(status, response)) return true;
    const asked = masks.length > 0 ? (reply?.tool_calls ?? []) : [];
    const isReplayed = (name: string): boolean => this.#recorded.tools.some((tool) => tool.name === name);
    return asked.some((call) => !isReplayed(call.name) && maskIn(call.arguments, masks) !== undefined);
  }

  #endTrial(miss: Miss): Error {
    this.#miss ??= miss;
    const error = new ReplayMiss(this.#options.mode === "replay" ? NOT_RECORDED : HELD);
    currentTrial()?.crash(error);
    return error;
  }

  /** An agent that threw or timed out first has a failure of its own to show. */
  #unusedFault(): Fault | undefined {
    const { mode, signal, crashed } = this.#options;
    const count = this.#recorded.calls.length;
    const isUnused = mode === "replay" && count > 0 && this.#exchanges.length === 0;
    if (!isUnused || this.#miss || signal.aborted || crashed?.()) return undefined;
    return {
      message:
        `the recording has ${plural(count, "model call")}, and the agent made none that replay could see. ` +
        "If it no longer calls a model, record the case again. If it does, a stub or a cache has answered in its place.",
    };
  }

  /** Calls that raced when they were recorded may start in any order, which is no change in behaviour. */
  #markRaces(replayed: readonly Exchange[]): void {
    let race = 0;
    const races = this.#recorded.calls.map(({ concurrent }) => (concurrent ? race : ++race));
    for (const racing of groupBy(replayed, ({ replayedFrom = 0 }) => races[replayedFrom]).values())
      if (racing.length > 1) this.#options.recorder.markRacing(racing.map(({ call }) => call));
  }
}

async function play(recorded: RecordedCall, exchange: Exchange): Promise<Response> {
  const { attempt, provider, url } = exchange;
  const { status, response, broken } = recorded;
  if (status === 0 && broken === undefined) {
    // The agent aborted this call when it was recorded, so we wait for it to do so again.
    await new Promise((resolve) => attempt.signal.addEventListener("abort", resolve));
    throw attempt.signal.reason;
  }
  complete(exchange, recorded);
  const backoff = status >= 400 ? NO_BACKOFF : {};
  if (attempt.received) {
    const { bytes, sizes, contentType } = attempt.received;
    const body = exchange.streamed ? streamOf(bytes, { chunks: sizes, error: broken }, attempt.agentSignal) : bytes;
    return responseFrom(url, body, {
      status,
      headers: { ...(contentType && { "content-type": contentType }), ...backoff },
    });
  }
  if (broken !== undefined) throw new TypeError("fetch failed", { cause: new Error(broken) });
  const { bytes, contentType } = response ? provider.encode(response) : { bytes: "", contentType: "text/plain" };
  return responseFrom(url, bytes, { status, headers: { "content-type": contentType, ...backoff } });
}

function complete(exchange: Exchange, { status, response, broken, ...recorded }: RecordedCall): void {
  const { call, attempt } = exchange;
  attempt.status = status;
  attempt.body = response;
  attempt.received = recorded.exact && response && unpackResponse(recorded.exact, response);
  if (status === 0 && broken === undefined) attempt.drop();
  else attempt.end(broken === undefined ? "whole" : "broken", broken);
  Object.assign(call, { provider: recorded.provider, latency_ms: recorded.latency_ms });
}
