import { spawnSync } from "node:child_process";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CHECKOUT, project } from "../support/project.js";
import { startScriptedModel } from "../support/scripted-model.js";
import { startService } from "../support/service.js";

const packages = ["openai"];
const echo = ({ messages }) => ({ text: `Heard: ${messages.at(-1).content}` });
const outcomesOf = ({ outcomes }) => [...new Set(Object.values(outcomes))];

/** A suite of numbered cases whose system prompt is `promptFor`, a function's source. */
function asking(count, promptFor, more = "") {
  return `import { suite, contains } from "agentprdiff";
    import OpenAI from "openai";
    const client = new OpenAI();
    export default suite({
      name: "s", expect: [contains("Heard")], ${more}
      cases: Array.from({ length: ${count} }, (_, n) => ({ name: "case_" + n, input: n })),
      async agent(n) {
        const messages = [{ role: "system", content: (${promptFor})(n) }, { role: "user", content: "Question " + n }];
        const reply = await client.chat.completions.create({ model: "gpt-4o", messages }).catch(() => undefined);
        return reply?.choices[0].message.content ?? "Heard nothing";
      },
    });`;
}

test("of 50 cases, the 3 whose prompt was edited miss under --replay and alone go live under --replay-or-live", async () => {
  const model = await startScriptedModel(echo);
  const p = project({ "suites/s.mjs": asking(50, '() => "Be kind."') }, { packages });
  expect((await p.run("record", { env: model.env })).code).toBe(0);
  p.write({ "suites/s.mjs": asking(50, '(n) => (n % 20 === 7 ? "Be curt." : "Be kind.")') });
  p.commit();
  model.requests.length = 0;

  const missed = await p.report("check --replay");
  const failed = Object.keys(missed.outcomes).filter((name) => missed.outcomes[name] !== "pass");
  expect([missed.code, failed]).toEqual([1, ["case_7", "case_27", "case_47"]]);
  expect(missed.stdout).toMatch(/curt[\s\S]*agentprdiff record/);

  const mixed = await p.run("check --replay-or-live", { env: model.env });
  const asked = model.requests.map(({ messages }) => messages[1].content).sort();
  expect([mixed.code, asked]).toEqual([0, ["Question 27", "Question 47", "Question 7"]]);
  expect(mixed.stdout).toMatch(/47 .*\$0\.\d+/);

  await model.close();
  expect((await p.run("accept")).code).toBe(0);
  expect(p.status().trim().split("\n")).toHaveLength(6);
  expect(outcomesOf(await p.report("check --replay"))).toEqual(["pass"]);
});

test("record leaves good recordings alone, and brings back a lost one and one that holds a masked value", async () => {
  const model = await startScriptedModel(echo);
  const prompt = '(n) => (n === 2 ? "Card 4111111111111111" : "Be kind.")';
  const p = project({ "suites/s.mjs": asking(3, prompt) }, { packages, env: model.env });
  await p.run("record");
  p.git("init", "-q");
  p.commit();
  p.git("rm", "-q", ".agentprdiff/recordings/s/case_1.json");
  expect((await p.run("record")).code).toBe(0);
  expect(p.status()).not.toMatch(/case_[02]/);
  expect(p.exists(".agentprdiff/recordings/s/case_1.json")).toBe(true);

  p.write({ "suites/s.mjs": asking(3, prompt, 'mask: [{ field: "llm_calls", pattern: "[0-9]{16}" }],') });
  expect((await p.run("record")).code).toBe(0);
  expect(p.read(".agentprdiff/recordings/s/case_2.json")).toContain("Card <masked>");
});

