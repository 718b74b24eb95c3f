import { execFileSync } from "node:child_process";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { outcomesOf } from "../support/in-process.js";
import { scrubbedEnv } from "../support/project.js";
import { ADDED_LINE, madeUpConversations, pullRequestInProcess, realConversations } from "../support/pull-request.js";
import { describeShared } from "../support/shared.js";

/** Records the pull request, and returns what git then shows of the baselines. */
async function recordEdit(conversations) {
  const { root, record, check, model } = await pullRequestInProcess(conversations, { freshIds: true });
  const git = (...args) => execFileSync("git", args, { cwd: root, env: scrubbedEnv(root), encoding: "utf8" });
  const storedBytes = () =>
    ["baselines/airline", "recordings/airline"]
      .flatMap((folder) => readdirSync(join(root, folder)).map((file) => statSync(join(root, folder, file)).size))
      .reduce((sum, size) => sum + size);
  const sizes = [storedBytes()];
  git("init", "-q");
  git("add", "-A");
  git("commit", "-qm", "Record");
  await record();
  sizes.push(storedBytes());
  git("add", "-A");
  const sent = model.requests.length;
  expect(new Set(outcomesOf(await check({ replay: true })))).toEqual(new Set(["pass"]));
  expect(model.requests.length).toBe(sent);
  const diff = git("diff", "--cached", "--", "baselines");
  expect(diff.split("\n").filter((line) => line.includes(ADDED_LINE))).toEqual([`+${ADDED_LINE}`]);
  expect(diff).toMatch(/^diff .*\nsimilarity index \d+%\nrename from baselines\/airline\/@system-/);
  return { diff, sizes };
}

test("git shows a prompt's edit first and once, and one hunk for a case that acts as before", async () => {
  const { diff } = await recordEdit(madeUpConversations(4));
  const ofCase = (name) => diff.split(/^diff /m).find((part) => part.includes(name));
  expect(ofCase("task-30").match(/^@@/gm)).toHaveLength(1);
  expect(ofCase("task-30").match(/^\+ /gm).length).toBeLessThanOrEqual(6);
  expect(ofCase("task-30")).not.toContain("call_");
  expect(ofCase("task-06")).toMatch(/^\+ +"cabin": "business"$/m);
});

describeShared("the pull request on real conversations", "trajectories/airline", (dir) => {
  test("has a diff under 100 KB, and files of at most twice the conversations' size", async () => {
    const conversations = realConversations(dir);
    const { diff, sizes } = await recordEdit(conversations);
    expect(Buffer.byteLength(diff)).toBeLessThan(100_000);
    expect(Math.max(...sizes)).toBeLessThanOrEqual(2 * Buffer.byteLength(JSON.stringify(conversations)));
  });
});
