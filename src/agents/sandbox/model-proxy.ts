// A coding agent calls its model through this. It holds a placeholder, and the real key is added here, outside its sandbox.
import { withoutCapture } from "../../capture/current-trial.js";
import { Attempt } from "../../capture/exchange.js";
import { Dialer } from "../../capture/proxy/dialer.js";
import { namedRoots } from "../../capture/proxy/roots.js";
import { ProxyServer } from "../../capture/proxy/server.js";
import { modelCallOf, readModelRequest } from "../../capture/request.js";
import { refusal, responseFrom } from "../../capture/responses.js";
import { type LlmCall, llmCall } from "../../core/trace.js";
import type { Send, TransportStep, WireRequest } from "../../core/transport.js";
import type { Environment } from "../../platform/process/executable.js";
import { MIN_SECRET_LENGTH, SECRET_REPLACEMENT } from "../../redact/secrets.js";
import { objectionTo } from "./model-requests.js";
import { placeholderFor } from "./placeholder.js";
import type { SandboxNetwork } from "./sandbox.js";

export interface ModelProxyOptions {
  /** This is the model's base URL. Nothing is sent anywhere else. */
  upstream: string;
  /** Without a key, the agent's own credentials go out as they are. */
  key: string | undefined;
  network: SandboxNetwork;
  /** These say which proxy and which certificates lead to the upstream. */
  env: Readonly<Environment>;
  throttle?: TransportStep;
  /** This hears of each model call that was answered, as soon as its tokens are known. */
  onCall(call: LlmCall): void;
  /** This hears of a failure that is not the agent's. */
  fail(error: Error): void;
}

export interface ModelProxy {
  /** This base URL stands for the upstream, on this machine's loopback. */
  readonly url: string;
  /** Ends the calls that are under way, and reports the tokens that they have used. */
  dropCalls(): void;
  /** Does that too, and revokes the URL. */
  close(): void;
}

/** The key goes into no other header, since a server may quote one back. */
const KEY_HEADERS = ["authorization", "x-api-key", "x-goog-api-key", "api-key"];
const ONLY_THE_MODEL = "this address leads only to the agent's model";

/** It is not the one that serves `command()` agents, so a sandbox can't reach their routes. */
let server: ProxyServer | undefined;

export function openModelProxy(options: ModelProxyOptions): ModelProxy {
  const proxy = (server ??= withoutCapture(() => new ProxyServer()));
  const base = new URL(options.upstream);
  const dialer = new Dialer(options.env, namedRoots(options.env, "."));
  let dropping = new AbortController();
  const dropCalls = (): void => {
    dropping.abort();
    dropping = new AbortController();
  };
  const refuse = (): Error => new Error(ONLY_THE_MODEL);
  const token = proxy.add({
    network: {
      async send(given, upstream) {
        const url = new URL(given.url);
        const isBelowBase = url.origin === base.origin && url.pathname.startsWith(base.pathname.replace(/\/?$/, "/"));
        const objection = isBelowBase ? objectionTo(given, options.network) : ONLY_THE_MODEL;
        if (objection) return refusal(given.url, objection);
        // Some clients add the version to a base URL that has it for others.
        url.pathname = url.pathname.replace("/v1/v1/", "/v1/");
        const signal = AbortSignal.any([dropping.signal, given.signal ?? dropping.signal]);
        const request = { ...given, url: url.href, headers: withKey(given.headers, options), signal };
        return withoutKey(await sendCounted(request, upstream, options), options.key);
      },
      connect: refuse,
    },
    dialer,
    bases: [base],
    sockets: new Set(),
    // No tunnel is opened, and `connect` refuses those that stay unread.
    staysUnread: () => true,
    admit: refuse,
    fail: options.fail,
  });
  return {
    url: `http://${proxy.host}/${token}/0`,
    dropCalls,
    close() {
      proxy.remove(token);
      dropCalls();
    },
  };
}

function withKey(given: Headers, { key, network, upstream }: ModelProxyOptions): Headers {
  const headers = new Headers(given);
  // The agent knows the proxy by another name than the model's host.
  headers.delete("host");
  if (key === undefined) return headers;
  for (const name of KEY_HEADERS) {
    const [, scheme = "", value = ""] = /^(Bearer )?(.*)$/.exec(headers.get(name) ?? "") ?? [];
    const isOfUrl = name === "authorization" && new URL(upstream).username !== "";
    if (value === placeholderFor(key) || value === key) headers.set(name, scheme + key);
    // With a key of its own, a program could store what it found in another's account.
    else if (network === "model" && !isOfUrl) headers.delete(name);
  }
  return headers;
}

/** A server may quote the key in an error. */
async function withoutKey(response: Response, key: string | undefined): Promise<Response> {
  if (key === undefined || key.length < MIN_SECRET_LENGTH || response.ok) return response;
  const hide = (text: string): string => text.replaceAll(key, SECRET_REPLACEMENT);
  const headers = [...response.headers].map(([name, value]): [string, string] => [name, hide(value)]);
  return responseFrom(response.url, hide(await response.text()), { status: response.status, headers });
}

/** Paces a model call, and reads its tokens from the response as that passes. */
async function sendCounted(request: WireRequest, upstream: Send, options: ModelProxyOptions): Promise<Response> {
  const { throttle = (sent, next) => next(sent), onCall } = options;
  const modelCall = modelCallOf(request);
  if (modelCall?.kind !== "readable") return modelCall ? throttle(request, upstream) : upstream(request);
  const { provider, parsed, streamed } = readModelRequest(request, modelCall, undefined);
  const call = llmCall({ provider: parsed.provider, model: parsed.model });
  const attempt = new (class extends Attempt {
    override end(...ending: Parameters<Attempt["end"]>): void {
      if (this.ending) return;
      super.end(...ending);
      if (call.prompt_tokens) onCall(call);
    }
  })(call, provider, request.signal);
  const pending = throttle({ ...request, signal: attempt.signal }, (sent) => {
    attempt.sentAt = performance.now();
    return upstream(sent);
  });
  return attempt.observe(pending, request.url, streamed);
}
