import { existsSync, readFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { messageOf } from "../../../platform/errors.js";
import { isObject, type JsonObject } from "../../../platform/json.js";
import { objectOf, objectsOf } from "../../../platform/json-fields.js";
import { isFile } from "../../../platform/stat.js";
import { decodeText } from "../../../platform/text.js";
import { SKILL_FILE } from "../skill-file.js";
import type { Machine, SkillLocation } from "../skill-rules.js";
import type { LaunchRequest } from "../spec.js";

/** These files belong to another program, so a broken one must not stop the scan of everything else. */
function readSettings(file: string, warn: Machine["warn"]): JsonObject {
  try {
    return isFile(file) ? objectOf(JSON.parse(decodeText(readFileSync(file)))) : {};
  } catch (error) {
    const cause = error instanceof SyntaxError ? "it is not valid JSON" : messageOf(error);
    warn(`cannot read ${file}: ${cause}. The list of plugins may be wrong until it is fixed.`);
    return {};
  }
}

/** Lists the plugins that are installed and switched on. */
export function enabledPlugins(claudeHome: string, machine: Machine): { name: string; folder: string }[] {
  const { env, repository: projects, warn } = machine;
  const cache = env.CLAUDE_CODE_PLUGIN_CACHE_DIR || join(claudeHome, "plugins");
  const { plugins } = readSettings(join(cache, "installed_plugins.json"), warn);
  if (!isObject(plugins)) return [];
  const switches = projects
    .flatMap((folder) => [join(folder, ".claude/settings.local.json"), join(folder, ".claude/settings.json")])
    .concat(join(claudeHome, "settings.json"))
    .map((file) => readSettings(file, warn).enabledPlugins)
    .filter(isObject);
  return Object.entries(plugins).flatMap(([id, installs]) => {
    if (!switches.find((enabled) => Object.hasOwn(enabled, id))?.[id]) return [];
    const plugin = id.replace(/@[^@]*$/, "");
    return objectsOf(installs).flatMap((install) => {
      if (typeof install.installPath !== "string") return [];
      if (typeof install.projectPath === "string" && !projects.includes(resolve(install.projectPath))) return [];
      return { name: plugin, folder: resolve(cache, install.installPath) };
    });
  });
}

/** Lists the skill folders of Claude Code's enabled plugins. */
export function pluginSkills(claudeHome: string, machine: Machine): SkillLocation[] {
  return enabledPlugins(claudeHome, machine).flatMap(({ name: plugin, folder: root }) => {
    const { skills = [] } = readSettings(join(root, ".claude-plugin/plugin.json"), machine.warn);
    // A plugin's root folder may itself be a skill.
    const own = existsSync(join(root, "skills")) || !existsSync(join(root, SKILL_FILE)) ? "skills" : ".";
    const paths = [own, skills].flat().filter((path) => typeof path === "string");
    return paths.map((path): SkillLocation => ({ folder: resolve(root, path), scope: "plugin", plugin }));
  });
}

/** Lists the MCP servers of a trial's options, project and plugins, as Claude Code names them. */
export function serverNames({ mcpServers, plugins, readSettings: read }: LaunchRequest): string[] {
  const namesIn = (settings: JsonObject): string[] => Object.keys(objectOf(settings.mcpServers ?? settings));
  const ofPlugins = plugins.flatMap((folder) => {
    const { name = basename(folder), mcpServers: own } = read(`${folder}/.claude-plugin/plugin.json`);
    const listed = [".mcp.json", own]
      .flat()
      .map((one) => (typeof one === "string" ? read(`${folder}/${one}`) : objectOf(one)));
    return listed.flatMap(namesIn).map((server) => `plugin_${name}_${server}`);
  });
  return [...Object.keys(mcpServers), ...namesIn(read(".mcp.json")), ...ofPlugins];
}
