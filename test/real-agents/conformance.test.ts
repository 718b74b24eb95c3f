import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { agentNamed, codingAgent } from "../../src/agents/coding/table.js";
import { bubblewrap, local } from "../../src/index.js";
import { CALCULATOR, folderOf, openTrial, runTrial, scrubOwnEnv } from "../support/coding-trial.js";
import { markedSleep } from "../support/processes.js";
import { REAL_AGENTS, scriptedAgentModel } from "./support.js";

const MINUS = "    return a + b\n\n\ndef minus(a, b):\n    return a - b";
const sum = (requests, key) => requests.reduce((total, { usage }) => total + usage[key], 0);

describe.each(Object.entries(REAL_AGENTS))("%s", (name, does) => {
  const start = async (script, options = {}) => {
    const model = await scriptedAgentModel(script);
    scrubOwnEnv(model.env);
    const agent = codingAgent(name, { model: does.model, sandbox: bubblewrap(), ...options });
    return { model, agent, workspace: folderOf(CALCULATOR) };
  };

  test("uses a skill, a shell and an edit, with the tokens that the server reported", async () => {
    const { model, agent, workspace } = await start([
      { text: "I will load the skill.", toolCalls: [does.skill("add-operation")] },
      does.shell("pwd; git status --short"),
      does.shell("git status --shrot"),
      does.read("calculator.py"),
      does.edit("calculator.py", "    return a + b", MINUS),
      does.write("NOTES.md", "Added minus.\n"),
      "Added minus.",
    ]);
    const trial = await runTrial(agent, { workspace, input: "--add a 'minus'\noperation" });

    expect(trial.thrown).toBeUndefined();
    expect(trial.output).toBe("Added minus.");
    expect(trial.llm_calls.map((call) => [call.prompt_tokens, call.cached_tokens, call.completion_tokens])).toEqual(
      model.requests.map(({ usage }) => [usage.prompt, usage.cached, usage.completion]),
    );
    expect(model.requests).toHaveLength(7);
    expect(trial.tool_calls).toMatchObject([
      { llm_call: 0, error: null },
      { llm_call: 1, kind: "shell", result: expect.stringMatching(/^\/workspace\n?$/), error: null },
      { kind: "shell", arguments: { command: "git status --shrot" }, error: "ToolError: exit code 129" },
      { result: expect.stringContaining("def plus") },
      { kind: "edit", error: null },
      { kind: "write", error: null },
    ]);
    expect(trial.coding).toEqual({
      agent: name,
      agent_version: agentNamed(name).npm.version,
      model: model.requests[0].model,
      skills_installed: [{ name: "add-operation", sha256: expect.any(String) }],
      skills_used: ["add-operation"],
      changes: [
        { path: "NOTES.md", status: "added", patch: "@@ -0,0 +1 @@\n+Added minus.\n" },
        { path: "calculator.py", status: "modified", patch: expect.stringContaining("+def minus") },
      ],
    });
    const firstRequest = JSON.stringify(model.requests[0].body);
    expect(firstRequest).toContain("Use when adding an operation");
    expect(firstRequest).toContain("--add a 'minus'\\noperation");
    expect(JSON.stringify(trial.trace())).not.toContain("agentprdiff-");
    expect(readFileSync(join(workspace, "calculator.py"), "utf8")).toBe(CALCULATOR["calculator.py"]);
  });

  test("stops the run at a 401, without sitting out its retries", async () => {
    const { model, agent } = await start([{ status: 401 }]);
    const { thrown } = await runTrial(agent);
    expect(thrown).toMatchObject({ stopsRun: true, message: expect.stringMatching(/could not log in: .*401/) });
    expect(model.requests.length).toBeLessThanOrEqual(2);
  });

  test("fails at its limit of turns, and records a failed edit", async () => {
    const slowly = (call) => ({ toolCalls: [call], delayMs: 1500 });
    const steps = [
      does.shell("echo 1"),
      does.edit("absent.py", "no such text", "x"),
      slowly(does.shell("echo 3")),
      "Done.",
    ];
    const { agent, workspace } = await start(steps, { maxTurns: 2 });
    const trial = await runTrial(agent, { workspace });
    expect(trial.thrown).toMatchObject({ name: "MaxTurnsError", message: "the agent did not finish in 2 turns" });
    expect(trial.total_prompt_tokens).toBe(3000);
    expect(trial.tool_calls).toMatchObject([{ error: null }, { kind: "edit", error: expect.any(String) }]);
  });

  test("is stopped as soon as a skill has loaded", async () => {
    const steps = [does.shell("true"), does.skill("add-operation"), { text: "Too late.", delayMs: 60_000 }];
    const { agent, workspace } = await start(steps, { stopOnSkill: true });
    const trial = await runTrial(agent, { workspace });
    expect(trial.thrown).toBeUndefined();
    expect(trial).toMatchObject({ total_prompt_tokens: 3000, total_completion_tokens: 30 });
    expect(trial.coding.skills_used).toEqual(["add-operation"]);
    expect(trial.coding.incomplete).toBeUndefined();
  });

  test("holds a conversation, and counts each call once", async () => {
    const isSecond = (request) => JSON.stringify(request.messages).includes("Second question");
    const { model, agent } = await start((request) => [does.shell("echo 1"), isSecond(request) ? "Two." : "One."]);
    const { session, trace } = await openTrial(agent);
    expect(await session.send("First question", [])).toBe("One.");
    const firstCost = trace().total_cost_usd;
    expect(await session.send("Second question", [])).toBe("Two.");
    expect(JSON.stringify(model.requests.at(-1).messages)).toContain("First question");
    expect(trace().llm_calls).toHaveLength(3);
    expect(trace().tool_calls).toHaveLength(1);
    expect(trace().total_prompt_tokens).toBe(sum(model.requests, "prompt"));
    if (firstCost !== null) expect(trace().total_cost_usd / firstCost).toBeCloseTo(5 / 3, 1);
  });

  test("leaves no command running after an abort, even with no sandbox, and keeps its calls", async () => {
    const { command, count } = markedSleep();
    const { agent } = await start([does.shell("echo 1"), does.shell(`${command}; :`), "Done."], { sandbox: local() });
    const { session, abort, trace } = await openTrial(agent);
    const sending = session.send("Wait", []).catch((error) => error);
    await expect.poll(count, { timeout: 200_000, interval: 250 }).toBe(1);
    abort.abort(new Error("time is up"));
    await session.finish();
    expect(count()).toBe(0);
    expect(await sending).toMatchObject({ message: "time is up" });
    expect(trace().llm_calls[0].prompt_tokens).toBe(1000);
    expect(trace().tool_calls[0].result).toMatch(/^1/);
  });

  test("answers as a judge, with no tools", async () => {
    const { model, agent } = await start(['{"pass": true}'], { sandbox: undefined });
    const { text, costUsd } = await agent.asModel.complete("Is it good?", new AbortController().signal);
    expect(text).toBe('{"pass": true}');
    expect(costUsd).toBeGreaterThan(0);
    // Codex can't do without these two, so as a judge it runs in its own read-only mode.
    const remaining = name === "codex" ? ["apply_patch", "tool_search"] : [];
    expect(model.requests.map(({ tools }) => tools.map((tool) => tool.name))).toEqual([remaining]);
  });
});
