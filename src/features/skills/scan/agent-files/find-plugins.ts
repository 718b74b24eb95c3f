// Finds the plugins under a path: by their own files, by a marketplace's list, and behind links.
import { basename, dirname } from "node:path";
import { groupBy } from "../../../../platform/group-by.js";
import { isWithin } from "../../../../platform/paths.js";
import { type Disk, realPathOn, subfolders } from "../disk.js";
import { DEPTH_PAST_LINK } from "../find.js";
import type { Collector, Plugin } from "./collector.js";
import { listedPlugins } from "./marketplaces.js";
import { AGENT_PLACES, PACKAGES } from "./places.js";
import { isPlugin, pluginAt } from "./plugins.js";

/** `folders` are `top` and those below it. A plugin that several paths reach is listed once. */
export function findPlugins(collector: Collector, top: string, folders: readonly string[]): Plugin[] {
  const { disk, skillFolders } = collector;
  const real = (path: string): string => realPathOn(disk, path);
  const outsideSkills = folders.filter((folder) => !skillFolders.has(real(folder)));
  const all = [...folders, ...foldersPastLinks(disk, real(top), outsideSkills)];
  const listed = all.flatMap((root) =>
    listedPlugins(disk, root).filter(({ folder }) => {
      // A stranger's entry must not turn any folder of the disk into a plugin, all of which is read.
      const [from, to] = [real(root), real(folder)];
      if (isWithin(from, to) || (!isWithin(to, from) && isPlugin(disk, folder, true, skillFolders))) return true;
      collector.addUnread(folder, "it is a link out of the marketplace, to a folder that is no plugin", { top: root });
      return false;
    }),
  );
  const entries = groupBy(listed, ({ folder }) => real(folder));
  const isFound = (folder: string): boolean =>
    entries.has(real(folder)) ||
    (!AGENT_PLACES.some((places) => places.folder === basename(folder)) &&
      isPlugin(disk, folder, folder === top || basename(dirname(folder)) === "plugins", skillFolders));
  const found = groupBy([...all, ...listed.map(({ folder }) => folder)].filter(isFound), real);
  return Array.from(found, ([path, [folder]]) =>
    pluginAt(
      disk,
      folder,
      entries.get(path)?.map(({ entry }) => entry),
    ),
  );
}

/** Lists the links in these folders, and the folders behind those that lead out of `top`, as deep as skills are sought. */
function foldersPastLinks(disk: Disk, top: string, folders: readonly string[]): string[] {
  const below = (folder: string): string[] => subfolders(disk, folder).filter((one) => !PACKAGES.test(basename(one)));
  const entered = new Set<string>();
  const found: string[][] = [];
  let level = folders.flatMap((folder) => {
    const plain = new Set(subfolders(disk, folder, { withLinks: false }));
    return below(folder).filter((one) => !plain.has(one));
  });
  for (let depth = 0; depth <= DEPTH_PAST_LINK; depth++) {
    const reached = level.map((folder) => ({ folder, real: realPathOn(disk, folder) }));
    // A link to a folder above would bring in all that lies beside the given path.
    const kept = reached.filter(({ real }) => !isWithin(real, top));
    found.push(kept.map(({ folder }) => folder));
    level = kept.flatMap(({ folder, real }) =>
      isWithin(top, real) || entered.size === entered.add(real).size ? [] : below(folder),
    );
  }
  return found.flat();
}