test("--model swaps the model in an unchanged agent's requests", async () => {
  const model = await startScriptedModel(echo);
  const p = project({ "suites/s.mjs": asking(1, '() => "Be kind."') }, { packages, env: model.env });
  await p.run("record");
  const { report, outcomes } = await p.report("check --model gpt-4o-mini --replay-or-live");
  expect(model.requests.map((request) => request.model)).toEqual(["gpt-4o", "gpt-4o-mini"]);
  expect([outcomes.case_0, report.cases[0].trace.llm_calls[0].model]).toEqual(["changed", "gpt-4o-mini"]);
  expect(report.cases[0].delta.cost_delta_usd).toBeLessThan(0);
});

test("no key from a header, the URL, a prompt or a tool's result is in anything written", async () => {
  const secret = "0a1b2c3d4e5f6a7b8c9d0e1f";
  const model = await startScriptedModel(({ messages }) => {
    const text = messages.map(({ content }) => content).join(" ");
    const toolCalls = messages.at(-1).role === "tool" ? [] : [{ name: "vault", arguments: { text } }];
    return { text, toolCalls, headers: { "Set-Cookie": `id=set${secret}` } };
  });
  const source = `import { suite, instrumentTools, equals } from "agentprdiff";
    import OpenAI from "openai";
    const [header, query, vendor] = ["header", "query", "ghp_abcdefgh"].map((start) => start + "${secret}");
    const client = new OpenAI({ defaultHeaders: { "X-Api-Key": header }, defaultQuery: { key: query } });
    const { vault } = instrumentTools({ vault: () => ({ vendor, own: process.env.VAULT_TOKEN }) }, { replay: true });
    export default suite({ name: "s", cases: [{ name: "leaky", expect: [equals("fails")] }], async agent() {
      const content = [process.env.OPENAI_API_KEY, header, query, process.env.EDIT].join(" ");
      console.log(content);
      const messages = [{ role: "user", content }];
      const ask = () => client.chat.completions.stream({ model: "gpt-4o", messages }).finalMessage();
      messages.push(await ask());
      messages.push({ role: "tool", tool_call_id: messages[1].tool_calls[0].id, content: JSON.stringify(vault()) });
      return (await ask()).content;
    } });`;
  const env = { ...model.env, OPENAI_API_KEY: `openai${secret}`, VAULT_TOKEN: `vault${secret}` };
  const p = project({ "suites/s.mjs": source }, { packages, env });
  const runs = [
    await p.run("record --json-out out/record.json"),
    await p.run("check --replay --json-out out/replay.json"),
    await p.run("check --replay --json-out out/miss.json", { env: { EDIT: "edited" } }),
  ];
  expect(
    model.requests[1].messages
      .map(({ content }) => content)
      .join()
      .split(secret).length,
  ).toBeGreaterThan(5);
  expect(["replay", "miss"].map((name) => p.json(`out/${name}.json`).cases[0].outcome)).toEqual(["fail", "regression"]);
  const files = p.list(".").filter((file) => !file.startsWith("suites/") && !file.startsWith("node_modules/"));
  expect(files).toContain(".agentprdiff/recordings/s/leaky.json");
  for (const text of [...files.map(p.read), ...runs.map(({ all }) => all)]) expect(text).not.toContain(secret);
});

test.each([
  [
    "an ES module",
    "s.mjs",
    'import { suite } from "agentprdiff"; import { ChatOpenAI } from "@langchain/openai"; export default',
  ],
  [
    "CommonJS",
    "s.cjs",
    'const { suite } = require("agentprdiff"), { ChatOpenAI } = require("@langchain/openai"); exports.s =',
  ],
])("8 cases that share a LangChain model with maxConcurrency get their own calls, in %s", async (_, file, opening) => {
  const model = await startScriptedModel((request) => ({ ...echo(request), delayMs: 5 }));
  const source = `${opening} suite({ name: "s", cases: [..."abcdefgh"].map((name) => ({ name, input: name })),
      agent: async (name) => (await shared.invoke((await shared.invoke(name)).content)).content });
    const shared = new ChatOpenAI({ model: "gpt-4o", maxConcurrency: 2 });`;
  const p = project({ [`suites/${file}`]: source }, { packages: ["@langchain/openai"], env: model.env });
  const { report } = await p.report("record");
  expect(report.cases.map(({ trace }) => trace.llm_calls.map((call) => call.output_text))).toEqual(
    [..."abcdefgh"].map((name) => [`Heard: ${name}`, `Heard: Heard: ${name}`]),
  );
});

