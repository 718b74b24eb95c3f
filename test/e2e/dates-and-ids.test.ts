import { cpSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { startScriptedModel } from "../support/scripted-model.js";
import { baselineOf, suiteProject } from "../support/suites.js";

const SHIFTED_CLOCK = `const [Real, shift] = [Date, 37 * 86_400_000 + 4_321_000];
  globalThis.Date = class extends Real {
    constructor(...given) { super(...(given.length > 0 ? given : [Real.now() + shift])); }
    static now() { return Real.now() + shift; }
  };`;

const AGENT = `import { randomUUID } from "node:crypto";
  const system = "Today is " + new Date().toISOString().slice(0, 10) + ". You work in " + process.cwd() + ".";
  const drafts = new Set();
  const tools = {
    draft() { const id = randomUUID(); drafts.add(id); return { id, at: Date.now() }; },
    book({ id }) { if (!drafts.has(id)) throw new Error("no such draft"); return "booked"; },
  };
  async function agent() {
    const messages = [{ role: "system", content: system }, { role: "user", content: "Book a room." }];
    for (;;) {
      const url = (env.OPENAI_BASE_URL ?? "http://127.0.0.1:1/v1") + "/chat/completions";
      const response = await fetch(url, { method: "POST", body: JSON.stringify({ model: "gpt-4o", messages }) });
      const { message } = (await response.json()).choices[0];
      if (!message.tool_calls) return message.content;
      const [{ id, function: call }] = message.tool_calls;
      const content = JSON.stringify(tools[call.name](JSON.parse(call.arguments)));
      messages.push(message, { role: "tool", tool_call_id: id, content });
    }
  }`;

function bookingModel(booked) {
  return startScriptedModel(({ messages }) => {
    const [draft, done] = messages.filter(({ role }) => role === "tool").map(({ content }) => JSON.parse(content));
    if (!draft) return { toolCalls: [{ name: "draft" }] };
    const book = { name: "book", arguments: { id: draft.id, date: booked.date } };
    return done ? { text: `Booked ${draft.id}. ${messages[0].content}` } : { toolCalls: [book] };
  });
}

test("dates and ids are steady a month later and in another folder, and a wrong date is a regression", async () => {
  const booked = { date: "2097-01-15" };
  const { env, requests } = await bookingModel(booked);
  const body = `agent, cases: [{ name: "a" }], repeats: 2,
    expect: [t.sameToolCalls(), t.sameOutput(), t.semantic("It confirms.", { judge: () => true })]`;
  const [p, moved] = [1, 2].map(() => suiteProject(body, { before: AGENT, files: { "later.mjs": SHIFTED_CLOCK } }));
  expect((await p.run("record", { env })).code).toBe(0);
  expect(p.json(baselineOf("a")).noise).toMatchObject({ passed: 2, varied: [], outputs: [expect.any(String)] });

  cpSync(p.path(".agentprdiff"), moved.path(".agentprdiff"), { recursive: true });
  moved.commit();
  const later = { NODE_OPTIONS: `--import ${pathToFileURL(moved.path("later.mjs"))}` };
  expect((await moved.report("check --replay", { env: later })).outcomes).toEqual({ a: "pass" });
  expect((await moved.run("record", { env: { ...env, ...later } })).code).toBe(0);
  expect(moved.status()).toBe("");
  expect(requests.at(-1).messages[0].content).not.toContain(requests[0].messages[0].content.slice(0, 19));

  booked.date = "1999-01-01";
  const wrong = await moved.run("check", { env: { ...env, ...later } });
  expect([wrong.code, wrong.stdout]).toEqual([1, expect.stringMatching(/2097-01-15.*1999-01-01/)]);
  expect(wrong.stdout).not.toMatch(/prompt|arguments\.id/);
});

test("the report names the argument that a mask on dates hid", async () => {
  const booked = { date: "2097-01-15" };
  const { env } = await bookingModel(booked);
  const p = suiteProject(
    `agent, cases: [{ name: "a" }], volatile: [/Room (\\d+)/],
    mask: [{ field: "llm_calls.input_messages", pattern: /\\d{4}-\\d\\d-\\d\\d/, replacement: "<date>" }]`,
    { before: AGENT },
  );
  await p.run("record", { env });
  expect(p.json(baselineOf("a")).allowances).toContainEqual(expect.stringMatching(/^volatile pattern/));
  booked.date = "1999-01-01";
  expect((await p.run("check --strict", { env })).stdout).toContain("A mask hides book.date, so it was not compared.");
});
