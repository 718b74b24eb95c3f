import { expect } from "vitest";
import { skillFile } from "../support/coding-trial.js";
import { posixTest } from "../support/platforms.js";
import { project } from "../support/project.js";
import { ENDS, printing, says, standInAgent } from "../support/stand-in-agent.js";

/** The stand-in runs the part of each prompt that follows a colon. */
function conversation(turns, { ofCase = "", ofSuite = "" } = {}) {
  const executable = standInAgent(`eval "$(cut -d: -f2-)"\n${printing(says("Done."), ENDS)}`);
  return project(
    {
      "suites/app/notes.txt": "first\n",
      "suites/app/.gitignore": "dist\n*.log\n",
      "suites/app/.claude/skills/notes/SKILL.md": skillFile("notes"),
      "suites/a.ts": `import * as a from "agentprdiff";
        const agent = a.claudeCode({ sandbox: a.local(), executable: ${JSON.stringify(executable)} });
        const cases = [{ name: "talk", turns: [${turns}], expect: [${ofCase}] }];
        export default a.suite({ name: "s", agent, workspace: "./app", cases, ${ofSuite} });`,
    },
    { env: { ANTHROPIC_API_KEY: "the-users-key-0123456789" } },
  );
}

const verdictsOf = (repo) =>
  Object.fromEntries(repo.baseline(".agentprdiff/baselines/s/talk.json").verdicts.map((one) => [one.name, one.passed]));

posixTest("a turn's assertions see its own files and skills, live and with no agent", async () => {
  const both = (...graders) => graders.map((grader) => `a.${grader}`).join(", ");
  const repo = conversation(
    [
      `{ input: ":true", expect: [${both('fileNotChanged(".")', 'skillNotUsed("notes")', 'fileNotChanged("dist")')}] }`,
      `{ input: "/notes :echo draft >> notes.txt; mkdir dist; touch dist/a b.log",
         expect: [${both('diffAdded("notes.txt", "draft")', 'skillUsed("notes")', 'fileChanged("dist")', 'fileChanged("b.log")')}] }`,
      `{ input: ":echo first > notes.txt; touch later",
         expect: [${both('diffRemoved("notes.txt", "draft")', 'skillNotUsed("notes")', 'fileNotChanged("dist")', 'fileNotChanged("b.log")', 'commandPasses("test -f later")')}] }`,
    ],
    { ofCase: both('fileNotChanged("notes.txt")', 'skillUsed("notes")', 'fileChanged("dist")') },
  );
  const recorded = await repo.run("record");
  expect(Object.values(verdictsOf(repo)), recorded.all).toEqual(Array(15).fill(true));
  expect((await repo.run("check --replay")).code).toBe(0);

  repo.write({ "suites/a.ts": repo.read("suites/a.ts").replace('fileNotChanged(".")', 'fileChanged("later")') });
  const early = await repo.run("check --replay");
  expect([early.code, early.all]).toEqual([1, expect.stringContaining("turn 1: file_changed('later')")]);
});

posixTest("an earlier turn's assertion can't look at the workspace that later turns left", async () => {
  const last = `{ input: ":touch later" }`;
  const refused = await conversation([`{ input: ":true", expect: [a.commandPasses("test -f later")] }`, last]).run(
    "record",
  );
  expect([refused.code, refused.all]).toEqual([2, expect.stringMatching(/of\s+turn\s+1\s+would\s+see/)]);

  const custom = `a.grader("looks", (_, { workspace }) => workspace.path !== "")`;
  const result = await conversation([`{ input: ":true", expect: [${custom}] }`, last]).run("record");
  expect([result.code, result.all]).toEqual([2, expect.stringMatching(/later\s+turns\s+may\s+have/)]);
});

posixTest("a turn's diff keeps no masked text, and no secret that a later turn removed", async () => {
  const repo = conversation(
    [
      `{ input: ":echo DB_PASSWORD=$(echo 91kq7zr4wx | rev) > .env; cut -d= -f2 .env > copy; echo customer$((40+2)) > notes.txt" }`,
      `{ input: ":rm .env copy; echo first > notes.txt" }`,
    ],
    { ofSuite: `mask: [{ field: "coding.changes.patch", pattern: "customer\\\\d+" }]` },
  );
  const result = await repo.run("record");
  expect(result.code, result.all).toBe(0);
  const text = repo.read(".agentprdiff/baselines/s/talk.json");
  expect(text).toContain("+<masked>");
  expect(text).not.toMatch(/customer42|xw4rz7qk19/);
});
