// A record holds what `--record` measured of one skill on one agent, and the settings that it was measured with.
import { join } from "node:path";
import * as v from "valibot";
import { FORMAT_VERSION, MAX_TRIALS } from "../../../core/baseline.js";
import { scrub } from "../../../engine/environment.js";
import { listFolder, prettyJson, readText, writeAtomic } from "../../../platform/files.js";
import { readTree } from "../../../platform/git/tree.js";
import { toJsonValue } from "../../../platform/json.js";
import { displayPath } from "../../../platform/paths.js";
import { listOf, NOT_EMPTY, numberFrom, oneOf, STRINGS, TEXT, wholeNumber } from "../../../platform/schema.js";
import { isFolder } from "../../../platform/stat.js";
import { decodeText } from "../../../platform/text.js";
import { mapText } from "../../../redact/trace-content.js";
import { safeName } from "../../../store/names.js";
import { parseStored, validateStored } from "../../../store/stored-json.js";

const KINDS = ["trigger", "ab"] as const;
export type TrialKind = (typeof KINDS)[number];

const TIMES = wholeNumber(0, MAX_TRIALS);
const CASE = v.pipe(
  v.object({
    name: TEXT,
    /** For a task, this stands for its prompt, files and checks. */
    digest: v.optional(TEXT),
    trials: wholeNumber(1, MAX_TRIALS),
    passed: TIMES,
    /** For a task, this counts the trials in which the skill was loaded. */
    fired: v.optional(TIMES),
  }),
  v.check(({ trials, passed, fired = 0 }) => Math.max(passed, fired) <= trials, "counts that are within its trials"),
);
export type RecordedCase = v.InferOutput<typeof CASE>;

/** A branch can write these, so none of them says where a key is sent, or what the sandbox lets through. */
const SETTINGS = v.partial(
  v.object({
    skill: NOT_EMPTY,
    file: NOT_EMPTY,
    model: NOT_EMPTY,
    max_turns: wholeNumber(1),
    prompts: NOT_EMPTY,
    rivals: STRINGS,
    workspace: NOT_EMPTY,
    min_fire_rate: numberFrom(0, 1),
    max_false_fire_rate: numberFrom(0, 1),
    tasks: NOT_EMPTY,
    commits: listOf(v.pipe(TEXT, v.hexadecimal("a commit's hash")), "a list of commits"),
    test_cmd: TEXT,
    setup: TEXT,
    judge: NOT_EMPTY,
  }),
);
export type Settings = v.InferOutput<typeof SETTINGS>;

const RECORD = v.object({
  kind: oneOf(KINDS),
  agent: NOT_EMPTY,
  /** Why the branch that recorded it accepts these results. */
  reason: v.optional(TEXT),
  settings: v.pipe(
    SETTINGS,
    v.check(({ skill, file }) => (skill === undefined) !== (file === undefined), "settings with a skill or a file"),
  ),
  description: v.optional(TEXT),
  /** This stands for all the text that was on trial. */
  digest: TEXT,
  cases: v.pipe(listOf(CASE), v.nonEmpty("a list of at least one case")),
});
export type SkillRecord = v.InferOutput<typeof RECORD>;

const RECORD_FILE = /^[^/]+\/(?:trigger|ab)\.[\w-]+\.json$/;

export function recordsFolder(root: string): string {
  return join(root, "skills");
}

/** Returns a record's path under the folder of records. `subject` is a skill's folder name, or a file's name. */
export function recordName(subject: string, kind: TrialKind, agent: string): string {
  return `${safeName(subject)}/${kind}.${agent}.json`;
}

export function keyOf({ name, digest }: Pick<RecordedCase, "name" | "digest">): string {
  return `${name}\0${digest ?? ""}`;
}

export function parseRecord(text: string, label: string): SkillRecord {
  const advice = "Restore it from git, or delete it and run the command with --record.";
  return parseStored(text, { label, advice }, (json) => validateStored(RECORD, json));
}

/** Lists the working tree's records, by their paths under the folder of records. */
export function listRecords(root: string): string[] {
  const folder = recordsFolder(root);
  return listFolder(folder)
    .filter((subject) => isFolder(join(folder, subject)))
    .flatMap((subject) => listFolder(join(folder, subject)).map((file) => `${subject}/${file}`))
    .filter((name) => RECORD_FILE.test(name));
}

export function readRecord(root: string, name: string): SkillRecord | undefined {
  const file = join(recordsFolder(root), name);
  const text = readText(file);
  return text === undefined ? undefined : parseRecord(text, displayPath(file));
}

/** Maps the name of each record at a commit to its reader, so that a damaged one spoils only its own check. */
export async function recordsAt(root: string, commit: string): Promise<Map<string, () => SkillRecord>> {
  const folder = recordsFolder(root);
  const files = await readTree(commit, folder, (name) => RECORD_FILE.test(name));
  const label = (name: string): string => `${displayPath(join(folder, name))} at ${commit.slice(0, 7)}`;
  return new Map(Array.from(files, ([name, bytes]) => [name, () => parseRecord(decodeText(bytes), label(name))]));
}

export function writeRecord(root: string, name: string, record: SkillRecord): void {
  const stored = mapText(toJsonValue({ format_version: FORMAT_VERSION, ...record }), scrub, false);
  writeAtomic(join(recordsFolder(root), name), prettyJson(stored));
}
