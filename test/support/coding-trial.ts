import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { TrialRecorder } from "../../src/capture/recorder.js";
import { buildTrace } from "../../src/core/trace.js";
import { scratchDir, scrubbedEnv } from "./project.js";

export const skillFile = (name, body = "Add the function to calculator.py, below the others.") =>
  `---\nname: ${name}\ndescription: Use when adding an operation to the calculator.\n---\n${body}\n`;

export const CALCULATOR = {
  "calculator.py": "def plus(a, b):\n    return a + b\n",
  ".agents/skills/add-operation/SKILL.md": skillFile("add-operation"),
};

/** A scratch folder with these files. */
export function folderOf(files, dir = scratchDir()) {
  for (const [file, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, file)), { recursive: true });
    writeFileSync(join(dir, file), content, { mode: String(content).startsWith("#!") ? 0o755 : 0o644 });
  }
  return dir;
}

/** For the rest of the test, this process has a scrubbed environment and a stand-in HOME, which is returned. */
export function scrubOwnEnv(extra = {}, homeFiles = {}) {
  const home = folderOf(homeFiles);
  const before = { ...process.env };
  const become = (variables) => {
    for (const name of Object.keys(process.env)) delete process.env[name];
    for (const [name, value] of Object.entries(variables)) if (value !== undefined) process.env[name] = value;
  };
  become(scrubbedEnv(home, extra));
  onTestFinished(() => become(before));
  return home;
}

/** Opens an adapter as the runner does. It is closed when the test ends, if not before. */
export async function openTrial(adapter, { suiteDir = scratchDir(), settings = {}, ...options } = {}) {
  const [recorder, abort, notes, logs] = [new TrialRecorder(), new AbortController(), [], []];
  const session = await adapter.open({
    ...{ recorder, signal: abort.signal, trial: 0, suiteDir, options, settings },
    ...{ log: (text) => logs.push(text), note: (text) => notes.push(text) },
  });
  onTestFinished(() => session.close());
  const trace = () =>
    buildTrace({
      ...{ suite_name: "suite", case_name: "case", coding: recorder.coding },
      ...{ llm_calls: recorder.llmCalls, tool_calls: recorder.toolCalls() },
    });
  return { session, recorder, abort, notes, logs, trace };
}

/** One whole trial. Resolves to the trace's fields with `output`, or with what was `thrown`. */
export async function runTrial(adapter, { input = "Add a minus operation", ...options } = {}) {
  const trial = await openTrial(adapter, options);
  const ending = await trial.session.send(input, []).then(
    (output) => ({ output }),
    (thrown) => ({ thrown }),
  );
  await trial.session.finish();
  return { ...trial, ...trial.trace(), ...ending };
}
