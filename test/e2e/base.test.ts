import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { project, scrubbedEnv } from "../support/project.js";
import { baselineOf, suiteFile, suiteProject } from "../support/suites.js";

const BODY = `agent: (name) => JSON.parse(readFileSync(new URL("../answers.json", import.meta.url), "utf8"))[name] ?? "ok",
  cases: [{ name: "a", input: "a", expect: [t.sameOutput(), t.outputLengthLt(99)] }, { name: "b", input: "b" }]`;
const before = 'import { readFileSync } from "node:fs";';

async function branched() {
  const p = suiteProject(BODY, { before, files: { "answers.json": "{}" } });
  await p.run("record");
  p.commit();
  p.git("checkout", "-qb", "work");
  const answer = (a) => p.write({ "answers.json": JSON.stringify({ a }) });
  return { p, answer };
}

test("a branch can't hide a regression by recording it, and can accept it only by name, with a reason of its own", async () => {
  const { p, answer } = await branched();
  answer("worse");
  await p.run("record");
  p.commit();
  expect((await p.run("check")).code).toBe(0);
  expect((await p.report("check --base main")).outcomes).toEqual({ a: "regression", b: "pass" });

  const blanket = await p.run(["accept", "--reason", "Shorter on purpose"]);
  expect([blanket.code, (await p.run("check --base main")).code]).toEqual([0, 1]);
  expect(blanket.stdout).toMatch(/s\/a: same_output\(\) now fails[\s\S]*accept --case s\/a --reason/);
  expect((await p.run(["accept", "--case", "s/a", "--reason", "Shorter on purpose"])).code).toBe(0);
  expect([p.json(baselineOf("a")).reason, p.json(baselineOf("b")).reason]).toEqual(["Shorter on purpose", undefined]);
  expect(await p.run("check --base main --strict")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("Shorter on purpose"),
  });
  p.commit();

  // The reason belongs to that one trace, and to that one branch.
  answer("worse still");
  expect((await p.run("check --base main")).code).toBe(1);
  p.git("branch", "-f", "main", "HEAD");
  await p.run(["record", "--reason", "Shorter on purpose"]);
  expect((await p.run("check --base main")).code).toBe(1);
  answer("another");
  await p.run("record");
  expect(p.json(baselineOf("a")).reason).toBeUndefined();
});

test("the merge base is that of the commit checked out, on the branch and on a detached merge", async () => {
  const { p, answer } = await branched();
  p.write({ "notes.md": "Work" });
  p.commit();
  p.git("checkout", "-q", "main");
  answer("newer");
  await p.run("record");
  p.commit();
  p.git("checkout", "-q", "work");
  expect((await p.report("check --base main")).outcomes.a).toBe("pass");
  p.git("checkout", "-q", "--detach", "main");
  p.git("merge", "-q", "--no-edit", "work");
  expect((await p.report("check --base main")).outcomes.a).toBe("pass");
});

test("a removed case and a changed assertion fail until each is accepted, with no saved run", async () => {
  const { p } = await branched();
  const edited = BODY.replace("Lt(99)", "Lt(9999)").replace('name: "b", input: "b"', 'name: "c", input: "c"');
  p.write({ "suites/s.mjs": suiteFile(edited, { before }) });
  expect((await p.report("check --base main")).report.cases).toMatchObject([{}, { outcome: "new", regressed: true }]);
  await p.run("record --case c");
  await p.run("prune");
  const { code, outcomes, report } = await p.report("check --base main");
  expect([code, outcomes]).toEqual([1, { a: "changed", c: "pass" }]);
  expect(report.removed).toMatchObject([{ case_name: "b" }, { case_name: "a", assertion: "output_length_lt(99)" }]);

  rmSync(p.path(".agentprdiff/runs"), { recursive: true });
  await p.run("accept --case a --reason Longer");
  expect((await p.run("check --base main")).code).toBe(1);
  await p.run("prune --reason Retired");
  const accepted = await p.report("check --base main --strict");
  expect([accepted.code, accepted.report.removed.map((one) => one.accepted_reason)]).toEqual([
    0,
    ["Retired", "Longer"],
  ]);
  p.commit();
  expect((await p.report("check --base HEAD --strict")).report).toMatchObject({ exit_code: 0, removed: [] });
});

test("a job that leaves a case out still sees what the branch recorded for it", async () => {
  const { p } = await branched();
  const paying = (
    amount,
  ) => `agent: (_, { trace }) => trace.recordToolCall({ name: "pay", arguments: { amount: ${amount} } }),
    cases: [{ name: "one", input: "x" }]`;
  p.write({ "suites/pay.ts": suiteFile(paying(20), { name: "pay" }) });
  await p.run("record");
  p.commit();
  p.write({ "suites/pay.ts": suiteFile(paying(777), { name: "pay" }) });
  await p.run("record");
  const { code, stdout } = await p.run("check suites/s.mjs --base HEAD");
  expect([code, stdout]).toEqual([1, expect.stringContaining("pay/one: pay: amount 20 → 777")]);
  expect((await p.run("check --case s/a --base HEAD")).code).toBe(0);
});

test.each(["health", "probe-health"])("deleting the suite %s fails the check", async (name) => {
  const { p } = await branched();
  p.git("checkout", "-q", "main");
  p.write({ "suites/gone.ts": suiteFile('agent: () => "ok", cases: [{ name: "up", input: "" }]', { name }) });
  await p.run("record");
  p.commit();
  p.git("checkout", "-qB", "work");
  p.git("rm", "-q", "suites/gone.ts");
  const { code, report } = await p.report("check --base main");
  expect([code, report.removed]).toMatchObject([1, [{ suite_name: name, case_name: "up" }]]);
  await p.run("prune --all-suites");
  expect(p.exists(baselineOf("up", name))).toBe(false);
  expect((await p.run("check --base main")).code).toBe(1);
});

