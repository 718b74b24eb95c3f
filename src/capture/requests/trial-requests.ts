import { setTimeout as sleep } from "node:timers/promises";
import type { Masking } from "../../core/mask.js";
import type {
  Connection,
  Fault,
  Network,
  ReplayReport,
  RequestTraits,
  Send,
  WireRequest,
} from "../../core/transport.js";
import { HarnessError } from "../../platform/errors.js";
import { maskingOf, maskPatterns } from "../../redact/masks.js";
import { mapText } from "../../redact/trace-content.js";
import type { ChannelOptions } from "../channel-options.js";
import { failedConnectionsOf } from "../clients/failed-connections.js";
import { type RecordedTool, runningTool } from "../replayed-tools.js";
import { refusal } from "../responses.js";
import type { RequestMiss } from "./miss.js";
import { outageIn } from "./outage.js";
import { OutsideRequests } from "./outside-requests.js";
import type { RecordedRequest } from "./recorded-request.js";

/** An agent may return without waiting for a response. The trial waits this long, so that timing changes no trace. */
const LAST_RESPONSES_MS = 5000;

class RequestNotSent extends Error {}

/** Looks after the outside requests of one trial, from its first hook to its last. */
export class TrialRequests implements Network {
  readonly outside: OutsideRequests;
  readonly #options: ChannelOptions;
  #miss: RequestMiss | undefined;
  #missOfHook: RequestMiss | undefined;
  #isSettled = false;

  constructor(options: ChannelOptions, tools: readonly RecordedTool[]) {
    const { recorder, masks, ignore, input, recording, requests } = options;
    this.#options = options;
    this.outside = new OutsideRequests({
      ...requests,
      rules: { masks, ignore, input, reads: requests.reads, network: requests.network },
      recorded: (recording?.http_calls as RecordedRequest[] | undefined) ?? (requests.areKnown ? [] : undefined),
      recorder,
      values: options.values,
      replayedTool() {
        const tool = runningTool.getStore();
        return tool && tools.includes(tool) ? tools.indexOf(tool) : undefined;
      },
      onMiss: (miss, { isOfHook }) => (isOfHook ? void (this.#missOfHook ??= miss) : this.#endTrial(miss)),
    });
    // Masking the whole trace costs more, and only masks need it.
    this.outside.secrets.masking =
      masks.length > 0 ? options.masking : () => maskingOf([...options.credentials, ...recorder.secrets]);
  }

  get hasMissed(): boolean {
    return this.#miss !== undefined;
  }

  async send(request: WireRequest, upstream: Send, traits: RequestTraits = {}): Promise<Response> {
    const { signal, requests, crashed } = this.#options;
    if (traits.isOfHook || !(this.#isSettled || signal.aborted)) return this.outside.send(request, upstream, traits);
    if (!crashed?.()) return requests.late.send(request, upstream, traits);
    // The trial has failed already, so what a runaway agent still sends is no further error.
    return requests.mode === "live" ? upstream(request) : refusal(request.url, "the case that made it is over.");
  }

  connect(connection: Connection, traits: RequestTraits = {}): Error | undefined {
    const isOver = this.#isSettled && !traits.isOfHook;
    return (isOver ? this.#options.requests.late : this.outside).connect(connection, traits);
  }

  /** Call this when the agent is done. */
  async settle(): Promise<{ fault?: Fault; miss?: ReplayReport["miss"] }> {
    const { signal, requests, masking, recorder } = this.#options;
    const { exchanges } = this.outside;
    const pending = exchanges.filter((one) => one.isPending && !one.isStream && !one.marks.shared);
    if (pending.length > 0 && !signal.aborted) {
      const stop = new AbortController();
      const limit = sleep(LAST_RESPONSES_MS, undefined, { signal: stop.signal }).catch(() => {});
      await Promise.race([Promise.all(pending.map(({ ended }) => ended)), limit]);
      stop.abort();
    }
    this.#isSettled = true;
    const mask = (text: string): string => maskPatterns(masking().text(text), this.#options.masks);
    if (!this.#miss)
      return { fault: requests.allowsOutage ? undefined : outageIn(exchanges, failedConnectionsOf(recorder), mask) };
    if (this.#miss.requested.method === "CONNECT" && !this.#miss.isHeld) return {};
    const { describeRequestMiss } = await import("./miss.js");
    const { text } = masking();
    return { miss: describeRequestMiss(this.#miss, (value) => mapText(value, text, true)) };
  }

  /** Call this after the last hook. It returns what the case's recording holds, and hands the suite its part. */
  finish(masking: Masking): { recorded: RecordedRequest[]; fault?: Fault } {
    const kept = this.outside.exchanges.filter(({ staysReal }) => !staysReal);
    const recorded = this.outside.toRecording(kept, masking);
    this.#options.requests.keepForSuite(
      recorded.filter(({ shared }) => shared),
      this.outside,
    );
    const fault = this.#missOfHook && { message: `a hook or a grader: ${notSent(this.#missOfHook)}` };
    return { recorded: recorded.filter(({ shared }, at) => !shared || kept[at]?.isKeptByCase), fault };
  }

  /** A connection that can't be read is no change in the agent, but a limit of replay. */
  #endTrial(miss: RequestMiss): void {
    this.#miss ??= miss;
    const isLimit = miss.requested.method === "CONNECT" && !miss.isHeld;
    const what = miss.isHeld
      ? "a write that is not in the recording was held back"
      : "a request is not in the recording";
    this.#options.crash(isLimit ? new HarnessError(notSent(miss)) : new RequestNotSent(what));
  }
}

/** Explains a miss in one sentence, where no diff is shown. */
export function notSent({ requested: { method, url }, reason, isHeld }: RequestMiss): string {
  const advice = isHeld
    ? "If it only reads, list its address in reads. Otherwise answer it from network.stubs, or send it with --allow-writes"
    : "Run 'agentprdiff record' to add it";
  return `${method} ${url} was not sent: ${reason ?? `it is not in the recording. ${advice}`}.`;
}
