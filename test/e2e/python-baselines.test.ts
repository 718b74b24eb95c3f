import { cpSync } from "node:fs";
import { expect, test } from "vitest";
import { showBaseline } from "../../src/features/history/show-baseline.js";
import { project } from "../support/project.js";
import { describeShared } from "../support/shared.js";

// An agent that does just what each baseline says, and knows things that the Python tool could not record.
const SUITES = `
  import * as t from "agentprdiff";
  import { readdirSync, readFileSync } from "node:fs";
  const root = ".agentprdiff/baselines/";
  export default readdirSync(root).map((name) => {
    const saved = readdirSync(root + name).map((file) => JSON.parse(readFileSync(root + name + "/" + file, "utf8")));
    return t.suite({
      name,
      agent: (input, { trace }) => {
        const was = saved.find((one) => one.input === input);
        for (const call of was.llm_calls) trace.recordLlmCall({ ...call, provider: "openai", parameters: { temperature: 0 }, tools: [{ name: "x" }] });
        trace.recordCalls({ tool_calls: was.tool_calls });
        return process.env.OUTPUT ?? was.output;
      },
      cases: saved.map((one) => ({
        name: one.case_name,
        input: one.input,
        expect: [t.contains(one.output.slice(0, 12)), t.sameToolCalls(), ...(process.env.BUDGET ? [t.costLtUsd(1)] : [])],
      })),
    });
  });`;

describeShared("baselines of the Python tool", "python-baselines", (dir) => {
  const adopted = () => {
    const p = project({ "suites/all.ts": SUITES });
    cpSync(dir, p.path(".agentprdiff/baselines"), { recursive: true, filter: (path) => !/LICENSE|\.md$/.test(path) });
    return p;
  };

  test("each prints with the same values", async () => {
    const p = adopted();
    const files = p.list(".agentprdiff/baselines");
    expect(files).toHaveLength(19);
    for (const file of files) {
      const stored = p.json(`.agentprdiff/baselines/${file}`);
      expect(JSON.parse(showBaseline(p.path(".agentprdiff"), stored.suite_name, stored.case_name))).toEqual(stored);
    }
    const { stdout } = await p.run("diff customer_support refund_happy_path");
    expect(JSON.parse(stdout)).toEqual(p.json(".agentprdiff/baselines/customer_support/refund_happy_path.json"));
  });

  test("each serves as a baseline, with verdicts from today's graders, and record leaves it alone", async () => {
    const p = adopted();
    await p.run("init");
    p.commit();
    const same = await p.report("check --strict");
    expect([same.code, same.report.cases.map((one) => one.outcome)]).toEqual([0, Array(19).fill("pass")]);
    await p.run("record");
    expect(p.status()).toBe("");
    const broken = await p.report("check", { env: { OUTPUT: "?" } });
    expect(broken.report.cases.map((one) => [one.outcome, one.delta.assertion_changes[0].baseline_passed])).toEqual(
      Array(19).fill(["regression", true]),
    );
  });

  test("a cost budget on an agent whose model calls were not seen is an error that says how to capture them", async () => {
    const { code, outcomes, stdout } = await adopted().report("check --case refund_flow:", { env: { BUDGET: "1" } });
    expect([code, new Set(Object.values(outcomes))]).toEqual([2, new Set(["error"])]);
    expect(stdout).toContain("recordLlmCall");
  });
});
