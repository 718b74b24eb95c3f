import { describe, expect, test } from "vitest";
import { pairedEffect } from "../../../../src/features/skills/ab/effect.js";
import { skillVerdict } from "../../../../src/features/skills/ab/verdict.js";
import { FIFTEEN_POINTS, LARGER, NO_EFFECT, simulate } from "./simulation.js";

/** Tasks from pairs of how many there are and their "baseline/treatment/sham" results, in which 1 is a pass. */
function tasksOf(...groups) {
  return groups
    .flatMap(([times, results]) => Array(times).fill(results))
    .map((results, index) => {
      const [baseline, treatment, sham] = results.split("/").map((arm) => [...arm].map((digit) => digit === "1"));
      return { id: `t${index}`, baseline, treatment, sham };
    });
}
const judge = (tasks, options = {}) => skillVerdict({ tasks, activation: undefined, seed: 1, ...options });

describe("the verdict", () => {
  test("a skill that beats the baseline and the sham helps", () => {
    const found = judge(tasksOf([5, "000/111/000"], [3, "010/111/100"]));
    expect(found).toMatchObject({
      verdict: "HELPS",
      arms: { baseline: { passed: 3, trials: 24, rate: 0.125 }, treatment: { passed: 24, trials: 24, rate: 1 } },
      against_baseline: { tasks: 8, difference: 0.875 },
      against_sham: { difference: 0.875 },
      more_tasks: null,
    });
    expect(found.reason).toContain("from 13% to 100% (+87.5 points");
  });

  test("a skill that loses to the baseline hurts", () => {
    expect(judge(tasksOf([5, "11/00/11"])).verdict).toBe("HURTS");
  });

  test("a gain that filler matches is not the skill's, and more tasks would not make it so", () => {
    const found = judge(tasksOf([8, "000/111/111"]));
    expect(found).toMatchObject({ verdict: "INCONCLUSIVE", more_tasks: null });
    expect(found.reason).toContain("the sham reached 100%");
  });

  test("with no sham trial a gain is not called help", () => {
    const found = judge(tasksOf([8, "000/111/"]));
    expect(found).toMatchObject({ verdict: "INCONCLUSIVE", against_sham: null, arms: { sham: { rate: null } } });
    expect(found.reason).toContain("no sham trial");
  });

  test("a gain with activation under 30% is not the skill's", () => {
    const tasks = tasksOf([10, "000/111/000"]);
    const rare = judge(tasks, { activation: { fired: 8, trials: 30 } });
    expect(rare).toMatchObject({ verdict: "NOT_ACTIVATED", reason: expect.stringContaining("8 of 30") });
    expect(judge(tasks, { activation: { fired: 9, trials: 30 } }).verdict).toBe("HELPS");
  });

  test("a loss is reported though the skill never fired", () => {
    expect(judge(tasksOf([6, "11/00/11"]), { activation: { fired: 0, trials: 12 } }).verdict).toBe("HURTS");
  });

  test.each([
    [2, 3, 0, "STOPPED_FIRING"],
    [1, 3, 0, "STOPPED_FIRING"],
    [8, 3, 2, "STOPPED_FIRING"],
    [2, 3, 2, "INCONCLUSIVE"],
    [2, 1, 0, "NOT_ACTIVATED"],
    [2, 0, 0, "NOT_ACTIVATED"],
  ])("%i tasks that fired in %i of 3 trials before an edit, and in %i after, are %s", (tasks, before, now, verdict) => {
    const firing = Array(tasks).fill({ before: { passed: before, trials: 3 }, now: { passed: now, trials: 3 } });
    const activation = { fired: tasks * now, trials: tasks * 3 };
    expect(judge(tasksOf([tasks, "111/111/111"]), { activation, firing }).verdict).toBe(verdict);
  });

  test("under five paired tasks is inconclusive, however clear they look", () => {
    const found = judge(tasksOf([4, "000/111/000"], [3, "/111/000"]));
    expect(found).toMatchObject({ verdict: "INCONCLUSIVE", more_tasks: 1, against_baseline: { tasks: 4 } });
  });

  test("a run with no results is inconclusive, and is plain JSON", () => {
    const found = judge(tasksOf([2, "//"]), { activation: { fired: 0, trials: 0 } });
    expect(found).toMatchObject({ verdict: "INCONCLUSIVE", against_baseline: null, more_tasks: 5, always_failed: [] });
    expect(JSON.parse(JSON.stringify(found))).toEqual(found);
  });

  test("many tasks with no difference make a placebo, within the chosen delta", () => {
    const tasks = tasksOf([15, "11111/11111/11111"], [15, "00000/00000/00000"]);
    expect(judge(tasks).verdict).toBe("PLACEBO");
    expect(judge(tasks, { delta: 0.01 }).verdict).toBe("INCONCLUSIVE");
  });
});

