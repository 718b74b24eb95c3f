// Finds the record that `--record` or `--check` is about, and fills in the options from it.
import { existsSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { agentNamed } from "../../../agents/coding/table.js";
import { realPath } from "../../../agents/sandbox/paths.js";
import { withFallback } from "../../../engine/options.js";
import { requireSecretsGivenAgain } from "../../../engine/saved-options.js";
import { HarnessError } from "../../../platform/errors.js";
import { displayPath } from "../../../platform/paths.js";
import { findSkill } from "../trial/subject.js";
import { type Branch, openBranch } from "./branch.js";
import {
  keyOf,
  listRecords,
  readRecord,
  recordName,
  recordsAt,
  recordsFolder,
  type SkillRecord,
  type TrialKind,
} from "./record.js";
import { hasSubject, optionsOf, type RecordedOptions, subjectPath } from "./settings.js";

export interface GateOptions extends RecordedOptions {
  root: string;
  agent?: string;
  trials?: number;
  record?: boolean;
  check?: boolean;
  base?: string;
  reason?: string;
  force?: boolean;
  alpha?: number;
  regenerate?: boolean;
  against?: string;
}

export interface OpenRecord {
  root: string;
  name: string;
  /** This is its path, as it is shown to people. */
  file: string;
  /** This is the working tree's record. */
  own: SkillRecord | undefined;
  atBase: SkillRecord | undefined;
  branch: Branch | undefined;
}

/** Against fewer recorded trials, the gate needs many new ones to tell a loss from bad luck. */
const RECORDED_TRIALS = 3;

export async function openRecord<Options extends GateOptions>(
  kind: TrialKind,
  given: Options,
): Promise<{ options: Options; record?: OpenRecord }> {
  refuseMixedFlags(given);
  const named = subjectOf(given);
  // Without a subject, the command itself says what is missing.
  if (!(given.record || given.check) || !named) return { options: given };
  const { root } = given;
  const branch = given.base === undefined ? undefined : await openBranch(given.base);
  const earlier = branch ? await recordsAt(root, branch.commit) : new Map<string, () => SkillRecord>();
  const agent = agentNamed(given.agent ?? onlyAgent([...listRecords(root), ...earlier.keys()], named.name, kind)).name;
  const name = recordName(named.name, kind, agent);
  const file = displayPath(resolve(join(recordsFolder(root), name)));
  const own = readRecord(root, name);
  const atBase = earlier.get(name)?.() ?? (own && recordBeforeRename(root, name, own, earlier));
  const record = { root, name, file, own, atBase, branch };
  const known = record.own ?? record.atBase;
  if (!known && given.check) {
    throw new HarnessError(
      `there is no record ${file} to check against. Run the command with --record, and commit it.`,
    );
  }
  if (known) refuseNamesake(subjectPath(known.settings), subjectPath(named.options), file);

  const recorded = known ? optionsOf(known.settings) : {};
  if (given.regenerate) recorded.prompts = undefined;
  // `--record --tasks git:N` mines the history anew.
  if (given.tasks !== undefined && (given.record || given.tasks !== recorded.tasks)) recorded.commits = undefined;
  const trials = given.check ? 1 : (known?.cases[0]?.trials ?? RECORDED_TRIALS);
  const options = withFallback({ ...given, ...named.options, agent }, { ...recorded, trials });
  requireSecretsGivenAgain(options, given);
  return { options, record };
}

/**
 * A record goes by its skill's folder, so a rename would leave the base's record behind. A new record is thus held to
 * one that went with its skill, and of several to the one that shares the most cases.
 */
function recordBeforeRename(
  root: string,
  name: string,
  own: SkillRecord,
  earlier: ReadonlyMap<string, () => SkillRecord>,
): SkillRecord | undefined {
  const [kept, keys] = [listRecords(root), new Set(own.cases.map(keyOf))];
  const shared = ({ cases }: SkillRecord): number => cases.filter((one) => keys.has(keyOf(one))).length;
  return [...earlier]
    .flatMap(([other, read]) => (basename(other) === basename(name) && !kept.includes(other) ? read() : []))
    .filter(({ settings }) => !hasSubject(settings))
    .sort((left, right) => shared(right) - shared(left))[0];
}

function refuseMixedFlags({ record, check, base, reason, force, regenerate, against }: GateOptions): void {
  const [mistake] = [
    record && check && "--record and --check can't be used together. Choose one.",
    !check && base !== undefined && "--base says which record a check is held to, so it needs --check.",
    !record && (reason !== undefined || force) && "--reason and --force go with --record.",
    reason?.trim() === "" && "--reason is empty. Say why the new results are right.",
    check && regenerate && "--check needs the recorded prompts, so it can't go with --regenerate. Use --record.",
    check && against !== undefined && "--check compares with the record, so it can't go with --against. Leave one out.",
  ].filter((text) => typeof text === "string");
  if (mistake) throw new HarnessError(mistake);
}

/** A record goes by the skill's folder, which stays when the name in its front matter is edited. */
function subjectOf({
  skill,
  file,
}: GateOptions): { name: string; options: Pick<GateOptions, "skill" | "file"> } | undefined {
  if (file === undefined && skill !== undefined) {
    const { folder } = findSkill(skill);
    return { name: basename(folder), options: { skill: folder } };
  }
  if (file === undefined || skill !== undefined) return undefined;
  const [, name = basename(file), path = file] = /^([^=]*)=(.*)$/s.exec(file) ?? [];
  return { name, options: { file: `${name}=${path}` } };
}

/** A subject that has records of one agent alone needs no `--agent`. */
function onlyAgent(names: readonly string[], subject: string, kind: TrialKind): string | undefined {
  const agents = new Set(names.map((name) => name.split(".").at(-2) ?? ""));
  const [only, other] = [...agents].filter((agent) => names.includes(recordName(subject, kind, agent)));
  return other === undefined ? only : undefined;
}

function refuseNamesake(recorded: string, path: string, file: string): void {
  if (!existsSync(recorded) || realPath(recorded) === realPath(path)) return;
  throw new HarnessError(
    `${file} is the record of ${recorded}, not of ${displayPath(resolve(path))}. Give this one a --root of its own.`,
  );
}
