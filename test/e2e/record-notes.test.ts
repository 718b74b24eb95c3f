import { expect, test } from "vitest";
import { suiteProject } from "../support/suites.js";

test("record says why it rewrote a random agent's baseline, and not that its output varies", async () => {
  const p = suiteProject(`
    agent: () => "refund " + String(process.hrtime.bigint()),
    ...(env.LIVE && { replay: false }),
    cases: [{ name: "a", input: "", expect: env.EXPECT ? [t.contains("refund")] : [] }]`);
  const record = async (flags, env) => (await p.run(`record ${flags}`, { env })).all.replace(/\s+/g, " ");
  expect(await record("-n 10")).toContain("[1/1] pass s/a");
  expect(await record("-n 10", { LIVE: "1" })).toContain("updated: allowance added: replay false;");
  expect(await record("-n 12", { EXPECT: "1" })).toContain(
    "updated: allowance removed: replay false, assertion added: contains('refund'), 12 trials in place of 10;",
  );
});
