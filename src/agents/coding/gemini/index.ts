import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { type AgentFactory, factoryFor } from "../adapter.js";
import { OBSTACLES, projectSkills, userSkills } from "../skill-rules.js";
import { type AgentSpec, flag, mapServers } from "../spec.js";
import { geminiLog, geminiStream } from "./stream.js";

const KEY_VARIABLES = ["GEMINI_API_KEY"];
const APPROVAL_MODES = { default: "default", acceptEdits: "auto_edit", plan: "plan", bypassPermissions: "yolo" };

export const geminiSpec: AgentSpec = {
  name: "gemini",
  aliases: ["gemini-cli"],
  title: "Gemini CLI",
  command: "gemini",
  npm: { name: "@google/gemini-cli", version: "0.72.0" },
  credentialVariables: KEY_VARIABLES,
  loginFile: ".gemini/oauth_creds.json",
  permissionModes: ["default", "acceptEdits", "plan", "bypassPermissions"],
  toolNames: {
    shell: "run_shell_command",
    read: "read_file",
    write: "write_file",
    edit: "replace",
    skill: "activate_skill",
  },
  limitsTurns: true,
  skillFolders: [".agents/skills", ".gemini/skills"],
  skillHome: ".gemini/skills",
  skills: {
    locations({ cwd, home, env }) {
      const root = env.GEMINI_CLI_HOME || home;
      const extensions = subfolders(join(root, ".gemini/extensions"));
      return [
        ...projectSkills(home, [cwd], ".agents", ".gemini"),
        ...userSkills(join(root, ".agents"), join(root, ".gemini")),
        ...extensions.map((extension) => ({ scope: "plugin" as const, folder: join(extension, "skills") })),
      ];
    },
    limits: { depth: 1, skipsDotFolders: true },
    notLoaded: [OBSTACLES.noDescription, OBSTACLES.noName],
    shadows: true,
  },
  instructionFile: "GEMINI.md",
  steering: { instructions: ["GEMINI.md"], folders: [".gemini"], files: [".geminiignore"] },
  pluginHome: (folder) => `.gemini/extensions/${basename(folder)}`,
  stream: geminiStream,
  log: { folder: ".gemini/tmp", file: /\/chats\/.*\.jsonl$/, format: geminiLog },
  endpoint: () => ({
    keyVariables: KEY_VARIABLES,
    baseUrlVariable: "GOOGLE_GEMINI_BASE_URL",
    vendorUrl: "https://generativelanguage.googleapis.com",
  }),
  launch({ model, baseUrl, vendorUrl, key, maxTurns, allowedTools, permissionMode, mcpServers, homeHas }) {
    const login = key ? "gemini-api-key" : homeHas(this.loginFile) ? "oauth-personal" : undefined;
    const settings = {
      ...(login && { security: { auth: { selectedType: login } } }),
      ...(maxTurns !== undefined && { model: { maxSessionTurns: maxTurns } }),
      ...(allowedTools && { tools: { core: [...allowedTools] } }),
      privacy: { usageStatisticsEnabled: false },
      telemetry: { enabled: false },
      // The default of 10 attempts waits minutes for an endpoint that is down.
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false, maxAttempts: 4 },
      mcpServers: mapServers(mcpServers, (server) =>
        "url" in server ? { httpUrl: server.url, headers: server.headers } : server,
      ),
    };
    return {
      args: [
        ...["--output-format", "stream-json", "--approval-mode", APPROVAL_MODES[permissionMode]],
        ...flag("--model", model),
      ],
      resumeArgs: ["--resume", "latest"],
      // With --skip-trust, Gemini CLI would run without the project's settings.
      env: {
        GEMINI_CLI_TRUST_WORKSPACE: "true",
        GEMINI_API_KEY: key?.value,
        GOOGLE_GEMINI_BASE_URL: baseUrl ?? vendorUrl,
      },
      homeFiles: { ".gemini/settings.json": settings },
    };
  },
};

/** Gemini CLI. It takes `GEMINI_API_KEY`. */
export const gemini: AgentFactory = factoryFor(geminiSpec);

function subfolders(folder: string): string[] {
  try {
    return readdirSync(folder).map((name) => join(folder, name));
  } catch {
    return [];
  }
}