test("it works from a hook in a subfolder of a linked worktree, and names the fix for a shallow clone or unknown ref", async () => {
  const p = project({ "app/suites/s.mjs": suiteFile(BODY, { before }), "app/answers.json": "{}" });
  await p.run("record", { cwd: "app" });
  p.commit();
  p.git("worktree", "add", "-q", "-b", "work", "../linked");
  p.write({ "../linked/app/answers.json": '{ "a": "worse" }' });
  const cwd = "../linked/app";
  await p.run("record", { cwd });
  const env = { GIT_DIR: p.path(".git/worktrees/linked"), GIT_INDEX_FILE: p.path(".git/worktrees/linked/index") };
  expect((await p.report("check --base main", { cwd, env })).outcomes).toEqual({ a: "regression", b: "pass" });
  expect(await p.run("check --base mian", { cwd })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("no commit 'mian'"),
  });

  p.git("-C", "../linked", "commit", "-qam", "Work");
  p.commit();
  const clone = [
    "clone",
    "-q",
    "--depth=1",
    "--no-single-branch",
    "-b",
    "work",
    pathToFileURL(p.dir).href,
    p.path("../shallow"),
  ];
  execFileSync("git", clone, { env: scrubbedEnv(p.home) });
  const shallow = await p.run("check --base origin/main", { cwd: "../shallow/app" });
  expect(shallow).toMatchObject({ code: 2, stderr: expect.stringContaining("git fetch --unshallow") });
});

test("a branch that ignores, masks or only warns of a difference has that listed", async () => {
  const { p, answer } = await branched();
  answer("worse");
  const loosened = `ignore: ["output"], mask: [{ field: "input", pattern: "zz" }], replay: false, allowKnownFailures: true,
    ${BODY.replace("t.sameOutput()", "t.warn(t.sameOutput())")}`;
  p.write({ "suites/s.mjs": suiteFile(loosened, { before }) });
  await p.run("record");
  const { code, report, stdout } = await p.report("check --base main --case s/a");
  expect([code, report.removed.map(({ allowance }) => allowance.split(" (")[0])]).toEqual([
    1,
    ["allowKnownFailures", "ignore output", "mask input", "replay false", "warn same_output"],
  ]);
  expect(stdout).toContain("the branch added ignore output");
  p.commit();
  expect((await p.run("check --base HEAD --strict")).code).toBe(0);
});

const PAYING = `agent: (_, { trace }) => {
    const { amount = 20, note = "a", reply = "ok" } = JSON.parse(readFileSync(new URL("../answers.json", import.meta.url), "utf8"));
    trace.recordToolCall({ name: "pay", arguments: { amount, note } });
    return reply;
  },
  cases: [{ name: "a", input: "a" }]`;

test("a yes covers only what was shown, one accept covers a write beside a new ignore, and the merge stays green", async () => {
  const p = suiteProject(PAYING, { before, files: { "answers.json": "{}" } });
  await p.run("record");
  p.commit();
  p.git("branch", "-m", "trunk");
  p.git("checkout", "-qb", "work");
  const ignoring = (body) => suiteFile(`ignore: ["tool_calls.arguments.note"], ${body}`, { before });
  p.write({ "answers.json": '{ "amount": 777, "note": "b" }' });
  expect((await p.run("record")).all).toContain("count as writes: pay.");
  p.write({ "answers.json": '{ "amount": 777, "note": "b", "reply": "fine" }' });
  await p.run("check");
  expect((await p.run("accept -i --reason Wording --base trunk", { input: "y\n" })).stdout).not.toContain("20 → 777");

  rmSync(p.path(".agentprdiff/runs"), { recursive: true });
  p.write({ "suites/s.mjs": ignoring(PAYING) });
  expect(await p.run("accept --case a --reason More")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("--base"),
  });
  await p.run("accept --case a --reason More --base trunk");
  expect((await p.run("check --base trunk")).code).toBe(0);

  // Another branch recorded this case before the suite had the setting.
  const { allowances: _, accepted: __, ...stale } = p.json(baselineOf("a"));
  p.write({
    [baselineOf("b")]: JSON.stringify(stale).replace('"case_name":"a"', '"case_name":"b"'),
    "suites/s.mjs": ignoring(PAYING.replace("}]", '}, { name: "b", input: "a" }]')),
  });
  p.commit();
  expect((await p.report("check --base HEAD")).report).toMatchObject({ exit_code: 0, removed: [] });
});

test("a new case that was loosened after it was recorded fails on its own branch, and not on the next", async () => {
  const { p } = await branched();
  const adding = (limit) => BODY.replace(/\]$/, `, { name: "c", input: "c", expect: [t.outputLengthLt(${limit})] }]`);
  p.write({ "suites/s.mjs": suiteFile(adding(9), { before }) });
  await p.run("record");
  p.write({ "suites/s.mjs": suiteFile(adding(10), { before }) });
  const { code, stdout } = await p.run("check --base main");
  expect([code, stdout]).toEqual([1, expect.stringMatching(/has an assertion to record[\s\S]*accept --case s\/c/)]);
  rmSync(p.path(".agentprdiff/runs"), { recursive: true });
  await p.run("accept --case s/c --reason Longer");
  p.commit();
  expect((await p.run("check --base HEAD")).code).toBe(0);
});
