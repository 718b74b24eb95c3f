import * as v from "valibot";
import { SERVICES } from "../../core/services.js";
import { HarnessError } from "../../platform/errors.js";
import { parseFrontMatter } from "../../platform/front-matter.js";
import type { Json, JsonObject } from "../../platform/json.js";
import { NAMES, validate } from "../../platform/schema.js";

/** Makes a setting's schema from `read`, which converts its YAML, or returns undefined to refuse it. */
function setting<Value>(phrase: string, read: (value: Json) => Value | undefined): v.GenericSchema<unknown, Value> {
  const isReadable = v.custom<Json>((value) => read(value as Json) !== undefined, phrase);
  return v.pipe(
    isReadable,
    v.transform((value) => read(value) as Value),
  );
}

const readText = (value: Json): string | undefined => (typeof value === "string" && value.trim()) || undefined;

function inAnyCase<const Choice extends string>(choices: readonly Choice[]): v.GenericSchema<unknown, Choice> {
  return setting(`one of ${choices.join(", ")}`, (value) =>
    choices.find((choice) => choice.toLowerCase() === readText(value)?.toLowerCase()),
  );
}

function readRange(value: Json): { min: number; max: number } | undefined {
  const written = Array.isArray(value) ? value.map(readText).join("-") : readText(value);
  const [, from, to = from] = /^(\d{1,6})(?:\s*(?:[-–—]|to)\s*(\d{1,6}))?$/.exec(written ?? "") ?? [];
  const [min, max] = [Number(from), Number(to)];
  return min >= 1 && min <= max ? { min, max } : undefined;
}

function readNames(value: Json): string[] | undefined {
  // A rule such as `Bash(git add *)` is one name.
  const name = /(?:[^\s,()[\]]|\([^)]{0,500}\))+/g;
  if (typeof value === "string" && /[^\s,]/.test(value.replace(name, ""))) return undefined;
  const names = typeof value === "string" ? (value.match(name) ?? []) : value;
  return v.is(NAMES, names) ? (names as string[]) : undefined;
}

// YAML takes `[ -f x ]` for a list.
const COMMAND = "a shell command, in quotes or as a block after '|'";

const SETTINGS = v.partial(
  v.object({
    ...v.entriesFromList(["description", "version", "created", "model"], setting("text", readText)),
    /** This names the program, if its name is not the folder's. */
    tool: setting("text", readText),
    max_turns: setting("a whole number of 1 or more", (value) =>
      /^[1-9]\d{0,5}$/.test(readText(value) ?? "") ? Number(value) : undefined,
    ),
    permission_mode: inAnyCase(["default", "acceptEdits", "plan", "bypassPermissions"]),
    allowed_tools: setting("a list of names, such as [Bash, Read]", readNames),
    expected_turns: setting("a number of turns, or a range such as 8-12", readRange),
    complexity: inAnyCase(["simple", "medium", "complex"]),
    setup: setting(COMMAND, readText),
    cache_setup: v.pipe(
      inAnyCase(["true", "false"]),
      v.transform((text) => text === "true"),
    ),
    services: SERVICES,
    verify: setting(COMMAND, readText),
    /** This says what it touches outside the sandbox, such as `your Vercel account`. The user must agree to that. */
    acts_on: setting("text", readText),
  }),
);
/** These are the fields of a scenario's front matter, under the names that the file uses. */
export type ScenarioFields = v.InferOutput<typeof SETTINGS>;

/** A probe would be weaker or less safe without one of these, so a near miss of its name is refused. */
const VITAL_SETTINGS = ["verify", "setup", "cache_setup", "services", "acts_on"];

/** Reads a scenario file's prompt and settings. `label` names it in errors. */
export function parseScenario(
  source: string,
  label: string,
  onUnknown: (key: string) => void = () => {},
): ScenarioFields & { prompt: string } {
  const refuse = (cause: string): HarnessError => new HarnessError(`${label}: ${cause}`);
  const trimmed = source.trimStart();
  const { frontMatter, fields, body, losses, error } = parseFrontMatter(trimmed);
  if (error && frontMatter?.includes("\u00a0")) {
    throw refuse("its front matter has no-break spaces, which YAML does not take for spaces. Retype them.");
  }
  const skipped = source.slice(0, source.length - trimmed.length).split("\n").length - 1;
  if (error) {
    throw refuse(`line ${error.line + skipped}: the front matter can't be read: ${error.message}. Correct it.`);
  }
  if (frontMatter === undefined && /^---[ \t]*\n/.test(body)) {
    throw refuse("its front matter never ends. Add a line of '---' before the prompt.");
  }
  for (const { line, message } of losses) throw refuse(`line ${line + skipped}: ${message}. Put the value in quotes.`);
  if (body.trim() === "") throw refuse("it has no prompt. Write the task for the agent, below any front matter.");
  return { ...validate(SETTINGS, withCanonicalKeys(fields, refuse, onUnknown), { place: label }), prompt: body.trim() };
}

/** `Max-Turns` and `maxTurns` both name `max_turns`. Empty settings are dropped. */
function withCanonicalKeys(
  fields: JsonObject,
  refuse: (cause: string) => HarnessError,
  onUnknown: (key: string) => void,
): JsonObject {
  const bare = (key: string): string => key.toLowerCase().replace(/[-_ ]/g, "");
  const names = Object.keys(SETTINGS.entries);
  const renamed: JsonObject = {};
  for (const [written, value] of Object.entries(fields)) {
    const key = names.find((name) => bare(name) === bare(written));
    const meant = key ? undefined : VITAL_SETTINGS.find((name) => isNearMiss(bare(name), bare(written)));
    if (meant) throw refuse(`there is no setting '${written}'. Write '${meant}', or choose a name less like it.`);
    if (!key) onUnknown(written);
    if (!key || value === null || value === "") continue;
    if (key in renamed) throw refuse(`${key} is set twice. Remove one.`);
    renamed[key] = value;
  }
  return renamed;
}

/** After one slip of the hand, the two words are the same with at most a letter left out of each. */
function isNearMiss(name: string, written: string): boolean {
  const shortened = (word: string): string[] => [
    word,
    ...word.split("").map((_, at) => word.slice(0, at) + word.slice(at + 1)),
  ];
  return written.length <= name.length + 1 && shortened(name).some((one) => shortened(written).includes(one));
}
