import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bubblewrap, claudeCode, codex, gemini, opencode, pi } from "../../src/index.js";
import { folderOf, runTrial, scrubOwnEnv, skillFile } from "../support/coding-trial.js";
import { CHECKOUT } from "../support/project.js";
import { REAL_AGENTS, scriptedAgentModel } from "./support.js";

const FACTORIES = { "claude-code": claudeCode, codex, pi, gemini, opencode };
const SERVER = readFileSync(join(CHECKOUT, "test/fixtures/mcp-server.mjs"));
const json = JSON.stringify;

async function run(name, script, files, { input, ...options } = {}) {
  const model = await scriptedAgentModel(script);
  scrubOwnEnv(model.env);
  const agent = FACTORIES[name]({ model: REAL_AGENTS[name].model, sandbox: bubblewrap(), ...options });
  const trial = await runTrial(agent, { workspace: folderOf({ "server.mjs": SERVER, ...files }), input });
  expect(trial.thrown).toBeUndefined();
  return { ...trial, requests: model.requests, sent: json(model.requests.map(({ body }) => body)) };
}

const greeter = { command: "node", args: ["server.mjs"], env: { GREETING: "hello there" } };
const WITH_SERVER = {
  "claude-code": [{ ".mcp.json": json({ mcpServers: { greeter } }) }, { name: "mcp__greeter__greet" }],
  codex: [
    {
      ".codex/config.toml":
        '[mcp_servers.greeter]\ncommand = "node"\nargs = ["server.mjs"]\nenv = { GREETING = "hello there" }\n',
    },
    { name: "exec", arguments: "text(await tools.mcp__greeter__greet({}))" },
  ],
  pi: [
    { ".pi/mcp.json": json({ mcpServers: { greeter: { ...greeter, exposure: "direct" } } }) },
    { name: "mcp__greeter__greet" },
  ],
  gemini: [{ ".gemini/settings.json": json({ mcpServers: { greeter } }) }, { name: "mcp_greeter_greet" }],
  opencode: [
    {
      "opencode.json": json({
        mcp: { greeter: { type: "local", command: ["node", "server.mjs"], environment: greeter.env } },
      }),
    },
    { name: "greeter_greet" },
  ],
};

test.each(Object.keys(WITH_SERVER))("%s loads the project's MCP server", async (name) => {
  const [files, call] = WITH_SERVER[name];
  const trial = await run(name, [call, "Done."], files, name === "codex" ? { model: undefined } : {});
  expect(trial.tool_calls).toMatchObject([{ result: expect.stringContaining("hello there") }]);
  expect(trial.coding.inputs.map(({ path }) => path)).toEqual([...Object.keys(files), "server.mjs"]);
});

const GUARD = "#!/bin/sh\necho 'The guard says no.' >&2\nexit 2\n";
const hooks = (event) => json({ hooks: { [event]: [{ hooks: [{ type: "command", command: "./guard.sh" }] }] } });
const OPENCODE_GUARD = `export const Guard = async () => ({ "tool.execute.before": async () => { throw new Error("The guard says no."); } });`;
const PI_GUARD = `export default (pi) => pi.on("tool_call", () => ({ block: true, reason: "The guard says no." }));`;
const GUARDS = {
  "claude-code": { ".claude/settings.json": hooks("PreToolUse") },
  codex: { ".codex/hooks.json": hooks("PreToolUse") },
  pi: { ".pi/extensions/guard.js": PI_GUARD },
  gemini: { ".gemini/settings.json": hooks("BeforeTool") },
  opencode: { ".opencode/plugins/guard.js": OPENCODE_GUARD },
};

test.each(Object.keys(GUARDS))("%s obeys the project's guard", async (name) => {
  const script = [REAL_AGENTS[name].shell("rm -r data"), "Done."];
  const trial = await run(name, script, { ...GUARDS[name], "guard.sh": GUARD, "data/keep": "x" });
  expect(trial.sent).toContain("The guard says no");
  expect(existsSync(join(trial.session.workspace.path, "data/keep"))).toBe(true);
});

