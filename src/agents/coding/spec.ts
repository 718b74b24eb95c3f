import type { JsonObject } from "../../platform/json.js";
import type { SandboxNeeds } from "../sandbox/sandbox.js";
import type { McpServer, PermissionMode } from "./options.js";
import type { SkillRules } from "./skill-rules.js";
import type { StreamFormat } from "./streams/transcript.js";

/** Where an agent finds its key and its endpoint, when no option says. */
export interface Endpoint {
  /** The first that is set counts. */
  keyVariables: readonly string[];
  baseUrlVariable?: string;
}

/** One trial's choices, checked and resolved. Paths and URLs are as the agent sees them. */
export interface LaunchRequest {
  model: string | undefined;
  baseUrl: string | undefined;
  /** `variable` is the one of the endpoint's that it stands for. */
  key: { variable: string; value: string } | undefined;
  maxTurns: number | undefined;
  /** By the agent's own names. */
  allowedTools: readonly string[] | undefined;
  permissionMode: PermissionMode;
  mcpServers: Readonly<Record<string, McpServer>>;
  version: string;
  isRoot: boolean;
  home: string;
  /** Whether the user passed this file into the scratch HOME. */
  homeHas(path: string): boolean;
  note(text: string): void;
}

/** How to start an agent. Its prompt goes to stdin, which has no limit of length, and no word to mistake for a flag. */
export interface Launch {
  args: string[];
  /** Added for each input after the first. */
  resumeArgs: string[];
  env: Record<string, string | undefined>;
  /** Settings, by their path in HOME. An object is merged into the JSON file that the user passed, if any. */
  homeFiles: Record<string, string | JsonObject>;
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
  /** With the version that we test against. */
  readonly npm: SandboxNeeds["npm"];
  /** The usual variables for its credential. */
  readonly credentialVariables: readonly string[];
  /** Where in HOME a login made with the agent itself is kept. */
  readonly loginFile: string;
  readonly defaultModel?: string;
  readonly needsModel?: boolean;
  readonly permissionModes: readonly PermissionMode[];
  /** Its names for the common kinds of tool. With none, it can't be held to a list of tools. */
  readonly toolNames?: Readonly<Record<"shell" | "read" | "write" | "edit" | "skill", string>>;
  /** `allowedTools` may hold rules such as `Bash(git *)`. */
  readonly acceptsToolRules?: boolean;
  /** It enforces `maxTurns` itself. The others are ended by us. */
  readonly limitsTurns?: boolean;
  /** The folders in which it finds a project's skills, the earlier winning, and the one that we install into. */
  readonly skillFolders: readonly string[];
  readonly skillHome: string;
  /** The file of instructions that it reads in a project. */
  readonly instructionFile: string;
  /** The agent reads this file only where there is no `instructionFile`. */
  readonly fallbackInstructionFile?: string;
  /** Gitignore patterns for what it writes into a workspace for its own use. */
  readonly ownFiles?: readonly string[];
  readonly stream: StreamFormat;
  /** Its session logs in HOME, where its stream lacks model calls. */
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
