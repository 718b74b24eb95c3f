// Reads the settings of hooks and MCP servers, in the forms of all the agents.
import { basename } from "node:path";
import { isObject, type Json, MAX_DEPTH, nestsDeeperThan, tryParseJson } from "../../../../platform/json.js";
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
/** Claude Code keeps the user's MCP servers in a file that also holds its history and logins. */
export const CLAUDE_STATE = ".claude.json";

export function readSettings(path: string, text: string): Settings {
  const parsed = nestsDeeperThan(text, MAX_DEPTH) ? undefined : tryParseJson(text);
  const name = basename(path);
  if (name === CLAUDE_STATE) {
    const { projects, ...user } = objectOf(parsed);
    const scopes = [user, ...Object.values(objectOf(projects))].map((scope) => objectOf(objectOf(scope).mcpServers));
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

function valuesIn(json: Json, isTop = false): NonNullable<Settings["values"]> {
  if (typeof json === "string") return [{ value: json, written: json }];
  if (Array.isArray(json)) return json.flatMap((item) => valuesIn(item));
  if (!isObject(json)) return [];
  const { command, args, ...rest } = json;
  const words = [command ?? [], args ?? []].flat(2);
  const strings = words.filter((word) => typeof word === "string");
  const longest = strings.reduce((most, word) => (word.length > most.length ? word : most), "");
  // A hook or a server that is only named like a rule still runs.
  const isRule = ([key, value]: [string, Json]): boolean =>
    isTop && RULES.has(key) && !Object.hasOwn(objectOf(value), "command");
  const others = Object.entries(rest).flatMap((entry) => (isRule(entry) ? [] : [entry[1]]));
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
