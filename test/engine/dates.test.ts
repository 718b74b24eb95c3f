import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { watchVolatileSources } from "../../src/capture/volatile/hooks.js";
import { checkSuites } from "../../src/engine/baselines/check.js";
import { recordSuites } from "../../src/engine/baselines/record.js";
import { contains, instrumentTools, sameToolCalls, suite } from "../../src/index.js";
import { scratchDir } from "../support/project.js";
import { startService } from "../support/service.js";

// This must come before the clock is faked.
watchVolatileSources();
afterEach(() => vi.useRealTimers());

const { book } = instrumentTools({ book: () => "booked" });
const today = () => new Date().toISOString().slice(0, 10);

/** It answers each connection with the count so far. */
const DATABASE = `let count = 0;
const server = require("node:net").createServer((socket) => socket.resume().end(String(++count)));
server.listen(0, "127.0.0.1", () => console.log(server.address().port));`;

/** Each function runs on the day that it is given. */
function calendar(input = "") {
  const root = join(scratchDir(), "root");
  const on = (day, agent, graders = () => [sameToolCalls()], more = {}) => {
    vi.useFakeTimers({ toFake: ["Date"], now: new Date(`${day}T12:34:56.789`) });
    return { root, suites: [suite({ name: "s", agent, expect: graders(), cases: [{ name: "a", input }] })], ...more };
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
  ["2027-02-02", "2027-08-09"],
  ["2027-08-09", "2027-10-10"],
])("a swap in digits that the code put together is a difference between %s and %s", async (first, later) => {
  const { record, check } = calendar();
  await record(first, () => book({ on: inDigits(false) }));
  expect(await check(later, () => book({ on: inDigits(false) }))).toEqual(["pass", ""]);
  expect(await check(later, () => book({ on: inDigits(true) }))).toEqual(["regression", ""]);
});

test("a layout that no second run could tell is an error in an action, until it is recorded again", async () => {
  const { record, check } = calendar();
  await record("2027-02-02", () => book({ on: "2/2/2027", length: today().length }));
  const early = (on) => () => book({ on, length: today().length });
  expect(await check("2027-08-09", early("9/8/2027"))).toEqual(["error", ""]);
  await record("2027-08-09", early("9/8/2027"), undefined, { force: true });
  expect(await check("2027-09-10", early("10/9/2027"))).toEqual(["pass", ""]);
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

test("nor is it where the agent also reads the clock", async () => {
  const { record, check, baseline } = calendar();
  let runs = 0;
  const agent = (day) => () => void book({ on: day(), booked: today(), at: new Date().toISOString(), run: runs++ * 0 });
  const fixed = agent(() => "2028-03-10");
  await record("2028-03-10", fixed);
  const recorded = baseline();
  expect([await check("2028-04-11", fixed), runs]).toEqual([["pass", ""], 3]);
  expect(await check("2028-04-11", agent(today))).toEqual(["regression", ""]);
  await record("2028-04-11", fixed);
  expect(baseline()).toBe(recorded);
  await record("2028-04-11", agent(today));
  expect(await check("2028-05-12", agent(today))).toEqual(["pass", ""]);
});

test("no second run repeats a hook's write that stays real, or what went to a local database", async () => {
  const { url, seen } = await startService();
  const database = spawn(process.execPath, ["-e", DATABASE]);
  onTestFinished(() => void database.kill());
  const port = Number(await once(database.stdout, "data"));
  const insert = async () => Number(await once(connect(port, "127.0.0.1").end("INSERT"), "data"));
  const runsWith = async (beforeEach) => {
    let runs = 0;
    const agent = () => void book({ on: today(), run: runs++ * 0 });
    const suites = [suite({ name: "s", agent, beforeEach, cases: [{ name: "a", input: "" }] })];
    return [(await recordSuites({ root: join(scratchDir(), "root"), suites })).exit_code, runs];
  };
  expect(await runsWith(() => fetch(url))).toEqual([0, 2]);
  seen();
  expect([await runsWith(() => fetch(url, { method: "POST" })), seen()]).toEqual([[0, 1], ["POST /"]]);
  expect([await runsWith(insert), await insert()]).toEqual([[0, 1], 2]);
});

test("today's date that was worked out before the trial is no fixed date", async () => {
  const { record, check } = calendar();
  const agent = (on) => () => book({ on, booked: today() });
  await record("2028-03-10", agent("2028-03-10"));
  expect(await check("2028-04-11", agent("2028-04-11"))).toEqual(["pass", ""]);
});

test("where the recorded day is still in the input, such a date is an error", async () => {
  const { record, check } = calendar("2028-03-10");
  const agent = (on) => () => book({ on, booked: today() });
  await record("2028-03-10", agent("2028-03-10"));
  expect(await check("2028-04-11", agent("2028-03-10"))).toEqual(["pass", ""]);
  expect(await check("2028-04-11", agent("2028-04-11"))).toEqual(["error", ""]);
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