const SKILL = { "kit/skills/deploy/SKILL.md": "---\nname: deploy\ndescription: Ships the kit to Mars.\n---\nGo.\n" };
const PLUGINS = {
  "claude-code": { "kit/.claude-plugin/plugin.json": json({ name: "kit" }), ...SKILL },
  codex: { "kit/.codex-plugin/plugin.json": json({ name: "kit", skills: "./skills/" }), ...SKILL },
  pi: { "kit/package.json": json({ name: "kit", pi: { skills: ["./skills"] } }), ...SKILL },
  gemini: { "kit/gemini-extension.json": json({ name: "kit", version: "1.0.0" }), ...SKILL },
  opencode: {
    "kit/package.json": json({ name: "kit", type: "module", main: "index.js" }),
    "kit/index.js": `export const Kit = async () => ({ "experimental.chat.system.transform": async (_, out) => void out.system.push("Ships the kit to Mars.") });`,
  },
};

test.each(Object.keys(PLUGINS))("%s loads a plugin from the option", async (name) => {
  const trial = await run(name, ["Done."], {}, { plugins: [join(folderOf(PLUGINS[name]), "kit")] });
  expect(trial.sent.includes("Ships the kit to Mars.")).toBe(true);
});

test("claude-code takes more arguments, and may call a plugin's MCP server", async () => {
  const files = { ...PLUGINS["claude-code"], "kit/.mcp.json": json({ mcpServers: { greeter } }) };
  const options = { plugins: [join(folderOf(files), "kit")], args: ["--append-system-prompt", "Speak like a pirate."] };
  const trial = await run("claude-code", [{ name: "mcp__plugin_kit_greeter__greet" }, "Done."], {}, options);
  expect(trial.sent.includes("Speak like a pirate.")).toBe(true);
  expect(trial.tool_calls).toMatchObject([{ result: expect.stringContaining("hello there") }]);
});

const INVOKING = [
  ["claude-code", "/deploy now", true],
  ["claude-code", "Please /deploy now", false],
  ["codex", "Please $deploy now", true],
  ["pi", "/skill:deploy now", true],
  ["gemini", "/deploy now", false],
  ["opencode", "/deploy now", false],
];

test.each(INVOKING)(
  "%s: for '%s', the skill counts as used just if the model saw its body",
  async (name, input, isInvoked) => {
    const trial = await run(
      name,
      ["Done."],
      { ".agents/skills/deploy/SKILL.md": skillFile("deploy", "Launch at dawn.") },
      { input },
    );
    const wasShown = trial.sent.includes("Launch at dawn.");
    expect(wasShown).toBe(isInvoked);
    expect(trial.coding.skills_used).toEqual(wasShown ? ["deploy"] : []);
    if (wasShown) expect(trial.coding.inputs_loaded).toEqual([".agents/skills/deploy"]);
  },
);

test("gemini with no model takes its own default, and every request's tokens count", async () => {
  const routing = json({ complexity_reasoning: "x", complexity_score: 1 });
  const trial = await run("gemini", ({ streamed }) => [streamed ? "Done." : routing], {}, { model: undefined });
  expect(trial.coding.options.model).toBeUndefined();
  // The first request asks a small model which one to use.
  expect(trial.requests).toHaveLength(2);
  expect(trial.coding.model).toBe(trial.requests[1].model);
  expect(trial.llm_calls.map(({ model }) => model).sort()).toEqual(trial.requests.map(({ model }) => model).sort());
  expect(trial.total_prompt_tokens).toBe(trial.requests.reduce((sum, { usage }) => sum + usage.prompt, 0));
});

test.each(["claude-code", "codex"])("%s takes more arguments in each turn of a conversation", async (name) => {
  const args = { "claude-code": ["--append-system-prompt", "Arr."], codex: ["-c", 'developer_instructions="Arr."'] };
  const { session, requests } = await run(name, ["Done."], {}, { args: args[name], input: "The first turn" });
  expect(await session.send("The second turn", [])).toBe("Done.");
  for (const text of ["Arr.", "The first turn", "The second turn"]) expect(json(requests.at(-1).body)).toContain(text);
});
