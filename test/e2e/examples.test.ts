import { describe, expect, test } from "vitest";
import { exampleProject } from "../support/examples.js";

describe("the support agent", () => {
  const SUITE = "examples/support-agent/suite.ts";
  const ALL_PASS = { refund: "pass", order_status: "pass", return_policy: "pass" };
  const clone = () => exampleProject("support-agent", "support", { packages: ["openai"] });

  test("passes with no key, live and replayed, and recording it again changes no file", async () => {
    const repo = clone();
    for (const flags of ["--strict", "--replay --strict"]) {
      expect(await repo.report(`check ${SUITE} ${flags}`)).toMatchObject({ code: 0, outcomes: ALL_PASS });
    }
    expect((await repo.run(`record ${SUITE}`)).code).toBe(0);
    expect(repo.status()).toBe("");
  });

  test("is caught in each of its seven breaks, with the cause named", async () => {
    const causes = {
      output: "First divergence: output, line 1",
      "tool-added": "First divergence: step 8: call to `send_coupon` added",
      "tool-removed": "First divergence: step 4: call to `check_policy` removed",
      "tools-reordered": "First divergence: step 4: `refund` moved before `check_policy`",
      cost: "First divergence: call 1: model gpt-4o-mini → gpt-4o",
      argument: "First divergence: step 6: `refund.amount` 79.99 → 7999",
      latency: "latency_lt_ms(6000)  pass → fail",
    };
    const repo = clone();
    const check = (BREAK) => repo.run(`check ${SUITE}`, { env: { BREAK } });
    // It mostly waits, so the others run meanwhile.
    const slow = check("latency");
    for (const [name, cause] of Object.entries(causes)) {
      const result = await (name === "latency" ? slow : check(name));
      expect(result, name).toMatchObject({ code: 1, stdout: expect.stringContaining(cause) });
    }
  });

  test("refuses a break that it doesn't know", async () => {
    const result = await clone().run(`check ${SUITE}`, { env: { BREAK: "typo" } });
    expect(result).toMatchObject({ code: 2, all: expect.stringContaining("BREAK takes one of output,") });
  });
});

describe("the random agent", () => {
  const SUITE = "examples/random-agent/suite.ts";
  const clone = () => exampleProject("random-agent", "triage");

  test("stays green on noise, though trials fail, and recording it again changes no file", async () => {
    const repo = clone();
    const seen = new Set();
    for (const SEED of ["1", "2", "3"]) {
      const { code, outcomes } = await repo.report(`check ${SUITE} --strict`, { env: { SEED } });
      expect(code).toBe(0);
      for (const outcome of Object.values(outcomes)) seen.add(outcome);
    }
    expect(seen).toEqual(new Set(["pass", "flaky"]));
    expect((await repo.run(`record ${SUITE}`)).code).toBe(0);
    expect(repo.status()).toBe("");
  });

  test("goes red on the one case that broke", async () => {
    const { code, outcomes, stdout } = await clone().report(`check ${SUITE}`, {
      env: { SEED: "1", BREAK: "one-case" },
    });
    expect(code).toBe(1);
    expect(Object.keys(outcomes).filter((name) => outcomes[name] === "regression")).toEqual(["refund"]);
    expect(stdout).toContain("passed 10/10, now 0/");
  });

  test("goes red on a loss that is spread over all cases", async () => {
    const { code } = await clone().run(`check ${SUITE} -n 5`, { env: { SEED: "1", BREAK: "everywhere" } });
    expect(code).toBe(1);
  });
});
