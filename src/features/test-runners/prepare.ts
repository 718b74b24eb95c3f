// A test file loads its agent before any run begins, so what a run does around loading is done here, on import.
import { resolve } from "node:path";
import { installHooks } from "../../capture/clients/install.js";
import { strayNetworks } from "../../capture/current-trial.js";
import { prepareForReplay } from "../../capture/replay-setup.js";
import { ReplayedLogins } from "../../capture/requests/logins.js";
import { RequestMatcher } from "../../capture/requests/matcher.js";
import { OutsideRequests } from "../../capture/requests/outside-requests.js";
import { suiteRules } from "../../capture/requests/suite-recording.js";
import { watchVolatileSources } from "../../capture/volatile/hooks.js";
import type { Config } from "../../core/config.js";
import type { RequestPattern } from "../../core/network.js";
import { loadEnvironment, withEnvironmentRestored } from "../../engine/environment.js";
import { DEFAULT_ROOT } from "../../engine/options.js";
import { SavedSuiteRequests } from "../../engine/saved-suite-requests.js";
import type { Settings } from "./settings.js";

/** Reads `.env`, and under replay lets SDKs start with no key. Both last as long as the test file's process. */
export function prepareEnvironment({ replay, replayOrLive }: Settings): void {
  installHooks();
  watchVolatileSources();
  // This work never ends, so no run takes the variables back when it does.
  void withEnvironmentRestored(() => new Promise(() => {}));
  loadEnvironment();
  if (replay || replayOrLive) prepareForReplay({ orLive: replayOrLive });
}

/** Under replay, gives the variables that the recorded tools used their stand-ins, since a module may read them as it loads. */
export function addToolPlaceholders({ replay, replayOrLive }: Settings, { root = DEFAULT_ROOT }: Config): void {
  if (!replay && !replayOrLive) return;
  // The run itself reports a damaged recording.
  const standIns = new SavedSuiteRequests(resolve(root), () => {}).variables(replay);
  for (const [name, value] of Object.entries(standIns)) process.env[name] ||= value;
}

export interface Guard {
  /** A suite's `passThrough` also holds for the rest of its test file. */
  allow(patterns: readonly RequestPattern[] | undefined): void;
  release(): void;
}

/** Under replay, refuses the requests that a test file makes outside its agents, since no recording holds them. */
export function guardOutsideAgents({ replay, replayOrLive, allowWrites }: Settings): Guard | undefined {
  if (!replay && (!replayOrLive || allowWrites)) return undefined;
  const rules = suiteRules();
  const passThrough: RequestPattern[] = [];
  const network = new OutsideRequests({
    mode: replay ? "replay" : "replay-or-live",
    rules: { ...rules, network: { passThrough } },
    allowsWrites: false,
    recorded: undefined,
    shared: { ofSuite: () => new RequestMatcher([], rules), logins: new ReplayedLogins() },
    // No mask is known here, so the path is left out.
    onMiss: ({ requested: { method, url } }) =>
      console.warn(
        `agentprdiff: ${method} ${url.split("/", 3).join("/")} was made outside any agent under replay, and was not sent. ` +
          "To have it recorded, make it inside the agent, or in the beforeAll of suite({…}).",
      ),
  });
  strayNetworks.unshift(network);
  return {
    allow: (patterns = []) => void passThrough.push(...patterns),
    release: () => void strayNetworks.splice(strayNetworks.indexOf(network), 1),
  };
}
