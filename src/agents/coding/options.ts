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
import type { SandboxChoice } from "../sandbox/sandbox.js";

export type PermissionMode = "default" | "acceptEdits" | "plan" | "bypassPermissions";

/** A server that the agent starts, inside its sandbox, or one that it reaches by HTTP. */
export type McpServer =
  | { command: string; args?: readonly string[]; env?: Readonly<Record<string, string>> }
  | { url: string; headers?: Readonly<Record<string, string>> };

/** An option that an agent can't honour is an error. */
export interface CodingAgentOptions {
  model?: string;
  /** Another endpoint than the vendor's. With one, no key is needed. */
  baseUrl?: string;
  /** The variable that holds the key, where it is not the vendor's usual one. */
  apiKeyEnv?: string;
  /** The most model calls for one input. An agent that needs more fails. */
  maxTurns?: number;
  /** The only tools that it gets: by the agent's names, or as `shell`, `read`, `write`, `edit` and `skill`. */
  allowedTools?: readonly string[];
  /** Default: `bypassPermissions`, since nobody is there to approve, and the sandbox sets the bounds. */
  permissionMode?: PermissionMode;
  mcpServers?: Readonly<Record<string, McpServer>>;
  /** More variables for the agent, `setup` and `commandPasses`. */
  env?: Readonly<Record<string, string>>;
  /** The agent's program: a name on PATH, a path relative to the suite file, or under `docker()` one in the image. */
  executable?: string;
  /** Default: the strongest that works on this machine. */
  sandbox?: SandboxChoice;
  /** Folders of skills to install, in place of the workspace's own. `[]` installs none. */
  skillsFrom?: readonly string[];
  /** Variables of this process to hand on. */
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
  env: expecting("strings by name", STRINGS_BY_NAME),
  executable: textWhere(Boolean, "a name or a path"),
  sandbox: expecting("docker(), bubblewrap() or local()", v.object({ kind: oneOf(["docker", "bubblewrap", "local"]) })),
  skillsFrom: listOf(NOT_EMPTY, "a list of folders"),
  passEnv: NAMES,
  passHome: listOf(NOT_EMPTY, "a list of paths"),
};

/** What probes and skill trials need besides. Not part of the public API. Relative paths start from the suite's folder. */
export interface InternalOptions extends CodingAgentOptions {
  /** Skills, or folders of skills, to install on top of the others. They win a name. */
  extraSkills?: readonly string[];
  /** Names of skills not to install from the workspace or `skillsFrom`. */
  withoutSkills?: readonly string[];
  /** Written into the workspace before its first commit and `setup`, so they are no change. `null` deletes. */
  files?: Readonly<Record<string, string | Uint8Array | null>>;
  /** Paths that the sandbox must hide. The repository of a `{ ref }` workspace always is. `local()` can't. */
  hide?: readonly string[];
  /** Programs of this machine that must work in the sandbox. With any, the default sandbox is no container. */
  hostPrograms?: readonly string[];
  /** Ends the agent, with no error, once any skill has loaded; or, given names, one of these. */
  stopOnSkill?: boolean | readonly string[];
  /** For a live display. `turns` counts the model calls so far. */
  onTurn?(progress: { trial: number; turns: number }): void;
  /** A key or token for the agent's process alone. `variable` says which kind; default: the agent's API key. */
  credential?: { value: string; variable?: string };
}
