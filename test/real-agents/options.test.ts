import { execFileSync } from "node:child_process";
import { readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { codingAgent } from "../../src/agents/coding/table.js";
import { bubblewrap, docker } from "../../src/index.js";
import { CALCULATOR, folderOf, runTrial, scrubOwnEnv } from "../support/coding-trial.js";
import { HAS_PODMAN, privatePodman } from "../support/podman.js";
import { BIN, CHECKOUT, project } from "../support/project.js";
import { AGENTS_PATH, REAL_AGENTS, scriptedAgentModel } from "./support.js";

async function run(name, script, options = {}, homeFiles = {}) {
  const model = await scriptedAgentModel(script);
  const tools = folderOf({ "own-tool": "#!/bin/sh\necho found\n" });
  scrubOwnEnv({ ...model.env, PATH: `${tools}:${AGENTS_PATH}` }, homeFiles);
  const given = typeof options === "function" ? options(model) : options;
  const agent = codingAgent(name, { model: REAL_AGENTS[name].model, sandbox: bubblewrap(), ...given });
  const workspace = folderOf({
    ...CALCULATOR,
    "server.mjs": readFileSync(join(CHECKOUT, "test/fixtures/mcp-server.mjs")),
  });
  const trial = await runTrial(agent, { workspace });
  expect(trial.thrown).toBeUndefined();
  return { ...trial, model, offered: model.requests[0].tools.map((tool) => tool.name) };
}

const GREET = {
  "claude-code": { name: "mcp__greeter__greet" },
  codex: { name: "exec", arguments: "text(await tools.mcp__greeter__greet({}))" },
  pi: { name: "mcp__greeter__greet" },
  gemini: { name: "mcp_greeter_greet" },
  opencode: { name: "greeter_greet" },
};

describe.each(Object.entries(REAL_AGENTS))("%s", (name, does) => {
  test("calls an MCP server, and finds the user's PATH in its shell", async () => {
    const mcpServers = { greeter: { command: "node", args: ["server.mjs"], env: { GREETING: 'hello "there"' } } };
    const shell = name === "codex" ? inScript(does.shell("own-tool")) : does.shell("own-tool");
    const trial = await run(name, [shell, GREET[name], "Done."], {
      mcpServers,
      ...(name === "codex" && { model: undefined }),
    });
    expect(trial.tool_calls).toMatchObject([
      { result: expect.stringMatching(/^found/), error: null },
      {
        name: GREET[name].name.replace("exec", "mcp__greeter__greet"),
        result: expect.stringContaining('hello "there"'),
      },
    ]);
  });

  test.skipIf(name === "codex")("is offered only its allowed tools", async () => {
    const trial = await run(name, [does.shell("echo 1"), "Done."], { allowedTools: ["shell"] });
    expect(trial.offered.filter((tool) => tool !== "DeferredToolPlaceholder")).toEqual([does.shell("").name]);
    expect(trial.tool_calls).toMatchObject([{ result: expect.stringMatching(/^1/) }]);
  });
});

test.each(["pi", "opencode"])(
  "%s goes on after its context overflowed, and the compaction's tokens count",
  async (name) => {
    const bulky = REAL_AGENTS[name].shell("head -c 45000 /dev/zero | tr '\\0' x");
    const overflow = {
      status: 400,
      message: "Your input exceeds the context window of this model (context_length_exceeded)",
    };
    const trial = await run(name, ({ index }) => [index < 3 ? bulky : index === 3 ? overflow : "Done."]);
    expect(trial.output).toBe("Done.");
    const served = trial.model.requests.flatMap(({ usage }) => usage?.prompt ?? []);
    expect(trial.llm_calls.map((call) => call.prompt_tokens)).toEqual(served);
    expect(served).toHaveLength(5);
  },
);

test("OpenCode's stream leaves out a subagent's calls, which our proxy counts", async () => {
  const task = { name: "task", arguments: { description: "Look", prompt: "Look around.", subagent_type: "general" } };
  const trial = await run("opencode", ({ index }) => [index === 0 ? task : "Done."]);
  expect(trial.model.requests).toHaveLength(3);
  expect(trial.llm_calls).toMatchObject([
    { prompt_tokens: 1000 },
    { prompt_tokens: 2000 },
    { prompt_tokens: 1000, agent: "unreported" },
  ]);
});

/** Codex's default model calls its tools from JavaScript. */
function inScript({ name, arguments: args }) {
  return { name: "exec", arguments: `text(await tools.${name}(${JSON.stringify(args)}))` };
}

describe("Codex", () => {
  const does = REAL_AGENTS.codex;

  test("on its default model shows the tools that its scripts ran, and a patch that failed", async () => {
    const steps = [does.skill("add-operation"), does.write("a.txt", "a"), does.edit("a.txt", "no such text", "b")];
    const trial = await run("codex", [...steps.map(inScript), "Done."], { model: undefined });
    expect(trial.tool_calls).toMatchObject([
      { kind: "shell", llm_call: 0 },
      { kind: "write", error: null, llm_call: 1 },
      { kind: "edit", error: expect.stringContaining("verification failed"), llm_call: 2 },
    ]);
    expect(trial.coding).toMatchObject({ model: trial.model.requests[0].model, skills_used: ["add-operation"] });
  });

  test("as a judge has no shell on its default model either, and can't apply a patch", async () => {
    const model = await scriptedAgentModel([
      inScript(does.shell("echo ran")),
      inScript(does.write("a.txt", "a")),
      "No.",
    ]);
    scrubOwnEnv(model.env);
    await codingAgent("codex").asModel.complete("Is it good?", new AbortController().signal);
    const results = model.requests.at(-1).messages.filter(({ role }) => role === "tool");
    expect(results.map(({ content }) => content)).toEqual([
      expect.stringContaining("is not a function"),
      expect.stringMatching(/^Script failed.*approval request failed/s),
    ]);
  });

  test("keeps the settings that the user passed", async () => {
    const home = { ".codex/config.toml": 'developer_instructions = "Speak like a pirate."\n' };
    const { model } = await run("codex", ["Arr."], { passHome: [".codex"] }, home);
    expect(JSON.stringify(model.requests[0].body)).toContain("Speak like a pirate.");
  });
});

test("Gemini CLI in mode acceptEdits writes files, but runs no command", async () => {
  const { write, shell } = REAL_AGENTS.gemini;
  const trial = await run("gemini", [write("a.txt", "a\n"), shell("touch made"), "Done."], {
    permissionMode: "acceptEdits",
  });
  expect(trial.coding.changes.map(({ path }) => path)).toEqual(["a.txt"]);
});

describe("Claude Code", () => {
  const does = REAL_AGENTS["claude-code"];
  const STEPS = [does.write("a.txt", "a\n"), does.shell("git init -q other"), "Done."];

  test.each([
    ["default", []],
    ["acceptEdits", ["a.txt"]],
  ])("in mode %s changes only %j", async (permissionMode, files) => {
    const trial = await run("claude-code", STEPS, { permissionMode });
    expect(trial.coding.changes.map(({ path }) => path)).toEqual(files);
    expect(trial.tool_calls[1].error).not.toBeNull();
  });

  test("in mode plan changes nothing", async () => {
    const trial = await run("claude-code", [does.write("a.txt", "a\n"), "Done."], { permissionMode: "plan" });
    expect(trial.coding.changes).toEqual([]);
  });

  test("is held to a rule for its shell", async () => {
    const steps = [does.shell("git tag v1"), does.shell("touch made"), "Done."];
    const trial = await run("claude-code", steps, { allowedTools: ["Bash(git *)"] });
    expect(trial.tool_calls.map((call) => call.error === null)).toEqual([true, false]);
  });

  test("counts the tokens of a subagent, whose last call its stream leaves out", async () => {
    const input = {
      description: "Look",
      prompt: "A subtask",
      subagent_type: "general-purpose",
      run_in_background: false,
    };
    const isSubagent = ({ messages }) =>
      messages.some(({ role, content }) => role === "user" && content.includes(input.prompt));
    const script = (request) => [
      isSubagent(request) ? does.shell("echo 1") : { name: "Agent", arguments: input },
      "Done.",
    ];
    const trial = await run("claude-code", script);
    expect(trial.model.requests).toHaveLength(4);
    expect(trial).toMatchObject({ total_prompt_tokens: 6000, total_completion_tokens: 60 });
  });

  test("logs in with an OAuth token", async () => {
    const credential = { variable: "CLAUDE_CODE_OAUTH_TOKEN", value: "scripted-oauth-token-0123456789" };
    const { model } = await run("claude-code", ["Done."], { credential });
    expect(model.requests[0].headers.authorization).toBe(`Bearer ${credential.value}`);
  });

  test.runIf(HAS_PODMAN)("works in a container, on a model at host.docker.internal", async () => {
    const podman = privatePodman();
    onTestFinished(podman.remove);
    // With no registry at hand, this machine's programs stand in for an image's.
    const claude = realpathSync(join(AGENTS_PATH.split(":")[0], "claude"));
    const mounts = [`${claude}:/opt/claude`, "/usr:/usr", "/usr/lib:/lib", "/usr/lib64:/lib64"];
    const args = [...mounts.map((mount) => `--volume=${mount}:ro`), "--env=PATH=/usr/bin:/bin"];
    const trial = await run(
      "claude-code",
      [does.skill("add-operation"), does.shell("pwd > a.txt"), "Done."],
      ({ url }) => ({
        sandbox: docker({ engine: podman.engine, image: podman.base, args }),
        executable: "/opt/claude",
        baseUrl: url.replace("127.0.0.1", "host.docker.internal"),
      }),
    );
    expect(trial.coding).toMatchObject({
      skills_used: ["add-operation"],
      changes: [{ patch: "@@ -0,0 +1 @@\n+/workspace\n" }],
    });
    expect(podman.commands()).not.toContain(trial.model.env.ANTHROPIC_API_KEY);
    expect(podman.containers()).toEqual([]);
  });

  test("through the CLI, as a plain user, records a baseline with no key in it that a second record leaves alone", async () => {
    const steps = [
      does.skill("add-operation"),
      does.shell("pwd; id -u; echo $ANTHROPIC_API_KEY"),
      ...STEPS.slice(0, 1),
      "Done.",
    ];
    const model = await scriptedAgentModel(steps);
    const cli = project(
      {
        "suites/a.ts": `import { suite, claudeCode, bubblewrap, toolCalled } from "agentprdiff";
          export default suite({ name: "s", agent: claudeCode({ sandbox: bubblewrap() }),
            cases: [{ name: "c", input: "Go", workspace: "fixture", expect: [toolCalled("Write")] }] });`,
      },
      { env: model.env },
    );
    folderOf(CALCULATOR, cli.path("suites/fixture"));
    const isRoot = process.getuid() === 0;
    if (isRoot) execFileSync("chown", ["-R", "65534:65534", join(cli.dir, "..")]);
    const asNobody = isRoot ? ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] : [];
    const record = async () => {
      const { code, all } = await cli.run("record", { command: [...asNobody, process.execPath, BIN] });
      expect(all).toContain("ran in bubblewrap");
      expect(all).not.toContain("dontAsk");
      expect(code).toBe(0);
      return cli.read(".agentprdiff/baselines/s/c.json");
    };
    const first = await record();
    expect(JSON.parse(first).tool_calls[1].result).toMatch(/^\/workspace\n[1-9]\d*\nplaceholder-for-the-key$/);
    expect(await record()).toBe(first);
  });
});

test("for every agent, an endpoint that is down is an error and not a failure", async () => {
  const model = await scriptedAgentModel(["Never said."]);
  await model.close();
  scrubOwnEnv(model.env);
  // All at once, since they mostly wait between their retries.
  const trials = Object.entries(REAL_AGENTS).map(([name, { model }]) =>
    runTrial(codingAgent(name, { model, sandbox: bubblewrap() })),
  );
  for (const { thrown } of await Promise.all(trials)) {
    expect(thrown).toMatchObject({
      name: "HarnessError",
      message: expect.stringContaining("no answer from its model"),
    });
  }
});
