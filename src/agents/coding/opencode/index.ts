import { basename, join } from "node:path";
import { type AgentFactory, factoryFor } from "../adapter.js";
import { OWN_KEY, OWN_PROVIDER, PROVIDER_KEYS, providerEndpoint, withProvider } from "../any-provider.js";
import { OBSTACLES, projectSkills, type SkillLocation, userSkills } from "../skill-rules.js";
import { type AgentSpec, mapServers } from "../spec.js";
import { opencodeStream } from "./stream.js";

const SWITCHED_OFF = ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"];

export const opencodeSpec: AgentSpec = {
  name: "opencode",
  title: "OpenCode",
  command: "opencode",
  npm: { name: "opencode-ai", version: "1.19.5", programs: { rg: "ripgrep" } },
  credentialVariables: PROVIDER_KEYS,
  loginFile: ".local/share/opencode/auth.json",
  needsModel: true,
  permissionModes: ["bypassPermissions"],
  // One permission covers both writing and editing.
  toolNames: { shell: "bash", read: "read", write: "edit", edit: "edit", skill: "skill" },
  skillFolders: [".opencode/skills", ".opencode/skill", ".claude/skills", ".agents/skills"],
  skillHome: ".opencode/skills",
  skills: {
    locations({ home, env, ancestors }) {
      const config = join(env.XDG_CONFIG_HOME || join(home, ".config"), "opencode");
      return [
        ...userSkills(env.OPENCODE_CONFIG_DIR || config, config).flatMap(ownLocations),
        ...projectSkills(home, ancestors, ".opencode").flatMap(ownLocations),
        ...projectSkills(home, ancestors, ".claude", ".agents"),
        ...userSkills(join(home, ".opencode")).flatMap(ownLocations),
        ...userSkills(join(home, ".claude"), join(home, ".agents")),
      ];
    },
    notLoaded: [OBSTACLES.noDescription, OBSTACLES.noName, OBSTACLES.unquotedOther],
    shadows: true,
  },
  instructionFile: "AGENTS.md",
  steering: {
    instructions: ["AGENTS.md", "CLAUDE.md", "CONTEXT.md"],
    folders: [".opencode"],
    files: ["opencode.json", "opencode.jsonc"],
  },
  pluginHome: (folder) => `agent-plugins/${basename(folder)}`,
  unseenSubagent: "task",
  ownFiles: [".gitignore", "package.json", "package-lock.json", "bun.lock"].map((name) => `/.opencode/${name}`),
  stream: opencodeStream,
  endpoint: (model) => providerEndpoint(model, { zai: "ZHIPU_API_KEY" }),
  launch({ model = "", baseUrl, vendorUrl, key, allowedTools, mcpServers, plugins }) {
    const fullName = baseUrl ? `${OWN_PROVIDER}/${model}` : withProvider(model);
    const provider = fullName.split("/")[0] ?? "";
    const baseURL = baseUrl ?? vendorUrl;
    const options = { ...(baseURL && { baseURL }), ...(key && { apiKey: `{env:${OWN_KEY}}` }) };
    const allowed = allowedTools?.map((tool) => [tool, "allow"]);
    const settings = {
      share: "disabled",
      // OpenCode's own snapshots run git at every step, and we take ours anyway.
      snapshot: false,
      enabled_providers: [provider],
      provider: {
        [provider]: { options, ...(baseUrl && { npm: "@ai-sdk/openai-compatible", models: { [model]: {} } }) },
      },
      ...(allowed && { permission: { "*": "deny", ...Object.fromEntries(allowed) } }),
      ...(plugins.length > 0 && { plugin: [...plugins] }),
      mcp: mapServers(mcpServers, (server) =>
        "url" in server
          ? { type: "remote", ...server }
          : { type: "local", command: [server.command, ...(server.args ?? [])], environment: server.env },
      ),
    };
    return {
      // With no title, OpenCode asks the model for one, in a call that its stream leaves out.
      args: ["run", "--format", "json", "--auto", "--title", "agentprdiff", "--model", fullName],
      resumeArgs: ["--continue"],
      env: {
        [OWN_KEY]: key?.value,
        ...Object.fromEntries(SWITCHED_OFF.map((name) => [`OPENCODE_DISABLE_${name}`, "1"])),
        // OpenCode would otherwise run npm install in each of its settings folders.
        npm_config_offline: "true",
      },
      homeFiles: { ".config/opencode/opencode.json": settings },
    };
  },
};

/** OpenCode, on `provider/model`, or on any OpenAI-compatible `baseUrl`. It needs a `model`. */
export const opencode: AgentFactory = factoryFor(opencodeSpec);

/** OpenCode's own folders may also be named `skill`, and only in them does it skip dot folders. */
function ownLocations({ scope, folder }: SkillLocation): SkillLocation[] {
  return [folder, join(folder, "../skill")].map((path) => ({ scope, folder: path, limits: { skipsDotFolders: true } }));
}
