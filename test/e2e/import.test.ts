import { join } from "node:path";
import { expect, test } from "vitest";
import {
  CHAT,
  chat,
  exported,
  LOOKUP_ATIF,
  LOOKUP_MESSAGES,
  LOOKUP_SPANS,
  says,
  span,
  usage,
} from "../support/otlp.js";
import { CHECKOUT, project } from "../support/project.js";
import { startScriptedModel } from "../support/scripted-model.js";
import { playing, standInAgent } from "../support/stand-in-agent.js";
import { ANTHROPIC, LANGGRAPH, TRACED_PACKAGES } from "../support/traced-agents.js";

const json = JSON.stringify;
const baseline = (name) => `.agentprdiff/baselines/incidents/${name}.json`;
const pair = (input, output = "ok") => [
  { role: "user", content: input },
  { role: "assistant", content: output },
];
const withAgent = (code, body) => code.replace(/ {2}throw new Error.*/, () => body);

const LOOKUP_AGENT = `
  const messages: unknown[] = [{ role: "system", content: "Be brief." }, { role: "user", content: _input }];
  const tools = [{ type: "function", function: { name: "lookup", parameters: { type: "object" } } }];
  for (;;) {
    const body = JSON.stringify({ model: "gpt-4o-mini", temperature: 0, messages, tools });
    const response = await fetch(process.env.OPENAI_BASE_URL + "/chat/completions", { method: "POST", body, headers: { "content-type": "application/json" } });
    const { message } = (await response.json()).choices[0];
    if (!message.tool_calls) return message.content;
    messages.push(message, { role: "tool", tool_call_id: message.tool_calls[0].id, content: "shipped" });
  }`;

test("an imported incident passes with the agent that made it, and is fixed once the agent does better", async () => {
  let answer = "It has shipped.";
  const model = await startScriptedModel(({ messages }) =>
    messages.at(-1).role === "tool" ? { text: answer } : { toolCalls: [{ name: "lookup", arguments: { order: 7 } }] },
  );
  const files = {
    "t/chat.json": json(LOOKUP_MESSAGES),
    "t/spans.json": json(exported(...LOOKUP_SPANS)),
    "t/steps.json": json(LOOKUP_ATIF),
  };
  const app = project(files, { env: model.env });
  const outcomes = (outcome) => ({ chat: outcome, "support-abababab": outcome, steps: outcome });
  expect(await app.run("import t --suite incidents")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("3 baselines: 3 created"),
  });
  expect(app.json(baseline("support-abababab"))).toMatchObject({
    format_version: 2,
    imported_from: "otlp",
    total_cost_usd: expect.any(Number),
  });

  const suite = withAgent(app.read("suites/incidents.ts"), LOOKUP_AGENT);
  app.write({ "suites/incidents.ts": suite });
  app.commit();
  expect((await app.run("import t --suite incidents")).stdout).toMatch(/3 unchanged[\s\S]*has every case/);
  expect(app.status()).toBe("");
  expect((await app.report("check")).outcomes).toEqual(outcomes("pass"));

  answer = "It has shipped, and arrives on Monday.";
  app.write({
    "suites/incidents.ts": suite
      .replace("suite, ", "suite, contains, ")
      .replace("  agent,", '  agent, expect: [contains("arrives")],'),
  });
  expect((await app.report("check")).outcomes).toEqual(outcomes("fixed"));
  await app.run("record");
  expect(app.json(baseline("chat"))).not.toHaveProperty("imported_from");
});

test("what a trace lacks is unknown, and what it has is still compared", async () => {
  const model = await startScriptedModel(({ messages }) => ({
    text: messages.at(-1).content === "Hi" ? "Hello" : "Sure",
  }));
  const system = says("system", "Be brief.");
  const history = [says("user", "Hi"), says("assistant", "Hello"), says("user", "More")];
  const traces = [
    { ...CHAT, ...usage(9) },
    chat([system, ...history], says("assistant", "Sure")),
    chat([says("system", "Be kind."), history[0]], history[1]),
    { ...chat([system, history[0]], history[1]), "gen_ai.request.model": "gpt-4o" },
  ].map((values, at) => span(1, 0, values, { traceId: `0${at}` }));
  const app = project({ "all.json": json(exported(...traces)) }, { env: model.env });
  expect((await app.run("import all.json --suite incidents")).stdout).toContain("holds no input");
  const past =
    '..._context.history.flatMap((turn) => [{ role: "user", content: turn.input }, { role: "assistant", content: turn.output }]), ';
  const agent = LOOKUP_AGENT.replace('{ role: "user"', (user) => past + user);
  const suite = withAgent(app.read("suites/incidents.ts"), agent).replace("suite, ", "suite, regexMatch, ");
  app.write({ "suites/incidents.ts": suite.replace("  agent,", "  agent, expect: [regexMatch(/^Hello|^Sure/)],") });
  const { outcomes, report } = await app.report("check");
  expect(outcomes).toEqual({ "trace-00": "pass", "trace-01": "pass", "trace-02": "changed", "trace-03": "changed" });
  const was = Object.fromEntries(
    report.cases.map((one) => [one.case_name, one.delta.assertion_changes[0].baseline_passed]),
  );
  expect(was).toMatchObject({ "trace-00": null, "trace-01": true });
});

