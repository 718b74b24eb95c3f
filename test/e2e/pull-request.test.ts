import { expect, test } from "vitest";
import { computeVerdict } from "../../src/compare/verdict.js";
import { lastRun, SUITE_KINDS } from "../../src/engine/saved-runs.js";
import { loadCheckView } from "../../src/report/check-view.js";
import { renderMarkdown } from "../../src/report/markdown/index.js";
import { madeUpConversations, pullRequest, REBOOKED_UNLIKE, realConversations } from "../support/pull-request.js";
import { expectReviewable } from "../support/reviewable.js";
import { describeShared } from "../support/shared.js";

describeShared("one line added to the prompt of 52 real conversations", "trajectories/airline", (dir) => {
  // Rewording every reply only adds to both reports, so this is the harder case.
  test("is read at a glance in a live check, a record, and a replay against the base", async () => {
    const { app } = await pullRequest(realConversations(dir), { reword: true });
    const commands = { check: 0, "record --reason Faster": 0, "check --replay --base main": 1 };
    for (const [command, exit] of Object.entries(commands)) {
      const { code, all } = await app.run(command);
      expect(code, all).toBe(exit);
      const view = await loadCheckView(computeVerdict(lastRun(app.path(".agentprdiff"), SUITE_KINDS)), {});
      expectReviewable({ terminal: all, markdown: renderMarkdown(view) });
      expect(all).toContain("1 prompt edit · 2 cases act differently · 50 act the same");
    }
  }, 600_000);
});

test("accept --interactive takes one group, turns down another, and splits a third", async () => {
  const rebooked = [...REBOOKED_UNLIKE, "task-22-trial-0"];
  const { app } = await pullRequest(madeUpConversations(10), { rebooked });
  app.commit("Edit the prompt");
  await app.run("check");
  const { stdout } = await app.run("accept -i --reason Faster", { input: "n\ny\ne\nn\ny\nq\n" });
  expect(stdout).toMatch(/1 of 3\n.*task-10[\s\S]*2 of 3\n2 cases\n[\s\S]*3 of 3\n7 cases\n[\s\S]*4 of 9\n.*task-31/);
  expect(app.status().match(/(?<=baselines\/airline\/)task-\d+/g)).toEqual(["task-06", "task-22", "task-31"]);

  const rest = await app.run("accept --skip task-06,task-22,task-31");
  expect(rest.stdout).toMatch(/^1 prompt edit · 1 case acts differently · 6 act the same\n[\s\S]*7 baselines written/);
  const { report } = await app.report("check --replay --base main");
  expect(report.cases.filter(({ regressed }) => regressed).map((one) => one.case_name)).toEqual(["task-10-trial-0"]);
});
