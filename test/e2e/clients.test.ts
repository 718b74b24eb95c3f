import { createRequire } from "node:module";
import { expect, test } from "vitest";
import { service } from "../capture/clients/networks.js";
import { project } from "../support/project.js";
import { startScriptedModel } from "../support/scripted-model.js";

const require = createRequire(import.meta.url);

test("replay answers every client, refuses raw HTTP, and keeps our own requests out of the trace", async () => {
  const shop = await service();
  const judge = await startScriptedModel(() => ({ text: JSON.stringify({ reason: "Fine.", passed: true }) }));
  const app = project({
    "suites/s.cts": `import { connect } from "node:net";
import { openaiJudge, semantic, suite } from "agentprdiff";
const [axios, undici] = [require(${JSON.stringify(require.resolve("axios"))}), require(${JSON.stringify(require.resolve("undici"))})];
const [url, port] = ["${shop.url}", ${shop.port}];
const agents: Record<string, () => Promise<unknown>> = {
  read: async () => [
    (await axios.post(url + "/refunds", { amount: 7 }, { proxy: false })).data,
    await (await undici.request(url + "/orders", { dispatcher: new undici.Agent() })).body.text(),
  ],
  raw: () => connect(port, "127.0.0.1").end("DELETE /raw HTTP/1.0\\r\\n\\r\\n").toArray().then(() => "done", () => "done"),
};
const cases = [
  { name: "read", input: "read", expect: [semantic("It is fine", { judge: openaiJudge({ model: "gpt-4.1" }) })] },
  { name: "raw", input: "raw", expect: [] },
];
export default suite({ name: "s", agent: (name: string) => agents[name](), cases });`,
  });
  const recorded = await app.run("record", { env: judge.env });
  expect(recorded.code, recorded.stdout + recorded.stderr).toBe(0);
  expect(
    shop.seen
      .splice(0)
      .map(({ path }) => path)
      .sort(),
  ).toEqual(["/orders", "/raw", "/refunds"]);
  expect(judge.requests).toHaveLength(1);
  const stored = app.list(".agentprdiff").filter((file) => file.endsWith(".json"));
  expect(stored.map((file) => app.read(`.agentprdiff/${file}`)).join()).not.toMatch(/chat\/completions|\.pipe/);

  const replayed = await app.run("check --replay --case read");
  expect(replayed.code, replayed.stdout + replayed.stderr).toBe(0);
  const refused = await app.run("check --replay --case raw");
  expect([refused.code, refused.stdout]).toEqual([2, expect.stringContaining("http://127.0.0.1/ was not sent")]);
  expect(shop.seen).toEqual([]);
});
