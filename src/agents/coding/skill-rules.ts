// How an agent finds skills and shows them to its model. test/real-agents/skills-scan.test.ts checks the real agents.
import { join } from "node:path";
import { type Skill, scalarText } from "./skill-file.js";

/** Limits on the search below a skills folder. By default it goes everywhere. */
export type SearchLimits = { depth?: number; skipsDotFolders?: boolean; skipsNestedSkills?: boolean };

export interface SkillLocation {
  folder: string;
  scope: "user" | "project" | "plugin";
  /** The skills of a plugin are named `plugin:skill`. */
  plugin?: string;
  /** These replace the agent's usual limits. */
  limits?: SearchLimits;
}

export interface Machine {
  cwd: string;
  home: string;
  env: Readonly<Record<string, string | undefined>>;
  /** The working folder and those above it, up to the repository's root. Outside a repository they reach the disk's. */
  ancestors: string[];
  /** The same folders, but outside a repository only the working folder. */
  repository: string[];
  warn(message: string): void;
}

/** A reason why an agent passes over a skill. In a message, `reason` follows the word "it". */
export type Obstacle = { reason: string; applies(skill: Skill, settings: string): boolean };

export interface SkillRules {
  /** Lists where the agent looks. An earlier location takes precedence over a later one. */
  locations(machine: Machine): SkillLocation[];
  limits?: SearchLimits;
  /** A skill keeps its settings for this agent in this file. Obstacles are given its text. */
  settingsFile?: string;
  /** A skill with one of these is not loaded at all. */
  notLoaded?: readonly Obstacle[];
  /** A skill with one of these is loaded, but the model is not told of it. */
  hidden?: readonly Obstacle[];
  /** Of two skills with one key, the agent keeps only the first. */
  shadows?: boolean;
  /** The model sees the skills' names without their descriptions. */
  namesOnly?: boolean;
  /** Default: the skill's name. */
  keyOf?(skill: Skill): string;
  /** Default: the skill's description. */
  descriptionOf?(skill: Skill): string;
}

const NEEDS_QUOTES = "has a value that needs quotes";

export const OBSTACLES = {
  noDescription: { reason: "has no description", applies: ({ description }) => description === "" },
  noName: { reason: "has no name", applies: ({ fields }) => scalarText(fields.name) === "" },
  longName: { reason: "has a name of over 64 characters", applies: ({ name }) => [...name].length > 64 },
  bom: { reason: "starts with a byte order mark", applies: ({ hasBom }) => hasBom },
  unquotedColon: { reason: NEEDS_QUOTES, applies: ({ unquoted }) => unquoted.some(({ hasColon }) => hasColon) },
  unquotedOther: { reason: NEEDS_QUOTES, applies: ({ unquoted }) => unquoted.some(({ hasColon }) => !hasColon) },
  manualOnly: {
    reason: "sets disable-model-invocation",
    applies: ({ fields }) => scalarText(fields["disable-model-invocation"]).toLowerCase() === "true",
  },
} satisfies Record<string, Obstacle>;

export function waitsForFile(field: string): Obstacle {
  const reason = `sets ${field}, and so waits for a file that matches`;
  return { reason, applies: ({ fields }) => fields[field] != null };
}

/** The `skills` folder in each of these folders of the user's. */
export function userSkills(...parents: string[]): SkillLocation[] {
  return parents.map((parent) => ({ scope: "user", folder: join(parent, "skills") }));
}

/** `<folder>/<name>/skills` for each folder and name. The home folder is no project. */
export function projectSkills(home: string, folders: string[], ...names: string[]): SkillLocation[] {
  return folders
    .filter((folder) => folder !== home)
    .flatMap((folder) => names.map((name) => ({ scope: "project", folder: join(folder, name, "skills") })));
}
