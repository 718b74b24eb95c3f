import { basename, dirname, join } from "node:path";
import { isObject } from "../../../platform/json.js";
import { type AgentFactory, factoryFor } from "../adapter.js";
import { OWN_KEY, OWN_PROVIDER } from "../any-provider.js";
import { OBSTACLES, projectSkills, userSkills } from "../skill-rules.js";
import { type AgentSpec, flag, type LaunchRequest, mapServers } from "../spec.js";
import { codexLog } from "./log.js";
import { codexStream } from "./stream.js";

const KEY_VARIABLES = ["OPENAI_API_KEY", "CODEX_API_KEY"];

const FEATURES_OFF = [
  // These features send traffic that is no model call, or start a process that would outlive the trial.
  ...["apps", "remote_plugin", "api_key_model_discovery", "daemon_auto_start", "daemon_updates"],
  "unbounded_connection_retries",
  // With this on, the model sees only the names of skills, and no description could make one fire.
  "omit_skill_descriptions",
];
const TOOL_FEATURES = ["shell_tool", "unified_exec", "view_image", "multi_agent", "goals", "image_generation"];

export const codexSpec: AgentSpec = {
  name: "codex",
  title: "Codex",
  command: "codex",
  npm: { name: "@openai/codex", version: "0.177.3" },
  credentialVariables: KEY_VARIABLES,
  loginFile: ".codex/auth.json",
  permissionModes: ["bypassPermissions"],
  skillFolders: [".codex/skills", ".agents/skills"],
  skillHome: ".agents/skills",
  skills: {
    locations({ home, env, repository }) {
      const config = env.CODEX_HOME || join(home, ".codex");
      return [
        ...projectSkills(home, repository, ".agents", ".codex"),
        ...userSkills(join(home, ".agents"), config, "/etc/codex"),
        { scope: "user", folder: join(config, "skills/.system") },
      ];
    },
    limits: { depth: 6, skipsDotFolders: true },
    settingsFile: "agents/openai.yaml",
    notLoaded: [OBSTACLES.noDescription, OBSTACLES.longName, OBSTACLES.bom],
    hidden: [
      {
        reason: "switches off allow_implicit_invocation in agents/openai.yaml",
        applies: (_, settings) => /^[^#\n]{0,80}\ballow_implicit_invocation: *false\b/m.test(settings),
      },
    ],
    namesOnly: true,
  },
  instructionFile: "AGENTS.md",
  steering: { instructions: ["AGENTS.md", "AGENTS.override.md"], folders: [".codex", ".agents"], files: [] },
  skillInvocation: /\$([\w:-]+)/g,
  pluginHome: (folder) => `.codex/plugins/cache/${OWN_PROVIDER}/${basename(folder)}/local`,
  stream: codexStream,
  log: { folder: ".codex/sessions", file: /rollout-[^/]*\.jsonl$/, format: codexLog },
  endpoint: () => ({
    keyVariables: KEY_VARIABLES,
    baseUrlVariable: "OPENAI_BASE_URL",
    vendorUrl: "https://api.openai.com/v1",
  }),
  launch(request) {
    // Settings that the user passed stay, and ours go on top as a profile.
    const profile = request.homeHas(".codex/config.toml") ? OWN_PROVIDER : undefined;
    const isJudge = request.allowedTools?.length === 0;
    const settings = Object.entries(settingsOf(request, isJudge)).map(([key, value]) => `${key} = ${toml(value)}\n`);
    return {
      args: [
        ...["exec", "--json", "--skip-git-repo-check"],
        ...(isJudge
          ? ["--sandbox", "read-only"]
          : ["--dangerously-bypass-approvals-and-sandbox", "--dangerously-bypass-hook-trust"]),
        ...flag("--profile", profile),
        ...flag("--model", request.model),
      ],
      resumeArgs: ["resume", "--last", "-"],
      // On Windows Codex finds the user's profile whatever HOME says, so CODEX_HOME must point it at ours.
      env: { [OWN_KEY]: request.key?.value, CODEX_HOME: `${request.home}/.codex` },
      homeFiles: { [profile ? `.codex/${profile}.config.toml` : ".codex/config.toml"]: settings.join("") },
    };
  },
};

/** Codex. It takes `OPENAI_API_KEY`. */
export const codex: AgentFactory = factoryFor(codexSpec);

function settingsOf(request: LaunchRequest, isJudge: boolean): object {
  const { baseUrl, vendorUrl, isOffline, key, mcpServers, plugins, workspace } = request;
  const provider = {
    name: OWN_PROVIDER,
    base_url: baseUrl ?? vendorUrl,
    wire_api: "responses",
    ...(key ? { env_key: OWN_KEY } : { requires_openai_auth: true }),
  };
  return {
    check_for_update_on_startup: false,
    analytics: { enabled: false },
    // A login shell would take its PATH from /etc/profile, and lose the user's tools.
    allow_login_shell: false,
    // Codex reads a project's own settings only if it trusts the project.
    projects: { [workspace]: { trust_level: "trusted" } },
    features: {
      ...Object.fromEntries([...FEATURES_OFF, ...(isJudge ? TOOL_FEATURES : [])].map((name) => [name, false])),
      plugins: plugins.length > 0,
    },
    plugins: Object.fromEntries(
      plugins.map((folder) => [`${basename(dirname(folder))}@${OWN_PROVIDER}`, { enabled: true }]),
    ),
    // The search runs at OpenAI, and another server would refuse the request.
    ...((baseUrl || isJudge || isOffline) && { web_search: "disabled" }),
    ...((baseUrl || key) && { model_provider: OWN_PROVIDER, model_providers: { [OWN_PROVIDER]: provider } }),
    mcp_servers: mapServers(mcpServers, (server) =>
      "url" in server ? { url: server.url, http_headers: server.headers } : server,
    ),
  };
}

/** Writes a TOML value. Strings, numbers and lists are as in JSON, except that DEL must be escaped. */
function toml(value: unknown): string {
  if (!isObject(value)) return JSON.stringify(value).replaceAll("\x7f", "\\u007f");
  const entries = Object.entries(value).filter(([, item]) => item !== undefined);
  return `{ ${entries.map(([key, item]) => `${toml(key)} = ${toml(item)}`).join(", ")} }`;
}
