import { isObject } from "../../core/json.js";
import { unusable } from "../../sandbox/sandbox.js";
import type { CodingAgentOptions } from "./options.js";
import type { AgentSpec } from "./spec.js";

type Rule = [wanted: string, holds: (value: unknown) => boolean];

const isText = (value: unknown): value is string => typeof value === "string" && value !== "";
const isTextList = (value: unknown): boolean => Array.isArray(value) && value.every(isText);
const isTable = (value: unknown, holds: (item: unknown) => boolean): boolean =>
  isObject(value) && Object.values(value).every(holds);
const isServer = (value: unknown): boolean => isObject(value) && isText(value.command) !== isText(value.url);

export function isHttpUrl(value: unknown): boolean {
  return isText(value) && /^https?:\/\//.test(value) && URL.canParse(value);
}

const RULES: Record<keyof CodingAgentOptions, Rule> = {
  model: ["a model's name", isText],
  baseUrl: ["a URL that starts with http:// or https://", isHttpUrl],
  apiKeyEnv: ["the name of a variable, not its value", (value) => isText(value) && /^[A-Za-z_]\w*$/.test(value)],
  maxTurns: ["a whole number of 1 or more", (value) => Number.isSafeInteger(value) && Number(value) >= 1],
  allowedTools: ["a list of names", isTextList],
  permissionMode: ["a mode's name", isText],
  mcpServers: ["servers by name, each with a command or a url", (value) => isTable(value, isServer)],
  env: ["strings by name", (value) => isTable(value, (item) => typeof item === "string")],
  executable: ["a name or a path", isText],
  sandbox: [
    "docker(), bubblewrap() or local()",
    (value) => isObject(value) && ["docker", "bubblewrap", "local"].includes(String(value.kind)),
  ],
  skillsFrom: ["a list of folders", isTextList],
  passEnv: ["a list of names", isTextList],
  passHome: ["a list of paths", isTextList],
};

/** Throws unless the agent can honour every option. Values are left out of the messages, since one may be a key. */
export function checkAgentOptions(spec: AgentSpec, options: CodingAgentOptions): void {
  for (const [name, [wanted, holds]] of Object.entries(RULES)) {
    const value = options[name as keyof CodingAgentOptions];
    if (value !== undefined && !holds(value)) throw unusable(`${spec.title}: ${name} must be ${wanted}.`);
  }
  const { model, permissionMode, allowedTools } = options;
  if (spec.needsModel && model === undefined) {
    throw unusable(`${spec.title} needs a model, such as "anthropic/claude-haiku-4-5". Set the option, or --model.`);
  }
  if (permissionMode !== undefined && !spec.permissionModes.includes(permissionMode)) {
    const modes = spec.permissionModes.join(", ");
    throw unusable(`${spec.title} has no permissionMode '${permissionMode}'. It can run in: ${modes}.`);
  }
  if (allowedTools !== undefined && !spec.toolNames) {
    throw unusable(`${spec.title} can't be held to a list of tools. Leave out allowedTools.`);
  }
  const rule = allowedTools?.find((tool) => tool.includes("("));
  if (rule !== undefined && spec.name !== "claude-code") {
    throw unusable(`${spec.title} can't honour the rule '${rule}' in allowedTools. Name whole tools.`);
  }
}
