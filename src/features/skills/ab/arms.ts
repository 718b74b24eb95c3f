import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, relative, resolve } from "node:path";
import type { InternalOptions } from "../../../agents/coding/options.js";
import { SKILL_FILE, type Skill } from "../../../agents/coding/skill-file.js";
import { AGENT_SPECS } from "../../../agents/coding/table.js";
import { writeFiles } from "../../../agents/sandbox/copy.js";
import { realPath, userPath } from "../../../agents/sandbox/paths.js";
import { withFileErrors } from "../../../agents/sandbox/workspace.js";
import { HarnessError } from "../../../platform/errors.js";
import { readUserText } from "../../../platform/files.js";
import { resolveCommit } from "../../../platform/git/repository.js";
import { listTree, readTree } from "../../../platform/git/tree.js";
import { fingerprint } from "../../../platform/json.js";
import { displayPath, isWithin } from "../../../platform/paths.js";
import { isFile } from "../../../platform/stat.js";
import { decodeText, withLf } from "../../../platform/text.js";
import { readSkill } from "../read-skill.js";
import type { Finding } from "../scan/findings.js";
import { skillSecurityFlags } from "../scan/flags.js";
import { workspacePath } from "../tasks/task.js";
import type { Subject } from "../trial/about.js";
import {
  copySkill,
  digestOfCopy,
  findSkill,
  passedCopyError,
  placeOfCopy,
  refuseCopyInHome,
  refuseFlagged,
} from "../trial/subject.js";
import { checkOutSkill } from "./earlier-skill.js";
import { fillerFor } from "./filler.js";
import type { Arm } from "./verdict.js";

export interface ArmOptions {
  root: string;
  skill?: string;
  /** This is `NAME=PATH`, or a path whose last part is the name. */
  file?: string;
  against?: string;
  allowFlagged?: boolean;
  passHome?: readonly string[];
}

/** This holds what is being tested, and all that differs between the arms. */
export interface Arms {
  subject: Subject;
  /** The subject is at this path on this machine. */
  path: string;
  options: Record<Arm, Pick<InternalOptions, "extraSkills" | "withoutSkills" | "files">>;
  digest: string;
  /** Only `--allow-flagged` let one of the arms in. */
  isFlagged: boolean;
  /** This is undefined if the subject is a file. */
  skill: Skill | undefined;
}

/** `staging` is an empty folder that lasts as long as the run. `repo` is the one that tasks are checked out from. */
export function stageArms(options: ArmOptions, staging: string, repo: string | undefined): Promise<Arms> {
  const { skill, file } = options;
  if (skill !== undefined && file === undefined) return skillArms(findSkill(skill), options, staging, repo);
  if (file !== undefined && skill === undefined) return fileArms(file, options, staging, repo);
  throw new HarnessError("name one thing to try: a skill's folder, or --file AGENTS.md=PATH.");
}

async function skillArms(skill: Skill, options: ArmOptions, staging: string, repo: string | undefined): Promise<Arms> {
  const { name, folder } = skill;
  const flags = skillSecurityFlags(folder, options);
  const isFlagged = refuseFlagged(`the skill ${displayPath(folder)}`, flags, options);
  const treatment = await copySkill(folder, join(staging, "treatment"));
  const sham = await copySkill(treatment, join(staging, "sham"));
  // The text is read from the original, since the copy of a linked SKILL.md leads nowhere.
  const text = decodeText(readFileSync(join(folder, SKILL_FILE)), { keepBom: true });
  const head = text.split(/(?<=\n|\r(?!\n))/).slice(0, skill.bodyLine - 1);
  writeFiles(treatment, { [SKILL_FILE]: text });
  writeFiles(sham, { [SKILL_FILE]: head.join("") + (await fillerFor(skill.body)) });
  const old = options.against === undefined ? undefined : await earlierSkill(skill, flags, options, staging);

  const names = [...new Set([name, old?.name ?? name])];
  refuseCopyInHome(names, options);
  const homes = [...new Set(AGENT_SPECS.flatMap(({ skillFolders }) => skillFolders))];
  const copies = homes.flatMap((home) => [...names, basename(folder)].map((one) => `${home}/${one}`));
  const files = absent([...copies, ...placesIn(repo, folder), ...placesIn(repo, join(folder, SKILL_FILE))]);
  const arm = (copy: string | undefined): Arms["options"][Arm] => ({
    extraSkills: copy ? [copy] : [],
    withoutSkills: names,
    files,
  });
  return {
    subject: { kind: "skill", name, path: displayPath(folder), against: old?.against ?? null },
    path: folder,
    options: { baseline: arm(old?.folder), treatment: arm(treatment), sham: arm(sham) },
    digest: fingerprint([digestOfCopy(treatment), old && digestOfCopy(old.folder)]),
    isFlagged: isFlagged || old?.isFlagged === true,
    skill,
  };
}

