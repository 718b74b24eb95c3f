import type { JsonObject } from "../../platform/json.js";
import type { SandboxNeeds } from "../sandbox/sandbox.js";
import type { McpServer, PermissionMode } from "./options.js";
import type { SkillRules } from "./skill-rules.js";
import type { StreamFormat } from "./streams/transcript.js";

/** The agent finds its key and base URL in these variables, unless an option gives them. */
export interface Endpoint {
  /** The first variable that is set counts. */
  keyVariables: readonly string[];
  baseUrlVariable?: string;
  /** This is the vendor's own base URL. Where we don't know it, our proxy can't add the key. */
  vendorUrl?: string;
}

/** These are one trial's options, checked and resolved. Paths and URLs are as the agent sees them. */
export interface LaunchRequest {
  model: string | undefined;
  /** This leads to the endpoint that the user chose. */
  baseUrl: string | undefined;
  /** Without a `baseUrl`, this leads to the vendor's own endpoint. */
  vendorUrl: string | undefined;
  /** Tools that the provider runs on the internet must be off. */
  isOffline: boolean;
  /** The value is a placeholder, unless the user passed the key by name. `variable` says which of the endpoint's `keyVariables` the value belongs in. */
  key: { variable: string; value: string } | undefined;
  maxTurns: number | undefined;
  /** The tools go by the agent's own names. */
  allowedTools: readonly string[] | undefined;
  permissionMode: PermissionMode;
  mcpServers: Readonly<Record<string, McpServer>>;
  /** The folders of the option `plugins`, which have been copied into HOME. */
  plugins: readonly string[];
  workspace: string;
  /** Reads a JSON file of the workspace or of a plugin. One that is missing or broken is empty. */
  readSettings(path: string): JsonObject;
  version: string;
  isRoot: boolean;
  home: string;
  /** Whether the user passed this file into the scratch HOME. */
  homeHas(path: string): boolean;
  note(text: string): void;
}

/** The prompt is not an argument. It goes to stdin, where it can be any length and can't be taken for a flag. */
export interface Launch {
  args: string[];
  /** These are added for each input after the first. */
  resumeArgs: string[];
  env: Record<string, string | undefined>;
  /** These settings files go by their path in HOME. An object is merged into the JSON file that the user passed. */
  homeFiles: Record<string, string | JsonObject>;
}

/** Where a project keeps what steers an agent, besides its skills. */
export interface Steering {
  /** The names of instruction files, in any folder. */
  instructions: readonly string[];
  /** The agent's own folders, with its settings, commands, subagents, hooks and plugins. */
  folders: readonly string[];
  /** Settings that lie outside those folders, at the project's root. */
  files: readonly string[];
}

/** An agent whose skills we can scan, whether or not we can run it. */
export interface KnownAgent {
  readonly name: string;
  readonly title: string;
  /** The agent's program, which must answer `--version`. */
  readonly command: string;
  readonly skills: SkillRules;
  /** Looks for the program under another name. */
  findOtherCommand?(): string | undefined;
}

/** Everything that differs between the coding agents that we can run. */
export interface AgentSpec extends KnownAgent {
  /** `--agent` accepts these names too. */
  readonly aliases?: readonly string[];
  /** The version is the one that we test against. */
  readonly npm: SandboxNeeds["npm"];
  readonly credentialVariables: readonly string[];
  /** The agent keeps its own login in this file, relative to HOME. */
  readonly loginFile: string;
  readonly defaultModel?: string;
  readonly needsModel?: boolean;
  readonly permissionModes: readonly PermissionMode[];
  /** These are the agent's names for the common kinds of tool. Without them, `allowedTools` is refused. */
  readonly toolNames?: Readonly<Record<"shell" | "read" | "write" | "edit" | "skill", string>>;
  /** `allowedTools` may hold rules such as `Bash(git *)`. */
  readonly acceptsToolRules?: boolean;
  /** The agent enforces `maxTurns` itself. We stop the other agents. */
  readonly limitsTurns?: boolean;
  /** The agent finds a project's skills in `skillFolders`, of which the earlier wins. We install into `skillHome`. */
  readonly skillFolders: readonly string[];
  readonly skillHome: string;
  readonly instructionFile: string;
  /** The agent reads this file only where there is no `instructionFile`. */
  readonly fallbackInstructionFile?: string;
  readonly steering: Steering;
  /** A prompt that matches loads the skill that the first group names, with no tool call. */
  readonly skillInvocation?: RegExp;
  /** Names the place in HOME for a plugin's folder. */
  pluginHome(folder: string): string;
  /** This tool starts a subagent whose calls are in neither the stream nor the log. */
  readonly unseenSubagent?: string;
  /** These gitignore patterns match what the agent writes into a workspace for its own use. */
  readonly ownFiles?: readonly string[];
  readonly stream: StreamFormat;
  /** Where the stream lacks model calls, we read them from these session logs in HOME. */
  readonly log?: { folder: string; file: RegExp; format: StreamFormat };
  endpoint(model: string | undefined): Endpoint;
  launch(request: LaunchRequest): Launch;
}

export function flag(name: string, value: string | number | undefined): string[] {
  return value === undefined ? [] : [name, String(value)];
}

export function mapServers(
  servers: Readonly<Record<string, McpServer>>,
  convert: (server: McpServer) => object,
): JsonObject {
  return Object.fromEntries(Object.entries(servers).map(([name, server]) => [name, convert(server)])) as JsonObject;
}
