import { expect, onTestFinished, test } from "vitest";
import { SHOP, startShop } from "../support/mcp.js";
import { project } from "../support/project.js";
import { startScriptedModel } from "../support/scripted-model.js";

// OpenAI Agents has its own copy of the MCP client, which first probes each server for a newer protocol.
const SUITE = `
import { Agent, MCPServerStdio, MCPServerStreamableHttp, run } from "@openai/agents";
import { noToolErrors, suite, toolCalled } from "agentprdiff";

const { SHOP_LOG, SHOP_URL, INSTRUCTIONS = "Help." } = process.env;
const local = new MCPServerStdio({ command: process.execPath, args: [${JSON.stringify(SHOP)}], env: { SHOP_LOG } });
await local.connect();
const remote = new MCPServerStreamableHttp({ url: SHOP_URL + "/mcp" });

export const shop = suite({
  name: "shop",
  beforeAll: () => remote.connect(),
  afterAll: () => Promise.all([local.close(), remote.close()]),
  async agent({ over, amount }) {
    const mcpServers = [over === "stdio" ? local : remote];
    const agent = new Agent({ name: "support", model: "gpt-4o", instructions: INSTRUCTIONS, mcpServers });
    return (await run(agent, String(amount))).finalOutput;
  },
  cases: ["stdio", "stdio", "http", "http"].map((over, amount) => ({
    name: over + amount,
    input: { over, amount },
    expect: [toolCalled("refund", { maxTimes: 1 }), noToolErrors()],
  })),
});
`;

test("cases that share MCP clients keep their own calls, and each replays alone with no server", async () => {
  const shop = await startShop();
  onTestFinished(shop.stop);
  const model = await startScriptedModel(({ messages }) => {
    if (messages.at(-1).role === "tool") return { text: "Done." };
    const refund = { name: "refund", arguments: { amount: Number(messages.at(-1).content) } };
    const isCareful = messages[0].content === "Look first.";
    return { toolCalls: isCareful ? [{ name: "get_order", arguments: { id: "A" } }, refund] : [refund] };
  });
  const env = { ...model.env, ...shop.env, SHOP_URL: shop.url };
  const app = project({ "suite.mjs": SUITE }, { packages: ["@openai/agents"], env });
  const calls = () => shop.news().filter((line) => line.startsWith("tools/call"));

  const unrecorded = await app.run("check suite.mjs --replay");
  expect(unrecorded.all).toMatch(
    /^error: suite.mjs, outside any case: POST mcp:.* Run 'agentprdiff record' to add it.$/m,
  );

  const recorded = await app.run("record suite.mjs --concurrency 4");
  expect(recorded.code, recorded.all).toBe(0);
  expect(calls()).toHaveLength(4);
  for (const [amount, name] of ["stdio0", "stdio1", "http2", "http3"].entries()) {
    const trace = app.json(`.agentprdiff/baselines/shop/${name}.json`);
    expect(trace.tool_calls).toMatchObject([{ name: "refund", arguments: { amount }, server: expect.any(String) }]);
    expect(trace.http_calls).toEqual([]);
  }

  const replayed = await app.report("check suite.mjs --replay --case stdio1 --case http3", {
    env: { SHOP_URL: undefined },
  });
  expect(replayed.outcomes, replayed.all).toEqual({ stdio1: "pass", http3: "pass" });
  expect([replayed.code, shop.news()]).toEqual([0, []]);

  const edited = await app.run("record suite.mjs --replay-or-live", { env: { INSTRUCTIONS: "Look first." } });
  expect(edited.code, edited.all).toBe(0);
  expect(calls()).toEqual(Array(4).fill("tools/call get_order"));
});
