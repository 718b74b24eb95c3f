import { execFileSync } from "node:child_process";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { RECIPE_NAMES } from "../../src/features/scaffold/recipes.js";
import { scaffold } from "../../src/features/scaffold/scaffold.js";
import { runAction } from "../support/action.js";
import { programFor } from "../support/programs.js";
import { CHECKOUT, project } from "../support/project.js";
import { startScriptedModel } from "../support/scripted-model.js";

const WORKFLOW = ".github/workflows/agentprdiff.yml";
const SIX_FILES = [
  ...["suites/_eval_agent.ts", "suites/_stubs.ts", "suites/demo.ts", "suites/demo_cases.md", "suites/README.md"],
  WORKFLOW,
];
const SDKS = ["openai", "@anthropic-ai/sdk", "ai", "@ai-sdk/openai", "zod"];
const COMMON_JS = { "package.json": "{}\n" };

const stamp = (repo, recipe, { name = recipe.replace("-", "_"), dir = ".", root } = {}) =>
  scaffold({ name, recipe, dir: repo.path(dir), root });
const listed = (stdout, mark) => Array.from(stdout.matchAll(new RegExp(`^\\[${mark}\\] +(.+)`, "gm")), ([, at]) => at);
const outcomesOf = ({ report }) => report.cases.map((c) => `${c.suite_name}/${c.case_name} ${c.outcome}`);
const allAre = (outcome, suites) =>
  suites.flatMap((name) => ["refund", "not_delivered", "unknown_order"].map((c) => `${name}/${c} ${outcome}`));

/** Acts on the tools' results, as the starter's prompt asks. */
function supportModel({ messages }) {
  const order_id = /\d+/.exec(messages.find(({ role }) => role === "user").content)[0];
  const [order, refund] = messages.filter(({ role }) => role === "tool").map(({ content }) => JSON.parse(content));
  if (!order) return { toolCalls: [{ name: "lookup_order", arguments: { order_id } }] };
  if (order.status !== "delivered") return { text: "I can't refund that." };
  if (!refund) return { toolCalls: [{ name: "refund", arguments: { order_id, amount: order.total } }] };
  return { text: `I have refunded $${refund.refunded}.` };
}

test("stubbed writes six files that pass with no key or package, and its workflow catches a recorded break", async () => {
  const repo = project(COMMON_JS);
  const made = await repo.run("scaffold demo --recipe STUBBED");
  expect([made.code, listed(made.stdout, "new"), listed(made.stdout, "skip")]).toEqual([0, SIX_FILES, []]);
  expect(made.stdout).toMatch(/Next:\n {2}agentprdiff record suites\/demo.ts\n.*git add.*\n {2}agentprdiff check/);

  expect((await repo.run("record")).code).toBe(0);
  repo.commit();
  expect(outcomesOf(await repo.report("check --strict"))).toEqual(allAre("pass", ["demo"]));

  const inputs = parse(repo.read(WORKFLOW)).jobs["pull-request"].steps.find(({ id }) => id).with;
  const pullRequest = () => runAction(repo, { ...inputs, comment: "false" }, { env: { GITHUB_BASE_REF: "main" } });
  expect((await pullRequest()).code).toBe(0);
  const agent = repo.read("suites/_eval_agent.ts");
  repo.write({ "suites/_eval_agent.ts": agent.replace("order.total", "7999") });
  await repo.run("record");
  expect(await pullRequest()).toMatchObject({ code: 1, log: expect.stringContaining("79.99 → 7999") });
});

test.each([
  ["an ES module", {}],
  ["a CommonJS", COMMON_JS],
])("in %s project, suites of several recipes record side by side and replay with no key", async (_, files) => {
  const hasPython = programFor("the command recipe", "python3");
  const recipes = ["sync-openai", "ai-sdk", "anthropic", "async-openai", ...(hasPython ? ["command"] : [])];
  const suites = recipes.map((recipe) => recipe.replace("-", "_")).sort();
  const repo = project(files, { packages: SDKS });
  for (const recipe of recipes) stamp(repo, recipe);
  const model = await startScriptedModel(supportModel);

  const recorded = await repo.report("record", { env: model.env });
  expect(outcomesOf(recorded), recorded.all).toEqual(allAre("new", suites));
  const kinds = model.requests.map(({ wire, streamed }) => `${wire}${streamed ? " streamed" : ""}`);
  expect(new Set(kinds)).toEqual(new Set(["openai-chat", "openai-chat streamed", "openai-responses", "anthropic"]));

  await model.close();
  const { OPENAI_BASE_URL, ANTHROPIC_BASE_URL } = model.env;
  const replayed = await repo.report("check --replay --strict", { env: { OPENAI_BASE_URL, ANTHROPIC_BASE_URL } });
  expect(outcomesOf(replayed), replayed.all).toEqual(allAre("pass", suites));
});

