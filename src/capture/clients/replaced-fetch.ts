// A mock that replaces fetch after our hook can answer a model call by itself, and the trace must still show that call.
import { AsyncLocalStorage } from "node:async_hooks";
import type { EventEmitter } from "node:events";
import type { Network, WireRequest } from "../../core/transport.js";
import { processWide } from "../../platform/process-wide.js";
import { currentNetwork } from "../current-trial.js";
import { formatAt } from "../providers/table.js";
import { readFetchRequest, webUrlOf } from "./fetch-request.js";

type MockEvent = { request: Request; requestId: string; response: Response; isMockedResponse: boolean };

const state = processWide("replaced fetch", () => ({
  watched: new WeakSet<object>(),
  /** Holds the call of a replacement that is under way. A storage costs nothing until it is first used. */
  calls: new AsyncLocalStorage<{ wasCaptured: boolean }>(),
}));

/** A hook calls this as it takes a request, so that one which a replacement only passed on is not counted twice. */
export function markCaptured(): void {
  const call = state.calls.getStore();
  if (call) call.wasCaptured = true;
}

export function markAsHook(hook: typeof fetch): void {
  state.watched.add(hook);
}

/**
 * Call this before an agent runs. A replacement stays in front of our hook, since it may change a request or add its
 * own, and we report afterwards what it answered by itself.
 */
export function watchReplacedFetch(): void {
  watchMockServer();
  const replacement = globalThis.fetch;
  if (typeof replacement !== "function" || state.watched.has(replacement)) return;
  // A proxy keeps the properties of a test framework's spy.
  const watched = new Proxy(replacement, { apply: (_, self, args) => callAndReport(replacement, self, args) });
  state.watched.add(watched);
  Reflect.defineProperty(globalThis, "fetch", { value: watched });
}

function callAndReport(replacement: typeof fetch, self: unknown, args: unknown[]): Promise<Response> {
  const [target, init] = args as Parameters<typeof fetch>;
  const network = currentNetwork();
  const url = network && webUrlOf(target);
  if (!network || !url) return Reflect.apply(replacement, self, args);
  return (async () => {
    const request = await readFetchRequest(url, target instanceof Request ? target.clone() : target, init);
    // A stream can be read only once.
    const isStream = Symbol.asyncIterator in Object(init?.body);
    const passed = isStream ? [target, { ...init, body: request.body }] : args;
    const call = { wasCaptured: false };
    const outer = state.calls.getStore();
    const response: Response = await state.calls.run(call, () => Reflect.apply(replacement, self, passed));
    if (outer) outer.wasCaptured = true;
    if (!call.wasCaptured) await report(network, request, await copyOf(response, url));
    return response;
  })();
}

/** Many mocks answer with a plain object that has only `ok` and `json`. */
async function copyOf(response: Partial<Response> | undefined, url: URL): Promise<Response> {
  if (response instanceof Response) return response.clone();
  const body = formatAt(url) ? await response?.json?.() : undefined;
  return Response.json(body ?? null, { status: response?.ok === false ? 500 : 200 });
}

async function report(network: Network, request: WireRequest, answer: Response): Promise<void> {
  const response = await network.send(request, async () => answer);
  const reading = response.arrayBuffer().catch(() => {});
  // A model's whole answer is in the trace before the agent sees it. Another stream might never end.
  if (formatAt(new URL(request.url))) await reading;
}

/** An SDK may have taken the fetch of msw or nock before we could watch it, so we listen to the library behind both. */
function watchMockServer(): void {
  const emitter: EventEmitter | undefined = Reflect.get(globalThis, Symbol.for("fetch-interceptor"))?.emitter;
  // The library drops all listeners when it stops, and may start again.
  if (!emitter?.listeners || emitter.listeners("request").some((listener) => state.watched.has(listener))) return;
  const copies = new WeakMap<Request, Request>();
  const onRequest = ({ request }: MockEvent): void => {
    if (currentNetwork() && !state.calls.getStore() && !request.bodyUsed) copies.set(request, request.clone());
  };
  state.watched.add(onRequest);
  // Ours runs first, since a handler may read the body.
  const handlers = emitter.listeners("request") as (() => void)[];
  for (const handler of handlers) emitter.removeListener("request", handler);
  for (const handler of [onRequest, ...handlers]) emitter.on("request", handler);
  emitter.on("response", async ({ request, response, isMockedResponse }: MockEvent) => {
    const [network, copy] = [currentNetwork(), copies.get(request)];
    const url = copy && webUrlOf(copy);
    if (network && url && isMockedResponse) await report(network, await readFetchRequest(url, copy), response.clone());
  });
}
