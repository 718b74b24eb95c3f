import { connect } from "node:net";
import { withoutCapture } from "../../capture/current-trial.js";
import { unhookedFetch } from "../../capture/fetch-hook.js";
import { hostOf, portOf } from "../../capture/proxy/user-proxy.js";
import { describeNetworkFault } from "../../platform/errors.js";

/**
 * A server may open its port before its app has loaded, as gunicorn does. This line is no valid request, so a server
 * refuses it as soon as it reads requests, and none of the app's handlers runs.
 */
const PROBE = "agentprdiff-asks-if-you-are-ready\r\n\r\n";

/** Returns what the server still lacks, or nothing if it is ready. */
export async function whyNotReady(
  url: URL,
  path: string | undefined,
  signal: AbortSignal,
): Promise<string | undefined> {
  if (path === undefined) return whyNotReading(url, signal);
  try {
    const response = await unhookedFetch(new URL(path, url), { redirect: "manual", signal });
    await response.body?.cancel();
    return response.ok ? undefined : `GET ${path.split("?")[0]} answered ${response.status}`;
  } catch (error) {
    return `${url.host} gave no answer (${describeNetworkFault(error)})`;
  }
}

function whyNotReading(url: URL, signal: AbortSignal): Promise<string | undefined> {
  return new Promise((resolve) => {
    const socket = withoutCapture(() => connect({ host: hostOf(url), port: portOf(url) }));
    const finish = (lack?: string): void => {
      signal.removeEventListener("abort", giveUp);
      socket.destroy();
      resolve(lack);
    };
    const giveUp = (): void => finish(`${url.host} took a connection, and never read from it`);
    signal.addEventListener("abort", giveUp);
    socket.on("connect", () => socket.write(PROBE));
    socket.on("data", () => finish()).on("end", () => finish());
    socket.on("error", () => finish(`nothing listens on ${url.host}`));
  });
}
