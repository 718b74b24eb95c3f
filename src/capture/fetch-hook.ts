import type { Send, WireRequest } from "../core/transport.js";
import { processWide } from "../platform/process-wide.js";
import { type ActiveTrial, currentTrial } from "./current-trial.js";
import { formatAt, isUnreadModelCall } from "./providers/table.js";
import { replayState } from "./replay-setup.js";
import { refusal } from "./responses.js";
import { bindSharedQueues } from "./shared-queues.js";

type Target = Parameters<typeof fetch>[0];

const OUTSIDE_A_TRIAL =
  "this model call belongs to no case, so it has no recording, and --replay never calls a model. " +
  "Move it out of beforeAll and module scope, into the agent.";

const hook = processWide<{ original?: typeof fetch }>("fetch", () => ({}));

/** Calls the original fetch, with no capture or replay. */
export function unhookedFetch(url: Target, init?: RequestInit): Promise<Response> {
  return (hook.original ?? globalThis.fetch)(url, init);
}

/** Sends each model call on global fetch through its trial's channel. SDKs keep the function, so it is never undone. */
export function installFetchHook(): void {
  if (hook.original) return;
  hook.original = globalThis.fetch;
  globalThis.fetch = function fetch(target, init) {
    const trial = currentTrial();
    if (!trial && replayState.strictRuns === 0) return unhookedFetch(target, init);
    const request = typeof target === "object" && "url" in target ? target : undefined;
    const isCandidate = mayBeModelCall(init?.method ?? request?.method, request?.url ?? String(target));
    return isCandidate ? sendThrough(trial, target, init) : unhookedFetch(target, init);
  };
  bindSharedQueues();
}

/** Tells from the method and URL whether a request's body is worth reading. */
function mayBeModelCall(method: string | undefined, address: string): boolean {
  if (method?.toUpperCase() !== "POST" || !URL.canParse(address)) return false;
  const url = new URL(address);
  return formatAt(url) !== undefined || (replayState.strictRuns > 0 && isUnreadModelCall(url));
}

async function sendThrough(trial: ActiveTrial | undefined, target: Target, init?: RequestInit): Promise<Response> {
  const { request, sent } = await readRequest(target, init);
  // The rest of `init` may hold the agent's own dispatcher, such as a corporate proxy.
  const upstream: Send = ({ url, body, ...rest }) =>
    unhookedFetch(url, { ...init, ...rest, body: body === request.body ? sent : body });
  if (trial) return trial.channel.send(request, upstream);
  const { modelCallOf } = await import("./request.js");
  return modelCallOf(request) ? refusal(request.url, OUTSIDE_A_TRIAL) : upstream(request);
}

/** `sent` holds the body's exact bytes, since it may turn out not to be text. */
async function readRequest(
  target: Target,
  init: RequestInit | undefined,
): Promise<{ request: WireRequest; sent: string | ArrayBuffer }> {
  // We keep the original signal, since that of a copied Request stops following it once the copy is collected.
  const signal = init?.signal ?? (target instanceof Request ? target.signal : undefined);
  if (typeof init?.body === "string" && !(target instanceof Request)) {
    const { body, headers } = init;
    return {
      request: { url: String(target), method: "POST", headers: new Headers(headers), body, signal },
      sent: body,
    };
  }
  const copy = new Request(target, init);
  const sent = await copy.arrayBuffer();
  const body = Buffer.from(sent).toString();
  return { request: { url: copy.url, method: "POST", headers: copy.headers, body, signal }, sent };
}
