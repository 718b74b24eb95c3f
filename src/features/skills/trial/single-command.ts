import { Option } from "clipanion";
import { numberFlag } from "../../../cli/command.js";
import { SkillTrialCommand } from "./command.js";
import type { ExperimentOptions } from "./experiment.js";

/** `skills trigger` and `skills ab` extend this class, which adds the flags that are about one skill's run. */
export abstract class SingleSkillCommand extends SkillTrialCommand {
  resume = Option.Boolean("--resume", { description: "Finish the last run, paying for no finished trial again" });
  record = Option.Boolean("--record", { description: "Save the results and settings in .agentprdiff/skills/" });
  check = Option.Boolean("--check", { description: "Exit 1 if the results are worse than the record" });
  reason = Option.String("--reason", { description: "With --record, why a check under --base should accept it" });
  force = Option.Boolean("--force", { description: "With --record, write even results that fit the record" });
  abstract maxTurns: string | undefined;

  protected override experimentOptions(): ExperimentOptions {
    const { resume, record, check, reason, force } = this;
    const maxTurns = numberFlag("--max-turns", this.maxTurns, { min: 1, whole: true });
    return { ...super.experimentOptions(), resume, record, check, reason, force, maxTurns };
  }
}
