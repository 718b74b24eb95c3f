import { basename, join } from "node:path";
import { enabledPlugins } from "../../../../agents/coding/claude-code/plugins.js";
import type { Machine } from "../../../../agents/coding/skill-rules.js";
import { escapeRegExp } from "../../../../platform/text.js";
import { type Disk, subfolders, textAt } from "../disk.js";
import { AGENT_PLACES } from "./places.js";

export interface InstalledPlugin {
  agent: string;
  name: string;
  folder: string;
}

/** Lists the plugins of Claude Code and Codex that are switched on, and the extensions of Gemini CLI. */
export function installedPlugins(disk: Disk, machine: Machine): InstalledPlugin[] {
  return AGENT_PLACES.flatMap(({ agent, userFolder }) => {
    const own = userFolder(machine);
    const find = FINDERS[agent];
    return find ? find(own, disk, machine).map((plugin) => ({ ...plugin, agent })) : [];
  });
}

type Finder = (userFolder: string, disk: Disk, machine: Machine) => Omit<InstalledPlugin, "agent">[];

const FINDERS: Partial<Record<string, Finder>> = {
  "claude-code": (own, _, machine) => enabledPlugins(own, machine),
  gemini: (own, disk) =>
    subfolders(disk, join(own, "extensions")).map((folder) => ({ name: basename(folder), folder })),
  codex: codexPlugins,
};

/** Codex keeps them as `plugins/cache/MARKETPLACE/NAME/VERSION`, and uses the version `local`, or else the newest. */
function codexPlugins(own: string, disk: Disk): ReturnType<Finder> {
  const config = textAt(disk, join(own, "config.toml"));
  return subfolders(disk, join(own, "plugins/cache")).flatMap((marketplace) =>
    subfolders(disk, marketplace).flatMap((plugin) => {
      const name = basename(plugin);
      const id = escapeRegExp(`${name}@${basename(marketplace)}`);
      if (new RegExp(`${id}["'](?:\\][^[]*|\\s*=\\s*\\{[^}]*|\\.)\\benabled\\s*=\\s*false`).test(config)) return [];
      const versions = subfolders(disk, plugin).sort((left, right) =>
        left.localeCompare(right, "en", { numeric: true }),
      );
      const folder = versions.find((version) => basename(version) === "local") ?? versions.at(-1);
      return folder === undefined ? [] : { name, folder };
    }),
  );
}