test.each([
  ["ES modules", {}, { module: "nodenext", verbatimModuleSyntax: true }],
  ["CommonJS", COMMON_JS, { module: "node16" }],
  ["a bundler", {}, { module: "esnext", moduleResolution: "bundler", isolatedModules: true }],
])("every recipe type-checks strictly for %s", async (_, files, settings) => {
  const strictest = [
    ...["strict", "noUncheckedIndexedAccess", "exactOptionalPropertyTypes", "noPropertyAccessFromIndexSignature"],
    ...["noUnusedLocals", "noUnusedParameters", "noImplicitReturns", "erasableSyntaxOnly", "skipLibCheck", "noEmit"],
  ];
  const compilerOptions = { target: "es2020", ...settings, ...Object.fromEntries(strictest.map((on) => [on, true])) };
  const repo = project({ ...files, "tsconfig.json": JSON.stringify({ compilerOptions }) }, { packages: SDKS });
  for (const part of ["package.json", "dist/types", "dist/types-cjs"]) {
    cpSync(join(CHECKOUT, part), repo.path(`node_modules/agentprdiff/${part}`), { recursive: true });
  }
  for (const recipe of RECIPE_NAMES) stamp(repo, recipe);
  // The one error that is expected shows that the suites are checked, and that their inputs are typed.
  repo.write({ "suites/wrong.ts": repo.read("suites/stubbed.ts").replace('"Please refund order 9999."', "9999") });

  const { all } = await repo.run([], {
    command: [process.execPath, join(CHECKOUT, "node_modules/typescript/bin/tsc")],
  });
  expect(all.trim().split("\n")).toEqual([expect.stringMatching(/^suites\/wrong\.ts.*'number' is not assignable/)]);
});

test("nothing is overwritten, and a second name shares the helpers of its recipe", async () => {
  const repo = project();
  const first = await repo.run("scaffold demo");
  expect(first.stdout).toMatch(/npm install openai\n {2}export OPENAI_API_KEY=/);
  const edited = `${repo.read("suites/_eval_agent.ts")}// edited\n`.replaceAll("\n", "\r\n");
  repo.write({ "suites/_eval_agent.ts": `\uFEFF${edited}`, "suites/README.md": "" });
  repo.commit();

  const second = await repo.run("scaffold class");
  expect(listed(second.stdout, "new")).toEqual(["suites/class.ts", "suites/class_cases.md"]);
  expect(second.stdout).not.toContain("note:");
  expect(repo.read("suites/class.ts")).toContain('"./_eval_agent.js"');
  const again = await repo.run("scaffold demo --recipe anthropic");
  expect([again.code, listed(again.stdout, "skip")]).toEqual([0, SIX_FILES]);
  expect(repo.status()).toBe("?? suites/class.ts\n?? suites/class_cases.md\n");
});

test("another recipe gets helpers of its own, and is told what the workflow lacks for it", () => {
  const repo = project();
  stamp(repo, "sync-openai");
  const { notes } = stamp(repo, "coding-agent");
  expect(repo.read("suites/coding_agent.ts")).toMatch(/_eval_agent_coding_agent\.js.*\n.*_stubs_workspace\.js/);
  expect(notes).toEqual([expect.stringContaining("secrets.ANTHROPIC_API_KEY")]);
  expect(stamp(repo, "stubbed").notes).toEqual([
    expect.stringMatching(/skips this suite.*npx agentprdiff check suites\/stubbed.ts --base /),
  ]);
  expect(stamp(repo, "coding-agent").files.filter(({ isNew }) => isNew)).toEqual([]);
});

test("a helper that the user wrote is left alone, and the new suite still runs", async () => {
  const repo = project({ "suites/_eval_agent.ts": "export const mine = 1;\n", "suites/_stubs.ts": "" });
  stamp(repo, "stubbed", { name: "default" });
  expect(outcomesOf(await repo.report("record"))).toEqual(allAre("new", ["default"]));
  expect(repo.read("suites/_eval_agent.ts")).toBe("export const mine = 1;\n");
});

