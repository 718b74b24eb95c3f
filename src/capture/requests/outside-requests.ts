import type { Masking } from "../../core/mask.js";
import { isLoopback } from "../../core/network.js";
import type { HttpCall } from "../../core/trace.js";
import type { Connection, Network, ReplayMode, RequestTraits, Send, WireRequest } from "../../core/transport.js";
import { canonicalJson } from "../../platform/json.js";
import { maskPatterns } from "../../redact/masks.js";
import { MIN_SECRET_LENGTH } from "../../redact/secrets.js";
import { isOwnServer } from "../clients/own-servers.js";
import { toOwnServer } from "../clients/server-callers.js";
import { mayBeMcp } from "../mcp/messages.js";
import { StartedServers, serversOutsideRuns } from "../mcp/started-servers.js";
import { restoreMcpCall } from "../mcp/tool-calls.js";
import { placeholderToken } from "../providers/google-login.js";
import { PLACEHOLDER_KEY } from "../providers/keys.js";
import { refusal, responseFrom } from "../responses.js";
import { originNow } from "../tree/place.js";
import type { Position } from "../tree/step.js";
import { Bindings } from "../volatile/bindings.js";
import { describeRequest, describeUrl, withOperation } from "./describe.js";
import { type Marks, OutsideExchange } from "./exchange.js";
import { callsModel, droppedStatus, isLogin, isMutation, isTelemetry, onlyReads, wantsJson } from "./kinds.js";
import { isKeptReal, isListedRead, isPassedThrough, JSON_TYPE, stubFor } from "./listed.js";
import { Obstacles, whyUnread, whyUnstored } from "./obstacles.js";
import type { OutsideOptions } from "./outside-options.js";
import { playResponse } from "./play.js";
import { RecordedAnswers } from "./recorded-answers.js";
import type { DescribedRequest, RecordedRequest } from "./recorded-request.js";
import { SeenSecrets } from "./secrets.js";
import { noteSecrets, recordRequests } from "./to-recording.js";

