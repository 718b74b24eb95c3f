import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { RECIPE_NAMES } from "../../src/features/scaffold/recipes.js";
import { scaffold, scaffoldWorkflow } from "../../src/features/scaffold/scaffold.js";
import { runAction } from "../support/action.js";
import { IS_POSIX } from "../support/platforms.js";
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

const INSTALLED = { "package.json": '{ "devDependencies": { "agentprdiff": "0.1.0" } }' };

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
  expect(made.stdout).toMatch(
    /Next:\n {2}npm pack .*npm install -D \.\/agentprdiff-.*record suites\/demo.ts.*git add.*agentprdiff check/s,
  );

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
  for (const recipe of recipes) await stamp(repo, recipe);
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
  for (const recipe of RECIPE_NAMES) await stamp(repo, recipe);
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
  expect(second.stdout).not.toContain("note: the workflow has");
  expect(repo.read("suites/class.ts")).toContain('"./_eval_agent.js"');
  const again = await repo.run("scaffold demo --recipe anthropic");
  expect([again.code, listed(again.stdout, "skip")]).toEqual([0, SIX_FILES]);
  expect(repo.status()).toBe("?? suites/class.ts\n?? suites/class_cases.md\n");
});

test("another recipe gets helpers of its own, and is told what the workflow lacks for it", async () => {
  const repo = project(INSTALLED);
  await stamp(repo, "sync-openai");
  const { notes } = await stamp(repo, "coding-agent");
  expect(repo.read("suites/coding_agent.ts")).toMatch(/_eval_agent_coding_agent\.js.*\n.*_stubs_workspace\.js/);
  expect(notes).toEqual([expect.stringContaining("secrets.ANTHROPIC_API_KEY")]);
  expect((await stamp(repo, "stubbed")).notes).toEqual([
    expect.stringMatching(/skips this suite.*npx --no -- agentprdiff check suites\/stubbed.ts --base /),
  ]);
  expect((await stamp(repo, "coding-agent")).files.filter(({ isNew }) => isNew)).toEqual([]);
});

test("a helper that the user wrote is left alone, and the new suite still runs", async () => {
  const repo = project({ "suites/_eval_agent.ts": "export const mine = 1;\n", "suites/_stubs.ts": "" });
  await stamp(repo, "stubbed", { name: "default" });
  expect(outcomesOf(await repo.report("record"))).toEqual(allAre("new", ["default"]));
  expect(repo.read("suites/_eval_agent.ts")).toBe("export const mine = 1;\n");
});

test("the config's root is the folder to commit, and needs no flag", async () => {
  const repo = project({ "agentprdiff.config.mjs": 'export default { root: "evals" };' });
  const { stdout } = await repo.run("scaffold demo --recipe stubbed");
  expect(stdout).toContain("record suites/demo.ts\n  git add suites evals .github ");
});

test("--dir, --root and the project's package manager reach the next commands and the workflow", async () => {
  const repo = project({ ...INSTALLED, "pnpm-lock.yaml": "", "node_modules/agentprdiff/package.json": "{}" });
  repo.commit();
  const { stdout } = await repo.run(["--root", "my evals", "scaffold", "demo", "--dir", "apps/my bot"]);
  const workflow = ".github/workflows/agentprdiff-apps-my-bot.yml";
  expect(listed(stdout, "new")).toEqual([...SIX_FILES.slice(0, -1).map((file) => `apps/my bot/${file}`), workflow]);
  expect(stdout).toContain("  cd 'apps/my bot'\n  pnpm add openai\n");
  expect(stdout).toContain("  pnpm exec agentprdiff record suites/demo.ts --root 'my evals'\n");
  expect(repo.read("apps/my bot/suites/README.md")).toContain("pnpm exec agentprdiff check");
  const { live, "pull-request": pull } = parse(repo.read(workflow)).jobs;
  const folder = { "working-directory": "apps/my bot" };
  expect(pull.steps.at(-2)).toMatchObject({ uses: "./node_modules/agentprdiff", with: folder });
  expect(live.defaults).toEqual({ run: folder });
  expect(live.steps.slice(-4, -2)).toMatchObject([
    { run: expect.stringContaining("pnpm install"), "working-directory": "." },
    { run: "pnpm exec agentprdiff check --root 'my evals'" },
  ]);
});

