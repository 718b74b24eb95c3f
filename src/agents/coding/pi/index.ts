import { basename, join } from "node:path";
import { type AgentFactory, factoryFor } from "../adapter.js";
import { OWN_KEY, OWN_PROVIDER, PROVIDER_KEYS, providerEndpoint, providerOf, withProvider } from "../any-provider.js";
import { OBSTACLES, projectSkills, userSkills } from "../skill-rules.js";
import { type AgentSpec, flag, mapServers } from "../spec.js";
import { piStream } from "./stream.js";

export const piSpec: AgentSpec = {
  name: "pi",
  title: "Pi",
  command: "pi",
  npm: { name: "@earendil-works/pi-coding-agent", version: "1.10.0" },
  credentialVariables: PROVIDER_KEYS,
  loginFile: ".pi/agent/auth.json",
  needsModel: true,
  permissionModes: ["bypassPermissions"],
  toolNames: { shell: "bash", read: "read", write: "write", edit: "edit", skill: "read" },
  skillFolders: [".pi/skills", ".agents/skills"],
  skillHome: ".pi/skills",
  skills: {
    locations: ({ cwd, home, env, ancestors }) => [
      ...projectSkills(home, [cwd], ".pi"),
      ...projectSkills(home, ancestors, ".agents"),
      ...userSkills(env.PI_CODING_AGENT_DIR || join(home, ".pi/agent"), join(home, ".agents")),
    ],
    limits: { skipsDotFolders: true, skipsNestedSkills: true },
    notLoaded: [OBSTACLES.noDescription, OBSTACLES.unquotedColon, OBSTACLES.unquotedOther],
    hidden: [OBSTACLES.manualOnly],
    shadows: true,
  },
  instructionFile: "AGENTS.md",
  steering: { instructions: ["AGENTS.md", "AGENTS.override.md", "CLAUDE.md"], folders: [".pi"], files: [] },
  skillInvocation: /^\s*\/skill:([\w.-]+)/g,
  pluginHome: (folder) => `agent-plugins/${basename(folder)}`,
  stream: piStream,
  endpoint: (model) => providerEndpoint(model, { azure: "AZURE_OPENAI_API_KEY" }),
  launch({ model = "", baseUrl, vendorUrl, key, allowedTools, mcpServers, plugins, version }) {
    // On Node 20 npm installs 0.74, which trusts every project, and takes a key's variable by its bare name.
    const isOld = version.startsWith("0.");
    const apiKey = isOld ? OWN_KEY : `$${OWN_KEY}`;
    const provider = baseUrl && { baseUrl, api: "openai-completions", apiKey, models: [{ id: model }] };
    const servers = mapServers(mcpServers, (server) => ({ ...server, exposure: "direct" }));
    return {
      args: [
        ...["--print", "--mode", "json"],
        // Without --approve, Pi silently skips the project's skills.
        ...(isOld ? [] : ["--approve"]),
        ...(provider ? ["--provider", OWN_PROVIDER, "--model", model] : ["--model", withProvider(model)]),
        ...plugins.flatMap((folder) => ["--extension", folder]),
        ...(allowedTools?.length === 0 ? ["--no-tools"] : flag("--tools", allowedTools?.join(","))),
      ],
      resumeArgs: ["--continue"],
      env: {
        ...(key && { [provider ? OWN_KEY : key.variable]: key.value }),
        PI_OFFLINE: "1",
        PI_TELEMETRY: "0",
        PI_SKIP_VERSION_CHECK: "1",
      },
      homeFiles: {
        ...(provider && { ".pi/agent/models.json": { providers: { [OWN_PROVIDER]: provider } } }),
        ...(vendorUrl && { ".pi/agent/models.json": { providers: { [providerOf(model)]: { baseUrl: vendorUrl } } } }),
        ...(Object.keys(servers).length > 0 && { ".pi/agent/mcp.json": { mcpServers: servers } }),
      },
    };
  },
};

/** Pi, on `provider/model`, or on any OpenAI-compatible `baseUrl`. It needs a `model`. */
export const pi: AgentFactory = factoryFor(piSpec);