test.skipIf(process.platform === "win32")(
  "a coding agent's stream passes with that agent, whose diff it never had",
  async () => {
    const executable = standInAgent(`echo new > new.txt\n${playing("pi", "work")}`);
    const app = project({ "work/a.txt": "a" }, { env: { OPENAI_API_KEY: "none" } });
    await app.run(["import", join(CHECKOUT, "test/fixtures/agent-streams/pi/work.jsonl"), "--suite", "incidents"]);
    const agent = `agent: pi({ model: "m", executable: ${json(executable)}, sandbox: local() }), workspace: "../work", expect: [fileChanged("new.txt")],`;
    const suite = app.read("suites/incidents.ts").replace("suite, ", "suite, pi, local, fileChanged, ");
    app.write({ "suites/incidents.ts": suite.replace("  agent,", agent) });
    expect((await app.report("check")).outcomes).toEqual({ work: "pass" });
  },
);

test("the starter suite type-checks, and hands its agent each input as it was, whatever that holds", async () => {
  // biome-ignore lint/suspicious/noTemplateCurlyInString: it must stay text in the suite too
  const text = '"`${process.exit(9)}` */ \\ \u2028\u202e\u001b[2J\n::error::x </script> \u{e0041}';
  const parts = JSON.parse('[{ "type": "data", "value": { "__proto__": { "a": 1 }, "a-b": [1, null] } }]');
  const call = { role: "assistant", tool_calls: [{ id: "1", function: { name: text, arguments: "{}" } }] };
  const app = project({
    "t/text.json": json(pair(text)),
    "t/parts.json": json(pair(parts)),
    "t/talk.json": json([...pair("one"), ...pair(text), call]),
    "t/none.json": json(exported(span(1, 0, CHAT))),
    "tsconfig.json": json({
      extends: join(CHECKOUT, "tsconfig.json"),
      compilerOptions: {
        noEmit: true,
        rootDir: "/",
        typeRoots: [join(CHECKOUT, "node_modules/@types")],
        paths: { agentprdiff: [join(CHECKOUT, "src/index.ts")] },
      },
      include: ["suites", join(CHECKOUT, "src/build.d.ts")],
    }),
  });
  expect((await app.run(["import", "t/*.json", "--suite", '_a "b"'])).code).toBe(0);
  const [file] = app.list("suites").map((name) => `suites/${name}`);
  const code = app.read(file);
  expect(code).not.toMatch(/[\u2028\u202e]/);
  const compiler = [process.execPath, join(CHECKOUT, "node_modules/typescript/bin/tsc")];
  expect(await app.run([], { command: compiler })).toMatchObject({ code: 0, all: "" });
  app.write({ [file]: withAgent(code, "return _input;") });
  const { report } = await app.report("check");
  const outputs = Object.fromEntries(report.cases.map((one) => [one.case_name, json(one.trace.output)]));
  expect(outputs).toEqual({ text: json(text), parts: json(parts), talk: json(text), "trace-abababab": '""' });
}, 120_000);

