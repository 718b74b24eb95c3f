// Finds what a branch changed of a skill and its cases, committed or not.
import { join, resolve } from "node:path";
import { packPathsOf } from "../../../agents/coding/skill-pack.js";
import { realPath } from "../../../agents/sandbox/paths.js";
import { mergeBase, repositoryRoot } from "../../../platform/git/repository.js";
import { askGit } from "../../../platform/git/run.js";
import { isWithin } from "../../../platform/paths.js";
import { isFolder } from "../../../platform/stat.js";
import type { SkillRecord } from "./record.js";
import { subjectPath } from "./settings.js";
import { importsOf, steeringAmong } from "./surroundings.js";

export interface Branch {
  ref: string;
  /** This is the merge base. */
  commit: string;
  top: string;
  /** These absolute paths differ from the merge base. */
  changed: string[];
}

type Subject = Pick<SkillRecord, "agent" | "settings">;

const DIFF = ["--no-optional-locks", "--literal-pathspecs", "diff", "--no-renames", "--no-ext-diff", "--no-textconv"];
const MOST_FILES_SHOWN = 20;
const LONGEST_EDIT = 8000;

export async function openBranch(ref: string): Promise<Branch> {
  const [commit, top] = await Promise.all([mergeBase(ref), repositoryRoot()]);
  const listings = await Promise.all([
    askGit(top, [...DIFF, "--name-only", "-z", commit, "--"]),
    askGit(top, ["ls-files", "-z", "--others", "--exclude-standard"]),
  ]);
  const changed = listings.flatMap((listing) => listing.split("\0").filter(Boolean));
  return { ref, commit, top, changed: changed.map((path) => join(top, path)) };
}

/** Lists the changed files that can move a record's results: those of its subject, rivals, cases and workspace. */
export async function changedInputs({ changed }: Branch, { agent, settings }: Subject): Promise<string[]> {
  const { skill, prompts, rivals = [], tasks, commits, workspace } = settings;
  const named = [subjectPath(settings), ...rivals, prompts ?? [], commits ? [] : (tasks ?? [])].flat();
  if (skill === undefined) named.push(...importsOf(subjectPath(settings)));
  else if (isFolder(skill)) named.push(...packPathsOf(skill));
  if (workspace !== undefined) named.push(...(await steeringAmong(changed, workspace, agent)));
  const paths = named.flatMap((path) => [resolve(path), realPath(path) ?? []].flat());
  // A change may also be to a link, or a submodule, on the way to a path.
  return changed.filter((file) => paths.some((path) => isWithin(path, file) || isWithin(file, path)));
}

/** Returns the edit as a patch, without the lines that only git needs. */
export async function editOf(branch: Branch, subject: Subject): Promise<string> {
  const files = (await changedInputs(branch, subject)).slice(0, MOST_FILES_SHOWN);
  if (files.length === 0) return "";
  const patch = await askGit(branch.top, [...DIFF, "--no-color", "--no-prefix", "-U2", branch.commit, "--", ...files]);
  const lines = patch.split("\n").filter((line) => !/^(?:diff --git|index) /.test(line));
  const shown = lines.join("\n").slice(0, LONGEST_EDIT);
  // A line is never cut, since half a key would not be recognised and masked.
  return shown.length < LONGEST_EDIT
    ? shown
    : `${shown.slice(0, shown.lastIndexOf("\n") + 1)}\\ The rest is not shown.`;
}
