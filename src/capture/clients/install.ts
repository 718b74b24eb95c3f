import { processWide } from "../../platform/process-wide.js";
import { watchAiSdkErrors } from "../ai-sdk-errors.js";
import { captureChildren } from "../children/capture.js";
import { currentNetwork, currentTrial } from "../current-trial.js";
import { hookFetch } from "../fetch-hook.js";
import { watchStdioServers } from "../mcp/stdio.js";
import { bindSharedQueues } from "../shared-queues.js";
import { hookDatagrams } from "./datagrams.js";
import { hookNameQueries } from "./name-queries.js";
import { hookNodeHttp } from "./node-http.js";
import { hookNodeHttp2 } from "./node-http2.js";
import { watchServers } from "./own-servers.js";
import { hookServerRequests } from "./server-callers.js";
import { hookSockets } from "./sockets.js";
import { watchStubReplies } from "./stub-replies.js";
import { hookUndici } from "./undici.js";

const hooks = processWide("hooks", () => ({ areInstalled: false }));

/** Hooks every client in this process. SDKs keep the functions that they find, so it is never undone. */
export function installHooks(): void {
  if (hooks.areInstalled) return;
  hooks.areInstalled = true;
  watchServers();
  hookServerRequests();
  hookFetch();
  watchStubReplies();
  hookUndici();
  hookNodeHttp();
  hookNodeHttp2();
  hookSockets();
  hookDatagrams(currentNetwork);
  hookNameQueries(currentNetwork);
  // This comes first, so that a child which is known to be an MCP server gets no proxy.
  watchStdioServers();
  captureChildren();
  bindSharedQueues();
  watchAiSdkErrors((failure) => currentTrial()?.recorder.toolFailures.push(failure));
}
