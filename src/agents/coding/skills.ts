import { createHash } from "node:crypto";
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  statSync,
} from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import type { CodingRecord } from "../../core/trace.js";
import { HarnessError } from "../../platform/errors.js";
import { isWithin } from "../../platform/paths.js";
import { isFile } from "../../platform/stat.js";
import { decodeText } from "../../platform/text.js";
import { copyTree, pathInside, writeFiles } from "../sandbox/copy.js";
import { realPath } from "../sandbox/paths.js";
import type { Scratch } from "../sandbox/scratch.js";
import { parseSkill, SKILL_FILE, skillFolder } from "./skill-file.js";
import { packFilesOf } from "./skill-pack.js";
import type { AgentSpec } from "./spec.js";

const SHARED_FOLDER = ".agents/skills";
const DEEPEST_GROUP = 4;

/** An agent may call a skill by its name or by its folder's. */
export type InstalledSkill = CodingRecord["skills_installed"][number] & { folder: string };

/** Paths are absolute. */
export interface SkillSources {
  /** These replace the workspace's own skills. */
  from: readonly string[] | undefined;
  extra: readonly string[];
  without: readonly string[];
}

type Found = { name: string; path: string; folder: string };

/** Puts the skills into the agent's own folder and removes other copies, so that the agent sees each skill once. */
export async function installSkills(
  spec: AgentSpec,
  scratch: Scratch,
  sources: SkillSources,
  note: (text: string) => void,
): Promise<InstalledSkill[]> {
  const { workspace } = scratch.folders;
  const own = (folders: readonly string[]): Found[] =>
    folders
      .flatMap((folder) => skillsIn(join(workspace, folder)))
      .filter(({ path }) => isWithin(workspace, realPath(path) ?? path));
  const base = sources.from?.flatMap(skillsAt) ?? own([...new Set([...spec.skillFolders, SHARED_FOLDER])]);
  const all = [...sources.extra.flatMap(skillsAt), ...base.filter(({ name }) => !sources.without.includes(name))];
  const chosen = all.filter(
    (skill) => all.find(({ name, folder }) => name === skill.name || folder === skill.folder) === skill,
  );
  // Skills that are already in that folder stay untouched, since they may share files that lie beside them.
  const inPlace = chosen.filter(({ path }) => isWithin(join(workspace, spec.skillHome), path));
  const staying = new Set(inPlace.map(({ path }) => realPath(path)));
  const visible = own(spec.skillFolders).filter(({ path }) => !staying.has(realPath(path)));
  const toRemove = sources.from ? spec.skillFolders : visible.map(({ path }) => relative(workspace, path));

  for (const { name, path } of chosen) {
    const skill = parseSkill(path, decodeText(readFileSync(join(path, SKILL_FILE)), { keepBom: true }));
    const obstacle = spec.skills.notLoaded?.find((one) => one.applies(skill, ""));
    if (obstacle) note(`${spec.title} skips the skill '${name}', since it ${obstacle.reason}.`);
  }

  const moving = chosen.filter((skill) => !inPlace.includes(skill));
  return [...inPlace, ...(await moveIntoWorkspace(moving, toRemove, spec.skillHome, scratch))]
    .map(({ name, path, folder }) => ({ name, sha256: hashOfSkill(path), folder }))
    .sort((left, right) => (left.name < right.name ? -1 : 1));
}

/** The skills go by way of a folder outside the workspace, since a source may be among the paths to remove. */
async function moveIntoWorkspace(
  skills: readonly Found[],
  toRemove: readonly string[],
  skillHome: string,
  { root, folders: { workspace } }: Scratch,
): Promise<Found[]> {
  for (const { path, folder } of skills) {
    // A skill may be a stranger's, so its links must not bring this machine's files into the sandbox.
    await copyTree(path, join(root, "skills", folder), { follow: "none", skip: (name) => name === ".git" });
  }
  const linked = skills.flatMap(({ path, folder }) =>
    packFilesOf(path).map(({ place, source }) => ({
      path: join(skillHome, folder, place),
      content: readFileSync(source),
      mode: statSync(source).mode,
    })),
  );
  const cleared = [...toRemove, ...skills.map(({ folder }) => join(skillHome, folder))];
  writeFiles(workspace, Object.fromEntries(cleared.map((path) => [path, null])));
  const moved = skills.map((skill) => {
    const path = pathInside(workspace, join(skillHome, skill.folder));
    mkdirSync(dirname(path), { recursive: true });
    renameSync(join(root, "skills", skill.folder), path);
    return { ...skill, path };
  });
  for (const { path, content, mode } of linked) {
    // A file of the project's own is never replaced.
    if (!isWithin(workspace, join(workspace, path)) || isFile(pathInside(workspace, path))) continue;
    writeFiles(workspace, { [path]: content });
    chmodSync(pathInside(workspace, path), mode | 0o200);
  }
  return moved;
}

function skillsAt(given: string): Found[] {
  if (!existsSync(given))
    throw new HarnessError(`there are no skills at ${given}. Its path is relative to the suite file.`);
  // A skill from outside the workspace is installed under its own name, whatever its folder was called.
  return skillsIn(skillFolder(given)).map((skill) =>
    /^[\p{L}\p{N}][\p{L}\p{N}_.-]{0,63}$/u.test(skill.name) ? { ...skill, folder: skill.name } : skill,
  );
}

/** Returns the folder itself if it is a skill, and else the skills below it. */
function skillsIn(path: string, depth = 0): Found[] {
  if (depth > DEEPEST_GROUP || realPath(path) === undefined || !statSync(path).isDirectory()) return [];
  const file = join(path, SKILL_FILE);
  if (realPath(file) !== undefined && statSync(file).isFile()) {
    return [{ name: parseSkill(path, decodeText(readFileSync(file))).name, path, folder: basename(path) }];
  }
  const names = readdirSync(path).filter((name) => name !== ".git" && name !== "node_modules");
  return names.sort().flatMap((name) => skillsIn(join(path, name), depth + 1));
}

/** The hash ignores CRLF line ends, so that a baseline holds across systems. */
export function hashOfSkill(folder: string): string {
  const hash = createHash("sha256");
  const visit = (parent: string): void => {
    const entries = readdirSync(parent, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
    for (const entry of entries.filter(({ name }) => name !== "__pycache__" && name !== ".DS_Store")) {
      const path = join(parent, entry.name);
      if (entry.isDirectory()) visit(path);
      else {
        const content = entry.isFile() ? readFileSync(path, "latin1").replaceAll("\r\n", "\n") : readlinkSync(path);
        hash.update(`${relative(folder, path).replaceAll("\\", "/")}\0${content.length}\0`).update(content, "latin1");
      }
    }
  };
  visit(folder);
  return hash.digest("hex");
}
