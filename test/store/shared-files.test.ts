import { renameSync, rmSync } from "node:fs";
import { afterEach, describe, expect, test, vi } from "vitest";
import { watchVolatileSources } from "../../src/capture/volatile/hooks.js";
import { acceptCases } from "../../src/engine/accept/accept-traces.js";
import { findCandidates } from "../../src/engine/accept/candidates.js";
import { checkSuites } from "../../src/engine/baselines/check.js";
import { recordSuites } from "../../src/engine/baselines/record.js";
import { checkRoot } from "../../src/features/doctor/root.js";
import { diffAgainst } from "../../src/features/history/diff-against.js";
import { baselineHistory } from "../../src/features/history/history.js";
import { suite } from "../../src/index.js";
import { deleteBaselines, diskBaselines, readBaseline, writeBaseline } from "../../src/store/baselines.js";
import { moveRenamed } from "../../src/store/moves.js";
import { project } from "../support/project.js";
import { startScriptedModel } from "../support/scripted-model.js";
import { baselineOf } from "../support/suites.js";

// This must come before the clock is faked.
watchVolatileSources();
afterEach(() => vi.useRealTimers());

const RULES = [
  "You are the support agent of a shop.",
  "Look an order up before you refund it.",
  "Never promise a date.",
];
const [OLD, NEW] = [RULES, RULES.toSpliced(1, 0, "Be brief.")].map((lines) => `${lines.join("\n")}\n`);
const FREE = { code: 0, paid: 0 };

async function world(...gitFlags) {
  const p = project();
  p.git("init", "-q", "-b", "main", ...gitFlags);
  const root = p.path(".agentprdiff");
  const model = await startScriptedModel(() => ({
    text: "Your order is on its way, and should be with you quite soon.",
  }));
  const run =
    (command) =>
    async ({ prompt = OLD, cases = ["a", "b"], tools, ...more } = {}, options = {}) => {
      const agent = async (input) => {
        const system = prompt.replace("NAME", input).replace("TODAY", new Date().toISOString().slice(0, 10));
        const messages = [
          { role: "system", content: system },
          { role: "user", content: input },
        ];
        const body = JSON.stringify({ model: "m", messages, tools });
        const headers = { "content-type": "application/json" };
        return (await (await fetch(`${model.url}/v1/chat/completions`, { method: "POST", headers, body })).json())
          .choices[0].message.content;
      };
      const before = model.requests.length;
      const suites = [suite({ name: "s", agent, cases: cases.map((name) => ({ name, input: name })), ...more })];
      const verdict = await command({ root, suites, ...options });
      const said = [...verdict.cases.map(({ summary }) => summary), ...verdict.notes].join("\n");
      return {
        code: verdict.exit_code,
        paid: model.requests.length - before,
        said,
        outcomes: verdict.cases.map(({ outcome }) => outcome),
      };
    };
  const [record, check] = [run(recordSuites), run((options) => checkSuites("check", options))];
  const files = () =>
    p
      .list(".agentprdiff/baselines")
      .filter((file) => file.endsWith(".txt"))
      .map((file) => `.agentprdiff/baselines/${file}`);
  return {
    p,
    root,
    record,
    check,
    files,
    texts: () => files().map(p.read).sort(),
    mend: (code) => record(code, { replayOrLive: true }),
    replay: (code) => check(code, { replay: true }),
  };
}

