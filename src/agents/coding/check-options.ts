import * as v from "valibot";
import type { AgentSettings } from "../../core/agent.js";
import { validate } from "../../platform/schema.js";
import { fatalError, localPorts } from "../sandbox/sandbox.js";
import { networkOf } from "./access.js";
import { AGENT_OPTIONS, type CodingAgentOptions, type InternalOptions } from "./options.js";
import type { AgentSpec } from "./spec.js";

/** Fills in the command line's choices and the agent's defaults. */
export function resolvedOptions(spec: AgentSpec, given: InternalOptions, settings: AgentSettings): InternalOptions {
  return {
    ...given,
    model: settings.model ?? given.model ?? spec.defaultModel,
    passEnv: [given.passEnv ?? [], settings.passEnv ?? []].flat(),
    passHome: [given.passHome ?? [], settings.passHome ?? []].flat(),
  };
}

/** Throws unless the agent can honour every option. Values are left out of the messages, since one may be a key. */
export function checkAgentOptions(spec: AgentSpec, options: CodingAgentOptions): void {
  validate(v.partial(v.object(AGENT_OPTIONS)), options, { place: spec.title, hideValues: true, stopsRun: true });
  const { model, permissionMode, allowedTools } = options;
  if (spec.needsModel && model === undefined) {
    throw fatalError(`${spec.title} needs a model, such as "anthropic/claude-haiku-4-5". Set the option, or --model.`);
  }
  if (permissionMode !== undefined && !spec.permissionModes.includes(permissionMode)) {
    const modes = spec.permissionModes.join(", ");
    throw fatalError(`${spec.title} has no permissionMode '${permissionMode}'. It can run in: ${modes}.`);
  }
  if (allowedTools !== undefined && !spec.toolNames) {
    throw fatalError(`${spec.title} can't be limited to a list of tools. Leave out allowedTools.`);
  }
  const remote = Object.entries(options.mcpServers ?? {}).find(
    ([, server]) => "url" in server && localPorts([server.url]).length === 0,
  );
  if (remote && networkOf(options) === "model") {
    throw fatalError(
      `the MCP server '${remote[0]}' is on another machine, which network: "model" closes. Leave one out.`,
    );
  }
  const rule = allowedTools?.find((tool) => tool.includes("("));
  if (rule !== undefined && !spec.acceptsToolRules) {
    throw fatalError(`${spec.title} doesn't support the rule '${rule}' in allowedTools. Name whole tools.`);
  }
}
