import { processWide } from "../../platform/process-wide.js";
import { watchAiSdkErrors } from "../ai-sdk-errors.js";
import { hookFetch } from "../fetch-hook.js";
import { bindSharedQueues } from "../shared-queues.js";
import { watchServers } from "./own-servers.js";

const hooks = processWide("hooks", () => ({ areInstalled: false }));

/** Hooks every client in this process. SDKs keep the functions that they find, so it is never undone. */
export function installHooks(): void {
  if (hooks.areInstalled) return;
  hooks.areInstalled = true;
  watchServers();
  hookFetch();
  bindSharedQueues();
  watchAiSdkErrors();
}