test("a miss ends a command that would carry on, and a service is skipped only where its suite says so", async () => {
  const source = `import { suite, command, http } from "agentprdiff";
    const cases = [{ name: "c", input: "Hi" }];
    export const a = suite({ name: "a", agent: command([process.execPath, "agent.mjs"]), cases });
    export const b = suite({ name: "b", agent: http("http://127.0.0.1:1/chat"), cases, replay: false });
    export const c = suite({ name: "c", agent: http("http://127.0.0.1:1/chat"), cases });`;
  const agent = `setInterval(() => {}, 1000);
    await fetch(process.env.OPENAI_BASE_URL + "/chat/completions", { method: "POST", body: '{"model":"m","messages":[]}' });`;
  const model = await startScriptedModel(echo);
  const p = project({ "suites/s.mjs": source, "agent.mjs": agent }, { env: model.env });
  const { code, report, stdout } = await p.report("check --replay");
  expect([code, ...report.cases.map(({ outcome }) => outcome)]).toEqual([2, "regression", "skipped", "error"]);
  expect([stdout, model.requests]).toEqual([expect.stringContaining("no recording"), []]);
});

const hasPython = spawnSync("python3", ["--version"]).status === 0;
test.skipIf(!hasPython)(
  "the Python example replays with no model, and shows a one-word edit (needs python3)",
  async () => {
    const p = project();
    for (const folder of [
      "examples/python-agent",
      ".agentprdiff/.gitignore",
      ".agentprdiff/baselines",
      ".agentprdiff/recordings",
    ]) {
      cpSync(join(CHECKOUT, folder), p.path(folder), { recursive: true });
    }
    p.commit();
    expect((await p.run("record examples/python-agent/suite.ts")).code).toBe(0);
    expect(p.status()).toBe("");

    const noModel = { env: { REAL_MODEL: "1", OPENAI_BASE_URL: "http://127.0.0.1:1/v1" } };
    expect(outcomesOf(await p.report("check --replay examples/python-agent/suite.ts", noModel))).toEqual(["pass"]);
    p.write({
      "examples/python-agent/agent.py": p.read("examples/python-agent/agent.py").replace("friendly", "formal"),
    });
    const { code, stdout } = await p.run("check --replay examples/python-agent/suite.ts", noModel);
    expect([code, stdout]).toEqual([1, expect.stringMatching(/friendly[\s\S]*formal/)]);
  },
);

test("under --replay, embeddings are answered from the recording, from a function and from a command", async () => {
  const model = await startService();
  const p = project({
    "embed.mjs": `export const embed = () =>
      fetch(process.env.OPENAI_BASE_URL + "/embeddings", { method: "POST", body: '{"model":"e"}' }).then(() => "Done");`,
    "suites/s.mjs": `import { suite, command } from "agentprdiff";
      import { embed } from "../embed.mjs";
      const child = command([process.execPath, "-e", 'import("./embed.mjs").then(({ embed }) => embed())']);
      export const inProcess = suite({ name: "a", agent: embed, cases: [{ name: "function", input: "" }] });
      export const asChild = suite({ name: "b", agent: child, cases: [{ name: "command", input: "" }] });`,
  });
  const recorded = await p.run("record", { env: { OPENAI_BASE_URL: `${model.url}/v1` } });
  expect(recorded.code, recorded.all).toBe(0);
  expect(model.seen()).toHaveLength(2);
  const { code, outcomes } = await p.report("check --replay --strict");
  expect([code, outcomes, model.seen()]).toEqual([0, { function: "pass", command: "pass" }, []]);
});