const NOT_KNOWN = "the case's requests were never recorded. Run 'agentprdiff record' on it once";
/** Decides what becomes of each request that is no model call: it is sent, answered from a recording, or held back. */
export class OutsideRequests implements Network {
  readonly exchanges: OutsideExchange[] = [];
  readonly obstacles: Obstacles = new Obstacles(this.exchanges);
  readonly secrets: SeenSecrets;
  readonly bindings: Bindings;
  readonly servers: StartedServers;
  readonly #options: OutsideOptions;
  readonly #answers: RecordedAnswers;
  /** The latest exchange for each distinct request since the last model call. */
  readonly #latest = new Map<string, OutsideExchange>();
  readonly #ofHooks: Network = {
    send: (request, upstream, traits) => this.send(request, upstream, { ...traits, isOfHook: true }),
    connect: (connection) => this.connect(connection, { isOfHook: true }),
    replayOf: (server, realUrl) => this.replayOf(server, realUrl),
  };

  constructor(options: OutsideOptions) {
    this.#options = options;
    this.servers = new StartedServers(options.earlierServers ?? serversOutsideRuns);
    this.bindings = new Bindings(options.values);
    this.secrets = new SeenSecrets(options.recorder?.secrets ?? new Set());
    this.#answers = new RecordedAnswers(options, this.bindings, this.secrets);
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
    const staysReal = isOwn || isPassedThrough(rules, real) || isKeptReal(rules, traits.realUrl);
    if (isTelemetry(request, url))
      return mode === "live" || staysReal
        ? upstream(request)
        : responseFrom(request.url, "{}", { status: droppedStatus(request, url), headers: JSON_TYPE });
    request.signal?.throwIfAborted();
    for (const issued of shared.logins.issuedIn(request)) this.secrets.take(issued);
    shared.logins.handedOut.hideThoseIn(request.headers, this.secrets.values);
    const described = await describeRequest(request, url, this.secrets);
    const isLoggingIn = isLogin(described, url, request.headers);
    const isRead = traits.isRead ?? (isLoggingIn || onlyReads(request, url, described.body));
    const { position, place } = originNow();
    const marks: Marks = {
      read: isRead || (isListedRead(rules, real, recorder) && !isMutation(described.body)) || undefined,
      shared: (traits.isShared ?? isLoggingIn) || undefined,
      hidden: traits.isHidden || traits.isOfHook || undefined,
      in_tool: this.#options.replayedTool?.(),
      place: recorder && !(traits.isShared ?? isLoggingIn) ? place : undefined,
    };
    const isFresh = traits.isFresh || (marks.read && this.#options.readsAfresh);
    const isLive =
      mode === "live" && (marks.read || !this.#options.sparesWrite || !(await this.#options.sparesWrite()));
    const recorded = isLive || staysReal || isFresh ? undefined : this.#answers.take(described, marks);
    const exchange = this.#begin(described, url, marks);
    exchange.isToOwnServer = isOwn;
    exchange.isKeptByCase = traits.isKeptByCase === true;
    exchange.wantsJson = wantsJson(request);
    exchange.carrierUrl = traits.realUrl;
    exchange.staysReal = staysReal || recorded?.pass_through === true;
    if (exchange.staysReal && !marks.read) this.#options.onRealEffect?.(isOwn ? "other" : "listed write");
    this.#options.onRequest?.(exchange, traits);
    if (this.#options.onModelCall && callsModel(request, url)) this.#options.onModelCall(described.url);
    const observe = (send: () => Promise<Response>): Promise<Response> =>
      exchange.observe(send, () => {
        const text = noteSecrets(exchange, (value, name) => {
          if (isLoggingIn && value.length >= MIN_SECRET_LENGTH) shared.logins.issued.add(value);
          return this.secrets.take(value, name);
        });
        shared.logins.handedOut.note([text, ...exchange.headers.values()].join("\n"), this.secrets.values);
        this.#noteAnswer(exchange, position);
      });
    const sendLive = (): Promise<Response> => {
      exchange.hadPlaceholder = [...request.headers.values(), request.url].some((text) =>
        text.endsWith(PLACEHOLDER_KEY),
      );
      const onward = isOwn && recorder && traits.realUrl === undefined ? toOwnServer(url, upstream) : upstream;
      return observe(() => shared.logins.withRealTokens(onward, this.secrets.values)(request));
    };
    if (exchange.staysReal || (mode === "live" && (!recorded || recorded.too_large))) return sendLive();

    if (recorded && !recorded.too_large) {
      exchange.replayed = this.#answers.withLiveValues(recorded);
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
      const stub = stubFor(rules, real);
      if (stub) return observe(() => stub(request.url, described));
      if (marks.read || allowsWrites) return sendLive();
    }
    this.exchanges.splice(this.exchanges.lastIndexOf(exchange), 1);
    const isKnown = this.#options.recorded !== undefined || !recorder;
    const reason = recorded ? whyUnstored(recorded) : isKnown ? undefined : NOT_KNOWN;
    this.#miss(described, traits, reason, isKnown && !marks.read);
    return refusal(request.url, "this request is not in the recording, so it was not sent.");
  }

  get passThrough(): Network["passThrough"] {
    return this.#options.rules.network?.passThrough;
  }

  connect({ url: address, confine }: Connection, traits: RequestTraits = {}): Error | undefined {
    const { mode, allowsWrites, rules, recorder, shared } = this.#options;
    const other = this.#options.divert?.();
    if (other) return other.connect({ url: address, confine }, traits);
    const url = new URL(address);
    const isLocal =
      isOwnServer(url) || url.protocol === "unix:" || (/^(?:tcp|tls|udp):/.test(address) && isLoopback(url.hostname));
    if (isLocal && !isOwnServer(url)) this.#options.onRealEffect?.("other");
    if (isLocal) return undefined;
    const request = { method: "CONNECT", url: describeUrl(url, this.secrets), body: null };
    const isListed = !recorder && mode !== "live" && shared.ofSuite().take(request, { mayRepeat: true })?.pass_through;
    const staysReal = isListed || isPassedThrough(rules, { method: "CONNECT", url: address });
    // A pooled connection may be opened by any case, so the step is never compared.
    if (!traits.isOfHook) Object.assign(recorder?.startHttpCall(request) ?? {}, { shared: true, unreadable: true });
    if (!recorder) this.exchanges.push(Object.assign(new OutsideExchange(request, url, {}, undefined), { staysReal }));
    if (staysReal) return void this.#options.onRealEffect?.("other");
    if (mode === "live" || (mode === "replay-or-live" && allowsWrites))
      return void this.obstacles.unreadable.set(address, request.url);
    if (confine?.()) return undefined;
    this.#miss(request, traits, whyUnread(request.url));
    return new Error(`agentprdiff: the connection to ${request.url} was refused: ${whyUnread(request.url)}.`);
  }

  replayOf(server: string, realUrl?: string): { mode: ReplayMode; isRecorded: boolean } {
    const { mode, rules, shared } = this.#options;
    if (mode === "live") return { mode, isRecorded: false };
    const recorded = shared.ofSuite().under(`${describeUrl(new URL(server), this.secrets)}/`);
    const staysReal =
      recorded.some((one) => one.pass_through) || isKeptReal(rules, server) || isKeptReal(rules, realUrl);
    return { mode: staysReal ? "live" : mode, isRecorded: recorded.length > 0 };
  }

  /** A replayed tool doesn't run, so the requests that it once made are copied from the recording. */
  restoreRequestsOf(recordedTool: number, inTool: number): void {
    for (const one of this.#answers.takeThoseOf(recordedTool)) {
      const { method, url, body, vectors, read, shared, hidden, place } = one;
      const request = { method, vectors, ...this.bindings.toLive({ url, body }) };
      const exchange = this.#begin(request, new URL("about:blank"), { read, shared, hidden, in_tool: inTool, place });
      exchange.replayed = this.#answers.withLiveValues(one);
      exchange.conclude(one.status, one.latency_ms, one.error);
      if (this.#options.recorder) restoreMcpCall(this.#options.recorder, one);
    }
  }

  /** Masks some of the exchanges for a recording. */
  toRecording(
    exchanges: readonly OutsideExchange[],
    masking: Masking,
    masks = this.#options.rules.masks,
  ): RecordedRequest[] {
    if (exchanges.length === 0) return [];
    return recordRequests(exchanges, masking, masks, this.secrets).map((one) => {
      if (one.withheld) this.obstacles.withheld.add(one.url);
      const volatile = this.bindings.values.inRequest(one, (text) => maskPatterns(masking.text(text), masks));
      return volatile.length > 0 ? { ...one, volatile } : one;
    });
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
    const { mode, onMiss, whyUnrecorded } = this.#options;
    const [isUnknown, isHeld] = [reason === NOT_KNOWN, mode === "replay-or-live"];
    onMiss(
      { ...this.#answers.beside(request, isWrite), reason: whyUnrecorded ?? reason, isWrite, isUnknown, isHeld },
      traits,
    );
  }
}
