import { expect, test } from "vitest";
import { slowWorld } from "../capture/tree/agents.js";
import { baselineOf, suiteProject } from "../support/suites.js";

/** As Claude Code does, it runs tasks side by side, and puts a reminder before each subagent's prompt. */
const CHILD = `
  import Anthropic from "@anthropic-ai/sdk";
  const client = new Anthropic();
  async function talk(prompt) {
    const content = ["<system-reminder>Be brief.</system-reminder>", prompt].map((text) => ({ type: "text", text }));
    const messages = [{ role: "user", content }];
    for (;;) {
      const reply = await client.messages.create({ model: "claude-sonnet-4-5", max_tokens: 100, messages });
      const uses = reply.content.filter(({ type }) => type === "tool_use");
      if (uses.length === 0) return reply.content[0].text;
      const results = uses.map(async ({ id, name, input }) => {
        await new Promise((resolve) => setTimeout(resolve, input.prompt === process.env.SLOW ? 60 : 0));
        return { type: "tool_result", tool_use_id: id, content: name === "Task" ? await talk(input.prompt) : "ok" };
      });
      messages.push({ role: "assistant", content: reply.content }, { role: "user", content: await Promise.all(results) });
    }
  }
  console.log(await talk("plan"));`;

test("a child's subagents are named and keep their order, whichever starts first", async () => {
  const task = (prompt) => ({ name: "Task", arguments: { subagent_type: `${prompt}-desk`, prompt } });
  const { model } = await slowWorld(({ messages }) => {
    const job = /\w+$/.exec(messages[0].content)[0];
    if (messages.length > 1) return { text: `Done with ${job}.` };
    return { toolCalls: job === "plan" ? [task("hotels"), task("flights")] : [{ name: `book_${job}` }] };
  });
  const graders = `t.sameToolCalls(), t.toolCalled("book_hotels", { agent: "hotels-desk" }), t.noToolCalled("book_hotels", { agent: "flights-desk" })`;
  const p = suiteProject(
    `agent: t.command([process.execPath, "child.mjs"]), expect: [${graders}], cases: [{ name: "a", input: "" }]`,
    { files: { "child.mjs": CHILD }, packages: ["@anthropic-ai/sdk"], env: model.env },
  );
  expect(await p.run("record", { env: { SLOW: "hotels" } })).toMatchObject({ code: 0 });
  expect(p.json(baselineOf("a")).tool_calls.slice(2)).toMatchObject([
    { name: "book_hotels", agent: "hotels-desk", parent: "tool_calls.0" },
    { name: "book_flights", agent: "flights-desk", parent: "tool_calls.1" },
  ]);
  p.commit();
  for (const command of ["record", "check --replay --strict"])
    expect(await p.run(command, { env: { SLOW: "flights" } })).toMatchObject({ code: 0 });
  expect(p.status()).toBe("");
});
