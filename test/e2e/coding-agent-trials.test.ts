import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { CALCULATOR, folderOf, skillFile } from "../support/coding-trial.js";
import { posixTest } from "../support/platforms.js";
import { markedSleep } from "../support/processes.js";
import { project } from "../support/project.js";
import { startScriptedModel } from "../support/scripted-model.js";
import { playing, standInAgent } from "../support/stand-in-agent.js";

const KEY = "the-users-key-0123456789";

function projectOf(commands, cases) {
  const cli = project(
    {
      "suites/a.ts": `import { suite, claudeCode, local } from "agentprdiff";
        const agent = claudeCode({ sandbox: local(), executable: ${JSON.stringify(standInAgent(commands))} });
        export default suite({ name: "s", agent, workspace: "./fixture", concurrency: 1, cases: ${JSON.stringify(cases)} });`,
    },
    { env: { ANTHROPIC_API_KEY: KEY } },
  );
  folderOf(CALCULATOR, cli.path("suites/fixture"));
  return cli;
}

posixTest("a second record changes nothing, no key is saved, and an edited skill is a change", async () => {
  const commands = `echo "$PWD $HOME $ANTHROPIC_API_KEY" > NOTES.md\n${playing("claude-code", "work")}`;
  const cli = projectOf(commands, [{ name: "c", input: "Go" }]);
  expect(await cli.run("record")).toMatchObject({
    code: 0,
    all: expect.stringContaining("ran in local (no isolation)"),
  });
  expect(cli.json(".agentprdiff/baselines/s/c.json").coding.changes[0].patch).toContain(
    "+/workspace /home/agent placeholder-for-the-key",
  );
  cli.commit();
  await cli.run("record");
  expect(cli.status()).toBe("");
  cli.write({ "suites/fixture/.agents/skills/add-operation/SKILL.md": skillFile("add-operation", "Be brief.") });
  expect((await cli.report("check")).outcomes).toEqual({ c: "changed" });
});

posixTest("a refused login ends the run at its first trial, and makes no baseline", async () => {
  const starts = `${folderOf({})}/starts`;
  const cases = ["a", "b", "c"].map((name) => ({ name, input: "Go" }));
  const cli = projectOf(`echo x >> ${starts}\n${playing("claude-code", "refused")}; sleep 100`, cases);
  const { code, all } = await cli.run("record");
  expect([code, all]).toEqual([2, expect.stringContaining("could not log in")]);
  expect(cli.list(".agentprdiff/baselines")).toEqual([]);
  expect(readFileSync(starts, "utf8")).toBe("x\n");
});

posixTest("a timeout keeps the calls and the diff, and leaves no child", async () => {
  const { command, count } = markedSleep();
  const commands = `touch made; ${playing("claude-code", "work")} | sed '$d'; ${command} & ${command}`;
  const cli = projectOf(commands, [{ name: "c", input: "Go", timeoutMs: 3000 }]);
  const { trace } = (await cli.report("check")).report.cases[0];
  expect(trace).toMatchObject({ error: expect.stringContaining("3000 ms"), total_prompt_tokens: 10_000 });
  expect(trace.coding).toMatchObject({ incomplete: true, changes: [{ path: "made" }] });
  expect([trace.tool_calls.length, count()]).toEqual([3, 0]);
});

posixTest("--rpm paces an agent's calls, and --run-budget stops those that it never reports", async () => {
  const times = [];
  const model = await startScriptedModel(() => {
    times.push(performance.now());
    return { text: "Hi.", usage: { prompt: 100_000, completion: 0 } };
  });
  const body = JSON.stringify({ model: "claude-haiku-4-5", max_tokens: 9, messages: [] });
  const request = `{ method: "POST", headers: { "x-api-key": process.env.ANTHROPIC_API_KEY }, body: ${JSON.stringify(body)} }`;
  const calls = `for (let n = 0; n < 9; n++) await (await fetch(process.env.ANTHROPIC_BASE_URL + "/v1/messages", ${request})).text()`;
  const cli = projectOf(`'${process.execPath}' --input-type=module -e '${calls}'`, [{ name: "c", input: "Go" }]);
  const { code, all } = await cli.run("record --rpm 60 --run-budget 0.25", { env: { ANTHROPIC_BASE_URL: model.url } });
  expect([code, all]).toEqual([2, expect.stringMatching(/stopped at \$0\.30*, over the --run-budget/)]);
  expect(model.requests.map(({ headers }) => headers["x-api-key"])).toEqual([KEY, KEY, KEY]);
  // The first call may be slow to arrive, so only the gap after it is sure.
  expect(times[2] - times[0]).toBeGreaterThan(900);
});
