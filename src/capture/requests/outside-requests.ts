import type { Masking } from "../../core/mask.js";
import {
  isLoopback,
  isProgramAddress,
  isToolName,
  matchesRequest,
  type NetworkOptions,
  type RequestPattern,
  type StubResponse,
} from "../../core/network.js";
import type { Recorder } from "../../core/recorder.js";
import type { HttpCall } from "../../core/trace.js";
import type { Connection, Network, ReplayMode, RequestTraits, Send, WireRequest } from "../../core/transport.js";
import { asText, canonicalJson } from "../../platform/json.js";
import { rounded } from "../../platform/long-numbers.js";
import { maskPatterns } from "../../redact/masks.js";
import { MIN_SECRET_LENGTH } from "../../redact/secrets.js";
import { isOwnServer } from "../clients/own-servers.js";
import { mayBeMcp } from "../mcp/messages.js";
import { restoreMcpCall } from "../mcp/tool-calls.js";
import { placeholderToken } from "../providers/google-login.js";
import { PLACEHOLDER_KEY } from "../providers/keys.js";
import { refusal, responseFrom } from "../responses.js";
import { originNow } from "../tree/place.js";
import type { Position } from "../tree/step.js";
import { Bindings } from "../volatile/bindings.js";
import type { TrialValues } from "../volatile/trial-values.js";
import { describeRequest, describeUrl, withOperation } from "./describe.js";
import { MAX_RESPONSE_MIB, type Marks, OutsideExchange } from "./exchange.js";
import { callsModel, droppedStatus, isLogin, isMutation, isTelemetry, onlyReads, wantsJson } from "./kinds.js";
import type { ReplayedLogins } from "./logins.js";
import { type MatchRules, RequestMatcher } from "./matcher.js";
import type { RequestMiss } from "./miss.js";
import { playResponse } from "./play.js";
import type { DescribedRequest, RecordedRequest } from "./recorded-request.js";
import { SeenSecrets } from "./secrets.js";
import { noteSecrets, recordRequests } from "./to-recording.js";

export interface RequestRules extends MatchRules {
  reads?: readonly RequestPattern[];
  network?: NetworkOptions;
}

/** What the cases of a suite have in common. Each part is read only when it is needed. */
export interface SharedRequests {
  /** These were recorded for the suite. */
  ofSuite(): RequestMatcher;
  /** These are the reads of the other cases, which a cache may have made for this one too. */
  ofOtherCases?(): RequestMatcher;
  logins: ReplayedLogins;
}

export interface OutsideOptions {
  /** This is the run's mode. It holds here also after the model has gone live. */
  mode: ReplayMode;
  /** Under `replay-or-live`, a new write is sent and not held. */
  allowsWrites: boolean;
  /** Under `replay-or-live`, reads are sent even if they were recorded. */
  readsAfresh?: boolean;
  /** The agent's reads are answered from the case's own recording alone. */
  borrowsNoReads?: boolean;
  rules: RequestRules;
  /** These are the case's own. They are undefined if its recording does not know them, or there is no case. */
  recorded: readonly RecordedRequest[] | undefined;
  shared: SharedRequests;
  /** Without a recorder there is no trace, and every request counts as the suite's. */
  recorder?: Recorder;
  values?: TrialValues;
  /** Tells the index of the replayed tool that is running. */
  replayedTool?(): number | undefined;
  /** Returns another network, if that one now takes the requests. */
  divert?(): Network | undefined;
  /** It hears of a request or a connection that was not let through. */
  onMiss(miss: RequestMiss, traits: RequestTraits): void;
  /** It hears of each request, before it is decided what becomes of it. */
  onRequest?(exchange: OutsideExchange): void;
  /** It is told of each request to a model. */
  onModelCall?(url: string): void;
}

const NOT_KNOWN = "the case's requests were never recorded. Run 'agentprdiff record' on it once";
const TOO_LARGE = `the response is over the ${MAX_RESPONSE_MIB} MiB that a recording holds. To keep it real, list the address in network.passThrough`;
const WITHHELD =
  "the response is an archive that holds a secret or a masked value, so it is not stored. To keep it real, list the address in network.passThrough";
