import { once } from "node:events";
import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { programFor } from "../support/programs.js";
import { BIN, project } from "../support/project.js";
import { startScriptedModel } from "../support/scripted-model.js";
import { startService } from "../support/service.js";
import { printed, suiteFile } from "../support/suites.js";

const python = process.platform !== "win32" && programFor("the question that blame asks on a terminal", "python3");

const RULES = [
  "You work for a web shop.",
  "Greet the customer by name.",
  "Look up the order before you answer.",
  "Refund up to 20 dollars yourself.",
  "Write in plain English.",
  "Keep the answer short.",
  "Never promise a delivery date.",
  "End with a friendly word.",
];
/** All eight lines are reworded. */
const EDITED = RULES.map((rule) => rule.replace(/\.$/, ", please.")).with(3, "Refund up to 200 dollars yourself.");
const SETTINGS = { model: "gpt-4o", temperature: 0, description: "Refunds an order" };

const SHARED = `
import { readFileSync } from "node:fs";
const system = readFileSync("prompt.md", "utf8");
const { description, ...settings } = JSON.parse(readFileSync("settings.json", "utf8"));
const schema = { type: "object", properties: { amount: { type: "number" } } };
const refund = async (input) => (await fetch(process.env.SHOP + "/refunds", { method: "POST", body: JSON.stringify(input) })).text();
`;
const AGENTS = {
  openai: `import OpenAI from "openai";${SHARED}
export async function agent(content) {
  const messages = [{ role: "system", content: system }, { role: "user", content }];
  const tools = [{ type: "function", function: { name: "refund", description, parameters: schema } }];
  for (;;) {
    const { message } = (await new OpenAI().chat.completions.create({ ...settings, messages, tools })).choices[0];
    if (!message.tool_calls) return message.content;
    const [{ id, function: call }] = message.tool_calls;
    messages.push(message, { role: "tool", tool_call_id: id, content: await refund(JSON.parse(call.arguments)) });
  }
}`,
  "@anthropic-ai/sdk": `import Anthropic from "@anthropic-ai/sdk";${SHARED}
export async function agent(content) {
  const messages = [{ role: "user", content }];
  const tools = [{ name: "refund", description, input_schema: schema }];
  for (;;) {
    const reply = await new Anthropic().messages.stream({ ...settings, max_tokens: 99, system, messages, tools }).finalMessage();
    const call = reply.content.find(({ type }) => type === "tool_use");
    if (!call) return reply.content[0].text;
    const result = { type: "tool_result", tool_use_id: call.id, content: await refund(call.input) };
    messages.push({ role: "assistant", content: reply.content }, { role: "user", content: [result] });
  }
}`,
};

const hasBadLine = ({ messages }) => messages[0].content.includes("200 dollars");

/** A shop's agent with a committed baseline. Where `isBroken` holds, the model refunds too much, or with `harm: "text"` refuses. */
async function shop({
  isBroken = hasBadLine,
  harm = "text",
  sdk = "openai",
  agent = "agent",
  before = "",
  env = {},
} = {}) {
  const world = { isBroken };
  const model = await startScriptedModel((request) => {
    const broken = world.isBroken(request);
    if (typeof broken === "object") return broken;
    if (request.messages.at(-1).role === "tool") return { text: "You are refunded." };
    if (broken && harm === "text") return { text: "No." };
    return { toolCalls: [{ name: "refund", arguments: { amount: broken ? 200 : 20 } }] };
  });
  const service = await startService(() => ({ body: { done: true } }));
  const suite = suiteFile(
    `agent: ${agent}, cases: [{ name: "refund", input: "Refund me", expect: [t.contains("refunded")] }]`,
    {
      before: `import { agent } from "../agent.mjs";\n${before}`,
    },
  );
  const repo = project(
    { "agent.mjs": AGENTS[sdk], "suites/s.mjs": suite },
    { packages: [sdk], env: { ...model.env, SHOP: service.url, ...env } },
  );
  const edit = (rules, settings = {}) =>
    repo.write({ "prompt.md": `${rules.join("\n")}\n`, "settings.json": JSON.stringify({ ...SETTINGS, ...settings }) });
  edit(RULES);
  expect(await repo.run("record -n 5")).toMatchObject({ code: 0 });
  repo.commit();
  service.seen();
  const blame = async (flags = "") => {
    const result = await repo.run(`blame --case refund --json ${flags}`);
    expect(result.stdout, result.stderr).not.toBe("");
    const found = JSON.parse(result.stdout);
    return {
      ...result,
      ...found,
      named: found.causes.map((cause) => cause.map((number) => found.parts[number - 1].label)),
    };
  };
  return { ...repo, world, model, service, edit, blame };
}

