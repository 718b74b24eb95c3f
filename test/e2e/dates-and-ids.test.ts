import { randomUUID } from "node:crypto";
import { cpSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { serve, startScriptedModel } from "../support/scripted-model.js";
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

const SHOP_AGENT = `const shop = async (path, body) =>
    (await fetch(env.SHOP + path, body && { method: "POST", body: JSON.stringify(body) })).json();
  const ask = async (content) => {
    const body = JSON.stringify({ model: "gpt-4o", messages: [{ role: "user", content }] });
    const response = await fetch(env.OPENAI_BASE_URL + "/chat/completions", { method: "POST", body });
    return (await response.json()).choices[0].message.content;
  };
  let customer;
  const beforeAll = async () => void (customer = await shop("/customers", { name: crypto.randomUUID() }));
  async function agent() {
    const { orders } = await shop("/orders?customer=" + customer.id + "&until=" + Date.now());
    await ask(env.PROMPT ?? "Should we refund?");
    const key = crypto.randomUUID();
    const refund = await shop("/refunds", { order: orders[env.PICK ?? 0].id, key, at: new Date().toISOString() });
    if (refund.key !== key) throw new Error("the key came back changed");
    return ask("Confirm " + refund.id + " of " + refund.created);
  }`;

test("a service's new ids and a write's key are no difference, and another order's id is one", async () => {
  const model = await startScriptedModel(({ messages }) => ({ text: `Yes. ${messages[0].content}` }));
  const seen = [];
  const { url } = await serve(async (request, response) => {
    const sent = JSON.parse(Buffer.concat(await request.toArray()).toString() || "{}");
    const made = { ...sent, id: `re_${seen.push(request.url)}`, created: Math.floor(Date.now() / 1000) };
    const orders = [{ id: randomUUID() }, { id: randomUUID() }];
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify(request.method === "GET" ? { orders } : made));
  });
  const p = suiteProject(`agent, beforeAll, cases: [{ name: "a" }], expect: [t.sameRequests()]`, {
    before: SHOP_AGENT,
    files: { "later.mjs": SHIFTED_CLOCK },
    env: { ...model.env, SHOP: url },
  });
  expect((await p.run("record")).code).toBe(0);
  p.commit();
  expect([(await p.report("record")).outcomes, p.status()]).toEqual([{ a: "pass" }, ""]);
  const other = await p.run("check", { env: { PICK: "1" } });
  expect([other.code, other.stdout]).toEqual([1, expect.stringContaining("body.order")]);

  seen.length = 0;
  const later = { NODE_OPTIONS: `--import ${pathToFileURL(p.path("later.mjs"))}` };
  expect((await p.report("check --replay", { env: later })).outcomes).toEqual({ a: "pass" });
  const edited = await p.report("check --replay-or-live", { env: { ...later, PROMPT: "Refund?" } });
  expect([edited.code, edited.outcomes]).toEqual([0, { a: "changed" }]);
  const held = await p.run("check --replay-or-live", { env: { PICK: "1" } });
  expect([held.code, held.stdout, seen]).toEqual([1, expect.stringContaining("held back: order"), []]);
});

test("a command's date needs no pattern, and its ids map back through one", async () => {
  const { env } = await startScriptedModel(({ messages }) => ({ text: messages[0].content }));
  const script = `const content = "It is " + new Date().toUTCString() + ", in session s" + Math.random().toString(36).slice(2) + ".";
    const body = JSON.stringify({ model: "gpt-4o", messages: [{ role: "user", content }] });
    const response = await fetch(process.env.OPENAI_BASE_URL + "/chat/completions", { method: "POST", body });
    console.log((await response.json()).choices[0].message.content === content ? "echoed" : "stale");`;
  const p = suiteProject(
    `agent: t.command([process.execPath, "agent.mjs"]), volatile: [/session ([\\w-]+)/], cases: [{ name: "a" }]`,
    { files: { "agent.mjs": script, "later.mjs": SHIFTED_CLOCK }, env },
  );
  await p.run("record");
  const later = { NODE_OPTIONS: `--import ${pathToFileURL(p.path("later.mjs"))}` };
  expect((await p.report("check --replay", { env: later })).outcomes).toEqual({ a: "pass" });
  expect(p.json(baselineOf("a")).output).toBe("echoed");
});
