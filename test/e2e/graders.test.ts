import { expect, test } from "vitest";
import { project } from "../support/project.js";

const SUITE = `
import * as a from "agentprdiff";
const broken = process.env.BROKEN === "1";
const agent = (input, { trace }) => {
  trace.recordLlmCall({ model: "m", cost_usd: input === "unpriced" ? null : broken ? 0.01 : 0 });
  trace.recordToolCall({ name: "pay", arguments: { amount: broken ? 7999 : 79.99 } });
  return input === "card" ? "Card " + (broken ? "4111222233334444" : "on file") : broken ? "X\\ry" : "x\\ny";
};
export const all = a.suite({
  name: "all", agent, mask: [{ field: "output", pattern: "\\\\d{16}" }],
  cases: [
    { name: "output", expect: [a.sameOutput()] },
    { name: "argument", expect: [a.sameToolSequence(), a.sameToolCalls()] },
    { name: "cost", expect: [a.costIncreaseLt(0.2)] },
    { name: "twins", expect: [a.contains("x"), a.contains("x", { caseSensitive: true })] },
    { name: "leak", input: "card", expect: [a.regexMatch(/^\\D*$/)] },
    { name: "warned", expect: [a.warn(a.sameOutput())] },
    ...(broken ? [{ name: "unpriced", input: "unpriced", expect: [a.costLtUsd(1)] }] : []),
  ],
});`;

test("graders catch each break, say what differed, and write no masked value", async () => {
  const p = project({ "suites/all.js": SUITE });
  expect((await p.run("record")).code).toBe(0);
  const { code, outcomes, report, all } = await p.report("check", { env: { BROKEN: "1" } });
  expect(outcomes).toEqual({
    output: "regression",
    argument: "regression",
    cost: "regression",
    twins: "regression",
    leak: "regression",
    warned: "changed",
    unpriced: "error",
  });
  expect(code).toBe(2);
  const results = (name) => report.cases.find((entry) => entry.case_name === name).grader_results;
  expect(results("twins").map(({ passed }) => passed)).toEqual([true, false]);
  for (const reason of ["'X\\ry'", "pay.amount: 79.99 → 7999", "no token usage"]) expect(all).toContain(reason);
  const written = p.list(".agentprdiff").map((file) => p.read(`.agentprdiff/${file}`));
  expect([all, JSON.stringify(report), ...written].join()).not.toMatch(/4111222233334444|NaN|Infinity/);
});

const fromData = (name, path) => `
import { casesFrom, contains, suite } from "agentprdiff";
export const data = suite({
  name: "${name}", agent: (input: string) => input,
  cases: casesFrom("${path}", (row) => ({ name: row.name, input: row.question, expect: [contains(row.mustSay)] })),
});`;

test("casesFrom finds a file beside its suite or in the working folder, and a bad row names its line", async () => {
  const p = project({
    "suites/my data/beside.ts": fromData("beside", "cases.csv"),
    "suites/commonjs/package.json": "{}",
    "suites/commonjs/common.ts": fromData("common", "../my data/cases.csv"),
    "suites/my data/cases.csv": "\ufeffName;Question;Must say\r\nrefund;A refund, please;refund\r\n",
    "suites/root.ts": fromData("root", "data/cases.yaml"),
    "data/cases.yaml": "- { name: status, question: Where is it, mustSay: where }\n",
    "cases.csv": "name,question,must say\nwrong,a,a\n",
  });
  const recorded = await p.run("record");
  expect(recorded.code, recorded.all).toBe(0);
  expect(p.list(".agentprdiff/baselines").filter((file) => file.endsWith(".json"))).toEqual([
    "beside/refund.json",
    "common/refund.json",
    "root/status.json",
  ]);

  p.write({ "suites/my data/cases.csv": "name,question,must say\nrefund,a,a\nempty,b,\n" });
  const { code, all } = await p.run("check");
  expect(code).toBe(2);
  expect(all).toContain("cases.csv, line 3: contains() needs the text");
  expect(all).not.toMatch(/^\s+at /m);
});

const NOISY = `
import * as a from "agentprdiff";
const agent = (_, { trace, trial }) => {
  const way = Number(process.env.WAY ?? trial % 2);
  for (let at = 0; at <= way; at++) trace.recordToolCall({ name: "search", arguments: { page: at, nonce: String(process.hrtime.bigint()) } });
  return "answer " + way;
};
export const noisy = a.suite({
  name: "noisy", agent, ignore: ["tool_calls.arguments.nonce"],
  cases: [{ name: "varies", expect: [a.sameOutput(), a.sameToolSequence(), a.sameToolCalls(), a.stepsIncreaseLt(0)] }],
});`;

test("against a baseline of several trials, each recorded way passes and a new one fails", async () => {
  const p = project({ "suites/noisy.js": NOISY });
  expect((await p.run("record -n 4")).code).toBe(0);
  for (const [WAY, passed] of [
    ["0", true],
    ["1", true],
    ["2", false],
  ]) {
    const { report } = await p.report("check", { env: { WAY } });
    expect(report.cases[0].grader_results).toMatchObject(Array(4).fill({ passed }));
  }
});
