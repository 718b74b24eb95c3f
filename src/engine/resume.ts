// This is `--resume` for every kind of run. It finds the earlier run, restores its options, and keeps its trials.
import { statSync } from "node:fs";
import { join, resolve } from "node:path";
import { fullName } from "../core/baseline.js";
import { isHeld, type Run, type Trial, trialStatus } from "../core/run.js";
import { HarnessError } from "../platform/errors.js";
import { splitAtExisting } from "../platform/git/folders.js";
import { uncommittedFiles } from "../platform/git/status.js";
import { type JsonObject, jsonEqual, toJsonValue } from "../platform/json.js";
import { displayPath, isWithin } from "../platform/paths.js";
import { truncate } from "../platform/text.js";
import { isRunFolder, listRuns, readDesign, readRun } from "../store/runs.js";
import type { RunContext } from "./context.js";
import { DEFAULT_ROOT, withFallback } from "./options.js";
import type { Plan } from "./plan.js";
import type { PlannedCase } from "./planned-case.js";
import { requireSecretsGivenAgain, restoredOptions } from "./saved-options.js";

const START_AGAIN = "Run it again without --resume.";

interface Choice {
  /** The newest run whose saved options pass this is taken, or else the newest of all. */
  prefer?(savedOptions: JsonObject): boolean;
  /** A finished run may be taken too, to report it again or to add trials. */
  mayBeFinished?: boolean;
}

/** Under `--resume`, finds the run to finish, and fills in its options where they were left out the second time. */
export function resumed<Options extends { root?: string; resume?: boolean }>(
  kind: string,
  given: Options,
  { prefer, mayBeFinished }: Choice = {},
): { options: Options; earlier?: Run } {
  if (!given.resume) return { options: given };
  const root = resolve(given.root ?? DEFAULT_ROOT);
  const folders = listRuns(root, [kind]).filter(isRunFolder);
  const folder = (prefer && folders.find((one) => prefer(readDesign(one)?.options ?? {}))) ?? folders[0];
  if (!folder) {
    const runs = displayPath(join(root, "runs"));
    throw new HarnessError(`there is no saved run of ${kind} in ${runs}/ to resume. Run it without --resume.`);
  }
  const earlier = readRun(folder);
  const hasGaps = earlier.cases.some(({ trials, problem }) => problem || trials.some(isUnscored));
  if (!mayBeFinished && !earlier.stopped && !hasGaps)
    throw new HarnessError(`the last ${kind} finished, so there is nothing to resume. Run it without --resume.`);
  const options = withFallback(given, restoredOptions(earlier));
  requireSecretsGivenAgain(options, given);
  return { options, earlier };
}

/**
 * Carries the scored trials of an earlier run into a plan, which takes over that run's folder. A feature whose design
 * has a fingerprint of all that its trials depend on gives its own `isKept`, and the repository is then not looked at.
 */
export async function carryOver(
  { run, cases }: Plan,
  earlier: Run,
  { root, options }: RunContext,
  isKept?: (trial: Trial) => boolean,
): Promise<void> {
  if (run.design?.fingerprint && !earlier.design)
    throw new HarnessError(`the run ${earlier.id} did not save its flags, so it can't be resumed. ${START_AGAIN}`);
  if (run.design?.fingerprint !== earlier.design?.fingerprint) {
    throw new HarnessError(
      `the run ${earlier.id} had another ${run.design?.fingerprint_of}, so its trials can't be combined with new ones. ` +
        "Put back what changed, or run the command without --resume.",
    );
  }
  const notes = isKept ? [] : await requireSameSetUp(run, earlier, root);
  const { id, started_at, duration_ms, commit, settings } = earlier;
  Object.assign(run, { id, started_at, duration_ms, commit });
  // The shard and the gate's levels were set from the whole selection, which a resumed shard doesn't load.
  const { strict, alpha, replay, model, reason, force, base } = run.settings;
  run.settings = { ...settings, strict, alpha, replay, model, reason, force, base };
  const before = new Map(earlier.cases.map((one) => [fullName(one), one]));
  for (const planned of cases) {
    const was = before.get(fullName(planned.run));
    if (!was) continue;
    planned.run.position = was.position;
    if (!isKept) planned.run.rules.repeats = options.repeats ?? was.rules.repeats;
    const { repeats, added, alpha_shares } = was.rules;
    if (added) Object.assign(planned.run.rules, { repeats, added, alpha_shares });
    // `record` changes baselines itself.
    if (run.mode !== "record" && was.baseline_stamp !== planned.run.baseline_stamp) continue;
    const kept = was.trials.filter(isKept ?? ((trial) => isStillValid(trial, planned)));
    if (kept.length > 0)
      planned.run.trials = kept.map((trial) => ({ ...trial, notes: [...(trial.notes ?? []), ...notes] }));
  }
}

/** Throws if old and new trials would test different things. Returns a note if files have changed since the run. */
async function requireSameSetUp(run: Run, earlier: Run, root: string): Promise<string[]> {
  if (run.commit !== earlier.commit)
    throw new HarnessError(`the unfinished run was made at another commit. ${START_AGAIN}`);
  const facts = ({ settings }: Run): unknown[] => [settings.model, settings.replay, settings.base?.commit];
  if (!jsonEqual(facts(run), facts(earlier)))
    throw new HarnessError(`the unfinished run had another --model, --base or replay mode. ${START_AGAIN}`);
  const selected = new Set(run.cases.map(fullName));
  if (!earlier.cases.every((one) => selected.has(fullName(one)))) {
    throw new HarnessError(
      "--resume finishes the whole run, and some of its cases are not selected. Leave FILES and filters out.",
    );
  }
  const changed = (await filesChangedSince(earlier.started_at, root)).join(", ");
  return changed ? [`Some trials were made before these files changed: ${truncate(changed, 200)}`] : [];
}

/** Lists the uncommitted files outside the root that changed after a time. Without a repository there are none. */
async function filesChangedSince(time: string, root: string): Promise<string[]> {
  const { existing, rest } = splitAtExisting(root);
  const isNewer = (file: string): boolean =>
    (statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0) > Date.parse(time);
  const files = await uncommittedFiles(".").catch(() => []);
  return files.filter((file) => !isWithin(join(existing, rest), file) && isNewer(file)).map(displayPath);
}

function isUnscored(trial: Trial): boolean {
  return trialStatus(trial) === "unscored";
}

/** A trial that had another input or other assertions can't be combined with new ones. */
function isStillValid(trial: Trial, { graders, inputs, user }: PlannedCase): boolean {
  const idsOf = (graded: readonly { id: string }[]): string[] => graded.map(({ id }) => id);
  const hasSameInput = trial.masked || user !== undefined || jsonEqual(trial.trace.input, toJsonValue(inputs[0]));
  const isGradedAlike = trial.trace.error !== null || jsonEqual(idsOf(trial.grades), idsOf(graders));
  return !isUnscored(trial) && !isHeld(trial) && hasSameInput && isGradedAlike;
}
