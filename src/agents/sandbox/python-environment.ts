// A virtual environment names its own folder, its interpreter and its editable packages by absolute paths.
import { lstatSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { listFolder, readText } from "../../platform/files.js";
import { isFile } from "../../platform/stat.js";
import { escapeRegExp } from "../../platform/text.js";
import { realPath } from "./paths.js";

export function isVirtualEnvironment(folder: string): boolean {
  return isFile(join(folder, "pyvenv.cfg"));
}

/** Lists the folder of the Python that an environment was made from, as it is named and where that leads. */
export function interpreterOf(environment: string): string[] {
  const home = /^home *= *(.+?)\s*$/m.exec(readText(join(environment, "pyvenv.cfg")) ?? "")?.[1];
  const real = realPath(join(environment, "bin/python"));
  const prefixes = [home ?? [], real ? dirname(real) : []].flat().map((bin) => dirname(bin));
  // Only an installation is shown. A `home` of ~/.local/bin must not show all of ~/.local.
  const isInstallation = (prefix: string): boolean =>
    listFolder(join(prefix, "lib")).some((name) => isFile(join(prefix, "lib", name, "os.py")));
  return [...(home ? [home] : []), ...prefixes.filter(isInstallation)];
}

/** Lists the files in which an environment says where its editable packages are. */
export function editableRecords(environment: string): string[] {
  const versions = listFolder(join(environment, "lib")).map((name) => `lib/${name}`);
  return [...versions, "Lib"].flatMap((library) => {
    const folder = join(environment, library, "site-packages");
    const names = listFolder(folder).filter((name) => /\.pth$|^_+editable.*\.py$/.test(name));
    return names.map((name) => join(folder, name)).filter(isFile);
  });
}

/** Points the environments in a project's copy at that copy. Otherwise its tests would run the original's code. */
export function adoptEnvironments(copy: string, original: string, inside: string): void {
  const spellings = [original, realPath(original) ?? original].map((path) => escapeRegExp(bytesOf(path)));
  const pattern = new RegExp(`(?<![\\w./-])(?:${spellings.join("|")})(?=[/\\\\"'\\r\\n]|$)`, "g");
  const environments = listFolder(copy).map((name) => join(copy, name));
  for (const environment of environments.filter(isVirtualEnvironment)) {
    const scripts = listFolder(join(environment, "bin")).map((name) => join(environment, "bin", name));
    for (const path of [...scripts, ...editableRecords(environment)]) {
      // A link on the way may lead to the user's own files.
      if (realPath(path) !== path || !lstatSync(path).isFile()) continue;
      const text = readFileSync(path, "latin1");
      const moved = text.includes("\0") ? text : text.replace(pattern, () => bytesOf(inside));
      if (moved !== text) writeFileSync(path, moved, "latin1");
    }
  }
}

function bytesOf(path: string): string {
  return Buffer.from(path).toString("latin1");
}
