import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Clock } from "../../src/engine/clock.js";

vi.mock("node:timers", () => ({
  setTimeout: (...given) => globalThis.setTimeout(...given),
  clearTimeout: (timer) => globalThis.clearTimeout(timer),
}));
beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.runAllTimers().useRealTimers());

function start(limitMs) {
  const started = performance.now();
  const ends = [];
  return { ends, clock: new Clock("c", limitMs, (cause) => ends.push([cause, performance.now() - started])) };
}

test.each([50, 10_000, 10_001, 300_000])("clocks of %i ms each end once, on time, whenever they began", (limitMs) => {
  const clocks = [0, 400, 599, 1, 1, 5000].map((gap) => {
    vi.advanceTimersByTime(gap);
    return start(limitMs);
  });
  vi.advanceTimersByTime(2 * limitMs);
  for (const { ends } of clocks) expect(ends).toEqual([["timeout", limitMs]]);
});

test("a long clock never keeps the process alive, even once little of it is left", async () => {
  const timers = vi.spyOn(globalThis, "setTimeout");
  const { clock } = start(10_500);
  vi.advanceTimersByTime(2000);
  await clock.pausedFor(Promise.resolve());
  expect(timers.mock.results.map(({ value }) => value.hasRef())).toEqual([false, false]);
  timers.mockRestore();
});

test.each([10, 2000])("a clock that is stopped after %i ms never ends", (afterMs) => {
  const { clock, ends } = start(60_000);
  vi.advanceTimersByTime(afterMs);
  clock.stop();
  vi.advanceTimersByTime(120_000);
  expect(ends).toEqual([]);
});

test.each([
  [100, 200],
  [100, 90_000],
  [5000, 90_000],
])("a pause at %i ms, of %i ms, is added to the limit", async (atMs, pauseMs) => {
  const { clock, ends } = start(60_000);
  vi.advanceTimersByTime(atMs);
  void clock.pausedFor(new Promise((resolve) => setTimeout(resolve, pauseMs)));
  await vi.advanceTimersByTimeAsync(300_000);
  expect(ends).toEqual([["timeout", 60_000 + pauseMs]]);
});
