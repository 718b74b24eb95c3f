import { expect, test } from "vitest";
import { refundAgent, runnerProject } from "../support/test-runners.js";

test("vitest -u records a matcher, whose agent makes its client as it loads, and it then replays with no key", async () => {
  const app = await runnerProject("vitest", {
    "agent.js": refundAgent(),
    "a.test.js": `import "agentprdiff/vitest";
      import { expect, test } from "vitest";
      import { agent } from "./agent.js";
      test("refunds", () => expect(() => agent("A1")).toMatchAgentBaseline(), 60_000);`,
  });
  const recorded = await app.live(["-u"]);
  expect([recorded.code, app.baselines()], recorded.all).toEqual([0, ["a.test.js/refunds.json"]]);
  expect(app.traffic()).toEqual({ model: 1, shop: ["POST /refunds"] });

  const replayed = await app.replay([], { CI: "true" });
  expect(replayed.statuses, replayed.all).toEqual({ refunds: "passed" });
  expect(app.traffic()).toEqual({ model: 0, shop: [] });
});
