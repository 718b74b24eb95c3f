import { listOf, type Rule, wholeNumber } from "../../platform/field-rules.js";
import { isObject } from "../../platform/json.js";
import { isHttpUrl } from "../../platform/text.js";
import { fatalError } from "../sandbox/sandbox.js";
import type { CodingAgentOptions } from "./options.js";
import type { AgentSpec } from "./spec.js";

const isString = (value: unknown): boolean => typeof value === "string";
const isName = (value: unknown): value is string => typeof value === "string" && value !== "";
const tableOf =
  (holds: Rule[0]): Rule[0] =>
  (value) =>
    isObject(value) && Object.values(value).every(holds);

function isServer(value: unknown): boolean {
  if (!isObject(value)) return false;
  const { command, args = [], env = {}, url, headers = {} } = value;
  if ("url" in value) return command === undefined && isHttpUrl(url) && tableOf(isString)(headers);
  return isName(command) && listOf(isString)(args) && tableOf(isString)(env);
}

const RULES: Record<keyof CodingAgentOptions, Rule> = {
  model: [isName, "a model's name"],
  baseUrl: [isHttpUrl, "a URL that starts with http:// or https://"],
  apiKeyEnv: [(value) => isName(value) && /^[A-Za-z_]\w*$/.test(value), "the name of a variable, not its value"],
  maxTurns: wholeNumber(1),
  allowedTools: [listOf(isName), "a list of names"],
  permissionMode: [isName, "a mode's name"],
  mcpServers: [tableOf(isServer), "servers by name, each { command, args, env } or { url, headers }, all of strings"],
  env: [tableOf(isString), "strings by name"],
  executable: [isName, "a name or a path"],
  sandbox: [
    (value) => isObject(value) && ["docker", "bubblewrap", "local"].includes(String(value.kind)),
    "docker(), bubblewrap() or local()",
  ],
  skillsFrom: [listOf(isName), "a list of folders"],
  passEnv: [listOf(isName), "a list of names"],
  passHome: [listOf(isName), "a list of paths"],
};

/** Throws unless the agent can honour every option. Values are left out of the messages, since one may be a key. */
export function checkAgentOptions(spec: AgentSpec, options: CodingAgentOptions): void {
  for (const [name, [holds, wanted]] of Object.entries(RULES)) {
    const value = options[name as keyof CodingAgentOptions];
    if (value !== undefined && !holds(value)) throw fatalError(`${spec.title}: ${name} must be ${wanted}.`);
  }
  const { model, permissionMode, allowedTools } = options;
  if (spec.needsModel && model === undefined) {
    throw fatalError(`${spec.title} needs a model, such as "anthropic/claude-haiku-4-5". Set the option, or --model.`);
  }
  if (permissionMode !== undefined && !spec.permissionModes.includes(permissionMode)) {
    const modes = spec.permissionModes.join(", ");
    throw fatalError(`${spec.title} has no permissionMode '${permissionMode}'. It can run in: ${modes}.`);
  }
  if (allowedTools !== undefined && !spec.toolNames) {
    throw fatalError(`${spec.title} can't be held to a list of tools. Leave out allowedTools.`);
  }
  const rule = allowedTools?.find((tool) => tool.includes("("));
  if (rule !== undefined && !spec.acceptsToolRules) {
    throw fatalError(`${spec.title} can't honour the rule '${rule}' in allowedTools. Name whole tools.`);
  }
}
