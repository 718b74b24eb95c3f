import { join } from "node:path";
import { codeOf, messageOf } from "../core/errors.js";
import { type Disk, type Entry, isWithin } from "./disk.js";
import { listSkillFiles, type SkillFiles } from "./files.js";
import type { Location } from "./locations.js";
import { SKILL_FILE } from "./skill.js";

/** A folder to search: an agent's location, or a path that the user gave. */
export type Root = Location | { folder: string; agent?: undefined; scope?: undefined; plugin?: undefined };

export interface FoundSkill {
  /** As it was first reached. */
  folder: string;
  /** Links to one folder are one skill. */
  real: string;
  /** The roots that reach it, each with its place in the order of precedence. */
  seenFrom: { root: Root; rank: number }[];
  listing: SkillFiles;
}

type Warn = (message: string) => void;
type Place = { folder: string; real: string };

/** How far a search goes on past a link that leaves its root, which could lead to the whole disk. */
const DEPTH_PAST_LINK = 3;
const SKIPPED = [".git", "node_modules"];
/** These take only `skills/<name>/SKILL.md`. The others are taken to search subfolders too. */
const ONE_LEVEL_AGENTS = ["claude-code", "gemini", "copilot"];

function search(disk: Disk, top: string, depth: number, warn: Warn): Place[] {
  const start = disk.resolve(top);
  if (start?.kind !== "folder") return [];
  const skills: Place[] = [];
  const visited = new Set([start.path]);
  const queue = [{ folder: top, real: start.path, depth }];
  for (const { folder, real, depth } of queue) {
    for (const { name, kind } of listOrWarn(disk, real, warn)) {
      if (name === SKILL_FILE && kind !== "folder") skills.push({ folder, real });
      else if (name.toLowerCase() === "skill.md" && kind === "file") {
        warn(`${join(folder, name)} was passed over: the file must be named ${SKILL_FILE}.`);
      }
      if (depth === 0 || kind === "file" || SKIPPED.includes(name)) continue;
      const target = kind === "link" ? disk.resolve(join(real, name)) : { path: join(real, name), kind };
      if (target?.kind !== "folder" || visited.has(target.path) || isWithin(target.path, real)) continue;
      visited.add(target.path);
      const left = isWithin(start.path, target.path) ? depth - 1 : Math.min(depth - 1, DEPTH_PAST_LINK);
      queue.push({ folder: join(folder, name), real: target.path, depth: left });
    }
  }
  return skills;
}

function listOrWarn(disk: Disk, folder: string, warn: Warn): Entry[] {
  try {
    return disk.list(folder);
  } catch (error) {
    warn(`cannot list ${folder} (${codeOf(error) ?? messageOf(error)}), so skills in it were not scanned.`);
    return [];
  }
}

/** Every skill under the roots, each once, with the list of its files. No file is read yet. */
export function findSkills(disk: Disk, roots: readonly Root[], warn: Warn): FoundSkill[] {
  const found = new Map<string, Omit<FoundSkill, "listing">>();
  for (const [rank, root] of roots.entries()) {
    const depth = ONE_LEVEL_AGENTS.includes(root.agent ?? "") ? 1 : Number.POSITIVE_INFINITY;
    for (const place of search(disk, root.folder, depth, warn)) {
      const skill = found.get(place.real) ?? { ...place, seenFrom: [] };
      skill.seenFrom.push({ root, rank });
      found.set(place.real, skill);
    }
  }
  const folders = new Set(found.keys());
  return [...found.values()].map((skill) => ({ ...skill, listing: listSkillFiles(disk, skill.real, folders) }));
}