async function earlierSkill(
  skill: Skill,
  todaysFlags: readonly Finding[],
  options: ArmOptions,
  staging: string,
): Promise<Skill & Pick<Subject, "against"> & Pick<Arms, "isFlagged">> {
  const { against: ref = "" } = options;
  const source = realPath(skill.folder) ?? skill.folder;
  const commit = await resolveCommit(ref, source);
  const entries = await listTree(commit, source);
  const main = entries.find(({ path }) => path === SKILL_FILE);
  if (!main) throw missingAtRefError(join(skill.folder, SKILL_FILE), ref);
  if (main.isLink) {
    const shown = displayPath(join(skill.folder, SKILL_FILE));
    throw new HarnessError(`${shown} was a link at '${ref}'. Name the skill by the folder that the link leads to.`);
  }
  const checkout = placeOfCopy(skill.folder, join(staging, "earlier"));
  await withFileErrors(() => checkOutSkill(commit, source, checkout));
  // It is copied as the current skill is, so that links and evals are treated alike in both arms.
  const folder = await copySkill(checkout, join(staging, "baseline"));
  const isWaived = ({ rule, evidence }: Finding): boolean =>
    todaysFlags.some((flag) => flag.waived && flag.rule === rule && flag.evidence === evidence);
  const flags = skillSecurityFlags(folder, options).filter((flag) => !isWaived(flag));
  const isFlagged = refuseFlagged(`the skill as of ${ref}`, flags, options);
  const [before, now] = [folder, placeOfCopy(skill.folder, join(staging, "treatment"))].map(digestOfCopy);
  if (before === now) throw unchanged(skill.folder, ref);
  return { ...readSkill(folder), against: { ref, commit }, isFlagged };
}

async function fileArms(given: string, options: ArmOptions, staging: string, repo: string | undefined): Promise<Arms> {
  const [, target = basename(given), source = given] = /^([^=]*)=(.*)$/s.exec(given) ?? [];
  const name = workspacePath(target);
  if (!name) throw new HarnessError(`--file takes NAME=PATH, with NAME inside the workspace, not '${given}'.`);
  const path = resolve(source);
  const text = isFile(path) ? readUserText(path) : undefined;
  if (text === undefined) throw new HarnessError(`--file: there is no file ${displayPath(path)}. Write NAME=PATH.`);
  const passed = options.passHome?.find((one) => isWithin(userPath(homedir(), one), path));
  if (passed !== undefined) throw passedCopyError(passed, path);
  // Waivers go by a folder's name, so this one takes the file's.
  const scanned = join(staging, "scanned", basename(path));
  writeFiles(scanned, { [SKILL_FILE]: text });
  const flags = skillSecurityFlags(scanned, options).map((flag) => ({ ...flag, file: source }));
  const isFlagged = refuseFlagged(displayPath(path), flags, options);

  let old: { text: string; against: Subject["against"] } | undefined;
  if (options.against !== undefined) {
    const real = realPath(path) ?? path;
    const commit = await resolveCommit(options.against, dirname(real));
    const [bytes] = (await readTree(commit, dirname(real), (file) => file === basename(real))).values();
    if (!bytes) throw missingAtRefError(path, options.against);
    old = { text: decodeText(bytes), against: { ref: options.against, commit } };
    if (old.text.replaceAll("\r\n", "\n") === text.replaceAll("\r\n", "\n")) throw unchanged(path, options.against);
  }
  const arm = (content: string | null): Arms["options"][Arm] => ({
    files: { ...absent(placesIn(repo, path)), [name]: content },
  });
  return {
    subject: { kind: "file", name, path: displayPath(path), against: old?.against ?? null },
    path,
    options: { baseline: arm(old?.text ?? null), treatment: arm(text), sham: arm(await fillerFor(text)) },
    digest: fingerprint([name, withLf(text), old?.text]),
    isFlagged,
    skill: undefined,
  };
}

/** Says where a checkout would have its own copy of a path of this machine. */
export function placesIn(repo: string | undefined, path: string): string[] {
  const real = realPath(path) ?? path;
  return repo && isWithin(repo, real) ? [relative(repo, real)] : [];
}

/** A checkout's own copy is removed in every arm, or the baseline could read it. */
export function absent(paths: readonly string[]): Record<string, null> {
  return Object.fromEntries(paths.flatMap((path) => workspacePath(path) ?? []).map((path) => [path, null]));
}

function missingAtRefError(path: string, ref: string): HarnessError {
  return new HarnessError(`there was no ${displayPath(path)} at '${ref}'. Leave out --against to compare with none.`);
}

function unchanged(path: string, ref: string): HarnessError {
  return new HarnessError(
    `${displayPath(path)} is as it was at '${ref}', so there is no edit to try. Name an earlier ref.`,
  );
}
