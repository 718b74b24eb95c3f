import { expect, test } from "vitest";
import { checkSuites } from "../../src/engine/baselines/check.js";
import { previewRun } from "../../src/engine/baselines/preview.js";
import { contains, suite } from "../../src/index.js";
import { readRun, runFolder } from "../../src/store/runs.js";
import { inProcess } from "../support/in-process.js";
import { startScriptedModel } from "../support/scripted-model.js";

const NAMES = ["a", "b", "c", "d", "e", "f", "g"];
const trialsOf = ({ run }) => run.cases.map(({ trials }) => trials.length);

/** Seven cases, recorded with repeats but for the last. Adding a name to `edited` changes that case's prompt. */
async function recorded() {
  const model = await startScriptedModel(() => ({ text: "yes" }));
  const [edited, hooks] = [new Set(), []];
  const agent = async (input) => {
    const messages = [{ role: "user", content: edited.has(input) ? `${input}, please` : input }];
    const body = JSON.stringify({ model: "gpt-4o-mini", messages });
    const response = await fetch(`${model.url}/v1/chat/completions`, { method: "POST", body });
    return (await response.json()).choices[0].message.content;
  };
  const cases = NAMES.map((name) => ({ name, input: name, repeats: name === "g" ? 1 : 2, expect: [contains("yes")] }));
  const fields = { agent, cases, beforeAll: () => hooks.push("before"), afterAll: () => hooks.push("after") };
  const project = inProcess();
  await project.record(fields);
  const options = { root: project.root, suites: [suite({ name: "s", ...fields })], replayOrLive: true };
  model.requests.length = hooks.length = 0;
  return { edited, hooks, model, options, root: project.root };
}

test.each([
  [["b"], [1, 5, 1, 1, 1, 1, 1]],
  [
    ["b", "d"],
    [1, 4, 1, 3, 1, 1, 1],
  ],
  [
    ["a", "g"],
    [5, 1, 1, 1, 1, 1, 1],
  ],
  [NAMES, [1, 1, 1, 1, 1, 1, 1]],
])("when %j are touched, the trials are %j, and the dry run says so and calls no model", async (names, trials) => {
  const { edited, hooks, model, options, root } = await recorded();
  for (const name of names) edited.add(name);
  const plan = await previewRun("check", options, true);
  expect([plan.cases.map((one) => one.trials), model.requests]).toEqual([trials, []]);
  hooks.length = 0;
  const verdict = await checkSuites("check", options);
  expect([trialsOf(verdict), hooks]).toEqual([trials, ["before", "after"]]);
  expect(model.requests.length).toBeLessThanOrEqual(NAMES.length);
  expect(readRun(runFolder(root, verdict.run.id)).cases.map(({ rules }) => rules.repeats)).toEqual(trials);
});

test("the saved run holds the alpha that a touched case got from the replayed ones", async () => {
  const { edited, options, root } = await recorded();
  edited.add("a").add("b");
  const { run } = await checkSuites("check", options);
  const shares = readRun(runFolder(root, run.id)).cases.map(({ rules }) => rules.alpha_shares);
  expect(shares.slice(0, 3)).toEqual([3, 3, undefined]);
});

test("review spends none, --max-runs is kept to, and a resumed run spends as a whole one would", async () => {
  const { edited, options } = await recorded();
  edited.add("a");
  expect(trialsOf(await checkSuites("review", options))[0]).toBe(1);
  const limited = await checkSuites("check", { ...options, maxRuns: 9 });
  expect([limited.exit_code, trialsOf(limited)[0]]).toEqual([0, 3]);
  expect((await checkSuites("check", { ...options, maxRuns: 3, concurrency: 1 })).exit_code).toBe(2);
  expect(trialsOf(await checkSuites("check", { ...options, resume: true }))).toEqual([5, 1, 1, 1, 1, 1, 1]);
});
