import type { TrialContext } from "../../core/agent.js";
import type { LlmCall } from "../../core/trace.js";
import { MIN_SECRET_LENGTH } from "../../redact/secrets.js";
import { openModelProxy } from "../sandbox/model-proxy.js";
import { placeholderFor } from "../sandbox/placeholder.js";
import type { Sandbox } from "../sandbox/sandbox.js";
import { type Access, networkOf } from "./access.js";
import type { InternalOptions } from "./options.js";
import type { AgentSpec, LaunchRequest } from "./spec.js";

interface LinkPlan {
  spec: AgentSpec;
  options: InternalOptions;
  access: Access;
  installation: { sandbox: Sandbox };
  context: Pick<TrialContext, "note" | "throttle">;
}

/** This is one trial's way to its model. */
export interface ModelLink {
  /** The agent is started with these, in place of the real URL and key. */
  readonly access: Pick<LaunchRequest, "baseUrl" | "vendorUrl" | "key">;
  /** This is the proxy's URL on this machine, unless the agent calls its model by itself. */
  readonly url: string | undefined;
  /** It is aborted by a failure of the proxy's, with that as its reason. */
  readonly signal: AbortSignal;
  onCall?(call: LlmCall): void;
  /** Ends the calls that the agent left open. */
  dropCalls(): void;
  close(): void;
}

/** Lists the keys that must not enter the sandbox: the agent's own, and its other ones, unless passed by name. */
export function withheldKeys({ spec, options, access }: LinkPlan): string[] {
  const passed = (options.passEnv ?? []).map((name) => process.env[name]?.trim());
  const keys = [access.key?.value, ...spec.credentialVariables.map((name) => process.env[name]?.trim())];
  return keys.flatMap((key) => (key && key.length >= MIN_SECRET_LENGTH && !passed.includes(key) ? key : []));
}

export function openModelLink({ spec, options, access, installation, context }: LinkPlan): ModelLink {
  const { baseUrl, upstream, key } = access;
  const failure = new AbortController();
  if (upstream === undefined) {
    const unseen = "--rpm doesn't pace its calls, and only those that it reports are counted";
    context.note(`${spec.title} called its model by itself, with the login that it was passed. So ${unseen}.`);
    const direct = { baseUrl, vendorUrl: undefined, key };
    return { access: direct, url: undefined, signal: failure.signal, dropCalls() {}, close() {} };
  }
  const proxy = openModelProxy({
    upstream,
    key: key?.value,
    network: networkOf(options),
    env: { ...process.env, ...options.env },
    throttle: context.throttle,
    onCall: (call) => link.onCall?.(call),
    fail: (error) => failure.abort(error),
  });
  const inside = installation.sandbox.reach(proxy.url);
  const standIn = key && (access.isKeyPassed ? key : { ...key, value: placeholderFor(key.value) });
  const link: ModelLink = {
    ...proxy,
    access: { baseUrl: baseUrl && inside, vendorUrl: baseUrl ? undefined : inside, key: standIn },
    signal: failure.signal,
  };
  return link;
}
