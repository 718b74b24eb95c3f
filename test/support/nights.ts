import { checkSuites } from "../../src/engine/baselines/check.js";
import { recordSuites } from "../../src/engine/baselines/record.js";
import { contains, suite } from "../../src/index.js";
import { historyPlace, readHistories } from "../../src/store/history/git-store.js";
import { project } from "./project.js";

/** A repository whose suite runs in this process. Its agent records its model calls by hand, and `world` steers it. */
export function nightlyProject(names = ["a", "b"]) {
  const repo = project();
  const root = repo.path(".agentprdiff");
  const world = { names, prompt: "Be brief.", expected: "yes", answer: (_input, _trial) => "yes" };
  const agent = (input, { trace, trial }) => {
    const output_text = world.answer(input, trial);
    const input_messages = [
      { role: "system", content: world.prompt },
      { role: "user", content: input },
    ];
    trace.recordLlmCall({ provider: "p", model: "m", input_messages, output_text, cost_usd: 0.01 });
    world.after?.(trace);
    return output_text;
  };
  const optionsOf = (options) => {
    const cases = world.names.map((name) => ({ name, input: `ask ${name[0]}`, expect: [contains(world.expected)] }));
    return { root, suites: [suite({ name: "s", agent, replay: false, cases })], ...options };
  };
  repo.commit();
  return {
    ...repo,
    root,
    world,
    options: optionsOf,
    check: (options) => checkSuites("check", optionsOf(options)),
    review: (options) => checkSuites("review", optionsOf(options)),
    async record(options) {
      const verdict = await recordSuites(optionsOf({ repeats: 5, ...options }));
      repo.commit();
      return verdict;
    },
    head: () => repo.git("for-each-ref", "refs/agentprdiff/"),
  };
}

/** Every stored entry of a project, by its case's key. */
export async function storedHistory(root) {
  const { histories, problems } = await readHistories(historyPlace(root), () => undefined);
  return { histories: new Map([...histories].map(([key, filed]) => [key, [...filed.values()].flat()])), problems };
}

/** The entry of a run on the given day, counted from the start of 2026. */
export function anEntry(day, id = `run-${day}`) {
  const count = { passed: 1, trials: 1 };
  const at = new Date(Date.UTC(2026, 0, 1 + day)).toISOString();
  const figure = { sum: 1, trials: 1 };
  return {
    at,
    id,
    runs: 1,
    count,
    finished: count,
    assertions: { x: count },
    tools: [],
    cost_usd: figure,
    latency_ms: figure,
  };
}
