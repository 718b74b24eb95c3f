import { expect, test } from "vitest";
import { baselineOf, suiteProject } from "../support/suites.js";

const BODY = `
  agent: (input) => { appendFileSync("runs.log", input); if (env.CRASH) throw new Error("down"); return env[input] ?? "old"; },
  cases: ["a", "b", "c"].map((name) => ({ name, input: name, expect: [t.sameOutput()] }))`;
const before = `import { appendFileSync } from "node:fs";`;

async function recorded(flags = "") {
  const p = suiteProject(BODY, { before, files: { ".gitignore": "runs.log\n" } });
  await p.run(`record ${flags}`);
  p.commit();
  return p;
}

test("accept takes the last run's changed traces with no agent run, and the same behaviour then passes", async () => {
  const p = await recorded();
  expect((await p.run("accept")).code).toBe(2);
  const env = { a: "new" };
  expect((await p.run("check", { env })).code).toBe(1);
  const runs = p.read("runs.log");
  expect(await p.run("accept")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("updated    s/a"),
    stderr: "",
  });
  expect([p.read("runs.log"), p.status()]).toEqual([runs, ` M ${baselineOf("a")}\n`]);
  expect(await p.run("accept")).toMatchObject({ code: 0, stdout: expect.stringContaining("unchanged  s/a") });
  expect((await p.report("check", { env })).outcomes).toEqual({ a: "pass", b: "pass", c: "pass" });
});

test("accept says when what it saved still fails", async () => {
  const p = suiteProject(`agent: () => "no", cases: [{ name: "a", input: "", expect: [t.contains("yes")] }]`);
  await p.run("check");
  expect(await p.run("accept")).toMatchObject({ code: 0, stderr: expect.stringContaining("s/a is saved as failing") });
});

test("a watcher's many reviews never push out the trace that check saved", async () => {
  const p = await recorded();
  await p.run("check", { env: { a: "new" } });
  for (let round = 0; round < 3; round++) await p.run("review --case b --keep-runs 2");
  expect((await p.run("accept --case a")).code).toBe(0);
  expect(p.json(baselineOf("a")).output).toBe("new");
  expect(await p.run("accept --case zzz")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("no saved trace"),
  });
});

test("accept refuses a crash, a run with --model, and a baseline that has changed since", async () => {
  const p = await recorded();
  await p.run("check", { env: { CRASH: "1" } });
  expect(await p.run("accept")).toMatchObject({ code: 2, stderr: expect.stringContaining("did not finish") });
  await p.run("check --model cheap", { env: { a: "new" } });
  expect(await p.run("accept")).toMatchObject({ code: 2, stderr: expect.stringContaining("--model cheap") });
  expect(p.status()).toBe("");
  await p.run("check", { env: { a: "first" } });
  await p.run("record", { env: { a: "second" } });
  expect(await p.run("accept")).toMatchObject({ code: 2, stderr: expect.stringContaining("has changed since") });
  expect(p.json(baselineOf("a")).output).toBe("second");
});

test("accept never swaps several trials for fewer, and prints the record command", async () => {
  const p = await recorded("-n 3");
  await p.run("check", { env: { a: "new" } });
  const { code, stderr } = await p.run("accept");
  expect([code, p.status()]).toEqual([2, ""]);
  expect(stderr).toContain("agentprdiff record suites/s.mjs --case s/a -n 3");
});

test("accept --interactive shows each case and takes the answers", async () => {
  const p = await recorded();
  await p.run("check", { env: { a: "one", b: "two", c: "three" } });
  const { stdout } = await p.run("accept --interactive", { input: "n\nwhat\nY\nq\n" });
  expect(stdout).toMatch(/1 of 3[\s\S]*one[\s\S]*2 of 3[\s\S]*two/);
  expect(p.status()).toBe(` M ${baselineOf("b")}\n`);
});

test("review exits 0 on a regression, a suite that doesn't compile and no match, and shows each", async () => {
  const p = await recorded();
  expect(await p.run("review", { env: { a: "new" } })).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("pass → fail"),
  });
  expect(await p.run("review --case zzz")).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("no cases matched"),
  });
  p.write({ "broken.ts": "export const = ;" });
  expect(await p.run("review broken.ts")).toMatchObject({ code: 0, stderr: expect.stringContaining("syntax error") });
});
