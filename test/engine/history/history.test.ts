import { expect, test } from "vitest";
import { mergeShards } from "../../../src/compare/shards.js";
import { computeVerdict } from "../../../src/compare/verdict.js";
import { loadCheckView } from "../../../src/report/check-view.js";
import { renderJson } from "../../../src/report/json.js";
import { renderJunit } from "../../../src/report/junit.js";
import { renderMarkdown } from "../../../src/report/markdown/index.js";
import { summaryLines } from "../../../src/report/terminal/summary.js";
import { readRun, runFolder } from "../../../src/store/runs.js";
import { outcomesOf } from "../../support/in-process.js";
import { nightlyProject, storedHistory } from "../../support/nights.js";

const known = ({ run }) => run.cases.map(({ evidence }) => evidence?.count.known.trials);
const saved = (repo, { run }) => readRun(runFolder(repo.root, run.id));
const halfOfA = (input, trial) => (input === "ask a" && trial % 2 === 0 ? "no" : "yes");

/** Each case has 5 recorded trials and 30 in its history, which all passed. */
async function afterAMonth(names) {
  const repo = nightlyProject(names);
  await repo.record();
  await repo.check({ repeats: 30 });
  return repo;
}

test("a check adds its up-front trials, with no text, and later ones are judged on them at alpha 0.01", async () => {
  const repo = await afterAMonth();
  repo.world.answer = halfOfA;
  const red = await repo.check();
  expect([outcomesOf(red), known(red), red.run.settings.alpha]).toEqual([["regression", "pass"], [35, 35], 0.01]);
  expect(outcomesOf(computeVerdict(saved(repo, red)))).toEqual(["regression", "pass"]);
  expect(red.cases[0].count.trials).toBeGreaterThan(1);
  const entries = [...(await storedHistory(repo.root)).histories.values()].flat();
  expect(entries.filter(({ id }) => id === red.run.id).map(({ count }) => count.trials)).toEqual([1, 1]);
  expect(repo.git("log", "-p", "refs/agentprdiff/evidence")).not.toMatch(/Be brief|ask a|yes/);
  expect(repo.status()).toBe("");
  // The red night is not what is expected from now on.
  expect(known(await repo.check())).toEqual([35, 36]);
});

test("runs that are no fair sample of the committed agent add nothing, and say why", async () => {
  const repo = await afterAMonth();
  repo.world.answer = (input) => (input === "ask a" ? "no" : "yes");
  await repo.check();
  const before = repo.head();
  const reasons = [(await repo.check({ failed: true })).run.history.left_out];
  repo.world.answer = () => "yes";
  for (const options of [{ base: "main" }, { model: "other" }, { replayOrLive: true }, { from: "last" }])
    reasons.push((await repo.check(options)).run.history.left_out);
  await repo.review();
  repo.write({ "notes.txt": "" });
  reasons.push((await repo.check()).run.history.left_out);
  expect(reasons.join("\n")).toMatch(
    /--failed.*--base.*--model.*--replay-or-live.*--from.*notes.txt is not committed/s,
  );
  expect(repo.head()).toBe(before);
});

test.each([
  ["prompt", "Be kind."],
  ["expected", "y"],
])("an edit of the %s is held to the history before it, and starts its own once recorded", async (field, value) => {
  const repo = await afterAMonth();
  repo.world[field] = value;
  const edited = await repo.check();
  expect([known(edited), edited.run.history]).toMatchObject([[35, 35], { added: 0, edited: 2 }]);
  repo.git("checkout", "-q", "-b", "edit");
  await repo.record();
  expect(known(await repo.check({ base: "main" }))).toEqual([35, 35]);
  expect(known(await repo.check())).toEqual([undefined, undefined]);
  expect(known(await repo.check())).toEqual([6, 6]);
});

test("a trial that crashes, or reaches another sub-agent's prompt, is no edit and counts", async () => {
  const repo = await afterAMonth();
  repo.world.answer = (input, trial) => {
    if (trial === 0) throw new Error(input);
    return "yes";
  };
  expect((await repo.check()).run.history).toMatchObject({ added: 2, edited: 0 });
  repo.world.answer = () => "no";
  repo.world.after = (trace) => {
    const input_messages = [{ role: "system", content: "You handle complaints." }];
    trace.recordLlmCall({ provider: "p", model: "large", input_messages, output_text: "no" });
  };
  expect((await repo.check()).run.history).toMatchObject({ added: 2, edited: 0 });
});

test("a renamed case keeps its history before the move is recorded, after it, and after a later record", async () => {
  const repo = await afterAMonth();
  repo.world.names = ["a2", "b"];
  expect(known(await repo.check())).toEqual([35, 35]);
  await repo.record({ repeats: undefined });
  expect(known(await repo.check())[0]).toBe(36);
  await repo.record({ force: true });
  expect(known(await repo.check())[0]).toBe(37);
});

