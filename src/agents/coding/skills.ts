import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, readlinkSync, renameSync, statSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { ToolError } from "../../core/errors.js";
import { decodeText } from "../../core/text.js";
import type { CodingRecord } from "../../core/trace.js";
import { copyTree, pathInside, writeFiles } from "../../sandbox/copy.js";
import { isWithin, realPath } from "../../sandbox/paths.js";
import type { Scratch } from "../../sandbox/scratch.js";
import { parseSkill, SKILL_FILE, skillFolder } from "../../skills/skill.js";
import type { AgentSpec } from "./spec.js";

const SHARED_FOLDER = ".agents/skills";
const DEEPEST_GROUP = 4;

/** An agent may call a skill by its name or by its folder's. */
export type InstalledSkill = CodingRecord["skills_installed"][number] & { folder: string };

/** Paths are absolute. */
export interface SkillSources {
  /** In place of the workspace's own. */
  from: readonly string[] | undefined;
  extra: readonly string[];
  without: readonly string[];
}

type Found = { name: string; path: string; folder: string };

/** Puts the skills into the agent's own folder, and clears the others that it would read, so that each is there once. */
export async function installSkills(
  spec: AgentSpec,
  scratch: Scratch,
  sources: SkillSources,
): Promise<InstalledSkill[]> {
  const { workspace } = scratch.folders;
  const usual = (): Found[] =>
    [...new Set([...spec.skillFolders, SHARED_FOLDER])]
      .flatMap((folder) => skillsIn(join(workspace, folder)))
      .filter(({ path }) => isWithin(workspace, realPath(path) ?? path));
  const base = sources.from?.flatMap(givenSkills) ?? usual();
  const all = [...sources.extra.flatMap(givenSkills), ...base.filter(({ name }) => !sources.without.includes(name))];
  const chosen = all.filter(
    (skill) => all.find(({ name, folder }) => name === skill.name || folder === skill.folder) === skill,
  );

  const home = join(workspace, spec.skillHome);
  const isInPlace = (skill: Found): boolean => skill.path === join(home, skill.folder);
  const isAsItShouldBe = !sources.from && chosen.length === base.length && chosen.every(isInPlace);
  if (!isAsItShouldBe) await replaceSkills(spec, scratch, chosen);
  return chosen
    .map(({ name, folder }) => ({ name, sha256: hashOf(join(home, folder)), folder }))
    .sort((left, right) => (left.name < right.name ? -1 : 1));
}

async function replaceSkills(spec: AgentSpec, { root, folders }: Scratch, skills: readonly Found[]): Promise<void> {
  // The sources may be the very folders that are cleared.
  const staging = join(root, "skills");
  for (const { path, folder } of skills) {
    // A skill may be a stranger's, so its links must not bring this machine's files into the sandbox.
    await copyTree(path, join(staging, folder), { follow: "none", skip: (name) => name === ".git" });
  }
  writeFiles(folders.workspace, Object.fromEntries(spec.skillFolders.map((folder) => [folder, null])));
  if (skills.length === 0) return;
  const home = pathInside(folders.workspace, spec.skillHome);
  mkdirSync(dirname(home), { recursive: true });
  renameSync(staging, home);
}

function givenSkills(given: string): Found[] {
  if (!existsSync(given))
    throw new ToolError(`there are no skills at ${given}. Its path is relative to the suite file.`);
  // From outside the workspace, a skill is installed under its own name, whatever its folder was called.
  return skillsIn(skillFolder(given)).map((skill) =>
    /^[\p{L}\p{N}][\p{L}\p{N}_.-]{0,63}$/u.test(skill.name) ? { ...skill, folder: skill.name } : skill,
  );
}

/** The skill that a folder is, or else those in it and in its groups. */
function skillsIn(path: string, depth = 0): Found[] {
  if (depth > DEEPEST_GROUP || realPath(path) === undefined || !statSync(path).isDirectory()) return [];
  const file = join(path, SKILL_FILE);
  if (realPath(file) !== undefined && statSync(file).isFile()) {
    return [{ name: parseSkill(path, decodeText(readFileSync(file))).name, path, folder: basename(path) }];
  }
  const names = readdirSync(path).filter((name) => name !== ".git" && name !== "node_modules");
  return names.sort().flatMap((name) => skillsIn(join(path, name), depth + 1));
}

/** The same for a checkout with CRLF line ends, so that a baseline holds across systems. */
function hashOf(folder: string): string {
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
