import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { behindTls, echoService } from "../capture/proxy/support.js";
import { project } from "../support/project.js";
import { startScriptedModel } from "../support/scripted-model.js";

/** .ci/run installs the packages into this folder. */
const PYTHONPATH = process.env.AGENTPRDIFF_TEST_PYTHON_PACKAGES;
const probe = "import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, ['openai', 'requests', 'aiohttp'])))";
const hasPackages = spawnSync("python3", ["-c", probe], { env: { PATH: process.env.PATH, PYTHONPATH } }).status === 0;
if (!hasPackages) console.warn("Skipped the Python agent: python3 lacks one of openai, requests and aiohttp");

const AGENT = `import asyncio, json, os, sys
import aiohttp, openai, requests

SHOP = os.environ["SHOP_URL"]

async def look_up(order):
    async with aiohttp.ClientSession() as session, session.get(f"{SHOP}/orders/{order}") as response:
        return await response.text()

client = openai.OpenAI()
messages = [{"role": "user", "content": sys.stdin.read()}]
while (message := client.chat.completions.create(model="gpt-4o", messages=messages).choices[0].message).tool_calls:
    call = message.tool_calls[0]
    amount = json.loads(call.function.arguments)["amount"]
    order = asyncio.run(look_up(7))
    refund = requests.post(f"{SHOP}/refunds", json={"amount": amount}, headers={"Authorization": "Bearer shop-0123456789"})
    messages += [message, {"role": "tool", "tool_call_id": call.id, "content": order + " " + refund.text}]
print(message.content)
`;

const SUITE = `import { command, contains, httpCalled, suite } from "agentprdiff";
  const expect = [httpCalled("GET /orders/7"), httpCalled("POST /refunds", { body: { amount: 70.5 } }), contains("70.5")];
  export const s = suite({ name: "s", agent: command(["python3", "agent.py"]), cases: [{ name: "c", input: "Refund 7", expect }] });`;

test.skipIf(!hasPackages)("a Python agent on openai, requests and aiohttp replays over HTTPS with no key", async () => {
  const model = await startScriptedModel(({ messages }) =>
    messages.at(-1).role === "tool"
      ? { text: messages.at(-1).content }
      : { toolCalls: [{ name: "refund", arguments: { amount: 70.5 } }] },
  );
  const shop = await echoService();
  const [secureModel, secureShop] = [await behindTls(Number(new URL(model.url).port)), await behindTls(shop.port)];
  const p = project({ "agent.py": AGENT, "suites/s.mjs": SUITE }, { env: { PYTHONPATH, SHOP_URL: secureShop.url } });
  const { OPENAI_API_KEY } = model.env;
  const env = { OPENAI_API_KEY, OPENAI_BASE_URL: `${secureModel.url}/v1`, SSL_CERT_FILE: secureShop.caFile };
  const recorded = await p.report("record", { env });
  expect([recorded.outcomes, model.requests.length, shop.requests.length], recorded.all).toEqual([{ c: "new" }, 2, 2]);
  expect(
    p
      .list(".agentprdiff")
      .map((file) => p.read(`.agentprdiff/${file}`))
      .join(),
  ).not.toContain("shop-0123456789");

  const replayed = await p.report("check --replay");
  expect(replayed.outcomes, replayed.all).toEqual({ c: "pass" });
  p.write({ "agent.py": AGENT.replace('"amount": amount', '"amount": round(amount * 100)') });
  const changed = await p.run("check --replay");
  expect([changed.code, changed.stdout]).toEqual([1, expect.stringMatching(/70\.5.*7050/s)]);
  expect([model.requests.length, shop.requests.length]).toEqual([2, 2]);
});