test("a user's suite and baseline stay, and their masks and credentials hold for what is imported", async () => {
  const key = "a-credential-of-this-project";
  const mine = `import { suite } from "agentprdiff";
    export const mine = suite({ name: "incidents", agent: () => "", mask: [{ field: "input", pattern: "\\\\d{16}" }], cases: [{ name: "old", input: "" }] });`;
  const app = project({
    "suites/mine.ts": mine,
    ".env": `SHOP_API_KEY=${key}\n`,
    "leak.json": json(pair("Card 4111111111111111", `Charged 4111111111111111 with ${key} for ann@example.com`)),
    "other/leak.json": json(pair("Hi")),
  });
  const first = await app.run("import leak.json --suite incidents --mask \\w+@example.com");
  expect(first.stdout).toMatch(
    /suites\/mine.ts was left alone[\s\S]*name: "leak", input: "Card <masked>"[\s\S]*mask: \[/,
  );
  expect(app.json(baseline("leak")).output).toBe("Charged <masked> with <secret> for <masked>");
  expect(app.read(baseline("leak"))).not.toMatch(/4111|a-credential|ann@/);
  expect([app.list("suites"), app.read("suites/mine.ts")]).toEqual([["mine.ts"], mine]);

  app.commit();
  expect((await app.run("import other/leak.json --suite incidents")).stdout).toMatch(/1 kept[\s\S]*--force/);
  expect((await app.run("import other/leak.json --suite incidents --force --dry-run")).stdout).toContain("1 updated");
  expect(app.status()).toBe("");
  await app.run("import other/leak.json --suite incidents --force");
  expect(app.json(baseline("leak")).input).toBe("Hi");

  app.write({ [baseline("a_b")]: json({ ...app.json(baseline("leak")), case_name: "a/b" }) });
  const clash = await app.run("import leak.json --suite incidents --case a:b --force");
  expect(clash).toMatchObject({ code: 2, stderr: expect.stringContaining("is the baseline of incidents/a/b") });

  const config = { "agentprdiff.config.mjs": `export default { files: ["evals"] };` };
  app.write({ ...config, "evals/mine.ts": mine, "suites/mine.ts": "" });
  await app.run("import leak.json --suite incidents --case elsewhere -o draft.ts");
  expect(app.json(baseline("elsewhere")).input).toBe("Card <masked>");
  expect(app.read("draft.ts")).toContain("Card <masked>");

  app.write({ "evals/mine.ts": `${mine} throw new Error("broken");` });
  expect(await app.run("import leak.json --suite incidents --case new")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("nothing was imported"),
  });
  expect(app.exists(baseline("new"))).toBe(false);
});

test("what can't be imported is named, and the rest imports", async () => {
  const app = project({
    "a/run.json": `\ufeff${json(pair("Hi"), null, 2).replaceAll("\n", "\r\n")}`,
    "b/run.json": json(pair("Ho")),
    "b/lossy.json": json(exported(span(1, 0, CHAT, { droppedAttributesCount: 9 }))),
    "odd.json": "{}",
  });
  const none = await app.run("import odd.json --suite incidents");
  expect(none).toMatchObject({ code: 2, stderr: expect.stringMatching(/odd.json.*OTLP JSON.*ATIF/) });
  expect([app.exists(".agentprdiff"), app.exists("suites")]).toEqual([false, false]);
  const some = await app.run("import a b --suite incidents");
  expect(some).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/left out: b\/lossy.json, trace (ab){16}: it is incomplete/),
  });
  expect(app.list(".agentprdiff/baselines/incidents")).toEqual(["a-run.json", "b-run.json"]);
  expect((await app.run("import a b odd.json --suite incidents")).code).toBe(2);
});

test.each([
  ["Anthropic's own spans", ANTHROPIC, "otel", [undefined]],
  ["LangSmith's runs of a graph", LANGGRAPH, "langsmith", ["billing", "shipping"]],
])("%s pass with the unchanged agent, and show an edit", async (_, code, format, agents) => {
  const model = await startScriptedModel(({ messages }) =>
    messages.at(-1).role === "tool" ? { text: "Done." } : { toolCalls: [{ name: "lookup", arguments: { order: 7 } }] },
  );
  const save = `import { exported, run } from "./agent.mjs"; await run("Where is order 7?"); console.log(JSON.stringify(exported));`;
  const app = project({ "agent.mjs": code, "save.mjs": save }, { packages: TRACED_PACKAGES, env: model.env });
  const saved = await app.run("save.mjs", { command: [process.execPath] });
  expect(saved.stderr).toBe("");
  app.write({ "trace.json": saved.stdout });
  expect(await app.run("import trace.json --suite s --case c")).toMatchObject({ code: 0, stderr: "" });
  const baseline = app.baseline(".agentprdiff/baselines/s/c.json");
  expect([baseline.imported_from, baseline.tool_calls.map(({ agent }) => agent).sort()]).toEqual([format, agents]);

  const suite = app
    .read("suites/s.ts")
    .replace(/ {2}throw new Error.*/, '  return (await import("../agent.mjs")).run(_input);')
    .replace("suite, ", "suite, sameToolCalls, ")
    .replace("expect: [", "expect: [sameToolCalls(), ");
  app.write({ "suites/s.ts": suite });
  const unchanged = await app.report("check");
  expect(unchanged.outcomes, unchanged.all).toEqual({ c: "pass" });

  // Another tool's names for the agents are no difference.
  app.write({ "trace.json": saved.stdout.replaceAll('"langgraph_node":"billing"', '"langgraph_node":null') });
  await app.run("import trace.json --suite s --case c --force");
  const renamed = await app.report("check");
  expect(renamed.outcomes, renamed.all).toEqual({ c: "pass" });

  app.write({ "agent.mjs": code.replace(/Be brief|You do/, "Go and do") });
  expect((await app.report("check")).outcomes).toEqual({ c: "changed" });
});