const UNREADABLE = "that traffic can't be read. To keep it real, list the address in network.passThrough";

const whyUnread = (url: string): string =>
  isProgramAddress(url)
    ? "that program's own connections can't be seen, so replay runs it only on Linux, and only while it needs no " +
      `network but the proxy. To let it run for real, add network: { passThrough: ["${url}"] } to the suite`
    : UNREADABLE;

/** Decides what becomes of each request that is no model call: it is sent, answered from a recording, or held back. */
export class OutsideRequests implements Network {
  readonly exchanges: OutsideExchange[] = [];
  readonly secrets: SeenSecrets;
  readonly bindings: Bindings;
  readonly #options: OutsideOptions;
  readonly #own: RequestMatcher;
  /** These connections were let through unread, though replay would refuse them. */
  readonly #unreadable = new Map<string, string>();
  readonly #withheld: string[] = [];
  /** The latest exchange for each distinct request since the last model call. */
  readonly #latest = new Map<string, OutsideExchange>();
  readonly #ofHooks: Network = {
    send: (request, upstream, traits) => this.send(request, upstream, { ...traits, isOfHook: true }),
    connect: (connection) => this.connect(connection, { isOfHook: true }),
    replayOf: (server, realUrl) => this.replayOf(server, realUrl),
  };

  constructor(options: OutsideOptions) {
    this.#options = options;
    this.bindings = new Bindings(options.values);
    this.#own = new RequestMatcher(options.mode === "live" ? [] : (options.recorded ?? []), options.rules);
    this.secrets = new SeenSecrets(options.recorder?.secrets ?? new Set());
    if (options.mode !== "live") this.secrets.values.add(PLACEHOLDER_KEY);
  }

  async send(request: WireRequest, upstream: Send, traits: RequestTraits = {}): Promise<Response> {
    const { mode, allowsWrites, rules, shared, recorder } = this.#options;
    const other = this.#options.divert?.();
    if (other) return other.send(request, upstream, traits);
    if (mayBeMcp(request)) {
      const { sendMcp } = await import("../mcp/http.js");
      const owner = traits.isOfHook ? { network: this.#ofHooks, recorder: undefined } : { network: this, recorder };
      const answered = traits.realUrl === undefined && sendMcp(request, upstream, owner);
      if (answered) return answered;
    }
    const url = new URL(request.url);
    const token = placeholderToken(url);
    if (token) return responseFrom(request.url, token, { headers: JSON_TYPE });
    const real = {
      method: request.method,
      url: withOperation(`${url.protocol}//${url.host}${url.pathname}${url.search}`, request.headers),
      isExact: true,
    };
    // A model is replayed wherever it runs.
    const isOwn = isOwnServer(url) && !callsModel(request, url);
    const staysReal = isOwn || this.#isPassedThrough(real) || this.#isKeptReal(traits.realUrl);
    if (isTelemetry(request, url))
      return mode === "live" || staysReal
        ? upstream(request)
        : responseFrom(request.url, "{}", { status: droppedStatus(request, url), headers: JSON_TYPE });
    request.signal?.throwIfAborted();
    for (const issued of shared.logins.issuedIn(request)) this.secrets.take(issued);
    const described = await describeRequest(request, url, this.secrets);
    const isLoggingIn = isLogin(described, url, request.headers);
    const isRead = traits.isRead ?? (isLoggingIn || onlyReads(request, url, described.body));
    const { position, place } = originNow();
    const marks: Marks = {
      read: isRead || (this.#isListedRead(real) && !isMutation(described.body)) || undefined,
      shared: (traits.isShared ?? isLoggingIn) || undefined,
      hidden: traits.isHidden || traits.isOfHook || undefined,
      in_tool: this.#options.replayedTool?.(),
      place: recorder && !(traits.isShared ?? isLoggingIn) ? place : undefined,
    };
    const isFresh = traits.isFresh || (marks.read && this.#options.readsAfresh);
    const recorded =
      mode === "live" || staysReal || isFresh
        ? undefined
        : (this.#take(described, marks) ?? this.#takeMasked(described, marks));
    const exchange = this.#begin(described, url, marks);
    exchange.isToOwnServer = isOwn;
    exchange.wantsJson = wantsJson(request);
    exchange.carrierUrl = traits.realUrl;
    exchange.staysReal = staysReal || recorded?.pass_through === true;
    this.#options.onRequest?.(exchange);
    if (this.#options.onModelCall && callsModel(request, url)) this.#options.onModelCall(described.url);
    const observe = (send: () => Promise<Response>): Promise<Response> =>
      exchange.observe(send, () => {
        noteSecrets(exchange, (value, name) => {
          if (isLoggingIn && value.length >= MIN_SECRET_LENGTH) shared.logins.issued.add(value);
          return this.secrets.take(value, name);
        });
        this.#noteAnswer(exchange, position);
      });
    const sendLive = (): Promise<Response> => {
      exchange.hadPlaceholder = [...request.headers.values(), request.url].some((text) =>
        text.endsWith(PLACEHOLDER_KEY),
      );
      return observe(() => shared.logins.withRealTokens(upstream, this.secrets.values)(request));
    };
    if (mode === "live" || exchange.staysReal) return sendLive();

    if (recorded && !recorded.too_large) {
      exchange.replayed = this.#withLiveValues(recorded);
      exchange.conclude(recorded.status, recorded.latency_ms, recorded.error);
      this.#noteAnswer(exchange, position);
      const mayLogIn = isLoggingIn && mode === "replay-or-live";
      return playResponse(
        exchange.replayed,
        request,
        mayLogIn ? shared.logins.add(request, upstream) : () => PLACEHOLDER_KEY,
      );
    }
    if (mode === "replay-or-live") {
      const [, stub] = Object.entries(rules.network?.stubs ?? {}).find(([key]) => matchesRequest(key, real)) ?? [];
      if (stub)
        return observe(async () =>
          stubResponse(request.url, typeof stub === "function" ? await stub(rounded(described)) : stub),
        );
      if (marks.read || allowsWrites) return sendLive();
    }
    this.exchanges.splice(this.exchanges.lastIndexOf(exchange), 1);
    const isKnown = this.#options.recorded !== undefined || !recorder;
    this.#miss(
      described,
      traits,
      recorded ? (recorded.withheld ? WITHHELD : TOO_LARGE) : isKnown ? undefined : NOT_KNOWN,
      isKnown && !marks.read,
    );
    return refusal(request.url, "this request is not in the recording, so it was not sent.");
  }

  get passThrough(): Network["passThrough"] {
    return this.#options.rules.network?.passThrough;
  }

  connect({ url: address, confine }: Connection, traits: RequestTraits = {}): Error | undefined {
    const { mode, allowsWrites, recorder, shared } = this.#options;
    const other = this.#options.divert?.();
    if (other) return other.connect({ url: address }, traits);
    const url = new URL(address);
    const isLocal =
      isOwnServer(url) || url.protocol === "unix:" || (/^(?:tcp|tls|udp):/.test(address) && isLoopback(url.hostname));
    if (isLocal) return undefined;
    const request = { method: "CONNECT", url: describeUrl(url, this.secrets), body: null };
    const isListed = !recorder && mode !== "live" && shared.ofSuite().take(request, { mayRepeat: true })?.pass_through;
    const staysReal = isListed || this.#isPassedThrough({ method: "CONNECT", url: address });
    // A pooled connection may be opened by any case, so the step is never compared.
    if (!traits.isOfHook) Object.assign(recorder?.startHttpCall(request) ?? {}, { shared: true, unreadable: true });
    if (!recorder) this.exchanges.push(Object.assign(new OutsideExchange(request, url, {}, undefined), { staysReal }));
    if (staysReal) return undefined;
    if (mode === "live" || (mode === "replay-or-live" && allowsWrites))
      return void this.#unreadable.set(address, request.url);
    if (confine?.()) return undefined;
    this.#miss(request, traits, whyUnread(request.url));
    return new Error(`agentprdiff: the connection to ${request.url} was refused: ${whyUnread(request.url)}.`);
  }

  replayOf(server: string, realUrl?: string): { mode: ReplayMode; isRecorded: boolean } {
    const { mode, shared } = this.#options;
    if (mode === "live") return { mode, isRecorded: false };
    const recorded = shared.ofSuite().under(`${describeUrl(new URL(server), this.secrets)}/`);
    const staysReal = recorded.some((one) => one.pass_through) || this.#isKeptReal(server) || this.#isKeptReal(realUrl);
    return { mode: staysReal ? "live" : mode, isRecorded: recorded.length > 0 };
  }

  /** A replayed tool doesn't run, so the requests that it once made are copied from the recording. */
  restoreRequestsOf(recordedTool: number, inTool: number): void {
    for (const one of this.#options.recorded ?? []) {
      if (one.in_tool !== recordedTool) continue;
      const { method, url, body, vectors, read, shared, hidden, place } = one;
      this.#own.take({ method, url, body, vectors }, { mayRepeat: false, place });
      const request = { method, vectors, ...this.bindings.toLive({ url, body }) };
      const exchange = this.#begin(request, new URL("about:blank"), { read, shared, hidden, in_tool: inTool, place });
      exchange.replayed = this.#withLiveValues(one);
      exchange.conclude(one.status, one.latency_ms, one.error);
      if (this.#options.recorder) restoreMcpCall(this.#options.recorder, one);
    }
  }

  /** Says what would keep these requests from being replayed offline, unless `listed` keeps them real. */
  obstacles(mask: (url: string) => string, listed: readonly RequestPattern[] = []): string[] {
    const large = this.exchanges.filter((one) => !one.staysReal && (!one.chunks || one.replayed?.too_large));
    const isListed = (url: string): boolean =>
      listed.some((pattern) => matchesRequest(pattern, { method: "CONNECT", url }));
    return [
      ...[...this.#unreadable].flatMap(([real, shown]) =>
        isListed(real)
          ? []
          : `it ${isProgramAddress(real) ? "starts" : "connects to"} ${mask(shown)}, and ${whyUnread(mask(shown))}`,
      ),
      ...large.map(({ request }) => `it requests ${mask(request.url)}, and ${TOO_LARGE}`),
      ...this.#withheld.map((url) => `it requests ${url}, and ${WITHHELD}`),
    ];
  }

  /** Masks some of the exchanges for a recording. */
  toRecording(
    exchanges: readonly OutsideExchange[],
    masking: Masking,
    masks = this.#options.rules.masks,
  ): RecordedRequest[] {
    if (exchanges.length === 0) return [];
    return recordRequests(exchanges, masking, masks, this.secrets).map((one) => {
      if (one.withheld && !this.#withheld.includes(one.url)) this.#withheld.push(one.url);
      const volatile = this.bindings.values.inRequest(one, (text) => maskPatterns(masking.text(text), masks));
      return volatile.length > 0 ? { ...one, volatile } : one;
    });
  }

  #withLiveValues(recorded: RecordedRequest): RecordedRequest {
    const { text, headers, redirected_to } = recorded;
    const live = this.bindings.toLive({ text, headers, redirected_to });
    return { ...recorded, ...live, ...(live.text !== text && { chunks: undefined }) };
  }

  /** Any case may have made a shared request, so the ids in its response have no steady place in a trial. */
  #noteAnswer(exchange: OutsideExchange, position: Position | undefined): void {
    if (exchange.marks.shared || exchange.status >= 400) return;
    this.bindings.values.answers.push({
      request: exchange.request,
      position,
      text: () => exchange.replayed?.text ?? Buffer.concat(exchange.chunks ?? []).toString(),
      isRenewed: exchange.staysReal || !this.#options.recorder,
    });
  }

  #isPassedThrough(real: Parameters<typeof matchesRequest>[1]): boolean {
    const listed = this.#options.rules.network?.passThrough ?? [];
    return listed.some((pattern) => matchesRequest(pattern, real));
  }

  #isKeptReal(url: string | undefined): boolean {
    return (
      url !== undefined && (isOwnServer(new URL(url)) || this.#isPassedThrough({ method: "POST", url, isExact: true }))
    );
  }

  /** Where it can't be told which tool made a request, all that may have must be listed. */
  #isListedRead(real: { method: string; url: string }): boolean {
    const { reads = [] } = this.#options.rules;
    if (reads.length === 0) return false;
    const tools = this.#options.recorder?.runningTools(real.url) ?? [];
    const isOfReadTool = tools.length > 0 && tools.every((name) => reads.includes(name));
    return isOfReadTool || reads.some((pattern) => !isToolName(pattern) && matchesRequest(pattern, real));
  }

  /** A secret that has spaces or several lines fits no wildcard, so the request is tried as it would be stored. */
  #takeMasked(request: DescribedRequest, marks: Marks): RecordedRequest | undefined {
    const body = this.secrets.masking().json(request.body);
    return body === request.body ? undefined : this.#take({ ...request, body }, marks);
  }

  #take(request: DescribedRequest, marks: Marks): RecordedRequest | undefined {
    const { mode, shared, recorder } = this.#options;
    const mayRepeat = Boolean(marks.read || marks.shared);
    const { bindings } = this;
    const own = this.#own.take(request, { mayRepeat, bindings, place: marks.place });
    if (own || (recorder && !mayRepeat)) return own;
    const ofSuite = shared.ofSuite().take(request, { mayRepeat: true, bindings });
    if (!recorder || marks.shared) return ofSuite;
    // A new read can simply go out, unless nothing may. The engine then finds out whether a cache made it.
    if (mode !== "replay" || (this.#options.borrowsNoReads && !marks.hidden)) return undefined;
    // A hidden read has no step for it to go by. One that is like a read of the case's own is no cache's doing.
    if (marks.hidden && this.#own.hasOneLike(request)) return undefined;
    const borrowed = ofSuite ?? shared.ofOtherCases?.().take(request, { mayRepeat, bindings });
    if (borrowed && marks.hidden) marks.shared = true;
    return borrowed;
  }

  /** The same request again, with no model call between, is a retry if it had failed, and a poll if it only reads. */
  #begin(request: DescribedRequest, url: URL, marks: Marks): OutsideExchange {
    const { recorder } = this.#options;
    const key = canonicalJson([recorder?.lastModelCall(), marks.hidden, request]);
    const earlier = this.#latest.get(key);
    const isRepeat = earlier !== undefined && (marks.read === true || earlier.hasFailed);
    let step: HttpCall | undefined = isRepeat ? earlier.step : undefined;
    if (step) recorder?.repeatHttpCall(step);
    if (!isRepeat && !marks.hidden) {
      step = recorder?.startHttpCall({ method: request.method, url: request.url, body: request.body });
      if (step && marks.read) step.read = true;
      if (step && marks.shared) step.shared = true;
    }
    const exchange = new OutsideExchange(request, url, { ...marks, repeat: isRepeat || undefined }, step);
    this.#latest.set(key, exchange);
    this.exchanges.push(exchange);
    return exchange;
  }

  #miss(request: DescribedRequest, traits: RequestTraits, reason: string | undefined, isWrite = false): void {
    const { mode, recorder, shared, onMiss } = this.#options;
    const nearest = (recorder ? this.#own : shared.ofSuite()).nearest(request);
    const requested = this.bindings.translate(nearest?.compared, this.#own.compared(request)).value;
    onMiss(
      { requested, nearest, reason, isWrite, isUnknown: reason === NOT_KNOWN, isHeld: mode === "replay-or-live" },
      traits,
    );
  }
}

const JSON_TYPE = { "content-type": "application/json" };

function stubResponse(url: string, { status = 200, headers, body }: StubResponse): Response {
  const type = body === undefined || typeof body === "string" ? {} : JSON_TYPE;
  const named = Object.entries(headers ?? {}).map(([name, value]) => [name.toLowerCase(), value]);
  return responseFrom(url, body === undefined ? "" : asText(body), {
    status,
    headers: { ...type, ...Object.fromEntries(named) },
  });
}
