// Converts between a command's options and the settings in its record.
import { existsSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { SKILL_FILE } from "../../../agents/coding/skill-file.js";
import { jsonEqual } from "../../../platform/json.js";
import type { Settings } from "./record.js";

/** The options that a record keeps. Each works like the flag of the same name. */
export interface RecordedOptions {
  skill?: string;
  /** This is `NAME=PATH`. */
  file?: string;
  model?: string;
  maxTurns?: number;
  /** This file holds the prompts. By default the skill's saved prompts are used, or new ones are generated. */
  prompts?: string;
  /** These skills, or folders of skills, are installed beside it. */
  rivals?: readonly string[];
  /** Each trial starts from a copy of this folder, or by default from an empty one. */
  workspace?: string;
  minFireRate?: number;
  maxFalseFireRate?: number;
  /** This is `git:N`, or a file. */
  tasks?: string;
  /** These commits stand for `git:N`, so that a check meets the tasks that were recorded. */
  commits?: string[];
  testCmd?: string;
  setup?: string;
  judge?: string;
}

/** A path is stored from the working folder and with forward slashes, so that it holds in every checkout. */
function storedPath(path: string): string {
  return relative(process.cwd(), resolve(path)).replaceAll("\\", "/") || ".";
}

export function settingsOf(options: RecordedOptions): Settings {
  const { skill, file, model, prompts, workspace, tasks, commits, setup, judge } = options;
  const settings: Settings = {
    skill: skill && storedPath(skill),
    file: file?.replace(/(?<==).*/s, storedPath),
    model,
    max_turns: options.maxTurns,
    prompts: prompts && storedPath(prompts),
    rivals: options.rivals?.map(storedPath),
    workspace: workspace && storedPath(workspace),
    min_fire_rate: options.minFireRate,
    max_false_fire_rate: options.maxFalseFireRate,
    tasks: tasks && (commits ? tasks : storedPath(tasks)),
    commits,
    test_cmd: options.testCmd,
    setup,
    judge,
  };
  return Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined));
}

export function optionsOf(settings: Settings): RecordedOptions {
  const { max_turns, min_fire_rate, max_false_fire_rate, test_cmd, ...rest } = settings;
  const thresholds = { minFireRate: min_fire_rate, maxFalseFireRate: max_false_fire_rate };
  return { ...rest, ...thresholds, maxTurns: max_turns, testCmd: test_cmd };
}

/** The skill's folder, or the file that is on trial. */
export function subjectPath({ skill, file = "" }: Pick<Settings, "skill" | "file">): string {
  return skill ?? file.replace(/^[^=]*=/, "");
}

export function hasSubject(settings: Settings): boolean {
  return existsSync(settings.skill ? join(settings.skill, SKILL_FILE) : subjectPath(settings));
}

/** The others say only where the subject and its cases are kept, and the cases are compared one by one. */
const FLAGS = {
  model: "--model",
  max_turns: "--max-turns",
  rivals: "--with",
  workspace: "--workspace",
  min_fire_rate: "--min-fire-rate",
  max_false_fire_rate: "--max-false-fire-rate",
  test_cmd: "--test-cmd",
  setup: "--setup",
  judge: "--judge",
} satisfies Partial<Record<keyof Settings, string>>;

export function describeChangedSettings(before: Settings, now: Settings): string[] {
  const shown = (value: Settings[keyof Settings]): string =>
    value === undefined ? "not set" : [value].flat().join(" ");
  return (Object.keys(FLAGS) as (keyof typeof FLAGS)[])
    .filter((key) => !jsonEqual(before[key], now[key]))
    .map((key) => `${FLAGS[key]} was ${shown(before[key])}, and is now ${shown(now[key])}`);
}
