import * as v from "valibot";
import { HarnessError } from "../../../platform/errors.js";
import { fingerprint, isObject, type Json, type JsonObject } from "../../../platform/json.js";
import { expecting, OBJECT, TEXT, textWhere, validate } from "../../../platform/schema.js";
import { formatYaml, parseYamlFile } from "../../../platform/yaml.js";
import { strayList, strayListAdvice } from "../../../platform/yaml-losses.js";
import { evalTasks } from "./evals.js";
import { fieldsOf, TEXTS, TRIMMED, YAML_TEXT } from "./fields.js";
import type { Commands } from "./mine.js";
import { type Task, workspacePath } from "./task.js";

const MAX_TIMEOUT_S = 86_400;
const SECONDS = textWhere(
  (text) => /^\d+(?:\.\d{1,2})?$/.test(text) && +text > 0 && +text <= MAX_TIMEOUT_S,
  `a number of seconds from 1 to ${MAX_TIMEOUT_S}, such as 900`,
);
// A map, because valibot's records drop keys such as `prototype`, which is a fine name for a file.
const FILES = v.pipe(
  expecting("lines of 'path: text'", OBJECT),
  v.transform((files) => new Map<unknown, unknown>(Object.entries(files))),
  v.map(TEXT, v.nullish(YAML_TEXT, "")),
);
const TASK = v.partial(
  v.object({
    ...v.entriesFromList(["id", "prompt", "base", "golden", "source"], TRIMMED),
    ...v.entriesFromList(["setup", "checks", "check", "expectations", "test_files"], TEXTS),
    files: FILES,
    timeout_s: v.pipe(TRIMMED, v.optional(SECONDS) as v.GenericSchema<string | undefined>),
  }),
);
type TaskFields = v.InferOutput<typeof TASK>;
const KEYS = Object.keys(TASK.entries);

/** Reads the tasks of one of our files, or of skill-creator's `evals.json`. The command line's `commands` win. */
export function parseTasks(text: string, file: string, commands: Commands, warn: (text: string) => void): Task[] {
  const document = parseYamlFile(text, file);
  const top = isObject(document) ? fieldsOf(document) : { tasks: document };
  const key = top.evals === undefined ? "tasks" : "evals";
  const stray = top[key] && strayList(top, [key]);
  if (stray) throw new HarnessError(`${file}: ${strayListAdvice(stray, `'${key}'`)}.`);
  const tasks = top.evals === undefined ? listedTasks(top, file, warn) : evalTasks(top.evals, file);
  const ids = new Set<string>();
  for (const task of tasks) {
    const label = `${file}: task '${task.id}'`;
    if (commands.testCmd) task.checks = [commands.testCmd];
    if (commands.setup !== undefined) task.setup = v.parse(TEXTS, commands.setup);
    if (ids.has(task.id.toLowerCase())) throw new HarnessError(`${label} is there twice. Give each an id of its own.`);
    ids.add(task.id.toLowerCase());
    if (task.checks.length + task.expectations.length === 0) {
      throw new HarnessError(`${label} could never fail. Give it 'checks' (commands) or 'expectations' (for a judge).`);
    }
  }
  return tasks;
}

function listedTasks(top: JsonObject, file: string, warn: (text: string) => void): Task[] {
  const { tasks, defaults = {}, ...others } = top;
  const items = Array.isArray(tasks) ? tasks.filter((item) => item !== null) : [];
  if (items.length === 0) {
    throw new HarnessError(`${file} has no tasks. List them under 'tasks:', each with a 'prompt' and 'checks'.`);
  }
  for (const key of Object.keys(others)) {
    warn(`${file} has the key '${key}', which is ignored. The keys at its top are defaults and tasks.`);
  }
  const read = (value: Json, label: string): TaskFields => {
    if (!isObject(value))
      throw new HarnessError(`${label} must be lines of 'key: value', such as 'prompt: Fix the bug'.`);
    const given = fieldsOf(value);
    for (const key of Object.keys(given).filter((name) => !KEYS.includes(name))) {
      warn(`${label} has the key '${key}', which is ignored. The keys are ${KEYS.join(", ")}.`);
    }
    const { check, ...fields } = validate(TASK, given, { place: label });
    return check ? { ...fields, checks: [...(fields.checks ?? []), ...check] } : fields;
  };
  const shared = read(defaults, `${file}: 'defaults'`);
  return items.map((item, at) => {
    const label = `${file}: task ${at + 1}`;
    const own = read(item, label);
    const files = new Map([...(shared.files ?? []), ...(own.files ?? [])]);
    return taskOf({ ...shared, ...own, files }, `task-${at + 1}`, label);
  });
}

function taskOf(fields: TaskFields, defaultId: string, label: string): Task {
  const {
    id = defaultId,
    prompt,
    base,
    setup = [],
    checks = [],
    expectations = [],
    files = [],
    golden,
    source,
  } = fields;
  if (!prompt) throw new HarnessError(`${label} has no 'prompt'. Say there what the agent is to do.`);
  return {
    ...{ id, prompt, base: base === "none" ? null : base, setup, checks, expectations, golden, source },
    files: Object.fromEntries([...files].map(([path, text]) => [pathOf(path, label), text])),
    testFiles: fields.test_files?.map((path) => pathOf(path, label)),
    timeoutMs: fields.timeout_s === undefined ? undefined : Math.round(Number(fields.timeout_s) * 1000),
  };
}

function pathOf(given: string, label: string): string {
  const path = workspacePath(given);
  if (path) return path;
  throw new HarnessError(`${label}: '${given}' must be the path of a file inside the workspace, relative to it.`);
}

const heading = (body: string): string =>
  `# Mined by 'agentprdiff skills tasks' (${fingerprint(body)}). Once edited, it is not overwritten without --force.\n`;

/** Writes mined tasks as YAML. Their tests stay in git, and are read from `golden`. */
export function formatTasks(tasks: readonly Task[]): string {
  const listed = tasks.map(({ id, prompt, base, golden, setup, checks, testFiles, source }) => ({
    ...{ id, prompt, base, golden },
    setup: setup.length > 0 ? setup : undefined,
    ...{ checks, test_files: testFiles, source },
  }));
  const body = formatYaml({ tasks: listed });
  return heading(body) + body;
}

/** Tells whether a file is exactly as `formatTasks` wrote it. */
export function isUnedited(text: string): boolean {
  const clean = text.replaceAll("\r\n", "\n");
  return clean.startsWith(heading(clean.slice(clean.indexOf("\n") + 1)));
}
