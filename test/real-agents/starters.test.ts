import { dirname } from "node:path";
import { expect, test } from "vitest";
import { exampleProject } from "../support/examples.js";
import { project } from "../support/project.js";
import { AGENTS_PATH, REAL_AGENTS, scriptedAgentModel } from "./support.js";

test("the calculator example passes with no key, records unchanged, and catches a skill that lost a step", async () => {
  const suite = "examples/calculator/suite.ts";
  const repo = exampleProject("calculator", "calculator", { env: { PATH: AGENTS_PATH, SANDBOX: "bubblewrap" } });
  const checked = await repo.report(`check ${suite}`, { env: { SANDBOX: "local" } });
  expect([checked.code, checked.outcomes], checked.all).toEqual([0, { add_minus: "pass" }]);
  expect((await repo.run(`record ${suite}`)).code).toBe(0);
  expect(repo.status()).toBe("");

  const skill = "examples/calculator/fixtures/calculator/.agents/skills/add-new-operation/SKILL.md";
  repo.write({ [skill]: repo.read(skill).replace("3. List it in README.md.\n", "") });
  const { code, report } = await repo.report(`check ${suite}`);
  const failed = report.cases[0].grader_results.filter(({ passed }) => !passed).map(({ grader_name }) => grader_name);
  expect([code, failed]).toEqual([1, ["file_changed('README.md')", expect.stringMatching(/^run_score/)]]);
});

test("the coding-agent recipe passes an agent that fixes the bug, and fails one that edits the check", async () => {
  const { read, edit, shell } = REAL_AGENTS["claude-code"];
  let fix = [read("slug.mjs"), edit("slug.mjs", "replace(", "replaceAll("), "Fixed."];
  const model = await scriptedAgentModel(({ messages }) =>
    JSON.stringify(messages).includes("Fix the bug") ? fix : ["It is in slug.mjs."],
  );
  const repo = project({}, { env: model.env });
  await repo.run("scaffold demo --recipe coding-agent");
  const agent = repo.read("suites/_eval_agent.ts").replace("{ claudeCode }", "{ bubblewrap, claudeCode }");
  repo.write({ "suites/_eval_agent.ts": agent.replace("claudeCode({", "claudeCode({ sandbox: bubblewrap(),") });

  const recorded = await repo.report("record");
  expect(recorded.outcomes, recorded.all).toEqual({ fix_bug: "new", question: "new" });
  const keyless = await repo.report("check --replay", { env: { PATH: `${dirname(process.execPath)}:/usr/bin:/bin` } });
  expect(keyless.outcomes, keyless.all).toEqual({ fix_bug: "pass", question: "pass" });
  fix = [shell("echo > verify.mjs"), "Fixed."];
  expect(await repo.report("check")).toMatchObject({ code: 1, outcomes: { fix_bug: "regression", question: "pass" } });
});
