// The config file loads before any run, so no recording holds its requests.
import { installHooks } from "../capture/clients/install.js";
import { type Scope, strayNetworks, trialContext } from "../capture/current-trial.js";
import { ReplayedLogins } from "../capture/requests/logins.js";
import { RequestMatcher } from "../capture/requests/matcher.js";
import { OutsideRequests } from "../capture/requests/outside-requests.js";
import { suiteRules } from "../capture/requests/suite-recording.js";
import type { ReplayMode } from "../core/transport.js";
import { HarnessError } from "../platform/errors.js";

/** Runs `load` with nothing to replay, and throws if a request of its was not sent, even if it caught that. */
export async function loadUnderReplay<Value>(
  file: string,
  mode: ReplayMode,
  load: () => Promise<Value>,
): Promise<Value> {
  installHooks();
  const rules = suiteRules();
  let unsent: string | undefined;
  let guard: OutsideRequests | undefined = new OutsideRequests({
    mode,
    rules,
    allowsWrites: false,
    recorded: undefined,
    shared: { ofSuite: () => new RequestMatcher([], rules), logins: new ReplayedLogins() },
    // No mask is known yet, so the path is left out.
    onMiss: ({ requested: { method, url } }) => (unsent ??= `${method} ${url.split("/", 3).join("/")}`),
  });
  const scope: Scope = {
    name: file,
    // What the file started goes on after it has loaded, and then belongs to the run.
    get network() {
      return guard ?? strayNetworks.at(-1);
    },
  };
  const [loaded] = await Promise.allSettled([trialContext.run(scope, load)]);
  guard = undefined;
  if (unsent) {
    throw new HarnessError(
      `${file}: ${unsent} was not sent, since a config file's requests can't be replayed. ` +
        "Make it in a suite's file or in beforeAll, and run 'agentprdiff record'. " +
        "To resume a live run whose root the config names, give --root.",
    );
  }
  if (loaded.status === "rejected") throw loaded.reason;
  return loaded.value;
}
