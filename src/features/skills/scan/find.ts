import { join } from "node:path";
import { SKILL_FILE } from "../../../agents/coding/skill-file.js";
import { codeOf, messageOf } from "../../../platform/errors.js";
import { isWithin } from "../../../platform/paths.js";
import type { Disk, Entry } from "./disk.js";
import { listSkillFiles, type SkillFiles } from "./files.js";
import type { Location, Warn } from "./locations.js";

/** A root is a folder to search. It is an agent's location, or a path that the user gave. */
export type Root = Partial<Location> & { folder: string };

export interface FoundSkill {
  /** This is the path by which the skill was first reached. */
  folder: string;
  /** Several links to one real folder count as one skill. */
  real: string;
  /** These roots reach the skill. `rank` is a root's place in the order of precedence. */
  seenFrom: { root: Root; rank: number }[];
  contents: SkillFiles;
}

type Place = { folder: string; real: string };

/** A link that leaves its root could lead to the whole disk, so the search goes only this deep past it. */
export const DEPTH_PAST_LINK = 3;
const SKIPPED = [".git", "node_modules"];

function search(disk: Disk, { folder: top, limits = {} }: Root, warn: Warn): Place[] {
  const start = disk.resolve(top);
  if (start?.kind !== "folder") return [];
  const skills: Place[] = [];
  const visited = new Set([start.path]);
  const queue = [{ folder: top, real: start.path, depth: limits.depth ?? Number.POSITIVE_INFINITY }];
  for (const { folder, real, depth } of queue) {
    const entries = listOrWarn(disk, real, warn);
    const isSkill = entries.some(({ name, kind }) => name === SKILL_FILE && kind !== "folder");
    if (isSkill) skills.push({ folder, real });
    for (const { name, kind } of isSkill && limits.skipsNestedSkills ? [] : entries) {
      if (!isSkill && name.toLowerCase() === "skill.md" && kind === "file") {
        warn(`${join(folder, name)} was skipped: the file must be named ${SKILL_FILE}.`);
      }
      if (depth === 0 || kind === "file" || SKIPPED.includes(name) || (name.startsWith(".") && limits.skipsDotFolders))
        continue;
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

/** Finds every skill under the roots once, and lists its files. No file is read yet. */
export function findSkills(disk: Disk, roots: readonly Root[], warn: Warn): FoundSkill[] {
  const found = new Map<string, Omit<FoundSkill, "contents">>();
  for (const [rank, root] of roots.entries()) {
    for (const place of search(disk, root, warn)) {
      const skill = found.get(place.real) ?? { ...place, seenFrom: [] };
      skill.seenFrom.push({ root, rank });
      found.set(place.real, skill);
    }
  }
  const folders = new Set(found.keys());
  return [...found.values()].map((skill) => ({ ...skill, contents: listSkillFiles(disk, skill.real, folders) }));
}
