import { expect, test } from "vitest";
import { startScriptedModel } from "../support/scripted-model.js";
import { suiteProject } from "../support/suites.js";

/** Each case's variable spells its trials: `+` passes, `-` fails and `!` throws. The last letter goes on for ever. */
async function recorded(env = {}) {
  const p = suiteProject(
    `agent: (name, { trial }) => {
       const script = env[name] ?? "+";
       if (script[trial] === "!") throw new Error("no database");
       return (script[trial] ?? script.at(-1)) === "+" ? "ok " + (env.WORD ?? "") : "bad";
     },
     expect: [t.contains("ok")],
     cases: Array.from({ length: 40 }, (_, at) => ({ name: "c" + at, input: "c" + at }))`,
  );
  await p.report("record -n 5", { env });
  return p;
}

const groupsOf = ({ review }) => review.failures.map(({ flaky, cases }) => [flaky, ...cases.map(({ name }) => name)]);

test("flaky cases are a line each, below the case that regressed", async () => {
  const p = await recorded(Object.fromEntries([1, 10, 11, 12, 13, 14].map((at) => [`c${at}`, "++-+"])));
  const env = { WORD: "then", c0: "-", c1: "-+", c2: "-+" };
  const { report, stdout } = await p.report("check --markdown-out comment.md", { env });
  expect(groupsOf(report)).toEqual([
    [false, "s/c0"],
    [true, "s/c1", "s/c2"],
  ]);
  expect(stdout.match(/^── .*?s\/c\d+/gm)).toEqual(["── ✗ regression  s/c0"]);
  expect(stdout).toMatch(/regression {2}s\/c0.*Flaky assertions\n {2}~ contains\('ok'\) {2}fails in 2 flaky cases/s);
  expect(stdout).toMatch(/s\/c2: passed \d+\/\d+, and before 5\/5: output does not contain 'ok'/);
  expect(p.read("comment.md").match(/^### .*/gm)).toEqual([
    "### ❌ regression: <code>s/c0</code>",
    "### Flaky assertions",
  ]);
  expect(report.review.assertions).toMatchObject([{ within_noise: false }]);
});

test("a failure that the gate takes for chance is within the noise of the totals", async () => {
  const p = await recorded({ c1: "++-+" });
  const { report } = await p.report("check", { env: { WORD: "then", c2: "-+" } });
  expect(groupsOf(report)).toEqual([[true, "s/c2"]]);
  expect(report.review.assertions).toMatchObject([{ within_noise: true }]);
});

test("when the suite as a whole regressed, no failure is set aside as flaky", async () => {
  const p = await recorded();
  const weak = Object.fromEntries(Array.from({ length: 20 }, (_, at) => [`c${at}`, "-+"]));
  const { report } = await p.report("check", { env: weak });
  expect(report.suite_test.regressed).toBe(true);
  expect(report.review.failures).toMatchObject([{ flaky: false, cases: { length: 20 } }]);
});

test("under --base, recorded flakiness is set aside, and a recorded drop is not", async () => {
  const { env } = await startScriptedModel(({ messages }) => ({ text: messages.at(-1).content }));
  const p = suiteProject(
    `agent: async (name, { trial }) => {
       const messages = [{ role: "system", content: env.PROMPT }, { role: "user", content: "ok" }];
       const reply = await new OpenAI().chat.completions.create({ model: "gpt-4o", messages });
       return env[name]?.[trial] === "-" ? "bad" : reply.choices[0].message.content;
     },
     expect: [t.contains("ok")],
     cases: Array.from({ length: 30 }, (_, at) => ({ name: "c" + at, input: "c" + at }))`,
    { before: 'import OpenAI from "openai";', packages: ["openai"] },
  );
  const flaky = Object.fromEntries([1, 2, 3, 4, 5, 6].map((at) => [`c${at}`, "++-"]));
  await p.run("record -n 5", { env: { ...env, ...flaky, PROMPT: "Be kind." } });
  const base = p.commit();
  const PROMPT = "Be brief.";
  await p.run("record -n 5 --reason shorter", { env: { ...env, PROMPT, c0: "+----", c1: "++-", c9: "+-" } });
  const { report, stdout } = await p.report(`check --replay --base ${base}`, { env: { ...env, PROMPT } });
  expect(groupsOf(report)).toEqual([
    [false, "s/c0"],
    [true, "s/c1", "s/c9"],
  ]);
  expect(stdout.match(/^── .*?s\/c\d+/gm)).toEqual(["── ✗ regression  s/c0"]);
});

test("a lucky live trial does not hide the failures that the branch recorded", async () => {
  const p = await recorded({ c0: "++++-" });
  const base = p.commit();
  await p.run("record -n 5 --case c0 --reason harder", { env: { c0: "+-" } });
  const { stdout } = await p.report(`check --base ${base}`);
  expect(stdout).toContain("s/c0: passed 2/6, and before 4/5");
});

test("a flaky case's crash is listed, though the trial that is shown only failed an assertion", async () => {
  const p = await recorded({ c0: "++-+" });
  const { outcomes } = await p.report("check --markdown-out comment.md", { env: { c0: "-!+" } });
  expect(outcomes.c0).toBe("flaky");
  expect(p.read("comment.md")).toMatch(/### Not compared\n\n.*The agent crashed: Error: no database/);
});

test("renamed cases whose recorded counts are flaky count as flaky, and a changed one keeps its panel", async () => {
  const flaky = { c0: "++-+", c1: "++-+", c2: "++-+", c3: "++-+" };
  const p = await recorded(flaky);
  const base = p.commit();
  p.write({ "suites/s.mjs": p.read("suites/s.mjs").replace('name: "c" + at', 'name: (at < 4 ? "d" : "c") + at') });
  await p.run("record -n 5", { env: flaky });
  await p.run("record -n 5 --case d0 --reason harder", { env: { c0: "+--+" } });
  const { report, outcomes } = await p.report(`check --base ${base} --markdown-out comment.md`);
  expect([outcomes.d0, outcomes.d1]).toEqual(["changed", "pass"]);
  expect(groupsOf(report)).toEqual([[true, "s/d0", "s/d1", "s/d2", "s/d3"]]);
  expect(p.read("comment.md")).toContain("**Renamed from:** s/c0");
});
