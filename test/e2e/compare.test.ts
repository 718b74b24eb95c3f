import { expect, test } from "vitest";
import { project } from "../support/project.js";
import { startScriptedModel } from "../support/scripted-model.js";

const suiteFile = (body) => ({
  "suites/s.ts": `import { appendFileSync } from "node:fs";
    import { suite, contains, sameOutput } from "agentprdiff";
    const file = process.cwd() + "/log";
    const log = (text) => appendFileSync(file, text + " ");
    const agent = (name, answer = () => "ok") => (input, { trial }) => { log(name + input + trial); return answer(input, trial); };
    ${body}`,
});
const CASES = 'cases: [{ name: "one", input: "x" }, { name: "two", input: "y" }]';

test("models are compared by pass rate, cost and time, and no baseline is written", async () => {
  const model = await startScriptedModel((request) => ({
    text: request.model === "gpt-4o" ? "ok" : "no",
    usage: { prompt: 1000, completion: 0 },
  }));
  const app = project(
    suiteFile(`
      const ask = async (content) => {
        const body = JSON.stringify({ model: "gpt-4o", messages: [{ role: "user", content }] });
        const response = await fetch(process.env.OPENAI_BASE_URL + "/chat/completions", { method: "POST", body, headers: { "content-type": "application/json" } });
        return (await response.json()).choices[0].message.content;
      };
      export const s = suite({ name: "s", agent: ask, expect: [contains("ok")], variants: [{ name: "mini", model: "gpt-4o-mini" }], ${CASES} });
      export const plain = suite({ name: "plain", agent: agent("p"), ${CASES} });`),
    { env: model.env },
  );
  const { code, stdout } = await app.run("compare -n 5 --json --json-out out/r.json");
  const report = JSON.parse(stdout);
  expect(app.json("out/r.json")).toEqual(report);
  expect([code, model.requests.length, report.suites_without_variants]).toEqual([0, 20, ["plain"]]);
  const [own, mini] = report.suites[0].totals;
  expect(own).toMatchObject({ variant: "default", passed: 10, trials: 10, mean_cost_usd: 0.0025, against_first: null });
  expect(own.interval_95.low).toBeCloseTo(0.7225, 4);
  expect(mini).toMatchObject({
    model: "gpt-4o-mini",
    passed: 0,
    mean_cost_usd: 0.00015,
    against_first: { verdict: "worse" },
  });
  expect(mini.against_first.p_value).toBeCloseTo(2 / 252 ** 2, 10);
  expect(app.list(".agentprdiff/baselines")).toEqual([]);
  expect(report.run_id).toContain("-compare-");
  expect(app.list(`.agentprdiff/runs/${report.run_id}`).filter((file) => !file.startsWith("@"))).toHaveLength(20);

  const shown = await app.run("compare -n 5 --case one");
  expect(shown.stdout).toMatch(/one +5\/5 100% +57–100% +\$0.0025 +\d.*0\/5 +0% +0–43% +\$0.0001/);
  expect(shown.stdout).toContain("mini passes less often than default");
  expect(shown.stdout).toContain("one [mini] 5 of 5: contains('ok')");
  const narrow = await app.run("compare", { env: { COLUMNS: "60" } });
  expect(narrow.stdout.match(/Total/g)).toHaveLength(2);
});

test("variants take turns, hooks run once, and a run that was cut short is fair and can be finished", async () => {
  const app = project(
    suiteFile(`if (process.argv.includes("--dry-run") && !process.env.OPENAI_API_KEY) throw new Error("no key");
      export const s = suite({ name: "s", agent: agent("a"), beforeAll: () => { log("<"); process.chdir("suites"); }, afterAll: () => log(">"),
      variants: [{ name: "A" }, { name: "B", agent: agent("b") }], ${CASES} });`),
  );
  expect((await app.run("compare -n 2 --dry-run")).stdout).toContain("8 trials in all");
  const cut = await app.run("compare -n 2 --concurrency 1 --max-runs 5 --json");
  expect(cut.code).toBe(2);
  expect(JSON.parse(cut.stdout).suites[0]).toMatchObject({
    uncounted_trials: 1,
    totals: [{ trials: 2, mean_cost_usd: null }, { trials: 2 }],
  });
  const rest = await app.run("compare --resume --concurrency 1 --json");
  expect(JSON.parse(rest.stdout)).toMatchObject({
    exit_code: 0,
    suites: [{ totals: [{ trials: 4 }, { trials: 4, against_first: { verdict: "unclear" } }] }],
  });
  expect(app.read("log")).toBe("< ax0 bx0 by0 ay0 bx1 > < ax1 ay1 by1 > ");
});

