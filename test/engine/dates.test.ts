import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { watchVolatileSources } from "../../src/capture/volatile/hooks.js";
import { checkSuites } from "../../src/engine/baselines/check.js";
import { recordSuites } from "../../src/engine/baselines/record.js";
import { contains, instrumentTools, sameToolCalls, suite } from "../../src/index.js";
import { scratchDir } from "../support/project.js";

// This must come before the clock is faked.
watchVolatileSources();
afterEach(() => vi.useRealTimers());

const { book } = instrumentTools({ book: () => "booked" });
const today = () => new Date().toISOString().slice(0, 10);

/** Each function runs on the day that it is given. */
function calendar(input = "") {
  const root = join(scratchDir(), "root");
  const on = (day, agent, graders = () => [sameToolCalls()]) => {
    vi.useFakeTimers({ toFake: ["Date"], now: new Date(`${day}T12:34:56.789`) });
    return { root, suites: [suite({ name: "s", agent, expect: graders(), cases: [{ name: "a", input }] })] };
  };
  return {
    record: (...given) => recordSuites(on(...given)),
    async check(...given) {
      const { cases, notes } = await checkSuites("check", on(...given));
      return [cases[0].outcome, notes.filter((note) => note.startsWith("s/a")).join()];
    },
    baseline: () => readFileSync(join(root, "baselines/s/a.json"), "utf8"),
  };
}

test.each([
  ["toLocaleDateString", (locale) => new Date().toLocaleDateString(locale)],
  ["toLocaleString", (locale) => new Date().toLocaleString(locale)],
  ["Intl", (locale) => new Intl.DateTimeFormat(locale).format()],
])("a swap of day and month by %s is a difference, also from a day such as 3/3", async (_, format) => {
  const { record, check } = calendar();
  await record("2027-03-03", () => book({ on: format("en-US") }));
  expect(await check("2027-04-05", () => book({ on: format("en-US") }))).toEqual(["pass", ""]);
  expect(await check("2027-04-05", () => book({ on: format("en-GB") }))).toEqual(["regression", ""]);
});

const inDigits = (isDayFirst) => {
  const [day, month] = [new Date().getDate(), new Date().getMonth() + 1];
  return `${isDayFirst ? `${day}/${month}` : `${month}/${day}`}/2027`;
};

test.each([
  ["2027-02-02", "2027-08-09", "2/2/2027 doesn't show whether the day or the month comes first"],
  ["2027-08-09", "2027-10-10", "Check again on another day"],
])("a layout that can't be told between %s and %s is named", async (first, later, note) => {
  const { record, check } = calendar();
  await record(first, () => book({ on: inDigits(false) }));
  expect(await check(later, () => book({ on: inDigits(true) }))).toEqual(["pass", expect.stringContaining(note)]);
});

test("two layouts of one trace can't take each other's places", async () => {
  const { record, check } = calendar();
  const agent = (isSwapped) => () => book({ us: inDigits(isSwapped), uk: inDigits(!isSwapped) });
  await record("2027-05-06", agent(false));
  expect([await check("2027-06-07", agent(false)), await check("2027-06-07", agent(true))]).toEqual([
    ["pass", ""],
    ["regression", ""],
  ]);
});

test("a fixed date that was the day of the recording is not a later today", async () => {
  const { record, check } = calendar();
  await record("2028-01-10", () => book({ on: "2028-01-10" }));
  expect(await check("2028-02-11", () => book({ on: "2028-01-10" }))).toEqual(["pass", ""]);
  expect(await check("2028-02-11", () => book({ on: today() }))).toEqual(["regression", ""]);
});

test("where the agent also reads the clock, such a date is named", async () => {
  const { record, check } = calendar("2028-03-10");
  const agent = (day) => book({ on: day, length: today().length });
  await record("2028-03-10", agent);
  expect(await check("2028-04-11", agent)).toEqual(["pass", ""]);
  expect(await check("2028-04-11", () => agent(today()))).toEqual([
    "pass",
    expect.stringContaining("2028-03-10 was both a fixed date and the day of the recording"),
  ]);
});

test.each([
  ["today's date", today, ["2027-05-01", "2027-05-02", "2027-06-01"]],
  ["the day of the recording", () => "2027-05-01", ["2027-05-01", "2027-05-02"]],
  ["the day of a later run", () => "2027-05-02", ["2027-05-01", "2027-05-02"]],
])("an assertion on %s is the same one each day", async (_, date, [first, ...later]) => {
  const { record, baseline } = calendar();
  await record(first, date, () => [contains(date())]);
  const recorded = baseline();
  for (const day of later) await record(day, date, () => [contains(date())]);
  expect(baseline()).toBe(recorded);
  await record(first, date, () => [contains(date().slice(0, 4))]);
  expect(baseline()).not.toBe(recorded);
});
