import { HarnessError } from "../../platform/errors.js";
import type { Json, JsonObject } from "../../platform/json.js";
import { truncate } from "../../platform/text.js";

const PERMISSION_MODES = ["default", "acceptEdits", "plan", "bypassPermissions"] as const;
const COMPLEXITIES = ["simple", "medium", "complex"] as const;

/** A scenario's front matter, under the names that the file uses. */
export interface ScenarioFields {
  description?: string;
  version?: string;
  created?: string;
  /** The program, where its name is not the folder's. */
  tool?: string;
  model?: string;
  max_turns?: number;
  permission_mode?: (typeof PERMISSION_MODES)[number];
  allowed_tools?: string[];
  expected_turns?: { min: number; max: number };
  complexity?: (typeof COMPLEXITIES)[number];
  setup?: string;
  verify?: string;
  /** What it touches outside the sandbox, such as `your Vercel account`. It runs only with the user's word. */
  acts_on?: string;
}

/** A file, split at its front matter. */
interface ScenarioDocument {
  frontMatter: string | undefined;
  fields: JsonObject;
  body: string;
  error?: { message: string; line: number };
}

type Reader<Value> = { wanted: string; read(value: Json): Value | undefined };

const text: Reader<string> = {
  wanted: "text",
  read: (value) => (typeof value === "string" && value.trim()) || undefined,
};

// YAML takes `[ -f x ]` for a list.
const command: Reader<string> = { ...text, wanted: "a shell command, in quotes or as a block after '|'" };

function oneOf<Choice extends string>(choices: readonly Choice[]): Reader<Choice> {
  return {
    wanted: `one of ${choices.join(", ")}`,
    read: (value) => choices.find((choice) => choice.toLowerCase() === text.read(value)?.toLowerCase()),
  };
}

function readRange(value: Json): ScenarioFields["expected_turns"] {
  const written = Array.isArray(value) ? value.map(text.read).join("-") : text.read(value);
  const [, from, to = from] = /^(\d{1,6})(?:\s*(?:[-–—]|to)\s*(\d{1,6}))?$/.exec(written ?? "") ?? [];
  const [min, max] = [Number(from), Number(to)];
  return min >= 1 && min <= max ? { min, max } : undefined;
}

function readNames(value: Json): string[] | undefined {
  // A rule such as `Bash(git add *)` is one name.
  const name = /(?:[^\s,()[\]]|\([^)]{0,500}\))+/g;
  if (typeof value === "string" && /[^\s,]/.test(value.replace(name, ""))) return undefined;
  const names = typeof value === "string" ? (value.match(name) ?? []) : value;
  const isName = (one: Json): one is string => typeof one === "string" && one !== "";
  return Array.isArray(names) && names.every(isName) ? [...names] : undefined;
}

const READERS: { [Key in keyof ScenarioFields]-?: Reader<ScenarioFields[Key]> } = {
  description: text,
  version: text,
  created: text,
  tool: text,
  model: text,
  max_turns: {
    wanted: "a whole number of 1 or more",
    read: (value) => (/^[1-9]\d{0,5}$/.test(text.read(value) ?? "") ? Number(value) : undefined),
  },
  permission_mode: oneOf(PERMISSION_MODES),
  allowed_tools: { wanted: "a list of names, such as [Bash, Read]", read: readNames },
  expected_turns: { wanted: "a number of turns, or a range such as 8-12", read: readRange },
  complexity: oneOf(COMPLEXITIES),
  setup: command,
  verify: command,
  acts_on: text,
};

/** A scenario file's prompt and settings. `label` names it in errors. */
export function parseScenario(
  source: string,
  label: string,
  split: (source: string) => ScenarioDocument,
): ScenarioFields & { prompt: string } {
  const refuse = (cause: string): HarnessError => new HarnessError(`${label}: ${cause}`);
  if (/[\0\uFFFD]/.test(source)) throw refuse("it is not UTF-8 text. Save it as UTF-8.");
  const trimmed = source.trimStart();
  const { frontMatter, fields, body, error } = split(trimmed);
  if (error && frontMatter?.includes("\u00a0")) {
    throw refuse("its front matter has no-break spaces, which YAML does not take for spaces. Retype them.");
  }
  if (error) {
    const skipped = source.slice(0, source.length - trimmed.length).split("\n").length - 1;
    throw refuse(`line ${error.line + skipped}: the front matter can't be read: ${error.message}. Correct it.`);
  }
  if (frontMatter === undefined && /^---[ \t]*\n/.test(body)) {
    throw refuse("its front matter never ends. Add a line of '---' before the prompt.");
  }
  // YAML would drop the `!`, and so turn the check into its opposite.
  const negated = /^(setup|verify):[ \t]+!/im.exec(frontMatter ?? "")?.[1];
  if (negated) throw refuse(`${negated} starts with '!', so it must be ${command.wanted}.`);
  if (body.trim() === "") throw refuse("it has no prompt. Write the task for the agent, below any front matter.");
  return { ...readFields(fields, refuse), prompt: body.trim() };
}

function readFields(fields: JsonObject, refuse: (cause: string) => HarnessError): ScenarioFields {
  const bare = (key: string): string => key.toLowerCase().replace(/[-_ ]/g, "");
  const read: Record<string, unknown> = {};
  for (const [written, value] of Object.entries(fields)) {
    const [key, reader] = Object.entries(READERS).find(([known]) => bare(known) === bare(written)) ?? [];
    if (!key || !reader) throw refuse(`there is no setting '${written}'. Use: ${Object.keys(READERS).join(", ")}.`);
    if (value === null || value === "") continue;
    if (key in read) throw refuse(`${key} is set twice. Remove one.`);
    read[key] = reader.read(value);
    if (read[key] !== undefined) continue;
    throw refuse(`${key} must be ${reader.wanted}, not ${truncate(JSON.stringify(value), 80)}.`);
  }
  return read;
}