describe("what is shared", () => {
  test("a prompt and a tool are stored once, as lines, and go with their last user", async () => {
    const w = await world();
    const tools = [
      { type: "function", function: { name: "refund", description: "Pays back.\nAsk first.", parameters: {} } },
    ];
    await w.record({ tools });
    expect(w.texts()).toEqual([OLD, expect.stringContaining('Pays back.\\n\nAsk first."')]);
    const copies = ["baselines", "recordings"].map((folder) => w.p.read(`.agentprdiff/${folder}/s/a.json`));
    expect(copies.join()).not.toMatch(/Never promise|Pays back/);
    expect(copies[1]).not.toContain("on its way");
    expect(w.p.baseline(baselineOf("a")).llm_calls).toMatchObject([
      { input_messages: [{ content: OLD }, {}], tools: [{ description: "Pays back.\nAsk first." }], prompt_tokens: 25 },
    ]);

    w.p.commit();
    await w.check({ prompt: NEW });
    acceptCases(w.root, findCandidates(w.root, { cases: ["s/a"] }), undefined);
    expect([w.files().length, w.p.status()]).toEqual([3, expect.not.stringContaining("b.json")]);
    await w.record({ prompt: NEW });
    expect(w.texts()).toEqual([NEW]);
    await w.record();
    deleteBaselines(w.root, ["s/a.json"]);
    expect(w.texts()).toEqual([OLD]);
    deleteBaselines(w.root, ["s/b.json"]);
    expect(w.p.exists(".agentprdiff/baselines/s")).toBe(false);
  });

  test("a date and a name are gaps in one file, which serves later days and cases, and shows an edit", async () => {
    const w = await world();
    const head = "Today is TODAY. You are talking to NAME.\n";
    const gaps = "Today is {{@volatile}}. You are talking to {{@value}}.\n";
    vi.useFakeTimers({ toFake: ["Date"], now: new Date("2027-03-04T12:00:00") });
    await w.record({ prompt: head + OLD, cases: ["Ann", "Bob"] });
    vi.setSystemTime(new Date("2027-05-06T12:00:00"));
    const cases = ["Ann", "Bob", "Cy"];
    await w.record({ prompt: head + OLD, cases });
    expect(w.texts()).toEqual([gaps + OLD]);
    expect(await w.replay({ prompt: head + OLD, cases })).toMatchObject(FREE);
    await w.record({ prompt: head + NEW, cases });
    expect(w.texts()).toEqual([gaps + NEW]);
  });

  test("cases that are recorded one at a time don't each get a file, and nor do unlike prompts", async () => {
    const w = await world();
    const names = ["Ann", "Bob", "Cy", "Di", "Ed"];
    for (const name of names) await w.record({ prompt: `Help NAME.\n${OLD}`, cases: names }, { cases: [`s/${name}`] });
    expect(w.files()).toHaveLength(2);
    await w.record({ prompt: "NAME\n.", cases: ["Translate into French", "Count the vowels"], name: "t" });
    expect(w.files()).toHaveLength(2);
  });

  test("a new mask reaches the shared file, and the old one goes", async () => {
    const w = await world();
    const prompt = `${OLD}The door code is 4711-0815.`;
    await w.record({ prompt });
    await w.record({ prompt, mask: [{ field: "llm_calls", pattern: "4711-0815" }] });
    expect(w.texts()).toEqual([`${OLD}The door code is <masked>.\n`]);
  });

  test("the next record finishes what a killed one left whole", async () => {
    const [w, other] = [await world(), await world()];
    await other.record();
    for (const name of ["a", "b"])
      writeBaseline(w.root, readBaseline(diskBaselines(other.root), `s/${name}.json`), undefined);
    expect([w.files(), await w.check({ replay: false })]).toMatchObject([[], { outcomes: ["pass", "pass"] }]);
    await w.record({ replay: false });
    expect([w.texts(), w.p.read(baselineOf("a"))]).toEqual([[OLD], expect.not.stringContaining("sharing_pending")]);
  });
});

describe("a damaged shared file", () => {
  test.each([
    ["is missing", (w, file) => rmSync(w.p.path(file))],
    ["was edited", (w, file) => w.p.write({ [file]: NEW })],
  ])("that %s is an error, which record mends with or without git", async (cause, damage) => {
    const w = await world();
    await w.record();
    const [file] = w.files();
    damage(w, file);
    const said = expect.stringContaining(`${file.split("/").at(-1)} ${cause}`);
    expect([await w.check(), checkRoot(w.root).unreadable]).toMatchObject([{ code: 2, said }, [said, said]]);
    expect([await w.mend(), w.texts()]).toMatchObject([{ code: 0, paid: 2 }, [OLD]]);
    w.p.commit();
    damage(w, file);
    expect([await w.mend(), w.p.status()]).toMatchObject([FREE, ""]);
  });

  test("a reply that was edited in the baseline is never replayed", async () => {
    const w = await world();
    await w.record();
    w.p.write({ [baselineOf("a")]: w.p.read(baselineOf("a")).replaceAll("quite soon", "today") });
    expect(await w.replay()).toMatchObject({ code: 2, said: expect.stringContaining("texts that its baseline lacks") });
  });
});

