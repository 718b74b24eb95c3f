import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { rmSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { suite } from "../../src/core/suite.js";
import { acceptCases } from "../../src/engine/accept/accept-traces.js";
import { findCandidates } from "../../src/engine/accept/candidates.js";
import { checkSuites } from "../../src/engine/baselines/check.js";
import { recordSuites } from "../../src/engine/baselines/record.js";
import { diffAgainst } from "../../src/features/history/diff-against.js";
import { baselineHistory } from "../../src/features/history/history.js";
import { contains } from "../../src/graders/output.js";
import { project } from "../support/project.js";
import { startScriptedModel } from "../support/scripted-model.js";
import { baselineOf, suiteFile } from "../support/suites.js";

const recordingOf = (name, folder = "s") => `.agentprdiff/recordings/${folder}/${name}.json`;

/** A server in the suite's own process stays real under replay, so this one is a child. */
const SHOP = `let [seen, count] = [[], 0];
const server = require("node:http").createServer((request, response) => {
  if (request.url === "/count") return response.end(String(++count));
  response.end(request.url === "/seen" ? JSON.stringify(seen.splice(0)) : (seen.push(request.url), "{}"));
}).listen(0, "127.0.0.1", () => console.log(server.address().port));`;

/** The agent asks the model once for each of `prompts`, and posts to each of `writes`. No two live answers are alike. */
async function world() {
  const p = project();
  const root = p.path(".agentprdiff");
  const model = await startScriptedModel(({ index }) => ({ text: `ok ${index}` }));
  const child = spawn(process.execPath, ["-e", SHOP]);
  onTestFinished(() => void child.kill());
  const shop = `http://127.0.0.1:${String(await once(child.stdout, "data")).trim()}`;
  const post = (url, body) =>
    fetch(url, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) });
  const suiteOf = ({ prompts = ["one"], writes = ["refund"], setUp, cases = { a: "x" }, name = "s", ...more }) =>
    suite({
      name,
      async agent(input) {
        const answers = [];
        for (const prompt of prompts) {
          const system = prompt.replace("ID", randomUUID()).split("+");
          const messages = [
            ...system.map((content) => ({ role: "system", content })),
            { role: "user", content: input },
          ];
          const reply = await (await post(`${model.url}/v1/chat/completions`, { model: "m", messages })).json();
          answers.push(reply.choices[0].message.content);
        }
        for (const write of writes) await post(`${shop}/${write}`, { input });
        return answers.join();
      },
      ...(setUp && {
        beforeAll: () => Promise.all(setUp.map(async (path) => (await post(`${shop}/${path}`, {})).text())),
      }),
      expect: [contains("ok")],
      cases: Object.entries(cases).map(([name, input]) => ({ name, input })),
      ...more,
    });
  const run =
    (command) =>
    async (code, options = {}) => {
      const before = model.requests.length;
      const verdict = await command({ root, suites: [suiteOf(code)], ...options });
      return {
        code: verdict.exit_code,
        paid: model.requests.slice(before).map(({ messages }) => messages[0].content),
        sent: await (await fetch(`${shop}/seen`)).json(),
        said: [...verdict.cases.map(({ summary }) => summary), ...verdict.run.problems, ...verdict.notes].join("\n"),
        written: verdict.cases.map(({ run }) => run.written),
        verdict,
      };
    };
  const [record, check] = [run(recordSuites), run((options) => checkSuites("check", options))];
  return {
    p,
    root,
    shop,
    record,
    check,
    mend: (code) => record(code, { replayOrLive: true }),
    replay: (code) => check(code, { replay: true }),
    /** Records `theirs` on main and `ours` on a branch, and leaves git in the middle of `command`. */
    async diverge(base, ours, theirs, command = ["merge", "main"]) {
      await record(base);
      p.commit();
      p.git("branch", "work");
      await record(theirs);
      p.commit();
      p.git("checkout", "-q", "work");
      await record(ours);
      p.commit();
      expect(() => p.git(...command)).toThrow();
    },
  };
}

const FREE = { code: 0, paid: [], sent: [] };

