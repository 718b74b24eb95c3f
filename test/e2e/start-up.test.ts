import { cpSync, lstatSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { COMMANDS } from "../../src/cli/commands.js";
import { tsxHooksRunOnMainThread } from "../../src/suites/hooks-thread.js";
import { CHECKOUT, project } from "../support/project.js";

const TOOL = "node_modules/agentprdiff";
const SUITE = `import { contains, suite } from "agentprdiff";
export default suite({ name: "s", agent: (): string => "out", cases: [{ name: "a", expect: [contains("out")] }] });`;

/** A project with its own copy of the built package. Its dependencies are linked from the folder above the project. */
function installed(files = {}) {
  const app = project({ "suites/s.ts": SUITE, ...files });
  for (const part of ["dist", "templates", "schemas", "package.json"]) {
    cpSync(join(CHECKOUT, part), app.path(`${TOOL}/${part}`), { recursive: true });
  }
  symlinkSync(join(CHECKOUT, "node_modules"), app.path("../node_modules"), "junction");
  const run = (args, ...flags) =>
    app.run(args, { command: [process.execPath, ...flags, app.path(`${TOOL}/dist/bin.cjs`)] });
  return { app, run };
}

test("no command writes into the installed package", async () => {
  const { app, run } = installed({ ".claude/skills/a/SKILL.md": "---\nname: a\ndescription: Greets people.\n---\nHi" });
  // A folder's time changes too if a file is made in it and deleted again.
  const times = () =>
    ["", ...readdirSync(app.path(TOOL), { recursive: true })].map((name) => [
      name,
      lstatSync(app.path(`${TOOL}/${name}`)).ctimeMs,
    ]);
  const before = times();
  app.commit();
  for (const args of [
    "init --git-diff",
    "record",
    "check",
    "check --html-out a.html",
    "scaffold demo --recipe stubbed",
  ]) {
    expect(await run(args), args).toMatchObject({ code: 0 });
  }
  app.commit();
  // The other commands run with no arguments, which some refuse. Those that reach outside or never end only load.
  const reachesOutside = /^(probe|skills (ab|trigger)|doctor|comment|ui)/;
  for (const name of Object.keys(COMMANDS)) await run(reachesOutside.test(name) ? `${name} --help` : name);
  expect(times()).toEqual(before);
});

test("a passing check loads no heavy library, and of our own code neither capture, providers nor diffs", async () => {
  // V8's coverage lists every script that ran, whichever module system loaded it.
  const { app, run } = installed();
  await run("record");
  app.commit();
  const command = [process.execPath, app.path(`${TOOL}/dist/bin.cjs`)];
  expect((await app.run("check", { command, env: { NODE_V8_COVERAGE: app.path("coverage") } })).code).toBe(0);

  const scripts = app.list("coverage").flatMap((file) => app.json(`coverage/${file}`).result);
  const libraries = scripts.flatMap(({ url }) => /^file:.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(url)?.[1] ?? []);
  const dependencies = Object.keys(app.json(`${TOOL}/package.json`).dependencies);
  expect(dependencies.filter((name) => libraries.includes(name))).toEqual([
    "cli-table3",
    "clipanion",
    "esbuild",
    "simple-git",
    "string-width",
    "tsx",
    "valibot",
  ]);
  // The bundle wraps each module in a function that has the name of its source file.
  const ours = scripts
    .flatMap(({ functions }) => functions)
    .filter(({ functionName, ranges }) => /^src\/.*\.ts$/.test(functionName) && ranges[0].count > 0)
    .map(({ functionName }) => readFileSync(join(CHECKOUT, functionName), "utf8"));
  expect(ours.length).toBeGreaterThan(0);
  for (const mark of ["content_block_delta", "diffArrays", "<testsuite", "bwrap", "o200k"])
    expect(ours.filter((code) => code.includes(mark)).length, mark).toBe(0);
});

test("installed in a CommonJS project, it loads a suite that awaits at the top level, with its default imports", async () => {
  const { run } = installed({
    "package.json": '{ "type": "commonjs" }',
    "agent.ts": 'export const word = "out"; export default (): string => word;',
    "plain.js": "module.exports = () => 'out';",
    "suites/s.ts": `import { contains, suite } from "agentprdiff";
      import agent, { word } from "../agent";
      import plain from "../plain.js";
      const cases = [{ name: "a", expect: [contains(await Promise.resolve(word)), contains(plain())] }];
      export default suite({ name: "s", agent, cases });`,
  });
  await run("record");
  expect(await run("check")).toMatchObject({ code: 0, stdout: expect.stringContaining("1/1 passed") });
});

test("the CommonJS entry works where import() and requiring an ES module are refused, as under Jest", async () => {
  const { app } = installed({
    "sandbox.cjs": `
      const file = require.resolve("agentprdiff");
      const loaded = { exports: {} };
      const body = require("node:vm").compileFunction(require("node:fs").readFileSync(file, "utf8"), ["module", "exports", "require", "__filename"]);
      body(loaded, loaded.exports, require("node:module").createRequire(file), file);
      const { check, record, sameOutput, suite } = loaded.exports;
      const suitesOf = (amount) => [suite({ name: "s", agent: () => ({ amount }), cases: [{ name: "a", expect: [sameOutput()] }] })];
      record({ suites: suitesOf(70.5) })
        .then(() => check({ suites: suitesOf(7050) }))
        .then(({ exitCode, report, text }) => console.log(exitCode, report.commit, text.includes("7050")));`,
  });
  const commit = app.commit();
  const flags = process.features.require_module ? ["--no-experimental-require-module"] : [];
  const result = await app.run([], { command: [process.execPath, ...flags, "sandbox.cjs"] });
  expect(result).toMatchObject({ stdout: `1 ${commit} true\n`, stderr: "" });
});

test("plain ES modules run without tsx, and get it for the first file that needs it", async () => {
  const app = project(
    {
      "suite.js": `import "kleur/colors";
        import { agent } from "./agent.js";
        ${SUITE.replace(/agent: .*?,/, "agent,")}`,
      "agent.js": 'export const agent = () => "out";',
      "word.ts": 'export const word: string = "out";',
      "words.json": '{ "word": "out" }',
      "compiled.cjs": 'Object.defineProperty(exports, "__esModule", { value: true }); exports.default = "out";',
    },
    { packages: ["kleur"], env: { NODE_DEBUG: "esm" } },
  );
  const plain = await app.run("check suite.js");
  expect([plain.code, plain.stderr.includes("/agent.js")]).toEqual([0, true]);
  // Newer versions of Node have no thread for hooks, and there tsx is always loaded.
  if (!tsxHooksRunOnMainThread()) expect(plain.stderr).not.toContain("/tsx/dist/");
  for (const source of [
    'import { word } from "./word"; export const agent = () => word;',
    'import words from "./words.json"; export const agent = () => words.word;',
    'export const agent = async () => (await import("./compiled.cjs")).default.toLowerCase();',
  ]) {
    app.write({ "agent.js": source });
    expect((await app.run("check suite.js")).code, source).toBe(0);
  }
});