describe("in git", () => {
  test("a CRLF checkout changes nothing, and a case takes its files to another suite", async () => {
    const w = await world();
    await w.record();
    w.p.commit();
    w.p.git("config", "core.autocrlf", "true");
    rmSync(w.root, { recursive: true });
    w.p.git("checkout", "--", ".");
    expect(w.texts()).toEqual([OLD.replaceAll("\n", "\r\n")]);
    expect([await w.mend(), await w.record(), w.p.status()]).toMatchObject([FREE, { code: 0 }, ""]);
    const renamed = [
      { name: "s", cases: ["a"] },
      { name: "t", cases: ["b"] },
    ];
    moveRenamed(w.root, [{ suite_name: "t", case_name: "b", renamed_from: { suite_name: "s", case_name: "b" } }]);
    for (const code of renamed) expect(await w.replay(code)).toMatchObject(FREE);
    moveRenamed(w.root, [{ suite_name: "t", case_name: "a", renamed_from: { suite_name: "s", case_name: "a" } }]);
    expect(w.files()).toEqual([expect.stringContaining("/t/@system-")]);
  });

  async function diverge(w, ours, theirs) {
    await w.record();
    w.p.commit();
    w.p.git("branch", "work");
    await w.record(theirs);
    w.p.commit();
    w.p.git("checkout", "-q", "work");
    await w.record(ours);
    w.p.commit();
  }

  test("two edits of one prompt conflict, and a side that still holds is kept for free", async () => {
    const w = await world();
    await diverge(w, { prompt: NEW.replace("brief", "kind") }, { prompt: NEW });
    expect(() => w.p.git("merge", "main")).toThrow();
    expect([await w.mend({ prompt: NEW }), w.texts()]).toMatchObject([FREE, [NEW]]);
    expect(await w.replay({ prompt: NEW })).toMatchObject(FREE);
  });

  test("a clean merge that drops a new case's file is mended, and can still be a merge base", async () => {
    const w = await world();
    const merged = { prompt: NEW, cases: ["a", "b", "c"] };
    await diverge(w, { cases: merged.cases }, { prompt: NEW });
    w.p.git("merge", "main");
    expect(await w.replay(merged)).toMatchObject({ code: 2, outcomes: ["pass", "pass", "error"] });
    expect([await w.mend(merged), w.texts()]).toMatchObject([{ code: 0, paid: 1 }, [NEW]]);
    expect(await w.check(merged, { base: "HEAD" })).toMatchObject({ outcomes: ["pass", "pass", "changed"] });
  });

  test.each(["sha1", "sha256"])("old versions find their files, also from a root that moved (%s)", async (format) => {
    const w = await world(`--object-format=${format}`);
    await w.record();
    renameSync(w.root, w.p.path("old"));
    w.p.commit();
    renameSync(w.p.path("old"), w.root);
    await w.record({ prompt: NEW });
    expect(await w.check({ prompt: NEW }, { base: "HEAD" })).toMatchObject({ outcomes: ["changed", "changed"] });
    w.p.commit();
    await w.record();
    const { entries } = await baselineHistory(w.root, "s", "a", {});
    const { cases } = await diffAgainst(w.root, "HEAD");
    for (const change of [entries[0].changes[0], cases[0]])
      expect(JSON.stringify(change.change)).toContain("Be brief.");
    w.p.write({ "../blob/a.json": w.p.git("show", `HEAD:${baselineOf("a")}`) });
    if (format === "sha1") expect((await w.p.run("textconv ../blob/a.json")).stdout).toContain("\n    Be brief.\n");
  });
});
