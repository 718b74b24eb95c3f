// A skill may link to files beside it in its pack, such as `../../tools/x.md`. They must come along when it is installed.
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { ancestorsOf, isWithin } from "../../platform/paths.js";
import { isFile } from "../../platform/stat.js";
import { realPath } from "../sandbox/paths.js";
import { pathsIn } from "./inputs/mentions.js";

/** `place` is where the skill expects the file, from its own folder. `source` is a real path. */
export type PackFile = { place: string; source: string };

/** Lists the files outside a skill's folder, and inside its pack, that it links to. */
export function packFilesOf(skill: string): PackFile[] {
  return linksOf(skill).files;
}

/** Lists the paths of those files, and of any that the skill links to in vain, as after one was deleted. */
export function packPathsOf(skill: string): string[] {
  const { files, missing } = linksOf(skill);
  return [...files.map(({ source }) => source), ...missing];
}

function linksOf(given: string): { files: PackFile[]; missing: string[] } {
  const skill = realPath(given) ?? given;
  const pack = packOf(skill);
  const found = new Map<string, string>();
  const missing: string[] = [];
  const own = readdirSync(skill, { recursive: true, withFileTypes: true });
  const add = (path: string): void => {
    const source = realPath(path);
    if (source === undefined && isWithin(pack, path)) missing.push(path);
    if (source === undefined || !isFile(source) || isWithin(skill, source) || found.has(path)) return;
    // The skill may be a stranger's, and hidden files hold logins and keys.
    const isHidden = (name: string): boolean => name.startsWith(".");
    if (!isWithin(pack, source) || relative(pack, source).split(sep).some(isHidden)) return;
    found.set(path, source);
    addLinksOf(path);
  };
  const addLinksOf = (file: string): void => {
    const words = file.endsWith(".md") ? pathsIn(readFileSync(file, "utf8")) : [];
    for (const word of words) add(resolve(dirname(file), word.replace(/^\/+/, "")));
  };
  for (const entry of own) {
    const path = join(entry.parentPath, entry.name);
    if (relative(skill, path).split(sep).includes("node_modules")) continue;
    if (entry.isSymbolicLink()) add(realPath(path) ? path : resolve(entry.parentPath, readlinkSync(path)));
    else if (entry.isFile()) addLinksOf(path);
  }
  return { files: Array.from(found, ([path, source]) => ({ place: relative(skill, path), source })), missing };
}

/** A pack is the folder that holds `skills`. The user's home and an agent's folder in it hold far more than a pack. */
export function packOf(skill: string): string {
  const skills = ancestorsOf(dirname(skill)).findLast((folder) => basename(folder) === "skills");
  if (skills === undefined) return skill;
  const [pack, home] = [dirname(skills), realPath(homedir()) ?? homedir()];
  const isUsers = isWithin(pack, home) || /^\.[^\\/]+(?:[\\/](?:agent|opencode))?$/.test(relative(home, pack));
  return isUsers ? skills : pack;
}