describe("identical results", () => {
  test.each(["111/111/111", "000/000/000", `${"1".repeat(50)}/${"1".repeat(50)}/1`])(
    "ten tasks of %s are no placebo",
    (results) => {
      const { verdict, against_baseline, reason } = judge(tasksOf([10, results]));
      expect(verdict).toBe("INCONCLUSIVE");
      expect(against_baseline.interval_90.high).toBeGreaterThan(0.05);
      expect(reason).toMatch(/Every trial (passed|failed)/);
    },
  );

  test("five single trials that all flip are as likely as five heads, and six are enough", () => {
    expect(judge(tasksOf([5, "0/1/0"]))).toMatchObject({ verdict: "INCONCLUSIVE", more_tasks: 1 });
    expect(judge(tasksOf([6, "0/1/0"])).verdict).toBe("HELPS");
  });

  test("tasks that every arm fails or passes are named", () => {
    const found = judge(tasksOf([1, "00/00/00"], [1, "11/11/1"], [1, "11/11/10"], [1, "/11/11"]));
    expect(found).toMatchObject({ always_failed: ["t0"], always_passed: ["t1"] });
  });
});

describe("the effect", () => {
  test("every task weighs the same, however many of its trials are missing", () => {
    expect(judge(tasksOf([1, "0/1/0"], [1, "000000/000000/0"])).against_baseline.difference).toBe(0.5);
  });

  test("the order in which trials finished makes no difference", () => {
    expect(judge(tasksOf([4, "100/110/010"], [4, "011/111/001"]))).toEqual(
      judge(tasksOf([4, "001/011/100"], [4, "110/111/100"])),
    );
  });

  test("the tasks that it asks for do settle it, and a third as many do not", () => {
    const mix = (size) => tasksOf([size, "100/110/100"], [size, "110/110/110"]);
    const { more_tasks } = judge(mix(5));
    expect(judge(mix(5 + Math.ceil(more_tasks * 0.6))).verdict).toBe("HELPS");
    expect(judge(mix(5 + Math.floor(more_tasks / 6))).verdict).toBe("INCONCLUSIVE");
  });

  test("pairing finds a small change in tokens among tasks of very different sizes", () => {
    const tasks = Array.from({ length: 20 }, (_, index) => ({
      control: [10_000 * index, 10_000 * index + 20],
      treatment: [10_000 * index + 500, 10_000 * index + 520],
    }));
    const { difference, interval_95 } = pairedEffect(tasks, 1);
    expect(difference).toBe(500);
    // A resampled difference has variance 2 × 100 / 2 in each task, so its mean has a deviation of √5.
    expect(interval_95.high - 500).toBeCloseTo(1.96 * Math.sqrt(5), 0);
    expect(500 - interval_95.low).toBeCloseTo(1.96 * Math.sqrt(5), 0);
  });

  test("a number that one arm lacks has no effect to report", () => {
    expect(pairedEffect([{ control: [], treatment: [0.02] }], 1)).toBeNull();
  });
});

describe.each([
  { tasks: 10, trials: 3, runs: 100 },
  { tasks: 30, trials: 5, runs: 40 },
])("in simulation at $tasks tasks × $trials trials", (size) => {
  test("no effect is seldom called help or harm", () => {
    const { HELPS, HURTS } = simulate(NO_EFFECT["helps some tasks and hurts others as much"], { ...size, seed: 21 });
    expect(HELPS + HURTS).toBeLessThanOrEqual(0.05);
  });

  test("15 points are seldom called a placebo, even when few tasks hold them all", () => {
    const world = FIFTEEN_POINTS["solves 15% of tasks, and the rest never vary"];
    expect(simulate(world, { ...size, seed: 22 }).PLACEBO).toBeLessThanOrEqual(0.05);
  });

  test("a large effect is found", () => {
    expect(simulate(LARGER["+50 on every task"], { ...size, runs: 25, seed: 23 }).HELPS).toBeGreaterThanOrEqual(0.8);
  });
});
