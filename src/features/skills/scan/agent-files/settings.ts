// Reads the settings of hooks and MCP servers, in the forms of all the agents.
import { basename } from "node:path";
import {
  isObject,
  type Json,
  type JsonObject,
  MAX_DEPTH,
  nestsDeeperThan,
  tryParseJson,
} from "../../../../platform/json.js";
import { objectOf } from "../../../../platform/json-fields.js";

export interface Settings {
  /** These are the strings as the agent gets them, with a command joined to its arguments. Only JSON has them. */
  values?: { value: string; written: string }[];
  /** These are the events that have hooks. */
  hooks: string[];
  servers: string[];
}

/** A rule that forbids `curl … | sh` or the reading of `~/.ssh` runs nothing. */
const RULES = new Set(["permissions", "permission", "sandbox", "excludeTools", "disabledTools"]);
/** Both match strings too, so that what only looks like a comment or a comma in one is kept. */
const COMMENT = /("(?:[^"\\\n]|\\.){0,4000}"?)|\/\/.*|\/\*[\s\S]*?(?:\*\/|$)/g;
const LAST_COMMA = /("(?:[^"\\\n]|\\.){0,4000}"?)|,(?=\s*[\]}])/g;
/** Claude Code keeps the user's MCP servers in a file that also holds its history and logins. */
export const CLAUDE_STATE = ".claude.json";

export function readSettings(path: string, text: string): Settings {
  const parsed = parse(text);
  const name = basename(path);
  if (name === CLAUDE_STATE) {
    const scopes = serversInState(parsed);
    return {
      values: scopes.flatMap((servers) => valuesIn(Object.values(servers))),
      hooks: [],
      servers: [...new Set(scopes.flatMap(Object.keys))],
    };
  }
  if (parsed === undefined) return { hooks: tablesIn(text, "hooks"), servers: tablesIn(text, "mcp_servers") };
  const { hooks, mcpServers, mcp, servers } = objectOf(parsed);
  // A plugin's .mcp.json may list its servers with no key above them.
  const listed = objectOf(mcpServers ?? mcp ?? servers ?? (name === ".mcp.json" ? parsed : undefined));
  return {
    values: valuesIn(parsed, true),
    hooks: Object.keys(objectOf(hooks)).filter((event) => Array.isArray(objectOf(hooks)[event])),
    servers: Object.keys(listed).filter((server) => isObject(listed[server])),
  };
}

/** Returns the text without the parts that run nothing, to be searched for the names of scripts. */
export function runnableText(path: string, text: string): string {
  const parsed = parse(text);
  if (basename(path) === CLAUDE_STATE) return JSON.stringify(serversInState(parsed), null, 1);
  if (!isObject(parsed)) return text;
  return JSON.stringify(Object.fromEntries(Object.entries(parsed).filter((entry) => !isRule(entry))), null, 1);
}

/** Lists the paths and patterns of the files that OpenCode adds to its instructions. It allows comments in its JSON. */
export function instructionsIn(path: string, text: string): string[] {
  if (!/^opencode\.jsonc?$/.test(basename(path))) return [];
  const strict = text.replace(COMMENT, "$1").replace(LAST_COMMA, "$1");
  return [objectOf(parse(strict)).instructions].flat().filter((word) => typeof word === "string");
}

function parse(text: string): Json | undefined {
  return nestsDeeperThan(text, MAX_DEPTH) ? undefined : tryParseJson(text);
}

function serversInState(state: Json | undefined): JsonObject[] {
  const { projects, ...user } = objectOf(state);
  return [user, ...Object.values(objectOf(projects))].map((scope) => objectOf(objectOf(scope).mcpServers));
}

/** A hook or a server that is only named like a rule still runs. */
function isRule([key, value]: [string, Json]): boolean {
  return RULES.has(key) && !Object.hasOwn(objectOf(value), "command");
}

function valuesIn(json: Json, isTop = false): NonNullable<Settings["values"]> {
  if (typeof json === "string") return [{ value: json, written: json }];
  if (Array.isArray(json)) return json.flatMap((item) => valuesIn(item));
  if (!isObject(json)) return [];
  const { command, args, ...rest } = json;
  const words = [command ?? [], args ?? []].flat(2);
  const strings = words.filter((word) => typeof word === "string");
  const longest = strings.reduce((most, word) => (word.length > most.length ? word : most), "");
  const others = Object.entries(rest).flatMap((entry) => (isTop && isRule(entry) ? [] : [entry[1]]));
  return [
    ...(strings.length > 0 ? [{ value: strings.join(" "), written: longest }] : []),
    ...valuesIn([...words.filter((word) => typeof word !== "string"), ...others]),
  ];
}

/** Lists the names of TOML tables such as `[mcp_servers.docs]`. */
function tablesIn(text: string, parent: string): string[] {
  const headers = text.matchAll(
    new RegExp(`^[ \\t]{0,20}\\[{1,2}${parent}\\.(?:"([^"\\n]{1,200})"|([\\w-]{1,200}))`, "gm"),
  );
  return [...new Set(Array.from(headers, ([, quoted, bare]) => quoted ?? bare ?? ""))].filter(
    (name) => name !== "state",
  );
}