test.each([
  [["My-Agent"], /is not a valid suite name.*'my_agent'/],
  [[], /needs a NAME for the new suite, or --workflow/],
  [["demo", "--workflow"], /--workflow writes no suite/],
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
  async (recipe, inputs, ...keys) => {
    const repo = project();
    await stamp(repo, recipe);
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

/** Returns the steps between the history's fetch and the check, as their actions and scripts. */
async function setupOf(files) {
  const repo = project({ ...INSTALLED, ...files });
  await scaffoldWorkflow({ dir: repo.dir, root: undefined });
  const { steps } = parse(repo.read(WORKFLOW)).jobs["pull-request"];
  return steps
    .slice(2, -2)
    .map((step) => step.run ?? `${step.uses} ${Object.values(step.with ?? {})}`)
    .join("\n");
}

const BUILDS = { "package.json": '{ "scripts": { "build": "tsc" } }' };
const STACKS = [
  [{}, /^actions\/setup-node\S+ 22,false\nnpm ci$/],
  [{ ".nvmrc": "24" }, /setup-node\S+ \.nvmrc/],
  [{ "bun.lock": "" }, /setup-bun.*\nbun install --frozen-lockfile$/],
  [{ "bun.lockb": "", "yarn.lock": "" }, /bun install/],
  [{ "yarn.lock": "# yarn lockfile v1" }, /false\ncorepack enable && yarn install --frozen-lockfile$/],
  [{ "yarn.lock": "__metadata:\n" }, /LINKER=node-modules >> "\$GITHUB_ENV"\n.*yarn install --immutable$/],
  [{ "package.json": '{ "devDependencies": { "agentprdiff": "github:a/b" } }' }, /npm ci --allow-git=root$/],
  [{ "uv.lock": "", "requirements.txt": "" }, /setup-uv.*\nuv sync --locked\n.*\.venv\/bin" >> "\$GITHUB_PATH"$/],
  [{ "poetry.lock": "" }, /setup-python\S+ 3\.x\n.*poetry install/s],
  [{ "requirements.txt": "", ".python-version": "3.12" }, /\.python-version\n.*pip install -r requirements/s],
  [{ "pyproject.toml": "[project]\n" }, /pip install -e \./],
  [{ "pyproject.toml": "[tool.ruff]\n" }, /npm ci$/],
  [{ ...BUILDS, "suites/a.ts": 'command(["node", "dist/index.js"])' }, /npm ci\nnpm run build$/],
  [{ ...BUILDS, "suites/a.ts": 'import "../src/agent.js"' }, /npm ci$/],
];

test.each(STACKS)("the workflow installs a project that has %j", async (files, steps) => {
  expect(await setupOf(files)).toMatch(steps);
});

test("--workflow writes no suite, names the keys of .env without their values, and keeps node_modules out of git", async () => {
  const repo = project({ ...INSTALLED, ".gitignore": ".env", ".env": "GROQ_API_KEY=gsk-0123456789abcdef\n" });
  repo.commit();
  repo.write({ "node_modules/a/index.js": "" });
  const { code, all } = await repo.run("scaffold --workflow");
  await repo.run("scaffold --workflow");
  expect([code, repo.status()]).toEqual([0, " M .gitignore\n?? .github/\n"]);
  expect(repo.read(".gitignore")).toBe(".env\nnode_modules/\n");
  const live = parse(repo.read(WORKFLOW)).jobs.live.steps.at(-3);
  expect([live.run, Object.keys(live.env)]).toEqual(["npx --no -- agentprdiff check", ["GROQ_API_KEY"]]);
  expect(all).toContain("Next:\n  npx agentprdiff record\n  git add .agentprdiff .github package.json");
  expect(all + repo.read(WORKFLOW)).not.toContain("gsk-");
});

test.runIf(IS_POSIX).each([
  ["a tarball outside the project", "npm pack ../clone --pack-destination .. && npm install -D ../agentprdiff-*.tgz"],
  ["a clone's folder", "npm install -D ../clone"],
  ["a tarball that git ignores", "npm pack ../clone && npm install -D ./agentprdiff-*.tgz"],
])("after an install from %s, the next commands give a fresh clone the action", async (_, install) => {
  const { name, version } = JSON.parse(readFileSync(join(CHECKOUT, "package.json"), "utf8"));
  // The package has no dependencies here, so that npm needs no registry.
  const repo = project({
    "../clone/package.json": JSON.stringify({ name, version }),
    "../clone/action.yml": "",
    ".gitignore": "node_modules\n*.tgz\n",
    ".agentprdiff/baselines/a.json": "{}",
  });
  repo.commit();
  const shell = async (script, cwd = ".") => {
    const env = { npm_config_offline: "true", npm_config_update_notifier: "false", npm_config_audit: "false" };
    const { code, all } = await repo.run([script], { command: ["sh", "-ec"], cwd, env });
    expect(code, all).toBe(0);
  };
  await shell(install);
  const { stdout } = await repo.run("scaffold --workflow");
  await shell(`${stdout.split("Next:\n")[1]}\ngit commit -qm Adopt\nrm -rf ../clone ../*.tgz ../home/.npm`);

  repo.git("clone", "-q", ".", "../fresh");
  const [installStep, action] = parse(repo.read(`../fresh/${WORKFLOW}`)).jobs["pull-request"].steps.slice(-3);
  await shell(installStep.run, "../fresh");
  expect(repo.exists(`../fresh/${action.uses}/action.yml`)).toBe(true);
});

test.runIf(IS_POSIX)(
  "nothing that ships tells a user to install agentprdiff by name, which would get another's package",
  () => {
    const byName = "(npm (install|i)|(pnpm|yarn|bun) add)( -[-a-zA-Z]+)* agentprdiff(@latest|[^-@/a-z]|$)";
    const { stdout, status } = spawnSync("grep", ["-rnE", byName, "src", "templates", "docs"], {
      cwd: CHECKOUT,
      encoding: "utf8",
    });
    expect([stdout, status]).toEqual(["", 1]);
  },
);

test.skipIf(!programFor("the check of scaffolded workflows", "actionlint"))(
  "every workflow passes actionlint",
  async () => {
    const repo = project({ "node_modules/agentprdiff/action.yml": readFileSync(join(CHECKOUT, "action.yml")) });
    repo.commit();
    for (const recipe of RECIPE_NAMES) await stamp(repo, recipe, { dir: recipe });
    await stamp(repo, "stubbed", { root: "evals: #1" });
    for (const [at, [files]] of STACKS.entries()) {
      for (const [file, text] of Object.entries(files)) repo.write({ [`stack ${at}/${file}`]: text });
      await scaffoldWorkflow({ dir: repo.path(`stack ${at}`), root: undefined });
    }
    expect(repo.list(".github/workflows")).toHaveLength(RECIPE_NAMES.length + STACKS.length + 1);
    expect(execFileSync("actionlint", { cwd: repo.dir, encoding: "utf8" })).toBe("");
  },
);