test("--resume refuses a variant whose model has changed", async () => {
  const withModel = (model) =>
    suiteFile(
      `export const s = suite({ name: "s", agent: agent("a"), variants: [{ name: "B", model: "${model}" }], ${CASES} });`,
    );
  const app = project(withModel("first"));
  await app.run("compare --max-runs 3");
  app.write(withModel("second"));
  const refusal = "the variant 'B' had another model";
  expect(await app.run("compare --resume")).toMatchObject({ code: 2, stderr: expect.stringContaining(refusal) });
  app.write(withModel("first"));
  // The run is taken up again, and its only fault is that this agent calls no model.
  const report = JSON.parse((await app.run("compare --resume --json")).stdout);
  expect(report).toMatchObject({
    exit_code: 2,
    stopped: null,
    problems: [expect.stringContaining("no call to first")],
  });
});

test("graders see the suite's baseline, a crash is a failure, and a broken grader is no verdict", async () => {
  const app = project(
    suiteFile(`export const s = suite({ name: "s", agent: agent("a"),
      expect: [sameOutput(), (trace) => { if (trace.output === "odd") throw new Error("bad grader"); return true; }],
      variants: [{ name: "same" }, { name: "other\\u001b[2J", model: "unused", agent: agent("b", (input) => input === "x" ? "new" : [].a.b) }, { name: "odd", agent: agent("c", () => "odd") }], ${CASES} });`),
  );
  await app.run("record");
  app.commit();
  const { code, stdout, all } = await app.run("compare");
  expect(code).toBe(2);
  expect(stdout).toMatch(/one \[other\\e\[2J\] 1 of 1: same_output\(\)\n.*two .* TypeError/);
  expect(stdout).toMatch(/one \[odd\] has no verdict: .*bad grader/);
  expect(all).toMatch(/error: .*no call to unused was seen/i);
  expect((await app.run("compare --variant SAME")).code).toBe(0);
  expect(app.status()).toBe(" M log\n");
});

test.each([
  ["", "compare", /no selected suite has variants/],
  ['variants: [{ name: "a" }, { name: "A" }],', "compare", /two variants are named like 'A'/],
  [
    'variants: [{ name: "a", modle: "m" }],',
    "compare",
    /variant 'a': 'modle' is not an option. Choose from: name, agent, model/,
  ],
  ['variants: [{ name: "a" }, { name: "b" }],', "compare --variant c", /no variant 'c'. Choose from: a, b/],
])("variants that can't be compared are refused before anything runs (%#)", async (variants, command, cause) => {
  const app = project(suiteFile(`export const s = suite({ name: "s", agent: agent("a"), ${variants} ${CASES} });`));
  expect(await app.run(command)).toMatchObject({ code: 2, stderr: expect.stringMatching(cause) });
  expect(app.exists("log")).toBe(false);
});

test("report shows a saved comparison in every format, also one whose header states no variants", async () => {
  const app = project(
    suiteFile(`export const s = suite({ name: "s", agent: agent("a"), expect: [contains("ok")],
      variants: [{ name: "A" }, { name: "B", agent: agent("b", () => "no") }], ${CASES} });`),
  );
  await app.run("record");
  const figures = JSON.parse((await app.run("compare -n 5 --json")).stdout);
  const report = (flags) => app.run(`report ${figures.run_id} ${flags}`);
  for (const format of ["terminal", "markdown", "html", "junit"]) {
    const { code, stdout } = await report(`--format ${format}`);
    expect([code, stdout]).toEqual([0, expect.stringContaining("B passes less often than A")]);
    expect(stdout).not.toContain("regressed");
  }
  expect(JSON.parse((await app.run("report compare --format json")).stdout)).toEqual(figures);
  expect((await app.run("report")).stderr).toContain("there is a newer run of compare");

  const header = `.agentprdiff/runs/${figures.run_id}/@run.json`;
  const { kind, variants, ...rest } = app.json(header);
  expect([kind, variants[1]]).toEqual(["compare", { name: "B", suite_name: "s [B]", varies: "s" }]);
  app.write({ [header]: JSON.stringify(rest) });
  expect(JSON.parse((await report("--format json")).stdout)).toEqual(figures);
});
