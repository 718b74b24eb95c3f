import { basename } from "node:path";
import { currentNetwork, currentTrial } from "../current-trial.js";
import { type ChildProxy, openProxy } from "../proxy/open.js";
import { hookAddons } from "./addons.js";
import { networkForChild, onSpawn, type SpawnListener } from "./hook.js";
import { hasMoreStreams, hookWorkers } from "./node-hooks.js";
import { watchSharing } from "./shared-child.js";
import { hookSyncChildren } from "./sync.js";

/** Leads the children and the worker threads that the user's code starts through the proxy. */
export function captureChildren(): void {
  onSpawn("proxy", proxyChild);
  hookSyncChildren();
  hookAddons(currentNetwork);
  hookWorkers((file, env) => {
    const network = networkForChild();
    if (!network || ESBUILD.test(file)) return undefined;
    const sharing = watchSharing(network);
    const proxy = openProxy(sharing.network, { env: { ...process.env, ...env } });
    return {
      variables: proxy.variables,
      onStart: (worker) => sharing.watch(worker, "postMessage"),
      onExit: closeWithTrial(proxy),
    };
  });
}

/** esbuild compiles the suites for us, in a child and a worker of its own, and it uses no network. */
const ESBUILD = /[\\/]esbuild[\\/]lib[\\/]main\.js$/;

const proxyChild: SpawnListener = (spawn) => {
  if (spawn.passesThrough || /^esbuild(\.exe)?$/.test(basename(spawn.file))) return undefined;
  const sharing = watchSharing(spawn.network);
  const proxy = openProxy(sharing.network, {
    env: spawn.env,
    cwd: spawn.cwd,
    passesThrough: () => spawn.passesThrough,
  });
  const { file, args, cwd, env, stdio } = spawn;
  const launch = proxy.admit({ file, args, cwd, env, hasMoreStreams: hasMoreStreams(stdio) });
  if (launch instanceof Error) {
    proxy.close();
    throw launch;
  }
  Object.assign(spawn, launch);
  const onExit = closeWithTrial(proxy);
  return (child) => {
    child.once("close", onExit);
    sharing.watch(child, "send");
    sharing.watch(child.stdin, "write");
  };
};

/** A child may leave a daemon behind, so its token lasts until its trial is over too. Outside a trial it lasts for good. */
function closeWithTrial(proxy: ChildProxy): () => void {
  const signal = currentTrial()?.signal;
  return () => {
    if (signal?.aborted) proxy.close();
    else if (signal) closing(signal).push(proxy);
  };
}

const waiting = new WeakMap<AbortSignal, ChildProxy[]>();

/** One listener serves all of a trial's children, since Node warns of a signal that has many. */
function closing(signal: AbortSignal): ChildProxy[] {
  const proxies = waiting.get(signal) ?? [];
  if (!waiting.has(signal))
    signal.addEventListener("abort", () => {
      for (const proxy of proxies) proxy.close();
    });
  waiting.set(signal, proxies);
  return proxies;
}
