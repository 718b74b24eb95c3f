import { Option } from "clipanion";
import type { CheckOptions } from "../engine/options.js";
import { ALPHA_RANGE, numberFlag } from "./command.js";
import { SuiteCommand } from "./suite-command.js";

/** `check` and `review` share these flags, which choose what a run is compared with. */
export abstract class ComparingCommand extends SuiteCommand {
  replay = Option.Boolean("--replay", { description: "Answer every request from the recordings: no key, no network" });
  base = Option.String("--base", { description: "Compare with the baselines at the merge base with this git ref" });
  from = Option.String("--from", { description: "Grade this saved run (or 'last') again, with no agent run" });
  alpha = Option.String("--alpha", { description: "The false-alarm rate that the gate aims at (default: 0.05)" });

  protected checkOptions(): CheckOptions {
    const { replay, base, from } = this;
    return {
      ...this.runOptions(),
      replay,
      base,
      from,
      alpha: numberFlag("--alpha", this.alpha, ALPHA_RANGE) ?? this.context.config.alpha,
    };
  }
}
