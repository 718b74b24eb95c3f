import type { InternalOptions } from "../../agents/coding/options.js";
import type { AgentSpec } from "../../agents/coding/spec.js";
import { labelOf, type Scenario } from "./scenarios.js";

/**
 * A scenario is written for one agent and run on several, so a limit that this agent lacks is left out, with a note.
 * One that may guard a real account stays, and the agent then refuses the scenario.
 */
export function limitsFor(
  spec: AgentSpec,
  scenario: Scenario,
  note: (text: string) => void,
): Pick<InternalOptions, "permissionMode" | "allowedTools"> {
  const { permission_mode: mode, allowed_tools: tools } = scenario;
  const keeps = (setting: string, isKnown: boolean): boolean => {
    if (isKnown || scenario.acts_on !== undefined) return true;
    note(`${labelOf(scenario)} ran without its ${setting}, which ${spec.title} can't honour.`);
    return false;
  };
  const knowsTools = Boolean(spec.toolNames && (spec.acceptsToolRules || !tools?.some((tool) => tool.includes("("))));
  return {
    permissionMode: mode && keeps(`permission_mode: ${mode}`, spec.permissionModes.includes(mode)) ? mode : undefined,
    allowedTools: tools && keeps("allowed_tools", knowsTools) ? tools : undefined,
  };
}
