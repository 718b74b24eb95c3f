import type { AgentSettings, TrialContext, WorkspaceOptions } from "../core/agent.js";
import type { Recorder } from "../core/recorder.js";
import type { ModelChannel } from "../core/transport.js";
import type { RunningTrial } from "./trial/run-trial.js";

/** What an adapter sees of a trial. Its signal and channel are made when they are first asked for. */
export class AdapterContext implements TrialContext {
  readonly recorder: Recorder;
  readonly trial: number;
  readonly suiteDir: string;
  readonly options: WorkspaceOptions;
  readonly settings: AgentSettings;
  readonly note: (text: string) => void;
  readonly log = (text: string): void => this.#running.log(text);
  readonly #running: RunningTrial;

  constructor(running: RunningTrial, note: (text: string) => void) {
    const { plan, index } = running.request;
    this.#running = running;
    this.recorder = running.recorder;
    this.trial = index;
    this.suiteDir = plan.suiteDir;
    this.options = plan.options;
    this.settings = plan.settings;
    this.note = note;
  }

  get signal(): AbortSignal {
    return this.#running.signal;
  }

  get channel(): ModelChannel {
    return this.#running.channel;
  }
}
