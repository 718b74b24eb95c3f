import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { createProgress } from "../../src/report/progress.js";
import { aCase, aTrial } from "../support/runs.js";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function watch(names, streamFields = {}, env = {}) {
  const writes = [];
  const stream = { write: (text) => writes.push(text), ...streamFields };
  const progress = createProgress(stream, env);
  const cases = names.map((name) => aCase(name, { baseline: undefined, trials: [] }));
  progress.planned(cases);
  const end = (run, outcome) => {
    progress.trialEnded(run, aTrial({ trace: {} }));
    progress.caseEnded({ run, outcome });
  };
  return { writes, stream, progress, cases, end };
}

test.each([
  ["a pipe", {}, {}],
  ["a terminal in CI", { isTTY: true }, { CI: "true" }],
])("%s gets plain lines in batches, through the write that it had at the start", (_, fields, env) => {
  const { writes, stream, progress, cases, end } = watch(["a", "b\u001b\n", "c"], fields, env);
  stream.write = () => expect.unreachable();
  end(cases[0], "pass");
  end(cases[1], "regression");
  vi.advanceTimersByTime(1000);
  end(cases[2], "flaky");
  progress.ended();
  expect(writes).toEqual(["[1/3] pass billing/a\n[2/3] regression billing/b\\e\\n\n", "[3/3] flaky billing/c\n"]);
  expect(vi.getTimerCount()).toBe(0);
});

test("a large run in a pipe lists only what went wrong, and its end", () => {
  const { writes, progress, cases, end } = watch(Array.from({ length: 41 }, (_, at) => `c${at}`));
  for (const [at, one] of cases.entries()) end(one, at === 3 ? "error" : "changed");
  progress.ended();
  expect(writes).toEqual(["[4/41] error billing/c3\n[41/41] changed billing/c40\n"]);
});

test("a long silence names the cases that are still running", () => {
  const { writes, progress, cases } = watch(["slow"]);
  progress.trialStarted(cases[0], 0);
  vi.advanceTimersByTime(45_000);
  expect(writes).toEqual(["[0/1] still running after 30.0 s: billing/slow\n"]);
});

test("a terminal shows the running cases within its size, and is left clean", () => {
  const names = ["done", "x".repeat(200), "b", "c", "d"];
  const { writes, progress, cases, end } = watch(names, { isTTY: true, columns: 60, rows: 6 }, { NO_COLOR: "1" });
  for (const run of cases) progress.trialStarted(run, 0);
  end(cases[0], "changed");
  vi.advanceTimersByTime(1500);
  const [, long, short, status] = writes.at(-1).split("\n");
  expect(long.length).toBeLessThan(60);
  expect(short).toMatch(/ billing\/b {2}1.5 s$/);
  expect(status).toBe("1/5 done · 1 changed · 2 more running · 1.5 s\r\u001b[3A");
  progress.ended();
  expect(writes.at(-1)).toBe("\u001b[J");
});

test("a run that ends before the first frame draws nothing", () => {
  const { writes, progress, cases, end } = watch(["a"], { isTTY: true });
  end(cases[0], "pass");
  progress.ended();
  expect(writes).toEqual([]);
});
