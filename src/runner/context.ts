import type { TrialContext } from "../core/agent.js";
import type { RunningTrial } from "./trial.js";

/** What an adapter sees of a trial. Its signal and channel are made when they are first asked for. */
export function contextOf(trial: RunningTrial, note: (text: string) => void): TrialContext {
  const { plan, index } = trial.request;
  return {
    recorder: trial.recorder,
    trial: index,
    suiteDir: plan.suiteDir,
    options: plan.options,
    settings: plan.settings,
    log: (text) => trial.log(text),
    note,
    get signal() {
      return trial.signal;
    },
    get channel() {
      return trial.channel;
    },
  };
}
