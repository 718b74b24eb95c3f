import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { BIN, project } from "../support/project.js";
import { startScriptedModel } from "../support/scripted-model.js";
import { suiteFile } from "../support/suites.js";

/** Set it to another Node's path to try that version's module hooks. */
const node = process.env.AGENTPRDIFF_TEST_NODE;
const run = (app, args) => app.run(args, node && { command: [node, BIN] });
const tsconfig = (compilerOptions) => `// A comment.\n${JSON.stringify({ compilerOptions })}`;
const AT_SRC = { paths: { "@/*": ["./src/*"] } };
const KINDS = [
  ["an ES module", '{ "type": "module" }'],
  ["a CommonJS", "{}"],
];

test.each(KINDS)("in %s monorepo, each file loads as it does in its own app", async (_, manifest) => {
  const app = project({
    "package.json": manifest,
    "agentprdiff.config.mjs": 'export default { alias: { "next/headers": "./evals/headers.ts", "~/*": "./src/*" } };',
    "tsconfig.json": tsconfig(AT_SRC),
    "evals/headers.ts": 'export const cookies = () => "stub";',
    "src/name.ts": 'export const name: string = "root";',
    "src/root.md": "Root\n",
    "node_modules/server-only/index.js": 'throw new Error("This is for the server alone.");',
    "node_modules/auth/index.js": 'require("server-only"); exports.user = "ann";',
    "node_modules/react/package.json": '{ "exports": { "./jsx-runtime": "./runtime.js" } }',
    "node_modules/react/runtime.js": "exports.jsx = (tag) => tag;",
    "bot/tsconfig.json": tsconfig({ ...AT_SRC, baseUrl: ".", jsx: "preserve", experimentalDecorators: true }),
    "bot/src/name.ts": 'export const name: string = "bot";',
    "bot/src/p.md": '\ufeffBe `brief`, "please" \\ é\n',
    "bot/src/sales.prompt.ts": 'export default "Sell" as string;',
    "bot/src/help.prompt.ts": 'export const help: string = "Help";',
    "bot/src/q.json": "{ }",
    "bot/src/mail.tsx": "export const mail = <b />;",
    "bot/src/agent.ts": `
      import "server-only";
      import "client-only";
      import { user } from "auth";
      import { cookies } from "next/headers";
      import { name } from "@/name";
      import { mail } from "src/mail";
      import raw from "./p.md?raw";
      import plain from "@/p.md";
      import json from "@/q.json?raw";
      import sales from "./sales.prompt";
      import { help } from "@/help.prompt";
      let key;
      class Tools { @((_, name) => { key = name; }) refund() {} }
      export const bot = { name, user, cookie: cookies(), mail, raw, plain, json, key, sales, help };`,
    "web/tsconfig.json": '{ "files": [], "references": [{ "path": "./tsconfig.app.json" }] }',
    "web/tsconfig.app.json": JSON.stringify({ include: ["src"], compilerOptions: AT_SRC }),
    "web/src/name.ts": 'export const name = "web";',
    "web/src/index.ts": 'export { name as web } from "@/name";',
    "suites/s.ts": suiteFile('agent: () => ({ ...bot, web, root: [name, aliased, text] }), cases: [{ name: "a" }]', {
      name: "s",
      before: `import { bot } from "../bot/src/agent"; import { web } from "../web/src"; import { name } from "@/name";
        import { name as aliased } from "~/name"; import text from "@/root.md?raw";`,
    }),
  });
  expect(await run(app, "record")).toMatchObject({ code: 0, stderr: expect.not.stringMatching(/error|warning/i) });
  const raw = 'Be `brief`, "please" \\ é\n';
  expect(app.baseline(".agentprdiff/baselines/s/a.json").output).toEqual({
    ...{ name: "bot", user: "ann", cookie: "stub", mail: "b", raw, plain: raw, json: "{ }", key: "refund" },
    ...{ sales: "Sell", help: "Help", web: "web", root: ["root", "root", "Root\n"] },
  });

  // The root has such a file too, and must not stand in for it.
  rmSync(app.path("bot/src/name.ts"));
  const { code, stderr } = await run(app, "check");
  expect([code, stderr]).toEqual([2, expect.stringMatching(/Cannot find module '.*bot.src.name'/)]);
});

