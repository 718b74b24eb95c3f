import { renameSync, rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { programFor } from "../support/programs.js";
import { BIN, project } from "../support/project.js";
import { startScriptedModel } from "../support/scripted-model.js";
import { baselineOf, suiteFile, suiteProject } from "../support/suites.js";

const PATIENCE = { timeout: 40_000, interval: 20 };
const IDLE = /Watching for changes.*\n/g;

/** `after(action)` resolves to all that was printed from the action until the watcher was idle again. */
function watching(app, args = "", options = {}) {
  const running = app.start(`review --watch ${args}`, { ...options, input: null });
  const { seen, child } = running;
  const idleCount = () => seen.stderr.match(IDLE)?.length ?? 0;
  const after = async (action = () => {}) => {
    const [count, out, err] = [idleCount(), seen.stdout.length, seen.stderr.length];
    await action();
    await vi.waitFor(() => expect(idleCount(), seen.stdout + seen.stderr).toBeGreaterThan(count), PATIENCE);
    return seen.stdout.slice(out) + seen.stderr.slice(err);
  };
  return {
    ...running,
    after,
    saving: (files) => after(() => app.write(files)),
    pressing: (key) => after(() => child.stdin.write(key)),
    async quit() {
      child.stdin.write("q");
      return (await running.done).code;
    },
  };
}

test("it reruns on fresh code for all that a suite loads, however that is saved, and for nothing else", async () => {
  const before = `import { word } from "../lib/word.js"; import old from "../lib/old.cjs"; import { readFileSync } from "node:fs";`;
  const agent = `agent: (input) => [word, old, input, env.TONE, ...["notes/a.md", "prompts/b.md"].map((file) => readFileSync(file, "utf8"))].join("-")`;
  const app = suiteProject(`${agent}, cases: t.casesFrom("../rows.csv", ({ name, input }) => ({ name, input }))`, {
    before,
    files: {
      "lib/word.ts": "export const word: string = (",
      "lib/old.cjs": `module.exports = require("./deep.cjs");`,
      "lib/deep.cjs": `module.exports = "c1";`,
      "rows.csv": "name,input\na,r1\n",
      "notes/a.md": "p1",
      "prompts/b.md": "q1",
    },
  });
  const watch = watching(app, "--watch-path notes");
  expect(await watch.after()).toContain("syntax error at lib/word.ts");
  expect(await watch.saving({ "lib/word.ts": `export { word } from "./later.js";` })).toContain("Cannot find module");
  expect(await watch.saving({ "lib/later.ts": `export const word = "w1";` })).toContain("w1-c1-r1--p1");

  const replace = (text) => () => {
    app.write({ "lib/deep.cjs~": `module.exports = "${text}";` });
    renameSync(app.path("lib/deep.cjs~"), app.path("lib/deep.cjs"));
  };
  expect(await watch.after(replace("c2"))).toMatch(/w1-c2.*lib\/deep\.cjs changed/s);
  expect(await watch.after(replace("c3"))).toContain("w1-c3");
  expect(await watch.saving({ "rows.csv": "name,input\na,r2\n" })).toContain("c3-r2");
  expect(await watch.saving({ ".env": "TONE=e1" })).toContain("r2-e1");
  const remake = () => {
    rmSync(app.path("notes"), { recursive: true });
    app.write({ "notes/a.md": "p2" });
  };
  expect(await watch.after(remake)).toContain("e1-p2");
  expect(await watch.saving({ "prompts/b.md": "q2" })).toContain("p2-q2");
  const added = suiteFile(`agent: () => "second", cases: [{ name: "b" , input: 1 }]`, { name: "added" });
  expect(await watch.saving({ "suites/more/added.mjs": added })).toContain("added/b");

  const { stderr } = watch.seen;
  app.write({ "lib/unused.ts": "", "notes/.a.md.swp": "", "notes/a.md~": "" });
  await sleep(500);
  expect(watch.seen.stderr).toBe(stderr);
  expect(await watch.quit()).toBe(0);
});

test("its keys run the failed cases alone until they pass, and accept the run on the screen", async () => {
  const cases = `cases: [{ name: "a", input: "", expect: [t.contains("ok")] }, { name: "b", input: "" }]`;
  const word = (text) => ({ "word.ts": `export default "${text}";` });
  const before = `import word from "../word.js";`;
  const app = suiteProject(`agent: () => word, ${cases}`, { before, files: { ...word("no"), "package.json": "{}" } });
  const watch = watching(app);
  expect(await watch.after()).toContain("f failed only");
  const failedOnly = await watch.pressing("f");
  expect([failedOnly.includes("s/a"), failedOnly.includes("s/b")]).toEqual([true, false]);
  expect(await watch.saving(word("ok"))).toContain("Running 1 failed case");
  expect(await watch.pressing("r")).toContain("s/b");

  watch.child.stdin.write("i");
  await vi.waitFor(() => expect(watch.seen.stderr).toContain("Accept?"), PATIENCE);
  const masked = suiteFile(`agent: () => word, mask: [{ field: "output", pattern: "k" }], ${cases}`, { before });
  app.write({ [app.list("suites").map((name) => `suites/${name}`)[0]]: masked });
  watch.child.stdin.write("y\n");
  await vi.waitFor(
    () => expect(watch.seen.stderr).toMatch(/nothing more was accepted.*changed\n.*Watching/s),
    PATIENCE,
  );
  expect(app.list(".agentprdiff/baselines")).toEqual([]);
  expect(await watch.pressing("a")).toMatch(/created +s\/a\ncreated +s\/b/);
  expect(app.json(baselineOf("b")).output).toBe("o<masked>");
  expect(await watch.quit()).toBe(0);
});

test("it goes by the config as it is now, and outlives a broken one", async () => {
  const suite = (name) => suiteFile(`agent: () => env.WORD, cases: [{ name: "a", input: "" }]`, { name });
  const app = project({ "agentprdiff.config.mjs": "export default {", "evals/s.mjs": suite("s"), ".env": "WORD=one" });
  const watch = watching(app);
  expect(await watch.after()).toContain("error: agentprdiff.config.mjs");
  const config = `export default { root: "kept", files: ["evals"] };`;
  expect(await watch.saving({ "agentprdiff.config.mjs": config })).toContain("s/a");
  expect(await watch.saving({ "evals/t.mjs": suite("t") })).toContain("t/a");
  await watch.pressing("a");
  expect(app.list("kept/baselines")).toEqual(["s/a.json", "t/a.json"]);
  await watch.quit();
});

test("saving calls no model unless the request changed, or it was told --live", async () => {
  const model = await startScriptedModel(() => ({ text: "Hello" }));
  const ask = `async (content) => (await fetch(env.OPENAI_BASE_URL + "/chat/completions", { method: "POST",
    body: JSON.stringify({ model: "gpt-4o", messages: [{ role: "user", content }] }) })).json().then((reply) => reply.choices[0].message.content)`;
  const suite = (input) => ({ "suites/s.mjs": suiteFile(`agent: ${ask}, cases: [{ name: "a", input: "${input}" }]`) });
  const app = project(suite("Hi"), { env: model.env });
  await app.run("record");
  const watch = watching(app);
  expect(await watch.after()).toContain("Replayed 1 of 1");
  expect(model.requests).toHaveLength(1);
  await watch.saving(suite("Bye"));
  expect(model.requests).toHaveLength(2);
  await watch.quit();

  app.write(suite("Hi"));
  const live = watching(app, "--live");
  await live.after();
  expect(model.requests).toHaveLength(3);
  await live.quit();
});

test.skipIf(process.platform === "win32")("a change or a signal in the middle of a run ends its process", async () => {
  const slow = (mark) =>
    `() => { writeFileSync("${mark}", "" + process.pid); return new Promise((done) => setTimeout(done, 60_000)); }`;
  const suite = (agent) => ({
    "suites/s.mjs": suiteFile(`agent: ${agent}, cases: [{ name: "a", input: "" }]`, {
      before: `import { writeFileSync } from "node:fs";`,
    }),
  });
  const app = project(suite(slow("first")));
  const pidIn = (file) => vi.waitUntil(() => app.exists(file) && Number(app.read(file)), PATIENCE);
  const watch = watching(app);
  const first = await pidIn("first");
  const shown = await watch.saving(suite(`() => "quick"`));
  expect([shown.includes("quick"), shown.includes("Interrupted")]).toEqual([true, false]);
  expect(() => process.kill(first, 0)).toThrow();

  app.write(suite(slow("second")));
  const second = await pidIn("second");
  watch.child.kill("SIGTERM");
  expect((await watch.done).code).toBe(130);
  expect(() => process.kill(second, 0)).toThrow();
});

test("an agent that writes to a watched folder does not restart itself for ever", async () => {
  const before = `import { appendFileSync } from "node:fs";`;
  const suite = suiteFile(`agent: () => appendFileSync("notes/state.txt", "x"), cases: [{ name: "a", input: "" }]`, {
    before,
  });
  const app = project({ "suites/s.mjs": suite, "notes/state.txt": "" });
  const watch = watching(app, "--watch-path notes/*.txt");
  expect(await watch.after()).toContain("notes/state.txt changes in every run");
  await sleep(400);
  expect(app.read("notes/state.txt")).toBe("xxxxxx");
  await watch.quit();
});

test("flags that can't go with it are refused", async () => {
  const app = project();
  const flags = ["--watch-path nope", "--live --replay", "--resume"];
  const results = await Promise.all(flags.map((flag) => app.run(`review --watch ${flag}`)));
  expect(results).toMatchObject(
    flags.map((flag) => ({ code: 2, stderr: expect.stringContaining(flag.split(" ")[0]) })),
  );
});

const script = process.platform === "linux" ? programFor("the watcher on a terminal", "script") : undefined;

test.skipIf(!script)(
  "on a terminal a key needs no Enter, cases are accepted one by one, and Ctrl-C restores it",
  async () => {
    const app = suiteProject(`agent: () => "Hi", cases: [{ name: "a", input: "" }, { name: "b", input: "" }]`);
    const session = `stty -g > before; "${process.execPath}" "${BIN}" review --watch; echo $? > code; stty -g > after`;
    const { child, seen, done } = app.start(["-qec", session, "/dev/null"], { command: [script], input: null });
    const answer = async (prompt, keys) => {
      await vi.waitFor(() => expect(seen.stdout).toMatch(prompt), PATIENCE);
      child.stdin.write(keys);
    };
    await answer(/Watching/, "i");
    await answer(/1 of 2.*Accept\?/s, "n\r");
    await answer(/2 of 2.*Accept\?/s, "y\r");
    await answer(/created.*Watching/s, "\u0003");
    await done;
    expect(app.list(".agentprdiff/baselines")).toEqual(["s/b.json"]);
    expect([app.read("code"), app.read("after")]).toEqual(["130\n", app.read("before")]);
  },
);