describe("a baseline and its recording", () => {
  test.each(["record", "mend"])("that disagree are an error which blames no agent, and %s mends them", async (how) => {
    const w = await world();
    await w.record({});
    const old = w.p.read(baselineOf("a"));
    await w.record({});
    w.p.write({ [baselineOf("a")]: old });
    expect(await w.replay({})).toMatchObject({
      code: 2,
      said: expect.stringMatching(/a\.json: it was not recorded together.*not at fault.*record --replay-or-live/),
    });
    expect(await w[how]({})).toMatchObject({ written: ["updated"], ...(how === "mend" && FREE) });
    expect(await w.replay({})).toMatchObject(FREE);
  });

  test("of which the recording is missing are an error too", async () => {
    const w = await world();
    await w.record({});
    rmSync(w.p.path(recordingOf("a")));
    expect(await w.replay({})).toMatchObject({ code: 2, sent: [], said: expect.stringContaining("is missing") });
  });

  test("wait for the whole suite if its set-up got new responses, so Ctrl-C mixes nothing", async () => {
    const w = await world();
    const code = { setUp: ["count"], cases: { a: "x", b: "y" }, concurrency: 1 };
    await w.record(code);
    w.p.commit();
    const edited = { ...code, prompts: ["two"] };
    const control = new AbortController();
    const stopped = await w.record(edited, { signal: control.signal, observer: { caseEnded: () => control.abort() } });
    expect([stopped.code, stopped.written, w.p.status()]).toEqual([130, ["kept", undefined], ""]);
    expect(await w.record(edited, { resume: true })).toMatchObject({ paid: ["two"], written: ["updated", "updated"] });
    expect(await w.replay(edited)).toMatchObject(FREE);
  });

  test("come with their suite's recording from one of two records that overlap", async () => {
    const w = await world();
    const code = { setUp: ["count"], cases: { a: "x", b: "y" }, concurrency: 1 };
    const [midway, otherEnded] = [new EventEmitter(), new EventEmitter()];
    let started = 0;
    const beforeEach = () => ++started === 2 && midway.emit("now") && once(otherEnded, "now");
    const slow = w.record({ ...code, prompts: ["slow"], beforeEach });
    await once(midway, "now");
    await w.record({ ...code, prompts: ["quick"] });
    otherEnded.emit("now");
    await slow;
    expect(w.p.json(recordingOf("@suite")).http_calls[0].text).toBe("1");
    expect(await w.replay({ ...code, prompts: ["slow"] })).toMatchObject(FREE);
  });

  test("stay a pair with CRLF, and with a response that was edited by hand", async () => {
    const w = await world();
    await w.record({});
    const edited = (file) => [file, w.p.read(file).replaceAll("ok 0", "ok!").replaceAll("\n", "\r\n")];
    w.p.write(Object.fromEntries([baselineOf("a"), recordingOf("a")].map(edited)));
    w.p.commit();
    expect(await w.replay({})).toMatchObject(FREE);
    expect(await w.mend({})).toMatchObject({ ...FREE, written: ["unchanged"] });
    expect(w.p.status()).toBe("");
  });
});

describe("a renamed case", () => {
  const renamed = { cases: { b: "x" } };

  test("is checked against its old files, and record moves them for nothing", async () => {
    const w = await world();
    await w.record({}, { repeats: 3 });
    w.p.commit();
    const { verdict, ...checked } = await w.replay(renamed);
    expect(checked).toMatchObject({ ...FREE, said: expect.stringContaining("Renamed: s/a → s/b") });
    expect([verdict.cases[0].outcome, verdict.run.obsolete, w.p.status()]).toEqual(["pass", [], ""]);
    expect((await w.replay({ ...renamed, writes: ["other"] })).code).toBe(1);
    expect(await w.record(renamed)).toMatchObject({ ...FREE, written: ["moved"] });
    expect([w.p.list(".agentprdiff/baselines"), w.p.exists(recordingOf("a"))]).toEqual([["s/b.json"], false]);
    expect(await w.replay(renamed)).toMatchObject(FREE);
  });

  test("whose prompt changed too is recorded anew", async () => {
    const w = await world();
    await w.record({});
    expect(await w.record({ ...renamed, prompts: ["two"] })).toMatchObject({ paid: ["two"], written: ["updated"] });
    expect(w.p.list(".agentprdiff/baselines")).toEqual(["s/b.json"]);
  });

  test.each([{ replay: false }, { setUp: ["seed"] }])("is only moved where a run would cost: %o", async (more) => {
    const w = await world();
    await w.record(more);
    const said = expect.stringContaining("moved without being run");
    expect(await w.record({ ...more, ...renamed })).toMatchObject({ ...FREE, written: ["moved"], said });
    expect(w.p.exists(recordingOf("@suite"))).toBe("setUp" in more);
  });

  test("spares the writes of its file's set-up, unless some case runs live", async () => {
    const w = await world();
    const before = `await fetch("${w.shop}/seed", { method: "POST", body: "1" });`;
    const record = async (name, cases, flags = "", output = "input") => {
      const list = cases.map((one, at) => `{ name: "${one}", input: "${at}" }`);
      w.p.write({ "suites/s.mjs": suiteFile(`agent: (input) => ${output}, cases: [${list}]`, { name, before }) });
      const { code, all } = await w.p.run(`record${flags}`);
      w.p.commit();
      return [code, await (await fetch(`${w.shop}/seen`)).json(), /--force/.test(all)];
    };
    expect(await record("s", ["a", "b"])).toEqual([0, ["/seed"], false]);
    expect(await record("t", ["a", "b"])).toEqual([0, [], false]);
    expect(await record("t", ["a", "c"], " --case c")).toEqual([0, [], false]);
    expect(await record("t", ["a", "d"])).toEqual([0, ["/seed"], false]);
    expect(await record("u", ["a", "d", "new"])).toEqual([2, [], true]);
    expect(w.p.list(".agentprdiff/baselines")).toEqual(["u/a.json", "u/d.json"]);
  });

  test("is moved by accept, from the saved run", async () => {
    const w = await world();
    await w.record({});
    await w.replay(renamed);
    const accept = () => [...acceptCases(w.root, findCandidates(w.root, {}), undefined).values()];
    expect([accept(), accept()]).toMatchObject([[{ result: "moved" }], [{ result: "unchanged" }]]);
    expect(w.p.list(".agentprdiff/baselines")).toEqual(["s/b.json"]);
    expect(await w.replay(renamed)).toMatchObject(FREE);
  });

  test("is not what two cases are that swapped their names, nor a twin in another job's suite", async () => {
    const w = await world();
    await w.record({ cases: { a: "x", b: "y" } });
    expect((await w.replay({ cases: { a: "y", b: "x" } })).code).toBe(1);
    expect((await w.record({ name: "twin" })).written).toEqual(["created"]);
    expect(w.p.list(".agentprdiff/baselines")).toEqual(["s/a.json", "s/b.json", "twin/a.json"]);
  });
});

