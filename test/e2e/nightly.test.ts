import { cpSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { BIN, CHECKOUT, project, scratchDir } from "../support/project.js";
import { suiteFile } from "../support/suites.js";

test("the nightly example is green for a month, catches the loss only with its history, accepts it, and blames a line", async () => {
  const { code, all } = await project().run([join(CHECKOUT, "examples/nightly-catch/demo.mjs")], {
    command: [process.execPath],
  });
  expect(all).toContain("30 of 30 nights were green, and git status is clean.");
  expect(all).toMatch(/Night \d+: red.*earlier runs.*without the history: green.*The next night: green/s);
  expect(all).toMatch(/agentprdiff blame.*1 of the edit's 4 parts breaks routing\/password.*prompt\.md:7/s);
  expect(code).toBe(0);
}, 600_000);

test("the scaffolded workflow keeps red nights and nights that overlap, and pull requests get them", async () => {
  const repo = project();
  await repo.run("scaffold demo --recipe stubbed");
  const { jobs } = parse(repo.read(".github/workflows/agentprdiff.yml"));
  const body =
    'repeats: 5, agent: () => env.ANSWER ?? "yes", cases: [{ name: "a", input: "x", expect: [t.contains("yes")] }]';
  repo.write({ "one.js": suiteFile(body) });
  await repo.run("record one.js");
  repo.commit();
  const remote = join(scratchDir(), "remote.git");
  repo.git("clone", "-q", "--bare", ".", remote);

  /** Starts a job in a fresh shallow clone, with no git identity. `step` runs one of its steps as GitHub's bash would. */
  function startJob(name) {
    const [clone, temp] = [join(scratchDir(), "clone"), scratchDir()];
    repo.git("clone", "-q", "--depth", "1", `file://${remote}`, clone);
    const shell = async (script, env) => {
      writeFileSync(join(temp, "step.sh"), `unset \${!GIT_AUTHOR@} \${!GIT_COMMITTER@}\ncd "$CLONE"\n${script}`);
      return repo.run([join(temp, "step.sh")], {
        command: ["bash", "-e"],
        env: { CLONE: clone, RUNNER_TEMP: temp, TOKEN: "t", ...env },
      });
    };
    const step = async (title) => {
      const { code, all } = await shell(jobs[name].steps.find((one) => one.name?.startsWith(title)).run);
      expect(code, all).toBe(0);
    };
    const check = (flags, env) =>
      shell(`"$NODE" "$BIN" check one.js ${flags}`, { NODE: process.execPath, BIN, ...env });
    return { temp, step, check };
  }
  async function night(env, flags = "") {
    const job = startJob("live");
    await job.step("Fetch");
    const { code } = await job.check(flags, env);
    await job.step("Pack");
    return { code, bundle: join(job.temp, "evidence.bundle") };
  }
  async function save(...nights) {
    const job = startJob("save-history");
    for (const [at, { bundle }] of nights.filter(({ bundle }) => existsSync(bundle)).entries()) {
      mkdirSync(join(job.temp, `evidence/${at}`), { recursive: true });
      cpSync(bundle, join(job.temp, `evidence/${at}/evidence.bundle`));
    }
    await job.step("Push");
  }

  await save(await night({}, "--model other"));
  const [first, rival] = [await night(), await night()];
  await save(first);
  await save(rival);
  const [red, shard] = [await night({ ANSWER: "no" }), await night()];
  expect(red.code).toBe(1);
  await save(red, shard);

  const pull = startJob("pull-request");
  await pull.step("Fetch");
  expect((await pull.check("--base origin/main")).all).toMatch(/4\s+earlier\s+runs/);
  expect(jobs["save-history"]).toMatchObject({
    if: expect.stringContaining("!cancelled()"),
    permissions: { contents: "write" },
  });
  expect(JSON.stringify(jobs["save-history"])).not.toMatch(/npm|npx|secrets/);
});
