import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project } from "../support/project.js";
import { schemaErrors } from "../support/report-schema.js";
import { startScriptedModel } from "../support/scripted-model.js";
import { describeShared } from "../support/shared.js";

// The agent plays the user and the tools from the conversation, and asks the model for each assistant message.
const SUITE = `
import { readFileSync } from "node:fs";
import { suite } from "agentprdiff";
import OpenAI from "openai";

const conversations = JSON.parse(readFileSync("conversations.json", "utf8"));
const client = new OpenAI();

export const talks = suite({
  name: "talks",
  cases: Object.keys(conversations).map((name) => ({ name, input: name })),
  async agent(name) {
    const messages = [];
    let reply;
    for (const message of conversations[name]) {
      if (message.role === "assistant") {
        const options = { headers: { "x-conversation": name } };
        reply = (await client.chat.completions.create({ model: "gpt-4o", messages }, options)).choices[0].message;
      }
      messages.push(message.role === "assistant" ? reply : message);
    }
    return reply.content;
  },
});
`;

async function serve(conversations) {
  let current = conversations;
  const model = await startScriptedModel(({ headers, body }) => {
    const { content, tool_calls: calls = [] } = current[headers["x-conversation"]][body.messages.length];
    return { text: content ?? "", toolCalls: calls.map((call) => ({ id: call.id, ...call.function })) };
  });
  const app = project({ "suites/talks.ts": SUITE }, { packages: ["openai"], env: model.env });
  const play = (next) => {
    current = next;
    app.write({ "conversations.json": JSON.stringify(next) });
  };
  play(conversations);
  const sizeRatio = (name) =>
    Buffer.byteLength(app.read(`.agentprdiff/baselines/talks/${name}.json`)) /
    Buffer.byteLength(JSON.stringify(conversations[name], null, 2));
  return { app, play, sizeRatio };
}

/** Alters an argument or the result of the middle tool call, and says how its first divergence must start. */
function alterMiddle(messages, part) {
  const lastReply = messages.findLastIndex(({ role }) => role === "assistant");
  // A result that comes after the last reply reaches no model.
  const asking = messages.flatMap((message, at) => (message.tool_calls && at < lastReply ? [at] : []));
  const at = asking[Math.floor(asking.length / 2)];
  if (at === undefined) return undefined;
  const step = messages.slice(0, at + 2).filter(({ role }) => role === "assistant" || role === "tool").length;
  const [call] = messages[at].tool_calls;
  const { name } = call.function;
  if (part === "result") {
    const altered = messages.with(at + 1, { ...messages[at + 1], content: "Unavailable" });
    return { altered, start: `step ${step}: \`${name}\` result ` };
  }
  const args = JSON.parse(call.function.arguments);
  const [key = "extra"] = Object.keys(args);
  const changed = { ...call, function: { name, arguments: JSON.stringify({ ...args, [key]: "altered" }) } };
  return {
    altered: messages.with(at, { ...messages[at], tool_calls: [changed] }),
    start: `step ${step}: \`${name}.${key}\` `,
  };
}

describeShared("real conversations through the openai client", "trajectories/airline", (dir) => {
  test("are recorded compactly, pass unchanged, and diverge where they were altered", async () => {
    const names = readdirSync(dir).map((file) => file.replace(".json", ""));
    const conversations = Object.fromEntries(
      names.map((name) => [name, JSON.parse(readFileSync(join(dir, `${name}.json`), "utf8"))]),
    );
    const { app, play, sizeRatio } = await serve(conversations);
    expect((await app.run("record")).code).toBe(0);
    expect(names.filter((name) => sizeRatio(name) > 3)).toEqual([]);

    const same = await app.report("check");
    expect(Object.values(same.outcomes)).toEqual(Array(52).fill("pass"));

    const edits = names.map((name, at) => alterMiddle(conversations[name], at % 2 ? "result" : "argument"));
    play(Object.fromEntries(names.map((name, at) => [name, edits[at]?.altered ?? conversations[name]])));
    const { report, stdout } = await app.report("check");
    expect(edits.filter(Boolean).length).toBeGreaterThan(45);
    expect(
      report.cases.map((one, at) => [one.outcome, one.first_divergence?.slice(0, edits[at]?.start.length)]),
    ).toEqual(edits.map((edit) => [edit ? "changed" : "pass", edit?.start]));
    expect(stdout).toMatch(/Changed actions\n.*"altered"/);
    expect(schemaErrors(report)).toEqual([]);
  });
});

test("a conversation of 450 steps is recorded compactly, and diverges where it was altered", async () => {
  const exchange = (id) => {
    const call = {
      id: `call_${id}`,
      type: "function",
      function: { name: "get_order", arguments: `{"order_id":"A${id}"}` },
    };
    // Terse messages are the hard case, since the fixed keys of each call weigh most.
    const order = { order_id: `A${id}`, status: "delivered", city: "Lisbon" };
    return [
      { role: "user", content: `And what became of order A${id}? I have been waiting for it since last week.` },
      { role: "assistant", content: null, tool_calls: [call] },
      { role: "tool", tool_call_id: call.id, name: "get_order", content: JSON.stringify(order) },
      { role: "assistant", content: `Order A${id} was delivered to your address in Lisbon. Is there anything else?` },
    ];
  };
  const long = [
    { role: "system", content: "You track orders." },
    ...Array.from({ length: 150 }, (_, id) => exchange(id)).flat(),
  ];
  const { app, play, sizeRatio } = await serve({ long });
  expect((await app.run("record")).code).toBe(0);
  expect(sizeRatio("long")).toBeLessThanOrEqual(3);

  play({ long: alterMiddle(long, "argument").altered });
  expect((await app.run("check")).stdout).toContain(
    'First divergence: step 227: `get_order.order_id` "A75" → "altered"',
  );
});
