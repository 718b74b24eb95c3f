import { readdirSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import * as v from "valibot";
import { realPath } from "../../../agents/sandbox/paths.js";
import { HarnessError, isHarnessError, messageOf } from "../../../platform/errors.js";
import { isObject, type Json } from "../../../platform/json.js";
import { isWithin } from "../../../platform/paths.js";
import { validate } from "../../../platform/schema.js";
import { fieldsOf, TEXTS, TRIMMED, YAML_TEXT } from "./fields.js";
import { type Task, workspacePath } from "./task.js";

/** skill-creator keeps a skill's test prompts, their inputs and their expectations in this folder. */
export const EVALS_FOLDER = "evals";

const MAX_INPUT_BYTES = 64 * 1024 * 1024;

/** A statement is text, or an object that holds its text. */
const STATEMENTS = v.pipe(
  v.unknown(),
  v.transform((given): unknown =>
    [given].flat().map((one) => (isObject(one) ? (one.text ?? one.description ?? one) : one)),
  ),
  TEXTS,
);
const EVAL = v.partial(
  v.looseObject({ id: YAML_TEXT, prompt: TRIMMED, files: TEXTS, expectations: STATEMENTS, assertions: STATEMENTS }),
);
/** This field is read only where an eval has no statements. Otherwise it may hold anything. */
const EXPECTED_OUTPUT = v.object({ expected_output: v.optional(TEXTS, []) });

/** Reads skill-creator's evals. Each starts in an empty folder with its input files, and is graded by a judge. */
export function evalTasks(evals: Json, file: string): Task[] {
  if (!Array.isArray(evals) || evals.length === 0) {
    throw new HarnessError(`${file} has no evals. List them under "evals", each with a "prompt" and "expectations".`);
  }
  const folder = dirname(resolve(file));
  const skill = basename(folder) === EVALS_FOLDER ? dirname(folder) : folder;
  return evals.map((item, at) => {
    const label = `${file}: eval ${at + 1}`;
    const fields = validate(EVAL, isObject(item) ? fieldsOf(item) : {}, { place: label });
    const { prompt, files: inputs = [] } = fields;
    if (!prompt) throw new HarnessError(`${label} has no "prompt". Say there what the agent is to do.`);
    const expectations = [...(fields.expectations ?? []), ...(fields.assertions ?? [])];
    return {
      id: `eval-${fields.id ?? at + 1}`,
      prompt: inputs.length > 0 ? `${prompt}\n\nInput files: ${inputs.join(", ")}` : prompt,
      base: null,
      setup: [],
      checks: [],
      expectations:
        expectations.length > 0 ? expectations : validate(EXPECTED_OUTPUT, fields, { place: label }).expected_output,
      files: readInputs(skill, inputs, label),
      source: "skill-creator",
    };
  });
}

function readInputs(skill: string, inputs: readonly string[], label: string): Task["files"] {
  try {
    return Object.fromEntries(inputs.flatMap((input) => inputsAt(skill, input.replace(/\/$/, ""), label)));
  } catch (error) {
    throw isHarnessError(error) ? error : new HarnessError(`${label}: its "files" can't be read: ${messageOf(error)}.`);
  }
}

/** The skill may be a stranger's, so neither a path nor a link in it may bring in another file of this machine. */
function inputsAt(skill: string, given: string, label: string): [string, Buffer][] {
  const path = workspacePath(given);
  const real = path && realPath(join(skill, path));
  if (!path || !real || !isWithin(realPath(skill) ?? skill, real)) {
    throw new HarnessError(
      `${label}: there is no ${given} inside ${skill}. Its path is relative to the skill's folder.`,
    );
  }
  const stats = statSync(real);
  if (stats.isDirectory()) {
    const entries = readdirSync(real, { withFileTypes: true }).filter((entry) => !entry.isSymbolicLink());
    return entries.flatMap(({ name }) => inputsAt(skill, `${path}/${name}`, label));
  }
  if (stats.isFile() && stats.size <= MAX_INPUT_BYTES) return [[path, readFileSync(real)]];
  throw new HarnessError(`${label}: ${given} must be a regular file of at most 64 MiB.`);
}
