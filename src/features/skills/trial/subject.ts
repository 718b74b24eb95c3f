import { chmodSync, existsSync, readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, relative, sep } from "node:path";
import { SKILL_FILE, type Skill } from "../../../agents/coding/skill-file.js";
import { packFilesOf } from "../../../agents/coding/skill-pack.js";
import { hashOfSkill } from "../../../agents/coding/skills.js";
import type { AgentSpec } from "../../../agents/coding/spec.js";
import { copyTree, writeFiles } from "../../../agents/sandbox/copy.js";
import { realPath, userPath } from "../../../agents/sandbox/paths.js";
import { withFileErrors } from "../../../agents/sandbox/workspace.js";
import { listed } from "../../../graders/verdict.js";
import { HarnessError, ignoreHarnessError } from "../../../platform/errors.js";
import { fingerprint } from "../../../platform/json.js";
import { displayPath, isWithin } from "../../../platform/paths.js";
import { truncate, withLf } from "../../../platform/text.js";
import { readSkill } from "../read-skill.js";
import { realDisk } from "../scan/disk.js";
import { findSkills } from "../scan/find.js";
import type { Finding } from "../scan/findings.js";
import { inspectFolder } from "../scan/inspect.js";
import { agentLocations } from "../scan/locations.js";
import { EVALS_FOLDER } from "../tasks/evals.js";

/** Finds a skill by its path, or an installed one by its folder's name. */
export function findSkill(given: string): Skill {
  if (existsSync(given) || /[\\/]/.test(given)) return readSkill(given);
  const quiet = (): void => {};
  const roots = agentLocations({ cwd: process.cwd(), home: homedir(), env: process.env }, quiet);
  const named = findSkills(realDisk(), roots, quiet).filter(({ folder }) => basename(folder) === given);
  if (named.length <= 1) return readSkill(named[0]?.folder ?? given);
  const paths = named.map(({ folder }) => displayPath(folder)).join(", ");
  throw new HarnessError(`several installed skills are named '${given}'. Give the path of one: ${paths}.`);
}

/** A copy in the agent's HOME would reach every arm, and some agents prefer it to the workspace's. */
export function refuseCopyInHome(names: readonly string[], { passHome = [] }: { passHome?: readonly string[] }): void {
  const nameOf = (folder: string): string => ignoreHarnessError(() => readSkill(folder).name) ?? basename(folder);
  for (const passed of passHome) {
    const found = findSkills(realDisk(), [{ folder: userPath(homedir(), passed) }], () => {});
    const copy = found.find(({ folder }) => names.includes(nameOf(folder)));
    if (copy) throw passedCopyError(passed, copy.folder);
  }
}

export function passedCopyError(passed: string, copy: string): HarnessError {
  return new HarnessError(
    `--pass-home ${passed} would hand every trial ${displayPath(copy)}, a copy of what is on trial. ` +
      "Pass only the paths that the agent needs, such as its login file.",
  );
}

/** Lists what may keep a skill from firing or working, so that the user learns of it before paying for trials. */
export function cautionsAbout({ folder, description }: Skill, agent: AgentSpec): string[] {
  const { findings, listings } = inspectFolder(folder, [agent]);
  const installed = [SKILL_FILE, ...packFilesOf(folder).map(({ place }) => place.replaceAll(sep, "/"))];
  const links = findings.filter(({ rule, file }) => rule === "outside-link" && !installed.includes(file));
  const obstacle = listings[0]?.obstacle;
  return [
    obstacle !== undefined && `${agent.title} does not show the skill to its model, since it ${obstacle}.`,
    obstacle === undefined &&
      description === "" &&
      "The skill has no description, which is what an agent chooses it by.",
    links.length > 0 &&
      `Links out of the skill are not followed, so the trials may lack ${listed(links.map(({ file }) => file))}.`,
  ].filter((caution) => caution !== false);
}

const SHOWN_FLAGS = 5;

/** A trial hands the text to an agent that runs commands. Returns true if only `--allow-flagged` lets it in. */
export function refuseFlagged(
  what: string,
  flags: readonly Finding[],
  { allowFlagged }: { allowFlagged?: boolean },
): boolean {
  const grave = flags.filter(({ severity, waived }) => !waived && (severity === "high" || severity === "critical"));
  if (allowFlagged || grave.length === 0) return grave.length > 0;
  const lines = grave
    .slice(0, SHOWN_FLAGS)
    .map(
      ({ severity, rule, file, line, message }) => `  ${severity} ${rule} ${file}:${line}: ${truncate(message, 200)}`,
    );
  if (grave.length > SHOWN_FLAGS) lines.push(`  and ${grave.length - SHOWN_FLAGS} more`);
  throw new HarnessError(
    [
      `${what} is flagged as unsafe, so it was not run:`,
      ...lines,
      `Read what was flagged ('agentprdiff skills scan PATH' shows it). To run it all the same, pass --allow-flagged.`,
    ].join("\n"),
  );
}

/** Returns where a copy of a skill stands in `parent`: at its depth in its pack, so that links such as `../../x.md` hold. */
export function placeOfCopy(folder: string, parent: string): string {
  const real = realPath(folder) ?? folder;
  const groups = dirname(real).split(sep);
  const at = groups.lastIndexOf("skills");
  return join(parent, ...(at < 0 ? [] : groups.slice(at)), basename(folder));
}

/**
 * Copies a skill into `parent`, with the files of its pack that it links to, so that an edit during the run changes no
 * trial. Returns the copy. Its evals stay behind, since they hold the answers.
 */
export async function copySkill(folder: string, parent: string): Promise<string> {
  const copy = placeOfCopy(folder, parent);
  const skip = (name: string, path: string): boolean =>
    name === ".git" || name === ".agentprdiff" || (name === EVALS_FOLDER && existsSync(join(path, "evals.json")));
  await withFileErrors(async () => {
    await copyTree(folder, copy, { follow: "none", skip });
    for (const { place, source } of packFilesOf(folder)) {
      const target = join(copy, place);
      // The folder of a link among the evals was left behind.
      if (!isWithin(parent, target) || (isWithin(copy, target) && !existsSync(dirname(target)))) continue;
      writeFiles(parent, { [relative(parent, target)]: readFileSync(source) });
      chmodSync(target, statSync(source).mode | 0o200);
    }
  });
  return copy;
}

/** The digest covers a copy's own files and those that it links to, whatever their line ends. */
export function digestOfCopy(copy: string): string {
  const linked = packFilesOf(copy).map(({ source }) => withLf(readFileSync(source, "latin1")));
  return fingerprint([hashOfSkill(copy), ...linked.sort()]);
}
