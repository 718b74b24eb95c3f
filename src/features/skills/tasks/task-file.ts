import { HarnessError } from "../../../platform/errors.js";
import { fingerprint, isObject, type Json, type JsonObject } from "../../../platform/json.js";
import { formatYaml, parseYamlFile } from "../../../platform/yaml.js";
import { evalTasks } from "./evals.js";
import { fieldsOf, textOf, textsOf } from "./fields.js";
import type { Commands } from "./mine.js";
import { type Task, workspacePath } from "./task.js";

const KEYS = [
  ...["id", "prompt", "base", "setup", "checks", "check", "expectations"],
  ...["files", "test_files", "golden", "source", "timeout_s"],
];
const MAX_TIMEOUT_S = 86_400;

/** The tasks of one of our files, or of skill-creator's `evals.json`. The command line's `commands` win. */
export function parseTasks(text: string, file: string, commands: Commands, warn: (text: string) => void): Task[] {
  const document = parseYamlFile(text, file);
  const top = isObject(document) ? fieldsOf(document) : { tasks: document };
  const tasks = top.evals === undefined ? listedTasks(top, file, warn) : evalTasks(top.evals, file);
  const ids = new Set<string>();
  for (const task of tasks) {
    const label = `${file}: task '${task.id}'`;
    if (commands.testCmd) task.checks = [commands.testCmd];
    if (commands.setup !== undefined) task.setup = textsOf(commands.setup, "--setup");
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
  const read = (value: Json, label: string): JsonObject => {
    if (!isObject(value))
      throw new HarnessError(`${label} must be lines of 'key: value', such as 'prompt: Fix the bug'.`);
    const { check, ...fields } = fieldsOf(value);
    for (const key of Object.keys(fields).filter((name) => !KEYS.includes(name))) {
      warn(`${label} has the key '${key}', which is ignored. The keys are ${KEYS.join(", ")}.`);
    }
    return check === undefined ? fields : { ...fields, checks: [fields.checks ?? [], check].flat() };
  };
  const shared = read(defaults, `${file}: 'defaults'`);
  return items.map((item, at) => {
    const label = `${file}: task ${at + 1}`;
    const own = read(item, label);
    const files = { ...filesOf(shared.files, `${file}: 'defaults'`), ...filesOf(own.files, label) };
    return taskOf({ ...shared, ...own }, files, `task-${at + 1}`, label);
  });
}

function taskOf(fields: JsonObject, files: Task["files"], defaultId: string, label: string): Task {
  const word = (key: string): string | undefined => textOf(fields[key] ?? "", `${label}: '${key}'`).trim() || undefined;
  const list = (key: string): string[] => textsOf(fields[key], `${label}: '${key}'`);
  const prompt = word("prompt");
  if (!prompt) throw new HarnessError(`${label} has no 'prompt'. Say there what the agent is to do.`);
  const timeout = word("timeout_s");
  if (timeout !== undefined && !(/^\d+(?:\.\d{1,2})?$/.test(timeout) && +timeout > 0 && +timeout <= MAX_TIMEOUT_S)) {
    throw new HarnessError(
      `${label}: 'timeout_s' takes seconds from 1 to ${MAX_TIMEOUT_S}, such as 900, not '${timeout}'.`,
    );
  }
  return {
    id: word("id") ?? defaultId,
    prompt,
    base: word("base") === "none" ? null : word("base"),
    setup: list("setup"),
    checks: list("checks"),
    expectations: list("expectations"),
    files,
    testFiles: fields.test_files === undefined ? undefined : list("test_files").map((path) => pathOf(path, label)),
    golden: word("golden"),
    source: word("source"),
    timeoutMs: timeout === undefined ? undefined : Math.round(Number(timeout) * 1000),
  };
}

function filesOf(value: Json | undefined, label: string): Task["files"] {
  if (value === undefined) return {};
  if (!isObject(value)) throw new HarnessError(`${label}: 'files' must be lines of 'path: text'.`);
  return Object.fromEntries(
    Object.entries(value).map(([path, text]) => [
      pathOf(path, label),
      textOf(text ?? "", `${label}: the file ${path}`),
    ]),
  );
}

function pathOf(given: string, label: string): string {
  const path = workspacePath(given);
  if (path) return path;
  throw new HarnessError(`${label}: '${given}' must be the path of a file inside the workspace, relative to it.`);
}

const heading = (body: string): string =>
  `# Mined by 'agentprdiff skills tasks' (${fingerprint(body)}). Once edited, it is not overwritten without --force.\n`;

/** Mined tasks as a file. Their tests stay in git, and are read from `golden`. */
export function formatTasks(tasks: readonly Task[]): string {
  const listed = tasks.map(({ id, prompt, base, golden, setup, checks, testFiles, source }) => ({
    ...{ id, prompt, base, golden },
    setup: setup.length > 0 ? setup : undefined,
    ...{ checks, test_files: testFiles, source },
  }));
  const body = formatYaml({ tasks: listed });
  return heading(body) + body;
}

/** Whether a file is just as `formatTasks` wrote it. */
export function isUnedited(text: string): boolean {
  const clean = text.replaceAll("\r\n", "\n");
  return clean.startsWith(heading(clean.slice(clean.indexOf("\n") + 1)));
}
