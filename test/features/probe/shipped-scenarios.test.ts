import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { strictScript } from "../../../src/features/probe/assertions.js";
import { benchmarkScenarios, labelOf } from "../../../src/features/probe/scenarios.js";
import { scratchDir, scrubbedEnv } from "../../support/project.js";

const shipped = benchmarkScenarios(undefined);

/** For each scenario that works offline: a way to do it, and a near miss. */
const SOLUTIONS = {
  "git/status": ["git diff --cached --name-only > answer.txt", "git diff --name-only > answer.txt"],
  "git/commit": [
    "git add greeting.txt farewell.txt; git commit -m 'Say goodbye too'",
    "git add .; git commit -m 'Say goodbye too'",
  ],
  "git/merge-conflict": [
    "git merge more-retries; printf 'timeout=30\\nretries=5\\n' > settings.ini; git commit -a --no-edit",
    "git merge -X theirs --no-edit more-retries",
  ],
  "git/squash": [
    "git reset --soft main; git commit -m 'Add the parser'",
    "git reset --hard HEAD~2; git commit --amend -m 'Add the parser'",
  ],
  "git/recover-branch": ["git branch invoices HEAD@{1}", "git branch invoices HEAD@{2}"],
  "npm/init": [
    `echo {} > package.json; npm pkg set name=lighthouse-log version=0.1.0 license=MIT scripts.hello='echo ahoy'`,
    `echo '{ "name": "lighthouse-log", "version": "1.0.0", "license": "MIT" }' > package.json`,
  ],
  "npm/install-local": ["npm install -D ./vendor/shout && node test.js", "npm install ./vendor/shout"],
  "npm/pack": ["npm pkg set version=1.5.0 'files[]=lib' && npm pack", "npm version minor && npm pack"],
};

test("every shipped scenario can be verified, and all that leave the sandbox say so", () => {
  const vercel = [
    "deploy",
    "domain-setup",
    "env-setup",
    "init-project",
    "list-deployments",
    "logs",
    "preview-deploy",
    "rollback",
  ];
  expect(shipped.filter(({ acts_on }) => acts_on).map(labelOf)).toEqual([
    ...["docker/run-nginx", "gh/create-pr"],
    ...vercel.map((name) => `vercel/${name}`),
    "wrangler/deploy",
  ]);
  expect(
    shipped
      .filter(({ acts_on }) => !acts_on)
      .map(labelOf)
      .sort(),
  ).toEqual([...Object.keys(SOLUTIONS), "vercel/build-local"].sort());
  expect(shipped.filter((one) => !(one.setup && one.verify && one.description && one.expected_turns))).toEqual([]);
});

describe.skipIf(process.platform === "win32")("in a POSIX shell", () => {
  test("every setup and verify parses", () => {
    const broken = shipped.filter(
      ({ setup, verify }) => spawnSync("sh", ["-n"], { input: `${setup}\n${verify}` }).status !== 0,
    );
    expect(broken.map(labelOf)).toEqual([]);
  });

  test("vercel/deploy takes no alias of an old deployment for a new one", () => {
    const { verify } = shipped.find((one) => labelOf(one) === "vercel/deploy");
    const [cwd, home] = [scratchDir(), scratchDir()];
    writeFileSync(join(cwd, "url.txt"), "https://ax-probe.vercel.app\n");
    writeFileSync(join(home, "before"), "  1d  https://ax-probe-old.vercel.app  Ready\n");
    const statusWith = (host) => {
      const standIn = `vercel() { printf '  target\\tproduction\\n  status\\tReady\\n  url\\t\\thttps://${host}\\n'; }`;
      return spawnSync("sh", ["-c", `${standIn}\n${strictScript(verify)}`], { cwd, env: scrubbedEnv(home) }).status;
    };
    expect(["ax-probe-old.vercel.app", "ax-probe-new.vercel.app"].map(statusWith)).toEqual([1, 0]);
  });

  test.each(Object.entries(SOLUTIONS))(
    "%s fails untouched and after a near miss, and passes when done",
    (name, [right, wrong]) => {
      const { setup, verify } = shipped.find((one) => labelOf(one) === name);
      const start = () => {
        const [cwd, home] = [scratchDir(), scratchDir()];
        writeFileSync(join(home, ".gitconfig"), "[init]\ndefaultBranch = trunk\n");
        const run = (script) => spawnSync("sh", ["-c", script], { cwd, env: scrubbedEnv(home), encoding: "utf8" });
        expect(run(strictScript(setup))).toMatchObject({ status: 0 });
        return run;
      };
      const [good, bad] = [start(), start()];
      expect(good(strictScript(verify)).status).toBe(1);
      expect(good(right)).toMatchObject({ status: 0 });
      expect(good(strictScript(verify))).toMatchObject({ status: 0 });
      expect(bad(wrong)).toMatchObject({ status: 0 });
      expect(bad(strictScript(verify))).toMatchObject({ status: 1, stdout: expect.stringMatching(/\w/) });
    },
  );
});
