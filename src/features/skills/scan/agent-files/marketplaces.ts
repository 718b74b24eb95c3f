// Reads which plugins a marketplace keeps in its own folder.
import { join, resolve } from "node:path";
import { type JsonObject, tryParseJson } from "../../../../platform/json.js";
import { objectOf, objectsOf, stringOf } from "../../../../platform/json-fields.js";
import { isWithin } from "../../../../platform/paths.js";
import { type Disk, hasFile, textAt } from "../disk.js";
import { MANIFEST_FOLDERS } from "./plugins.js";

const MARKETPLACES = [...MANIFEST_FOLDERS, ".agents/plugins"].map((folder) => `${folder}/marketplace.json`);

export function marketplacesIn(disk: Disk, folder: string): string[] {
  return MARKETPLACES.filter((file) => hasFile(disk, folder, file)).map((file) => join(folder, file));
}

/** An entry can say all that a manifest can, so a plugin that has one needs no other. */
export function listedPlugins(disk: Disk, root: string): { folder: string; entry: JsonObject }[] {
  return marketplacesIn(disk, root).flatMap((file) => {
    const { plugins, metadata } = objectOf(tryParseJson(textAt(disk, file)));
    const pluginRoot = stringOf(objectOf(metadata).pluginRoot);
    return objectsOf(plugins).flatMap((entry) => {
      const { source, path } = objectOf(entry.source);
      const local = source === "local" ? path : entry.source;
      if (typeof local !== "string") return [];
      return [...new Set([resolve(root, local), resolve(root, pluginRoot, local)])]
        .filter((folder) => isWithin(root, folder) && disk.resolve(folder)?.kind === "folder")
        .map((folder) => ({ folder, entry }));
    });
  });
}
