import { expect, test } from "vitest";
import { project } from "../support/project.js";
import { serve, startScriptedModel } from "../support/scripted-model.js";

const SUITE = `import { suite } from "agentprdiff";
  import OpenAI from "openai";
  const { PAY_URL, FACTOR = "1", PROMPT = "Refund it." } = process.env;
  export default suite({
    name: "s",
    cases: [{ name: "refund", input: "Order A1" }],
    async agent(input) {
      const messages = [{ role: "system", content: PROMPT }, { role: "user", content: input }];
      for (;;) {
        const { choices: [{ message }] } = await new OpenAI().chat.completions.create({ model: "gpt-4o", messages });
        const [call] = message.tool_calls ?? [];
        if (!call) return message.content;
        const amount = JSON.parse(call.function.arguments).amount * FACTOR;
        const request = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify({ amount }) };
        if (amount > 0) await fetch(PAY_URL + "/refunds", request);
        messages.push(message, { role: "tool", tool_call_id: call.id, content: "done" });
      }
    },
  });`;

/** A recorded project with no assertion, and the amounts that its payment service gets from then on. */
async function recordedShop() {
  const paid = [];
  const service = await serve(async (request, response) => {
    paid.push(JSON.parse(Buffer.concat(await request.toArray())).amount);
    response.end("receipt-text");
  });
  const model = await startScriptedModel(({ messages }) =>
    messages.at(-1).role === "tool"
      ? { text: "Refunded." }
      : { toolCalls: [{ name: "refund", arguments: { amount: messages[0].content === "Refund it." ? 70.5 : 20 } }] },
  );
  const p = project({ "suites/s.mjs": SUITE }, { packages: ["openai"], env: { ...model.env, PAY_URL: service.url } });
  expect((await p.run("record")).code).toBe(0);
  p.commit();
  expect(paid.splice(0)).toEqual([70.5]);
  return { p, paid };
}

test("code that pays another amount, or nothing, fails with no assertion until it is accepted", async () => {
  const { p, paid } = await recordedShop();
  for (const [FACTOR, finding] of [
    ["0", "/refunds: no longer sent"],
    ["100", "amount 70.5 → 7050"],
  ]) {
    for (const command of ["check --replay", "check"]) {
      const { code, stdout } = await p.run(command, { env: { FACTOR } });
      expect([code, stdout]).toEqual([1, expect.stringContaining(finding)]);
      expect(stdout).not.toContain("receipt-text");
      expect(stdout).not.toMatch(/--replay-or-live$/m);
    }
  }
  expect(paid).toEqual([7050]);
  expect((await p.run("accept")).code).toBe(0);
  expect((await p.run("check --replay", { env: { FACTOR: "100" } })).code).toBe(0);
});

test("a held write is neither sent nor saved, until the command that the report gives is run", async () => {
  const { p, paid } = await recordedShop();
  const env = { PROMPT: "Refund a part." };
  const held = await p.run("record --replay-or-live", { env });
  expect([held.code, held.stdout]).toEqual([1, expect.stringContaining("What would have been sent")]);
  expect((await p.run("check --replay-or-live -n 3", { env })).code).toBe(1);
  expect((await p.run("accept")).all).toContain("a write was held back");
  expect([paid, p.status()]).toEqual([[], ""]);

  const [, command] = /agentprdiff (record .*--allow-writes)/.exec(held.stdout);
  expect((await p.run(command, { env })).code).toBe(0);
  expect(paid).toEqual([20]);
});
