// The options of a suite that steer its agent, in a form that is the same on every machine.
import { readFileSync } from "node:fs";
import { isAbsolute, join, relative } from "node:path";
import type { WorkspaceOptions } from "../../../core/agent.js";
import { type JsonObject, toJsonValue, tryParseJson } from "../../../platform/json.js";
import { objectOf } from "../../../platform/json-fields.js";
import { ancestorsOf, folderHolding, isWithin } from "../../../platform/paths.js";
import { isFile } from "../../../platform/stat.js";
import { isCredentialVariable } from "../../../redact/secret-names.js";
import { SECRET_REPLACEMENT } from "../../../redact/secrets.js";
import { mapText } from "../../../redact/trace-content.js";
import type { InternalOptions } from "../options.js";
import type { AgentSpec } from "../spec.js";
import { pathsIn } from "./mentions.js";

const LOOPBACK_PORT = /(?<=\/\/(?:localhost|127\.0\.0\.1|\[::1\]|host\.docker\.internal)):\d+/g;

export function trackedOptions(
  spec: AgentSpec,
  options: InternalOptions,
  { workspace, services, skillsFrom = options.skillsFrom }: WorkspaceOptions,
  suiteDir: string,
): JsonObject {
  const { model, maxTurns, allowedTools, permissionMode, args, plugins, env, sandbox } = options;
  const project = folderHolding(".git", suiteDir) ?? suiteDir;
  const docker = sandbox?.kind === "docker" ? sandbox : undefined;
  const servers = Object.entries(options.mcpServers ?? {}).map(([name, server]) => [
    name,
    "url" in server ? { ...server, headers: withoutKeys(server.headers) } : { ...server, env: withoutKeys(server.env) },
  ]);
  const all = {
    ...{ model, maxTurns, allowedTools, permissionMode, args, plugins, skillsFrom, workspace, env: withoutKeys(env) },
    mcpServers: servers.length > 0 ? Object.fromEntries(servers) : undefined,
    services,
    version: docker?.agentVersion ?? pinnedVersion(spec, suiteDir, project),
    image: docker?.image,
  };
  const portable = (text: string): string => {
    if (!isAbsolute(text) || text.includes(" "))
      return text.replaceAll(project, "<project>").replace(LOOPBACK_PORT, "");
    return isWithin(project, text) ? relative(suiteDir, text).replaceAll("\\", "/") : "<outside the project>";
  };
  return mapText(toJsonValue(all), portable, false) as JsonObject;
}

/** Lists the words of a suite's options that may name files of the workspace, such as an MCP server's script. */
export function commandWords({ args = [], mcpServers = {} }: InternalOptions): string[] {
  const servers = Object.values(mcpServers).flatMap((one) => ("url" in one ? [] : [one.command, ...(one.args ?? [])]));
  return pathsIn([...args, ...servers].join("\n"));
}

/** A check with no key may set such a variable to anything. */
function withoutKeys(variables: Readonly<Record<string, string | undefined>> | undefined): object | undefined {
  const isKey = (name: string): boolean =>
    isCredentialVariable(name.replaceAll("-", "_")) || /^authorization$/i.test(name);
  const entries = Object.entries(variables ?? {}).map(([name, value]) => [
    name,
    isKey(name) ? SECRET_REPLACEMENT : (value ?? ""),
  ]);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** The version of the agent that the project's package.json asks for. */
function pinnedVersion({ npm }: AgentSpec, suiteDir: string, project: string): unknown {
  const files = ancestorsOf(suiteDir).flatMap((folder) =>
    isWithin(project, folder) ? join(folder, "package.json") : [],
  );
  return files
    .filter(isFile)
    .map((file) => objectOf(tryParseJson(readFileSync(file, "utf8"))))
    .map(({ dependencies, devDependencies }) => objectOf(devDependencies)[npm.name] ?? objectOf(dependencies)[npm.name])
    .findLast((version) => version !== undefined);
}