test("the config's root is the folder to commit, and needs no flag", async () => {
  const repo = project({ "agentprdiff.config.mjs": 'export default { root: "evals" };' });
  const { stdout } = await repo.run("scaffold demo --recipe stubbed");
  expect(stdout).toContain("record suites/demo.ts\n  git add suites .github evals\n");
});

test("--dir, --root and the project's package manager reach the next commands and the workflow", async () => {
  const repo = project({ "pnpm-lock.yaml": "", "node_modules/agentprdiff/package.json": "{}" });
  repo.commit();
  const { stdout } = await repo.run(["--root", "my evals", "scaffold", "demo", "--dir", "apps/my bot"]);
  expect(listed(stdout, "new")).toEqual(SIX_FILES.map((file) => `apps/my bot/${file}`));
  expect(stdout).toContain("only at the top of the repository");
  expect(stdout).toContain("  cd 'apps/my bot'\n  pnpm add openai\n");
  expect(stdout).toContain("  pnpm exec agentprdiff record suites/demo.ts --root 'my evals'\n");
  expect(parse(repo.read(`apps/my bot/${WORKFLOW}`)).jobs.live.steps.slice(-4, -2)).toMatchObject([
    { run: expect.stringContaining("pnpm install") },
    { run: "pnpm exec agentprdiff check --root 'my evals'" },
  ]);
});

test.each([
  [["My-Agent"], /is not a valid suite name.*'my_agent'/],
  [["../up"], /is not a valid suite name/],
  [["a".repeat(300)], /over the limit of 200/],
  [["demo", "--recipe", "langchain"], /--recipe takes one of sync-openai, .*coding-agent, not 'langchain'/],
  [["demo", "--dir", "package.json"], /package\.json.*a file stands where a folder is needed/],
])("bad input is exit 2 and writes nothing (%#)", async (args, message) => {
  const repo = project();
  const { code, stdout, stderr } = await repo.run(["scaffold", ...args]);
  expect({ code, stdout, stderr }).toEqual({ code: 2, stdout: "", stderr: expect.stringMatching(message) });
  expect(repo.list(".")).toEqual([".gitignore", "package.json"]);
});

test.each([
  ["sync-openai", { args: "--replay" }, [], ["OPENAI_API_KEY"]],
  ["anthropic", { args: "--replay" }, [], ["ANTHROPIC_API_KEY"]],
  ["command", { args: "--replay" }, [], ["OPENAI_API_KEY"]],
  ["stubbed", undefined, [], []],
  ["coding-agent", { args: "--replay" }, [], ["ANTHROPIC_API_KEY"]],
])(
  "the workflow of %s checks pull requests with the inputs %j, and gives keys to live runs alone",
  (recipe, inputs, ...keys) => {
    const repo = project();
    stamp(repo, recipe);
    const { on, permissions, jobs } = parse(repo.read(WORKFLOW));
    const { steps } = jobs["pull-request"];
    const check = steps.find(({ id }) => id === "agentprdiff");
    expect(check.with).toEqual(inputs);
    expect([check, jobs.live.steps.at(-3)].map(({ env = {} }) => Object.keys(env))).toEqual(keys);
    expect(steps[0].with["fetch-depth"]).toBe(0);
    expect(on.schedule).toHaveLength(1);
    expect([permissions, jobs.live.permissions]).toEqual([{ contents: "read" }, undefined]);
  },
);

test.skipIf(!programFor("the check of scaffolded workflows", "actionlint"))("every workflow passes actionlint", () => {
  const action = readFileSync(join(CHECKOUT, "action.yml"));
  const repo = project({ "node_modules/agentprdiff/action.yml": action, "yarn/yarn.lock": "" });
  repo.commit();
  for (const recipe of RECIPE_NAMES) stamp(repo, recipe, { dir: recipe });
  stamp(repo, "stubbed", { dir: "yarn", root: "evals: #1" });
  for (const dir of [...RECIPE_NAMES, "yarn"]) {
    repo.write({ [`.github/workflows/${dir}.yml`]: repo.read(`${dir}/${WORKFLOW}`) });
  }
  expect(execFileSync("actionlint", { cwd: repo.dir, encoding: "utf8" })).toBe("");
});
