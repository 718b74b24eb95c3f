import { expect, test } from "vitest";
import { project } from "../support/project.js";
import { startScriptedModel } from "../support/scripted-model.js";
import { startService } from "../support/service.js";

const agentFile = (factor) => `
const post = async (url, body) => (await fetch(url, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) })).json();
export async function agent(order) {
  const { choices } = await post(process.env.OPENAI_BASE_URL + "/chat/completions", { model: "gpt-4o", messages: [{ role: "user", content: order }] });
  await post(process.env.SHOP_URL + "/refunds", { order, amount: 20 * ${factor}, id: crypto.randomUUID() });
  return choices[0].message.content;
}`;
const suiteFile = (name, input, more = "") => `import * as t from "agentprdiff";
import { agent } from "../agent.js";
export const s = t.suite({ name: "s", agent, cases: [{ name: "${name}", input: "${input}", expect: [t.contains("Done"), ${more}] }] });`;
const GATE = "check --replay --base main";

async function recorded(flags = "") {
  const [model, shop] = [await startScriptedModel(() => ({ text: "Done" })), await startService()];
  const files = { "agent.js": agentFile(1), "suites/s.js": suiteFile("refund", "A1") };
  const p = project(files, { env: { ...model.env, SHOP_URL: shop.url } });
  await p.run(`record${flags}`);
  p.commit();
  p.git("checkout", "-qb", "work");
  return { p, model };
}

test("a new assertion must be recorded, at no model call, and can then not be removed unnoticed", async () => {
  const { p, model } = await recorded(" -n 3");
  p.write({ "suites/s.js": suiteFile("refund", "A1", "t.outputLengthLt(9)") });
  const { code, stdout } = await p.run(GATE);
  expect([code, stdout]).toEqual([1, expect.stringContaining("had an assertion that is not recorded")]);
  await p.run(/agentprdiff (record .*--replay-or-live)/.exec(stdout)[1]);
  expect([(await p.run(GATE)).code, model.requests.length]).toEqual([0, 3]);
  expect(p.json(".agentprdiff/baselines/s/refund.json").noise.trials).toBe(3);
  p.commit();
  p.write({ "suites/s.js": suiteFile("refund", "A1") });
  expect((await p.run("check --replay --base HEAD")).stdout).toMatch(/output_length_lt\(9\) was removed/);
});

test("a case with another name and input shows what it wrote before and what it writes now", async () => {
  const { p } = await recorded();
  p.write({ "agent.js": agentFile(100), "suites/s.js": suiteFile("repay", "B2") });
  await p.run("record");
  const lost = /wrote POST \S+\/refunds \(.*amount 20\b[\s\S]*asserted contains\('Done'\)/;
  expect((await p.run("prune --reason Gone")).stdout).toMatch(lost);
  const { code, stdout } = await p.run(GATE);
  expect([code, stdout]).toEqual([0, expect.stringMatching(lost)]);
  expect(stdout).toMatch(/s\/repay is new[\s\S]*amount\s+2000/);
});

test("a first record of requests passes alone, and beside changed code only once it is accepted", async () => {
  const { p } = await recorded();
  const file = ".agentprdiff/baselines/s/refund.json";
  const { http_calls: _, pair_id: __, ...old } = p.json(file);
  const manifest = (version) => JSON.stringify({ type: "module", devDependencies: { agentprdiff: version } }, null, 2);
  p.write({ [file]: JSON.stringify({ ...old, format_version: 1 }), "package.json": manifest("1") });
  p.git("rm", "-rq", ".agentprdiff/recordings");
  p.commit();
  p.git("branch", "-f", "main", "HEAD");

  p.write({ "package.json": manifest("2"), "report.json": "{}" });
  await p.run("record");
  expect((await p.run(GATE)).code).toBe(0);
  p.write({ "agent.js": agentFile(100) });
  await p.run("record");
  const { code, stdout } = await p.run(GATE);
  expect([code, stdout]).toEqual([1, expect.stringMatching(/agent\.js changed too[\s\S]*amount\s+2000/)]);
  await p.run("accept --case s/refund --reason Cents --base main");
  expect((await p.run(GATE)).code).toBe(0);
});
