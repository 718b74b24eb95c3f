import { AsyncResource } from "node:async_hooks";
import { EventEmitter } from "node:events";
import { createRequire } from "node:module";
import type { Socket } from "node:net";
import type { Network, Send } from "../../core/transport.js";
import { currentNetwork, withoutCapture } from "../current-trial.js";
import { outgoingHeaders, pathOf, upgradedAddress } from "./messages.js";
import { followRedirects } from "./redirects.js";
import { markCaptured } from "./replaced-fetch.js";
import { handOver } from "./sockets.js";
import { callerOf, type Handler, receive } from "./undici-handlers.js";
import { type DispatchOptions, readDispatch } from "./undici-request.js";

type Dispatcher = {
  dispatch(options: DispatchOptions, handler: Handler): boolean;
  closed?: boolean;
  destroyed?: boolean;
};

const BASE_FILE = /[\\/]undici[\\/]lib[\\/](?:dispatcher[\\/])?dispatcher-base\.js$/;

const seenClasses = new WeakSet<object>();
/** A pool may hand a waiting request to one of its clients later, on behalf of whoever opened that client. */
const underWay = new WeakSet<DispatchOptions>();

/**
 * A process may hold many copies of undici: Node's own, which serves a `fetch` that was taken before our hook, those in
 * node_modules, and those bundled into SDKs. The dispatchers of each are event emitters, so we find a copy as it makes
 * its first one, and never have to load it ourselves.
 */
export function hookUndici(): void {
  const emitter = EventEmitter as unknown as { init(this: object, ...args: unknown[]): unknown };
  const { init } = emitter;
  emitter.init = function (...args) {
    if ("dispatch" in this) hookClassOf(this);
    return Reflect.apply(init, this, args);
  };
  for (const version of [1, 2]) hookClassOf(Reflect.get(globalThis, Symbol.for(`undici.globalDispatcher.${version}`)));
  for (const [file, loaded] of Object.entries(createRequire(import.meta.url).cache)) {
    if (BASE_FILE.test(file) && loaded?.exports.prototype) hookClassOf(Object.create(loaded.exports.prototype));
  }
}

/** Agents, pools and clients all inherit `dispatch` from one class, which we know by its members. */
function hookClassOf(instance: object | undefined): void {
  const prototype: Dispatcher | null = instance && Object.getPrototypeOf(instance);
  if (!prototype || seenClasses.has(prototype)) return;
  seenClasses.add(prototype);
  const owns = (owner: object, ...more: string[]): boolean =>
    ["dispatch", "close", "destroy", ...more].every((name) => Object.hasOwn(owner, name));
  if (owns(prototype, "closed", "destroyed") && owns(Object.getPrototypeOf(prototype) ?? {})) hookDispatch(prototype);
  else hookClassOf(prototype);
}

function hookDispatch(prototype: Dispatcher): void {
  const { dispatch } = prototype;
  prototype.dispatch = function (options, handler) {
    if (!options || !handler || underWay.has(options)) return dispatch.call(this, options, handler);
    const pass: Dispatcher["dispatch"] = (given, receiver) => {
      const copy = { ...given };
      underWay.add(copy);
      return withoutCapture(() => dispatch.call(this, copy, receiver));
    };
    const network = currentNetwork();
    const url = network && !this.closed && !this.destroyed ? urlOf(this, options) : undefined;
    if (!network || !url) {
      const copy = { ...options };
      underWay.add(copy);
      return dispatch.call(this, copy, handler);
    }
    if (options.upgrade || options.method === "CONNECT") return upgrade(network, url, options, handler, pass);
    markCaptured();
    void answer(network, url, options, handler, pass);
    return true;
  };
}

/** A pool or client is bound to one origin, which it keeps under a symbol. */
function urlOf(dispatcher: object, { origin, path }: DispatchOptions): URL | undefined {
  const key = Object.getOwnPropertySymbols(dispatcher).find(({ description }) => description === "url");
  const base = String((key && Reflect.get(dispatcher, key)?.origin) ?? origin);
  if (!URL.canParse(base) || typeof path !== "string") return undefined;
  const address = /^https?:\/\//i.test(path) ? path : new URL(base).origin + (path.startsWith("/") ? path : "/");
  return URL.canParse(address) ? new URL(address) : undefined;
}

async function answer(
  network: Network,
  url: URL,
  options: DispatchOptions,
  handler: Handler,
  pass: Dispatcher["dispatch"],
): Promise<void> {
  const caller = callerOf(handler);
  try {
    caller.start();
    const { request, path } = await readDispatch(url, options, caller.signal);
    const upstream: Send = (sent) => {
      const { "transfer-encoding": _, ...headers } = outgoingHeaders(sent);
      const { origin } = new URL(sent.url);
      const changes = { method: sent.method, path: pathOf(sent, request, path), headers, body: sent.body || null };
      const rest = { ...options, ...(origin !== url.origin && { origin }), query: undefined, maxRedirections: 0 };
      return receive(sent, (receiver) => pass({ ...rest, ...changes }, receiver));
    };
    const send: Send = (hop) => network.send(hop, upstream, { client: "undici" });
    await caller.respond(
      request.method,
      await (options.maxRedirections ? followRedirects(request, send, true) : send(request)),
    );
  } catch (error) {
    caller.fail(error);
  }
}

/** A WebSocket or a tunnel can't be read, so the network only says whether it may be opened. */
function upgrade(
  network: Network,
  url: URL,
  options: DispatchOptions,
  handler: Handler,
  pass: Dispatcher["dispatch"],
): boolean {
  const shown = upgradedAddress(url.href, options.method, options.path, options.upgrade);
  const refusal = network.connect({ url: shown });
  if (refusal) {
    callerOf(handler).fail(refusal);
    return true;
  }
  for (const name of ["onUpgrade", "onRequestUpgrade"] as const) {
    const original = handler[name];
    if (!original) continue;
    handler[name] = AsyncResource.bind((...args: unknown[]) => {
      handOver(args.at(-1) as Socket, shown, network);
      return Reflect.apply(original, handler, args);
    });
  }
  return pass(options, handler);
}
