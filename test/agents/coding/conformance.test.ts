import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import { AGENT_SPECS, agentNamed, codingAgent } from "../../../src/agents/coding/table.js";
import { local } from "../../../src/index.js";
import { CALCULATOR, folderOf, openTrial, runTrial, scrubOwnEnv } from "../../support/coding-trial.js";
import { describePosix } from "../../support/platforms.js";
import { CHECKOUT } from "../../support/project.js";
import { playing, standInAgent } from "../../support/stand-in-agent.js";

const KEY = "the-users-key-0123456789";

beforeEach(() => void scrubOwnEnv({ MY_KEY: KEY }));

describePosix.each(AGENT_SPECS.map(({ name }) => name))("%s, on its saved streams", (name) => {
  const agentThat = (commands, options = {}) =>
    codingAgent(name, {
      model: "m",
      apiKeyEnv: "MY_KEY",
      sandbox: local(),
      executable: standInAgent(commands),
      ...options,
    });

  test("gives the calls, tokens, skill and diff, with no temporary path", async () => {
    const agent = agentThat(`pwd > NOTES.md\n${playing(name, "work")}`);
    const trial = await runTrial(agent, { workspace: folderOf(CALCULATOR) });
    expect(trial.output).toBe("Added minus.");
    expect(trial.llm_calls.map((call) => call.prompt_tokens)).toEqual([1000, 2000, 3000, 4000]);
    expect(trial.llm_calls[0].input_messages).toEqual([{ role: "user", content: "Add a minus operation" }]);
    expect(trial.tool_calls).toMatchObject([
      { llm_call: 0 },
      { kind: "shell", result: expect.stringMatching(/^\/workspace\s*$/), error: "ToolError: exit code 3" },
      { kind: "write", error: null, llm_call: 2 },
    ]);
    expect(trial.coding).toMatchObject({
      agent_version: "1.2.3",
      skills_used: ["add-operation"],
      changes: [{ path: "NOTES.md", patch: "@@ -0,0 +1 @@\n+/workspace\n" }],
    });
    expect(trial.recorder.timedByHand).toBe(false);
    expect(existsSync(join(trial.session.workspace.path, agentNamed(name).skillHome, "add-operation"))).toBe(true);
  });

  test.each([0, 1])("stops the run at a refused login, also on exit code %i", async (code) => {
    const { thrown } = await runTrial(agentThat(`${playing(name, "refused")}; exit ${code}`));
    expect(thrown).toMatchObject({
      stopsRun: true,
      message: expect.stringMatching(/could not log in: .*401.*MY_KEY/s),
    });
  });

  test("gets its prompt on stdin and a placeholder in place of its key", async () => {
    const record = `cat > prompt; echo "$@" > args; env > env; grep -rl ${KEY} ~ > files\n${playing(name, "work")}`;
    const { session, recorder } = await runTrial(agentThat(record), { setup: "env > setup-env", input: "-x\n$(y)" });
    const read = (file) => readFileSync(join(session.workspace.path, file), "utf8");
    expect(read("prompt")).toBe("-x\n$(y)");
    expect(read("env")).toContain("=placeholder-for-the-key\n");
    expect(read("env") + read("args") + read("setup-env") + (await session.workspace.run("env")).output).not.toContain(
      KEY,
    );
    expect(read("files")).toBe("");
    expect(recorder.secrets).toContain(KEY);
  });

  test("is ended as soon as a skill has loaded, and shows each turn", async () => {
    const turns = new Set();
    const onTurn = (progress) => turns.add(progress.turns);
    const trial = await runTrial(agentThat(`${playing(name, "work")}; sleep 100`, { stopOnSkill: true, onTurn }));
    expect(trial.thrown).toBeUndefined();
    expect(trial).toMatchObject({ total_prompt_tokens: 1000, coding: { skills_used: ["add-operation"] } });
    expect([...turns]).toEqual([1]);
  });

  test("shows its model calls while it runs, and keeps all its calls when time is up", async () => {
    const { session, recorder, abort, trace } = await openTrial(
      agentThat(`touch made; ${playing(name, "work")}; sleep 100`),
    );
    const sending = session.send("Go", []).catch((error) => error);
    await expect.poll(() => recorder.llmCalls.length, { timeout: 20_000 }).toBe(4);
    abort.abort(new Error("time is up"));
    await session.finish();
    expect(await sending).toMatchObject({ message: "time is up" });
    expect(trace().tool_calls).toHaveLength(3);
    expect(trace().coding.changes).toMatchObject([{ path: "made" }]);
  });

  test.skipIf(agentNamed(name).limitsTurns)("is ended by us at its limit of turns, but may use them all", async () => {
    const limited = await runTrial(agentThat(`${playing(name, "work")}; sleep 100`, { maxTurns: 3 }));
    expect(limited).toMatchObject({ thrown: { name: "MaxTurnsError" }, total_prompt_tokens: 6000 });
    expect((await runTrial(agentThat(playing(name, "work"), { maxTurns: 4 }))).thrown).toBeUndefined();
  });

  test("is built into images at the version that its real binary is tested at", () => {
    const { npm } = agentNamed(name);
    expect(readFileSync(join(CHECKOUT, "scripts/test-agents.mjs"), "utf8")).toContain(
      `"${npm.name}", "${npm.version}"`,
    );
  });
});