test("a plain record doesn't accept a loss; a reason does, in a clone with no history, and --base shows it", async () => {
  const repo = await afterAMonth();
  repo.git("checkout", "-q", "-b", "accept");
  repo.world.answer = halfOfA;
  await repo.record({ repeats: 6, force: true });
  expect(outcomesOf(await repo.check())[0]).toBe("regression");

  const tip = repo.git("rev-parse", "refs/agentprdiff/evidence").trim();
  repo.git("update-ref", "-d", "refs/agentprdiff/evidence");
  await repo.record({ repeats: 6, cases: ["a"], reason: "A weaker model" });
  repo.git("update-ref", "refs/agentprdiff/evidence", tip);
  const pull = await repo.check({ base: "main" });
  expect([pull.exit_code, known(pull)[0]]).toEqual([0, undefined]);
  expect(pull.run.cases[0].blocking_changes).toContainEqual(
    expect.objectContaining({ text: expect.stringContaining("history starts anew"), reason: "A weaker model" }),
  );
  expect(outcomesOf(await repo.check())).toEqual(["flaky", "pass"]);
});

test.each([
  ["always failed", 1, () => "no"],
  ["failed 3 times in 4", 5, (_input, trial) => (trial % 4 === 0 ? "yes" : "no")],
])(
  "once a case that %s is fixed in code and recorded, its old failures excuse no new one",
  async (_, repeats, answer) => {
    const repo = nightlyProject(["a"]);
    repo.world.answer = answer;
    await repo.record({ repeats });
    await repo.check({ repeats: 12 });
    repo.world.answer = () => "yes";
    await repo.record({ repeats, force: true });
    repo.world.answer = () => "no";
    const broken = await repo.check();
    expect([outcomesOf(broken), known(broken)]).toEqual([["regression"], [undefined]]);
  },
);

test("a reason with no name accepts only the cases whose history shows a decline", async () => {
  const repo = await afterAMonth();
  repo.world.answer = halfOfA;
  await repo.check({ repeats: 12 });
  await repo.record({ reason: "A weaker model" });
  const starts = ["a", "b"].map((name) => repo.json(`.agentprdiff/baselines/s/${name}.json`).history_from);
  expect(starts).toEqual([expect.any(String), undefined]);
  expect((await repo.check()).exit_code).toBe(0);
});

test("a branch that starts a history anew with no reason fails under --base", async () => {
  const repo = await afterAMonth();
  repo.git("checkout", "-q", "-b", "edit");
  const file = ".agentprdiff/baselines/s/a.json";
  repo.write({ [file]: JSON.stringify({ ...repo.json(file), history_from: "2030-01-01T00:00:00.000Z" }) });
  expect(outcomesOf(await repo.check({ base: "main" }))).toEqual(["regression", "pass"]);
});

test("shards that run one after another merge, though the first lengthened the history", async () => {
  const repo = await afterAMonth();
  repo.world.answer = (input, trial) => (input === "ask b" && trial % 2 === 0 ? "no" : "yes");
  const shards = [await repo.check({ shard: "1/2" }), await repo.check({ shard: "2/2" })];
  const merged = computeVerdict(mergeShards(shards.map((one) => saved(repo, one))));
  expect([outcomesOf(merged), merged.run.history.added]).toEqual([["pass", "regression"], 2]);
});

test("a resumed run is judged on the evidence that it began with, and counts once", async () => {
  const repo = await afterAMonth();
  expect((await repo.check({ repeats: 3, maxRuns: 4, concurrency: 1 })).exit_code).toBe(2);
  const resumed = await repo.check({ resume: true });
  expect([resumed.exit_code, known(resumed), resumed.run.settings.has_history]).toEqual([0, [35, 35], true]);
  expect(known(await repo.check())).toEqual([38, 38]);
});

test("every format says what the verdict rests on, since when, and what to do; and that a history is lost", async () => {
  const repo = await afterAMonth();
  const formats = async (verdict) => {
    const view = await loadCheckView(verdict, {});
    const terminal = summaryLines(view, { width: 400, colour: false }).join("\n");
    return { view, texts: [terminal, renderMarkdown(view), renderJunit(view), renderJson(view)] };
  };
  repo.world.answer = halfOfA;
  await repo.check({ repeats: 12 });
  const { view, texts } = await formats(await repo.check());
  for (const text of texts) expect(text).toContain("from the baselines and 2 earlier runs since");
  for (const text of texts.slice(1)) expect(text).toMatch(/passed 35\/35, 6\/12 since \d{4}-\d\d-\d\d, now/);
  expect(JSON.parse(texts[3]).cases[0]).toMatchObject({ worse_since: expect.any(String), evidence: { trials: 35 } });
  expect(view.nextSteps.at(-1).command).toMatch(/record --case s\/a --reason/);

  // An edit starts a history of its own, so it needs no reason, committed or not.
  repo.world.prompt = "Be kind.";
  repo.write({ "prompt.txt": "Be kind." });
  expect((await formats(await repo.check())).view.nextSteps.at(-1).command).not.toMatch(/--reason/);

  repo.git("update-ref", "-d", "refs/agentprdiff/evidence");
  for (const text of (await formats(await repo.check())).texts)
    expect(text).toMatch(/no history of earlier runs.*git fetch/s);
});