test("a renamed suite is told from a twin in another file, kept by prune, moved whole, and followed by history", async () => {
  const body = `agent: (input) => input, cases: [{ name: "a", input: "x" }, { name: "b", input: "y" }]`;
  const p = project({ "suites/s.mjs": suiteFile(body), "nightly.mjs": suiteFile(body, { name: "nightly" }) });
  await p.run("record nightly.mjs");
  await p.run("record");
  p.commit("First");
  p.write({ "suites/s.mjs": suiteFile(body.replace('"b"', '"c"'), { name: "t" }) });
  expect((await p.run("prune --all-suites suites nightly.mjs")).stdout).toContain("No baseline is obsolete");
  const { report, stdout } = await p.report("record");
  expect(report.cases[1]).toMatchObject({ written: "moved", renamed_from: { suite_name: "s", case_name: "b" } });
  expect(stdout).toContain("Renamed: s → t (1 case), s/b → t/c.");
  expect(p.list(".agentprdiff/baselines")).toEqual(["nightly/a.json", "nightly/b.json", "t/a.json", "t/c.json"]);
  p.commit("Second");
  const changesIn = async (name) => {
    const { entries } = await baselineHistory(p.path(".agentprdiff"), "t", name, {});
    return entries.map(({ changes }) => changes.map((one) => `${one.status} ${one.renamed_from?.case_name ?? ""}`));
  };
  expect(await changesIn("c")).toEqual([["changed b"], ["added "]]);
  expect(await changesIn(undefined)).toEqual([
    ["changed a", "changed b"],
    ["added ", "added "],
  ]);
  const { cases } = await diffAgainst(p.path(".agentprdiff"), "HEAD^");
  expect(cases.map(({ renamed_from }) => renamed_from.case_name)).toEqual(["a", "b"]);
});

test("a rename of the first format's suite keeps the old files, which another job may still use", async () => {
  const body = `agent: (input) => input, cases: [{ name: "a", input: "x" }]`;
  const old = { suite_name: "old", case_name: "a", input: "x", output: "x", format_version: 1, verdicts: [] };
  const p = project({ "suites/s.mjs": suiteFile(body), [baselineOf("a", "old")]: JSON.stringify(old) });
  expect((await p.run("record")).stdout).toContain("Renamed: old → s");
  expect(p.list(".agentprdiff/baselines")).toEqual(["old/a.json", "s/a.json"]);
});

test.each([
  ["s", "amount_>_100", "s", "amount_<_100"],
  ["s", "Refund", "s", "refund"],
  ["s", "caf\u00e9", "s", "cafe\u0301"],
  ["a b", "one", "a_b", "one"],
  ["Shop", "one", "shop", "two"],
])("%s/%s is not lost to %s/%s, which is recorded apart", async (firstSuite, first, secondSuite, second) => {
  const p = project();
  const record = (name, caseName) => {
    const suites = [suite({ name, agent: () => caseName, cases: [{ name: caseName, input: "x" }] })];
    return recordSuites({ root: p.path(".agentprdiff"), suites, force: true });
  };
  await record(firstSuite, first);
  p.commit();
  const { exit_code, cases } = await record(secondSuite, second);
  expect([exit_code, cases[0].summary, p.status()]).toEqual([2, expect.stringContaining("Rename one of them"), ""]);
});

