import * as v from "valibot";
import {
  expecting,
  HTTP_URL,
  listOf,
  NAMES,
  NOT_EMPTY,
  oneOf,
  STRINGS,
  TEXT,
  tableOf,
  textWhere,
  VARIABLE_NAME,
  wholeNumber,
} from "../../platform/schema.js";
import type { SandboxChoice, SandboxNetwork } from "../sandbox/sandbox.js";

export type PermissionMode = "default" | "acceptEdits" | "plan" | "bypassPermissions";

/** A server that the agent starts, inside its sandbox, or one that it reaches by HTTP. */
export type McpServer =
  | { command: string; args?: readonly string[]; env?: Readonly<Record<string, string>> }
  | { url: string; headers?: Readonly<Record<string, string>> };

/** An option that an agent can't honour is an error. */
export interface CodingAgentOptions {
  model?: string;
  /** The agent calls this endpoint in place of the vendor's, and then needs no key. */
  baseUrl?: string;
  /** The variable that holds the key, where it is not the vendor's usual one. */
  apiKeyEnv?: string;
  /** The agent fails if it needs more model calls than this for one input. */
  maxTurns?: number;
  /** The agent gets only these tools. Use its own names, or `shell`, `read`, `write`, `edit` and `skill`. */
  allowedTools?: readonly string[];
  /** Default: `bypassPermissions`, since nobody is there to approve, and the sandbox sets the bounds. */
  permissionMode?: PermissionMode;
  mcpServers?: Readonly<Record<string, McpServer>>;
  /** Plugins to load, each a folder relative to the suite file. Pi and Gemini CLI call them extensions. */
  plugins?: readonly string[];
  /** More arguments for the agent's program. */
  args?: readonly string[];
  /** More variables for the agent, `setup` and `commandPasses`. */
  env?: Readonly<Record<string, string>>;
  /** The agent's program: a name on PATH, a path relative to the suite file, or under `docker()` one in the image. */
  executable?: string;
  /** Default: the strongest sandbox that works on this machine. */
  sandbox?: SandboxChoice;
  /** `model` leaves the agent and `commandPasses` no network but the way to the model. Default: `open`. */
  network?: SandboxNetwork;
  /** Folders of skills to install, in place of the workspace's own. `[]` installs none. */
  skillsFrom?: readonly string[];
  /** The agent gets these variables from this process. */
  passEnv?: readonly string[];
  /** Paths in the user's HOME to copy into the scratch one. */
  passHome?: readonly string[];
}

const STRINGS_BY_NAME = tableOf(TEXT);
const MCP_SERVER = v.union([
  v.object({
    command: NOT_EMPTY,
    args: v.optional(STRINGS),
    env: v.optional(STRINGS_BY_NAME),
    url: v.optional(v.never()),
  }),
  v.object({ url: HTTP_URL, headers: v.optional(STRINGS_BY_NAME), command: v.optional(v.never()) }),
]);

export const AGENT_OPTIONS: Record<keyof CodingAgentOptions, v.GenericSchema> = {
  model: textWhere(Boolean, "a model's name"),
  baseUrl: HTTP_URL,
  apiKeyEnv: VARIABLE_NAME,
  maxTurns: wholeNumber(1),
  allowedTools: NAMES,
  permissionMode: textWhere(Boolean, "a mode's name"),
  mcpServers: expecting(
    "servers by name, each { command, args, env } or { url, headers }, all of strings",
    tableOf(MCP_SERVER),
  ),
  plugins: listOf(NOT_EMPTY, "a list of folders"),
  args: STRINGS,
  env: expecting("strings by name", STRINGS_BY_NAME),
  executable: textWhere(Boolean, "a name or a path"),
  sandbox: expecting("docker(), bubblewrap() or local()", v.object({ kind: oneOf(["docker", "bubblewrap", "local"]) })),
  network: oneOf(["open", "model"]),
  skillsFrom: listOf(NOT_EMPTY, "a list of folders"),
  passEnv: NAMES,
  passHome: listOf(NOT_EMPTY, "a list of paths"),
};

/** Probes and skill trials use these options, which are not public. Relative paths start from the suite's folder. */
export interface InternalOptions extends CodingAgentOptions {
  /** What steers the agent is taken from the working tree, and is listed in the trace. It is set for a suite's agent. */
  tracksInputs?: boolean;
  /** These skills, or folders of skills, are installed too, and replace others of the same name. */
  extraSkills?: readonly string[];
  /** Skills with these names are not installed from the workspace or `skillsFrom`. */
  withoutSkills?: readonly string[];
  /** These are written before the first commit and `setup`, so they don't count as changes. `null` deletes a file. */
  files?: Readonly<Record<string, string | Uint8Array | null>>;
  /** These paths are left out of the workspace, and a sandbox other than `local()` hides them. */
  hide?: readonly string[];
  /** These programs of this machine must work in the sandbox, so the default sandbox is then not a container. */
  hostPrograms?: readonly string[];
  /** The agent is stopped, without an error, once any skill has loaded, or one of those that are named. */
  stopOnSkill?: boolean | readonly string[];
  /** This reports progress for a live display. `turns` counts the model calls so far, as `maxTurns` does. */
  onTurn?(progress: { trial: number; turns: number }): void;
  /** The agent logs in with this key or token. `variable` says which kind it is, by default an API key. */
  credential?: { value: string; variable?: string };
}
