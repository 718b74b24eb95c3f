import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchDir } from "../support/project.js";
import { startScriptedModel } from "../support/scripted-model.js";
import { suiteProject } from "../support/suites.js";

const REF = "refs/agentprdiff/evidence";
const knownTrials = ({ report }) => report.cases.map(({ evidence }) => evidence?.trials);

/** `WEAK` makes the first trial of each case fail, which only the test of the whole suite can prove. */
async function afterAMonth() {
  const repo = suiteProject(`
    replay: false,
    agent: (_input, { trial }) => (env.WEAK && trial === 0 ? "no" : "yes"),
    cases: [..."abcdef"].map((name) => ({ name, input: name, expect: [t.contains("yes")] }))`);
  await repo.run("record -n 5");
  repo.commit();
  await repo.run("check -n 30");
  return repo;
}

/** A suite whose agent asks a model on loopback, and then calls a tool. `EDIT` changes the prompt of the case `a`. */
async function modelProject(respond) {
  const model = await startScriptedModel(respond);
  const before = `async function agent(input, { trace }) {
    const content = env.EDIT && input === "ask a" ? input + ", please" : input;
    const body = JSON.stringify({ model: "gpt-4o-mini", messages: [{ role: "user", content }] });
    const response = await fetch(env.OPENAI_BASE_URL + "/chat/completions", { method: "POST", body });
    if (!response.ok) return "Sorry";
    const answer = (await response.json()).choices[0].message.content;
    trace.recordToolCall({ name: "lookup", arguments: { customer: "Zelda", card: env.CARD ?? "card-1" }, result: "Found her" });
    return answer;
  }`;
  const body = `agent, mask: [{ field: "tool_calls", pattern: "card-[0-9]" }], reads: ["lookup"],
    cases: [..."abc"].map((name) => ({ name, input: "ask " + name, expect: [t.contains("certainly")] }))`;
  const repo = suiteProject(body, { before, env: model.env });
  expect(await repo.run("record -n 5")).toMatchObject({ code: 0 });
  repo.commit();
  return { repo, model };
}

test("shards on other machines reach one machine's verdict with no history, and their red night is not the new normal", async () => {
  const repo = await afterAMonth();
  const tip = repo.git("rev-parse", REF).trim();
  const env = { WEAK: "1" };
  const whole = await repo.report("check", { env });
  expect([whole.code, Object.values(whole.outcomes)]).toEqual([1, Array(6).fill("flaky")]);

  const shards = scratchDir();
  for (const index of [1, 2]) {
    repo.git("update-ref", REF, tip);
    const { code, report } = await repo.report(`check --shard ${index}/2`, { env });
    expect(code).toBe(0);
    cpSync(repo.path(`.agentprdiff/runs/${report.run_id}`), join(shards, String(index)), { recursive: true });
    repo.git("update-ref", `refs/aside/${index}`, REF);
  }
  repo.git("update-ref", "-d", REF);
  const merged = await repo.run(["report", shards, "--format", "json"]);
  const { suite_test, evidence } = JSON.parse(merged.stdout);
  expect([merged.code, suite_test, evidence]).toEqual([1, whole.report.suite_test, whole.report.evidence]);

  const told = repo.git("rev-parse", REF);
  await repo.run(["report", shards]);
  expect(repo.git("rev-parse", REF)).toBe(told);

  for (const index of [1, 2]) repo.git("update-ref", `refs/agentprdiff/shard-${index}`, `refs/aside/${index}`);
  const next = await repo.report("check");
  expect([next.code, knownTrials(next)]).toEqual([0, Array(6).fill(35)]);
});

test("a suite stays red for as long as it is worse, is green once mended, and a reason accepts the loss", async () => {
  const repo = await afterAMonth();
  const night = async (env) => (await repo.run("check", { env })).code;
  const weak = { WEAK: "1" };
  expect([await night(weak), await night(weak), await night(weak), await night()]).toEqual([1, 1, 1, 0]);
  expect(await night(weak)).toBe(1);
  await repo.run("record --reason Weaker -n 2", { env: weak });
  repo.commit();
  expect(await night(weak)).toBe(0);
});

test("a trial that an outage spoiled stays out, even if the agent hid it, and the others count", async () => {
  let isDown = false;
  const { repo } = await modelProject(({ messages }) =>
    isDown && messages[0].content === "ask a"
      ? { status: 503, headers: { "retry-after": "0" } }
      : { text: "certainly" },
  );
  isDown = true;
  expect(await repo.report("check")).toMatchObject({ code: 2, report: { evidence: { cases_added: 2 } } });
  isDown = false;
  expect(knownTrials(await repo.report("check"))).toEqual([5, 6, 6]);
});

test("the history holds no text, argument or digest of a masked value, and git is never told to reach a remote", async () => {
  const { repo } = await modelProject(() => ({ text: "certainly" }));
  const remote = join(scratchDir(), "remote.git");
  repo.git("init", "-q", "--bare", remote);
  repo.git("remote", "add", "origin", remote);
  const log = join(scratchDir(), "log");
  repo.git("config", "--global", "trace2.normalTarget", log);
  for (const CARD of ["card-1", "card-2"]) await repo.run("check", { env: { CARD } });

  const files = repo.git("ls-tree", "-r", "--name-only", REF).trim().split("\n");
  const actions = files.map((file) =>
    Object.values(JSON.parse(repo.git("show", `${REF}:${file}`)).cases).map((one) => Object.values(one)[0][0].actions),
  );
  expect(actions).toEqual([actions[0], actions[0]]);
  expect(Object.keys(actions[0][0].made)).toHaveLength(1);
  expect(repo.git("log", "-p", REF)).not.toMatch(/ask a|certainly|customer|Zelda|card|Found her|gpt-4o/);
  const commands = readFileSync(log, "utf8");
  expect(commands).toContain("cmd_name fast-import");
  expect(commands).not.toMatch(/cmd_name (fetch|push|pull|ls-remote)/);
  expect(repo.status()).toBe("");
});

test("--dry-run shows where the saved trials go, the check spends them so, and neither adds to the history", async () => {
  const { repo, model } = await modelProject(() => ({ text: "certainly" }));
  model.requests.length = 0;
  const env = { EDIT: "1" };
  const plan = await repo.run("check --replay-or-live --dry-run", { env });
  expect(plan.stdout).toMatch(/s\/a\s.*3 trials.*touched.*\n.*s\/b.*replays/);
  expect(model.requests).toEqual([]);
  const { all } = await repo.run("check --replay-or-live", { env });
  expect(all.replace(/\s+/g, " ")).toContain("2 went to the 1 case that the change touched");
  expect([model.requests.length, repo.git("for-each-ref", REF)]).toEqual([3, ""]);
});