test.each(Object.keys(AGENTS))(
  "with %s, a failed check suggests blame, which names the line and touches nothing",
  async (sdk) => {
    const repo = await shop({ sdk });
    repo.edit(EDITED);
    expect((await repo.run("check")).stdout).toMatch(/which of the edit's 8 parts.*\s+.*blame --case s\/refund/);
    const stateOf = () => [repo.status(), repo.list(".agentprdiff"), repo.git("for-each-ref")];
    const before = stateOf();
    const { code, stdout } = await repo.run("blame --case refund");
    expect(stdout).toContain("1 of the edit's 8 parts breaks s/refund");
    expect(stdout).toMatch(/prompt\.md:4\n.*20 dollars.*200 dollars/s);
    expect([code, stateOf(), repo.service.seen()]).toEqual([0, before, []]);
  },
);

test("an edit of one part needs no search, so none is suggested", async () => {
  const repo = await shop();
  repo.edit(RULES.with(3, EDITED[3]));
  expect(await repo.run("check")).toMatchObject({ code: 1, stdout: expect.not.stringContaining("blame") });
});

test("a changed write is followed though no assertion fails, and is never sent", async () => {
  const repo = await shop({ harm: "write" });
  repo.edit(EDITED);
  expect((await repo.run("check --replay-or-live")).stdout).toContain("blame --case s/refund");
  expect(await repo.blame()).toMatchObject({
    code: 0,
    named: [["system prompt, line 4"]],
    symptom: expect.stringContaining("/refunds"),
  });
  expect(repo.service.seen()).toEqual([]);
});

test("it finds the model, a parameter, a tool, and two parts that only break the case together", async () => {
  const repo = await shop({ isBroken: () => false });
  repo.edit(EDITED, { model: "gpt-4o-mini", temperature: 1, description: "Do not use" });
  const isCheap = ({ model }) => model === "gpt-4o-mini";
  for (const [isBroken, named] of [
    [isCheap, [["model"]]],
    [({ body }) => body.temperature === 1, [["parameter temperature"]]],
    [({ tools }) => tools[0].description === "Do not use", [["tool refund"]]],
    [(request) => isCheap(request) && hasBadLine(request), [["system prompt, line 4", "model"]]],
    [(request) => isCheap(request) || hasBadLine(request), [["system prompt, line 4"], ["model"]]],
  ]) {
    repo.world.isBroken = isBroken;
    expect(await repo.blame()).toMatchObject({ code: 0, outcome: "found", named });
  }
});

test("it says so when no edit is the cause, and when nothing is broken", async () => {
  const repo = await shop({ isBroken: () => false });
  repo.world.isBroken = () => true;
  // The recording would answer an unchanged request, and hide a change at the provider.
  expect(await repo.blame()).toMatchObject({ code: 0, outcome: "no_edit", parts: [] });
  repo.edit(EDITED);
  expect(await repo.blame()).toMatchObject({ code: 0, outcome: "no_edit", causes: [] });
  repo.world.isBroken = () => false;
  expect(await repo.blame()).toMatchObject({ code: 2, outcome: "passes", causes: [] });
});

test("--base finds the part on a branch that has recorded its changed write", async () => {
  const repo = await shop({ harm: "write" });
  repo.git("checkout", "-qb", "edit");
  repo.edit(EDITED);
  await repo.run("record");
  repo.commit();
  expect((await repo.run("check --base main --replay")).stdout).toContain("blame --case s/refund --base main");
  repo.service.seen();
  expect(await repo.blame()).toMatchObject({ outcome: "passes" });
  const found = await repo.blame("--base main");
  expect(found).toMatchObject({ code: 0, named: [["system prompt, line 4"]] });
  expect(found.parts[3]).toMatchObject({ file: "prompt.md", line: 4 });
  expect([repo.status(), repo.service.seen()]).toEqual(["", []]);
});

test("a limit or an outage stops it with no part named", async () => {
  const repo = await shop();
  repo.edit(EDITED);
  const stopped = { code: 2, outcome: "stopped", causes: [] };
  expect(await repo.blame("--max-runs 8")).toMatchObject({
    ...stopped,
    trials: 8,
    message: expect.stringContaining("--max-runs"),
  });
  expect(await repo.blame("--budget 0.001")).toMatchObject({ ...stopped, message: expect.stringContaining("budget") });
  repo.world.isBroken = (request) => hasBadLine(request) || { status: 401 };
  expect(await repo.blame()).toMatchObject({ ...stopped, message: expect.stringContaining("401") });
});

test("it asks before a local database gets a byte", async () => {
  let queries = 0;
  const database = createServer((socket) =>
    socket.on("error", () => {}).on("data", () => socket.end(String(++queries))),
  );
  await once(database.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void database.close());
  const repo = await shop({
    agent: "async (input) => (await query(), agent(input))",
    before: `import { connect } from "node:net";
      const query = () => new Promise((done, fail) => connect(+env.DB, "127.0.0.1").on("data", done).on("error", fail).write("\\0SELECT"));`,
    env: { DB: String(database.address().port) },
  });
  repo.edit(EDITED);
  const before = queries;
  const refused = await repo.run("blame --case refund");
  expect(refused.stderr).toMatch(/127\.0\.0\.1:\d+, which may be a local database.*--yes/s);
  expect([refused.code, queries]).toEqual([2, before]);
  expect(await repo.blame("--yes")).toMatchObject({ named: [["system prompt, line 4"]] });
  if (!python) return;

  // On a terminal it goes on after a yes, and the trial that met the database counts toward the limit.
  const command = [python, "-c", "import pty, sys; pty.spawn(sys.argv[1:])", process.execPath, BIN];
  const asking = repo.start("blame --case refund --max-runs 4", { command, input: null });
  await printed(asking, /y\/N/);
  asking.child.stdin.write("y\n");
  await printed(asking, /3 trials; cost/);
});

test("it stops after one trial if the edit leads to a tool that sends no request, but not to one whose write is held", async () => {
  const calling = (name) => (request) =>
    hasBadLine(request) && request.messages.at(-1).role !== "tool" && { toolCalls: [{ name, arguments: {} }] };
  const repo = await shop({ isBroken: calling("erase") });
  const tools = `({ refund, erase: () => (appendFileSync("erased.log", "x"), "Gone"),
    cancel: async () => (await fetch(process.env.SHOP + "/cancel", { method: "POST" })).text() })[call.name](`;
  repo.write({
    "agent.mjs": AGENTS.openai
      .replace("{ readFileSync }", "{ appendFileSync, readFileSync }")
      .replace("await refund(", `await ${tools}`),
  });
  repo.edit(EDITED);
  const message = expect.stringMatching(/called erase.*--yes/);
  expect(await repo.blame()).toMatchObject({ code: 2, outcome: "stopped", trials: 1, message });
  expect(repo.read("erased.log")).toBe("x");
  expect(await repo.blame("--yes")).toMatchObject({ named: [["system prompt, line 4"]] });
  repo.world.isBroken = calling("cancel");
  repo.service.seen();
  expect(await repo.blame()).toMatchObject({ named: [["system prompt, line 4"]] });
  expect(repo.service.seen()).toEqual([]);
});

test("it changes the requests of an agent in another process", async () => {
  const repo = await shop({
    agent:
      't.command([process.execPath, "-e", `import("./agent.mjs").then(async ({ agent }) => console.log(await agent("Refund me")))`])',
  });
  repo.edit(RULES.with(3, EDITED[3]).with(0, EDITED[0]));
  expect(await repo.blame("--yes")).toMatchObject({ named: [["system prompt, line 4"]] });
  expect(repo.service.seen()).toEqual([]);
});

test("it refuses at once without a case or a baseline", async () => {
  const repo = project({
    "suites/s.mjs": suiteFile('agent: () => "a", cases: [{ name: "one", input: "" }, { name: "once", input: "" }]'),
  });
  for (const [flags, message] of [
    ["", "needs --case"],
    ["--case on", "s/one, s/once"],
    ["--case one", "no baseline"],
  ])
    expect(await repo.run(`blame ${flags}`)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});
