import type { TrialContext } from "../../core/agent.js";
import type { Access } from "./access.js";
import type { AgentInputs } from "./inputs/read.js";
import type { Installation } from "./installation.js";
import type { InternalOptions } from "./options.js";
import type { AgentSpec } from "./spec.js";

/** A plan holds what is decided before a trial gets its folders. */
export interface TrialPlan {
  spec: AgentSpec;
  /** The command line's choices and the agent's defaults are filled in. */
  options: InternalOptions;
  access: Access;
  installation: Installation;
  inputs: AgentInputs | undefined;
  context: Omit<TrialContext, "channel">;
}
