import { join, resolve } from "node:path";
import { SKILL_FILE } from "../../../agents/coding/skill-file.js";
import { realDisk } from "../../../platform/disk.js";
import { messageOf } from "../../../platform/errors.js";
import { isObject, type JsonObject } from "../../../platform/json.js";
import { decodeText } from "../../../platform/text.js";
import type { Warn } from "./locations.js";

interface PluginLocation {
  folder: string;
  scope: "plugin";
  plugin: string;
}

/** Another program's file. A broken one must not stop the scan of everything else. */
function readSettings(file: string, warn: Warn): JsonObject {
  const disk = realDisk();
  if (disk.resolve(file)?.kind !== "file") return {};
  try {
    const value: unknown = JSON.parse(decodeText(disk.read(file).bytes));
    return isObject(value) ? value : {};
  } catch (error) {
    const cause = error instanceof SyntaxError ? "it is not valid JSON" : messageOf(error);
    warn(`cannot read ${file}: ${cause}. The list of plugins may be wrong until it is mended.`);
    return {};
  }
}

/** The skill folders of Claude Code's enabled plugins. `projects` runs from the working folder up to its root. */
export function pluginLocations(claudeHome: string, cache: string, projects: string[], warn: Warn): PluginLocation[] {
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
    return [installs].flat().flatMap((install) => {
      if (!isObject(install) || typeof install.installPath !== "string") return [];
      if (typeof install.projectPath === "string" && !projects.includes(resolve(install.projectPath))) return [];
      const root = resolve(cache, install.installPath);
      const { skills = [] } = readSettings(join(root, ".claude-plugin/plugin.json"), warn);
      // A plugin may be one skill.
      const own =
        realDisk().resolve(join(root, "skills")) || !realDisk().resolve(join(root, SKILL_FILE)) ? "skills" : ".";
      const paths = [own, skills].flat().filter((path) => typeof path === "string");
      return paths.map((path): PluginLocation => ({ folder: resolve(root, path), scope: "plugin", plugin }));
    });
  });
}
