// Checks every skill that has a record or, with a base, those that the branch changed.
import { dirname, join, resolve } from "node:path";
import { SKILL_FILE } from "../../../agents/coding/skill-file.js";
import { packPathsOf } from "../../../agents/coding/skill-pack.js";
import { agentNamed } from "../../../agents/coding/table.js";
import { realPath } from "../../../agents/sandbox/paths.js";
import { scrub } from "../../../engine/environment.js";
import { HarnessError, isHarnessError } from "../../../platform/errors.js";
import { askGit } from "../../../platform/git/run.js";
import { displayPath, folderHolding, isWithin } from "../../../platform/paths.js";
import { isFile } from "../../../platform/stat.js";
import { runAb } from "../ab/run.js";
import { type Branch, changedInputs, openBranch } from "../gate/branch.js";
import { listRecords, readRecord, recordsAt, recordsFolder, type SkillRecord } from "../gate/record.js";
import { hasSubject, subjectPath } from "../gate/settings.js";
import { DEFAULT_ALPHA } from "../gate/standard.js";
import type { ExperimentHost, ExperimentOptions } from "../trial/experiment.js";
import type { Outcome } from "../trial/outcome.js";
import { runTrigger } from "../trigger/run.js";

export interface SkillsCheck {
  base: string | undefined;
  outcomes: Outcome[];
  /** These records could not be checked. */
  errors: { record: string; message: string }[];
  /** The branch changed nothing that these records depend on. */
  unchanged: string[];
  /** The branch deleted these records. */
  removed: string[];
  /** The branch changed these skills, and they have no record. */
  unrecorded: string[];
}

type Due = { file: string; record: SkillRecord };

export async function checkSkills(options: ExperimentOptions, host: ExperimentHost): Promise<SkillsCheck> {
  const { due, result } = await selectRecords(options);
  // The gate's share of false alarms is for the whole command, however many records it checks.
  const alpha = (options.alpha ?? DEFAULT_ALPHA) / due.length;
  let { budgetUsd, maxRuns } = options;
  const counting: ExperimentHost = {
    ...host,
    trialEnded(...event) {
      if (maxRuns !== undefined) maxRuns--;
      host.trialEnded(...event);
    },
  };
  for (const { file, record } of due) {
    const { skill, file: instructions } = record.settings;
    const own = { ...options, skill, file: instructions, agent: record.agent, check: true, alpha, budgetUsd, maxRuns };
    try {
      if (options.signal?.aborted) throw new HarnessError("the command was interrupted.");
      if (Math.min(budgetUsd ?? 1, maxRuns ?? 1) <= 0)
        throw new HarnessError("--budget or --max-runs was used up. Raise it.");
      const outcome = await (record.kind === "ab" ? runAb(own, counting) : runTrigger(own, counting));
      if (outcome) result.outcomes.push(outcome);
      if (budgetUsd !== undefined) budgetUsd -= outcome?.costUsd ?? 0;
    } catch (error) {
      if (!isHarnessError(error)) throw error;
      result.errors.push({ record: file, message: scrub(error.message) });
    }
  }
  return result;
}

async function selectRecords({ root, base, agent }: ExperimentOptions): Promise<{ due: Due[]; result: SkillsCheck }> {
  const branch = base === undefined ? undefined : await openBranch(base);
  const earlier = branch ? await recordsAt(root, branch.commit) : new Map<string, () => SkillRecord>();
  const ending = agent === undefined ? "" : `.${agentNamed(agent).name}.json`;
  const names = [...new Set([...listRecords(root), ...earlier.keys()])].filter((name) => name.endsWith(ending)).sort();
  if (names.length === 0) {
    throw new HarnessError(
      `there is no record${agent ? ` of ${agent}` : ""} in ${displayPath(resolve(recordsFolder(root)))}/. ` +
        "Make one with 'agentprdiff skills trigger SKILL --record', and commit it.",
    );
  }
  const result: SkillsCheck = { base, outcomes: [], errors: [], unchanged: [], removed: [], unrecorded: [] };
  const due: Due[] = [];
  const subjects: string[] = [];
  for (const name of names) {
    const path = resolve(recordsFolder(root), name);
    const file = displayPath(path);
    try {
      const own = readRecord(root, name);
      const record = (own ?? earlier.get(name)?.()) as SkillRecord;
      const subject = subjectPath(record.settings);
      subjects.push(realPath(subject) ?? subject);
      const isThere = hasSubject(record.settings);
      const isEdited = !branch || (await changedInputs(branch, record)).length > 0;
      if (!own) result.removed.push(file);
      if (own && !isThere) {
        throw new HarnessError(
          `there is no longer a ${subject}. Delete the record, or record it again from its new place.`,
        );
      }
      // A branch that deletes a record while it edits the skill is still held to that record.
      if (isThere && (isEdited || (own && branch?.changed.includes(realPath(path) ?? path))))
        due.push({ file, record });
      else if (own) result.unchanged.push(file);
    } catch (error) {
      if (!isHarnessError(error)) throw error;
      result.errors.push({ record: file, message: error.message });
    }
  }
  if (branch)
    result.unrecorded = (await changedSkills(branch))
      .filter((folder) => !subjects.some((subject) => isSkillOrPart(subject, folder)))
      .map(displayPath);
  return { due, result };
}

/** The examples in a skill's `evals` are a part of it, and are never installed. */
function isSkillOrPart(skill: string, folder: string): boolean {
  return skill === folder || isWithin(join(skill, "evals"), folder);
}

/** A skill has also changed if a file that it links to has, or a link or a submodule that leads to it. */
async function changedSkills({ changed, top }: Branch): Promise<string[]> {
  const own = changed.filter((file) => isWithin(process.cwd(), file));
  const holding = (file: string): string | undefined =>
    isFile(join(file, SKILL_FILE)) ? realPath(file) : folderHolding(SKILL_FILE, dirname(file));
  const folders = new Set(own.flatMap((file) => holding(file) ?? []));
  const listed = await askGit(process.cwd(), ["ls-files", "-z", "--", `:(glob)**/${SKILL_FILE}`]);
  for (const file of listed.split("\0").filter(isFile)) {
    const folder = resolve(dirname(file));
    if (!folders.has(folder) && packPathsOf(folder).some((path) => changed.includes(path))) folders.add(folder);
  }
  return [...folders].filter((folder) => isWithin(top, folder));
}