describe("after a conflict, record --replay-or-live", () => {
  const base = { prompts: ["one", "both", "ID two"], setUp: ["seed"] };
  const ours = { prompts: ["ONE", "both ours", "ID two"], writes: ["refund", "mail"], setUp: ["seed", "ours"] };
  const theirs = { prompts: ["one", "both theirs", "ID TWO"], writes: ["refund", "log"], setUp: ["seed", "theirs"] };
  const merged = {
    prompts: ["ONE", "both merged", "ID TWO"],
    writes: ["refund", "mail", "log"],
    setUp: ["seed", "ours", "theirs"],
  };

  test.each([
    ["a merge", ["merge", "main"], () => {}],
    ["a rebase in the diff3 style", ["-c", "merge.conflictStyle=diff3", "rebase", "main"], () => {}],
    ["markers that were committed", ["merge", "main"], (p) => p.commit()],
  ])("pays only for what neither side of %s recorded, and sends no write", async (_, command, then) => {
    const w = await world();
    await w.diverge(base, ours, theirs, command);
    then(w.p);
    const advice = /merge conflict marker.*record --replay-or-live/;
    expect(await w.replay(merged)).toMatchObject({ code: 2, said: expect.stringMatching(advice) });
    await expect(w.record(merged)).rejects.toThrow(advice);
    expect(await w.mend(merged)).toMatchObject({ code: 0, paid: ["both merged"], sent: [], written: ["updated"] });
    expect(await w.replay(merged)).toMatchObject(FREE);
    expect((await w.mend(merged)).written).toEqual(["unchanged"]);
  });

  test("takes the side that still holds, with its repeats, also without git", async () => {
    const w = await world();
    const repeats = 2;
    await w.diverge({}, { prompts: ["ours"], repeats }, { prompts: ["theirs"], repeats });
    rmSync(w.p.path(".git"), { recursive: true });
    expect(await w.mend({ prompts: ["theirs"] })).toMatchObject({ ...FREE, written: ["updated"] });
    expect(w.p.json(baselineOf("a")).noise.trials).toBe(2);
    expect(await w.replay({ prompts: ["theirs"] })).toMatchObject(FREE);
  });

  test("holds a write that neither side recorded, and leaves the conflict for the next try", async () => {
    const w = await world();
    await w.diverge({}, { prompts: ["ours"] }, { prompts: ["theirs"] });
    const before = w.p.read(recordingOf("a"));
    expect(await w.mend({ prompts: ["ours"], writes: ["new"] })).toMatchObject({ code: 1, paid: [], sent: [] });
    expect(w.p.read(recordingOf("a"))).toBe(before);
  });

  test("trusts no answer to a prompt that git put together line by line", async () => {
    const w = await world();
    await w.diverge({ prompts: ["a+b+c"] }, { prompts: ["A+b+c"] }, { prompts: ["a+b+C"] });
    w.p.git("merge", "--abort");
    w.p.git("merge", "-X", "ours", "main");
    const code = { prompts: ["A+b+C"] };
    // A call takes one line, so git took our whole call. Only a merge by hand can mix its prompt.
    expect(await w.replay(code)).toMatchObject({ code: 1, paid: [] });
    w.p.write({ [recordingOf("a")]: w.p.read(recordingOf("a")).replace('"c"', '"C"') });
    expect(await w.replay(code)).toMatchObject({ code: 2, said: expect.stringContaining("line by line") });
    expect(await w.mend(code)).toMatchObject({ code: 0, paid: ["A"], sent: [] });
  });

  test("hands the files that one side deleted and the other changed to their renamed case, or deletes them", async () => {
    const w = await world();
    const both = { cases: { a: "x", gone: "y" } };
    await w.record(both);
    w.p.commit();
    w.p.git("branch", "work");
    await w.record({ ...both, prompts: ["theirs"] });
    w.p.commit();
    w.p.git("checkout", "-q", "work");
    for (const file of [baselineOf("gone"), recordingOf("gone")]) rmSync(w.p.path(file));
    await w.record({ cases: { b: "x" } });
    w.p.commit();
    expect(() => w.p.git("merge", "-X", "find-renames=100%", "main")).toThrow();
    const code = { cases: { b: "x" }, prompts: ["theirs"] };
    expect((await w.replay(code)).said).toMatch(/gone\.json has a merge conflict.*record --replay-or-live/);
    expect(await w.mend(code)).toMatchObject({ ...FREE, written: ["updated"] });
    expect(w.p.list(".agentprdiff/recordings/s")).toEqual(["b.json"]);
    expect(await w.replay(code)).toMatchObject(FREE);
  });
});