test("an import attribute asks for text, and a broken tsconfig or alias is named", async () => {
  const before = 'import text from "../bot/q.sql" with { type: "text" }; import "../bot/a.ts";';
  const app = project({
    "bot/q.sql": "select 1",
    "bot/a.ts": 'import "auth";',
    "bot/tsconfig.json": '{ "extends": "./gone.json" }',
    "node_modules/auth/index.js": "",
    "suites/s.ts": suiteFile('agent: () => text, cases: [{ name: "a" }]', { name: "s", before }),
  });
  expect((await run(app, "record")).stderr).toMatch(/bot.tsconfig.json can't be read: .*gone.json/);
  app.write({ "bot/tsconfig.json": "{}" });
  await run(app, "record");
  expect(app.baseline(".agentprdiff/baselines/s/a.json").output).toBe("select 1");
  app.write({ "agentprdiff.config.mjs": 'export default { alias: { "@": 1 } };' });
  expect((await run(app, "check")).stderr).toMatch(/agentprdiff.config.mjs: .*alias/);
});

test("the streams that real SDKs return are read, live and replayed", async () => {
  const model = await startScriptedModel(({ messages, tools }) =>
    tools.length > 0 && messages.at(-1).role !== "tool"
      ? { toolCalls: [{ name: "weather", arguments: {} }] }
      : { reasoning: "Hm.", text: "It is sunny today, at 21 °C." },
  );
  const before = `
    import { openai } from "@ai-sdk/openai";
    import Anthropic from "@anthropic-ai/sdk";
    import { GoogleGenAI } from "@google/genai";
    import { ChatOpenAI } from "@langchain/openai";
    import { Agent, run } from "@openai/agents";
    import { jsonSchema, stepCountIs, streamText, tool } from "ai";
    import OpenAI from "openai";
    const weather = tool({ inputSchema: jsonSchema({ type: "object" }), execute: () => "sun" });
    const ai = (prompt) => streamText({ model: openai("gpt-4o"), prompt, tools: { weather }, stopWhen: stepCountIs(3) });
    const ask = (content) => ({ model: "gpt-4o", messages: [{ role: "user", content }], stream: true });
    const ways = {
      route: (input) => ai(input).toUIMessageStreamResponse({ generateMessageId: () => String(Math.random()) }),
      textRoute: (input) => ai(input).toTextStreamResponse(),
      result: ai,
      async *generator(input) { yield* ai(input).textStream; },
      chat: (input) => new OpenAI().chat.completions.create(ask(input)),
      relayed: (input) => new OpenAI().chat.completions.create(ask(input)).asResponse(),
      responses: (input) => new OpenAI().responses.create({ model: "gpt-4o", input, stream: true }),
      anthropic: (input) => new Anthropic().messages.stream({ ...ask(input), model: "claude-haiku-4-5", max_tokens: 99 }),
      gemini: (contents) => new GoogleGenAI({}).models.generateContentStream({ model: "gemini-2.5-flash", contents }),
      langchain: (input) => new ChatOpenAI({ model: "gpt-4o" }).stream(input),
      agents: (input) => run(new Agent({ name: "a", model: "gpt-4o" }), input, { stream: true }),
    };
    const sunny = (trace) => trace.output === "It is sunny today, at 21 °C." || { passed: false, reason: JSON.stringify(trace.output) };`;
  const fields = `agent: (way) => ways[way](way), expect: [sunny],
    cases: Object.keys(ways).map((name) => ({ name, input: name, expect: /oute|result|gener/.test(name) ? [t.toolCalled("weather")] : [] }))`;
  const packages = [
    "ai",
    "@ai-sdk/openai",
    "@anthropic-ai/sdk",
    "@google/genai",
    "@langchain/openai",
    "@openai/agents",
    "openai",
  ];
  const app = project({ "suites/s.mjs": suiteFile(fields, { name: "s", before }) }, { packages });
  const { env } = model;
  expect((await app.run("record", { env })).all).toContain("11 passed");
  const calls = model.requests.length;
  expect((await app.run("check --replay")).all).toContain("All 11 cases passed");
  expect(model.requests).toHaveLength(calls);
});
