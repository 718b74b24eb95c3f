import { getRandomValues, randomBytes, randomInt, randomUUID } from "node:crypto";
import { mkdtempSync, rmdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import fc from "fast-check";
import { customAlphabet, nanoid } from "nanoid";
import { afterEach, describe, expect, test, vi } from "vitest";
import { watchVolatileSources } from "../../../src/capture/volatile/hooks.js";
import { TrialValues } from "../../../src/capture/volatile/trial-values.js";
import { comparableBoth } from "../../../src/compare/behaviour.js";
import { buildTrace, toolCall } from "../../../src/core/trace.js";
import { jsonEqual } from "../../../src/platform/json.js";
import { maskTrace } from "../../../src/redact/masks.js";
import { withoutVolatile } from "../../../src/redact/volatile-trace.js";

watchVolatileSources();
afterEach(() => vi.useRealTimers());

/** Makes the trace of a trial that runs at `time`. `act` returns the trace's fields. */
async function traceAt(time, act, { patterns, masks = [], expected } = {}) {
  vi.useFakeTimers({ toFake: ["Date"], now: new Date(time) });
  const values = new TrialValues(patterns);
  const masking = maskTrace(buildTrace({ suite_name: "s", case_name: "c", ...(await act(values)) }), masks, []);
  values.describe(masking, expected);
  return masking.trace;
}

const [FIRST, LATER] = ["2026-12-09T13:26:12.345Z", "2027-01-15T08:41:57.891Z"];

async function isSame(before, after = before, options = {}) {
  const expected = await traceAt(FIRST, before, options);
  return jsonEqual(...comparableBoth(expected, await traceAt(LATER, after, { ...options, expected }), []));
}

const saying = (make) => async () => ({ output: `It is ${await make()}, you see.` });
const booking = (args) => ({ tool_calls: [toolCall({ name: "book", arguments: args })] });
const today = () => new Date().toISOString().slice(0, 10);
const picked = (letters, length) => Array.from({ length }, () => letters[Math.floor(Math.random() * letters.length)]);

test.each([
  () => new Date().toISOString(),
  () => today().replaceAll("-", ""),
  () => new Date().toString(),
  () => new Date().toUTCString(),
  () => new Date().toDateString(),
  () => new Date().toLocaleString("en-US"),
  () => new Date().toLocaleDateString("de-DE", { dateStyle: "full" }),
  () =>
    new Intl.DateTimeFormat("en-GB", { dateStyle: "long", timeStyle: "short", timeZone: "Pacific/Auckland" }).format(),
  () => `${new Date().getDate()}.${new Date().getMonth() + 1}.${new Date().getFullYear()}`,
  () => `${new Date().getDate()}.${new Date().getMonth() + 1}.${new Date().getFullYear() % 100}`,
  () => `${new Date().getMonth() + 1}/${new Date().getDate()}/${new Date().getFullYear() % 100}`,
  () => `${new Date().getFullYear()}年${new Date().getMonth() + 1}月${new Date().getDate()}日`,
  () => `so: the year is ${new Date().getFullYear()}`,
  () => new Date(Date.now() + 86_400_000).toISOString().slice(0, 10),
  () => new Date(Date.now() + 3_600_000).toISOString(),
  () => Date.now(),
  () => Math.floor(Date.now() / 1000),
  () => randomUUID(),
  () => `ORD-${crypto.randomUUID().slice(0, 8).toUpperCase()}`,
  () => randomBytes(8).toString("hex"),
  () => randomBytes(16).toString("base64"),
  async () => (await promisify(randomBytes)(12)).toString("base64url"),
  () => Buffer.from(getRandomValues(new Uint8Array(6))).toString("hex"),
  () => randomInt(100_000, 999_999),
  () => nanoid(),
  () => `ticket_${nanoid(12)}`,
  () => customAlphabet("0123456789abcdefghijklmnopqrstuvwxyz", 10)(),
  () => Math.random().toString(36).slice(2, 8),
  () => Math.random().toString(36).slice(2, 6),
  () => `ORD${Date.now()}`,
  () => Date.now().toString(36) + Math.random().toString(36).slice(2),
  () => `T-${Math.floor(Math.random() * 1e6)}`,
  () => Math.floor(1000 + Math.random() * 9000),
  () => picked("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789", 8).join(""),
  () => "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx".replace(/x/g, () => picked("0123456789abcdef", 1)[0]),
  () => `http://127.0.0.1:${new Date().getDate() + 40_000}/a`,
  () => {
    const folder = mkdtempSync(join(tmpdir(), "work-"));
    rmdirSync(folder);
    return join(folder, "notes.txt");
  },
])("%s is no difference a month later", async (make) => {
  expect(await isSame(saying(make))).toBe(true);
});

test.each([
  ["2026-12-09 13:26:12.345678", "2027-01-15 08:41:57.891234"],
  ["Wednesday, December 09, 2026", "Friday, January 15, 2027"],
  ["9th of December 2026 at 1:26 PM", "15th of January 2027 at 8:41 AM"],
  ["Wed Dec  9 13:26:12 UTC 2026", "Fri Jan 15 08:41:57 UTC 2027"],
  ["12/09/26", "01/15/27"],
  ["December 2026", "January 2027"],
])("another language's %s is no difference", async (before, after) => {
  expect(await isSame(...[before, after].map((text) => saying(() => text)))).toBe(true);
});

test.each([
  ["a wrong date", () => "2027-01-15", () => "1999-01-01"],
  ["a fixed date in place of today", today, () => "1999-01-01"],
  ["today in place of a fixed date", () => "2027-03-01", today],
  ["a date as far from today as the last", () => "2026-12-19", () => "2027-01-25"],
  ["milliseconds in place of seconds", () => Math.floor(Date.now() / 1000), () => Date.now()],
  ["another lifetime", () => Date.now() + 3_600_000, () => Date.now() + 7_200_000],
  ["a fixed UUID", () => "0b1e4c1e-52f3-4a55-9d5e-7a6f1c2d3e4f", () => "9d5e4c1e-52f3-4a55-0b1e-1c2d3e4f7a6f"],
  ["another prefix", () => `ticket_${nanoid()}`, () => `refund_${nanoid()}`],
  ["another temporary file", () => join(tmpdir(), "keep.txt"), () => join(tmpdir(), "drop.txt")],
])("%s is a difference", async (_, before, after) => {
  expect(await isSame(saying(before), saying(after))).toBe(false);
});

test.each([FIRST, LATER])("a fixed date that is the day of one run, %s, is no difference", async (time) => {
  expect(await isSame(() => booking({ on: time.slice(0, 10), asked: today() }))).toBe(true);
});

test("a number that the baseline has too is not taken for random", async () => {
  let amount = 0;
  const drawing = () => booking({ amount: (amount = Math.floor(1000 + Math.random() * 9000)) });
  const expected = buildTrace({ suite_name: "s", case_name: "c" });
  const trace = await traceAt(LATER, () => ({ ...drawing(), output: (expected.output = amount) }), { expected });
  expect([trace.volatile, (await traceAt(LATER, drawing)).volatile.length]).toEqual([undefined, 1]);
});

test("of two new ids, taking the other is a difference", async () => {
  const taking = (at) => () => {
    const ids = [randomUUID(), randomUUID()];
    return { tool_calls: [toolCall({ name: "draft", result: ids }), toolCall({ name: "send", arguments: ids[at] })] };
  };
  expect([await isSame(taking(0)), await isSame(taking(0), taking(1))]).toEqual([true, false]);
});

describe("an id from a response", () => {
  const refunding = (orders, pick) => (values) => {
    values.answers.push({
      request: { method: "GET", url: "https://shop.test/orders", body: null },
      text: () => JSON.stringify(orders),
    });
    return booking(pick(orders));
  };
  const first = ([order]) => order;

  test.each([
    ["is no difference", [{ id: "re_1", amount: 5 }], [{ id: "re_2", amount: 5 }], true],
    ["may be a small number that is also an amount", [{ id: 1, amount: 1 }], [{ id: 2, amount: 1 }], true],
    ["excuses no amount that equals it", [{ id: 1, amount: 1 }], [{ id: 2, amount: 2 }], false],
    ["is not an amount", [{ id: "re_1", amount: 7050 }], [{ id: "re_2", amount: 7060 }], false],
    ["is not a status", [{ status: "paid", status_id: 1 }], [{ status: "paid", status_id: 2 }], false],
    ["is compared if the service had it before", [{ id: "a1" }, { id: "b2" }], [{ id: "b2" }, { id: "a1" }], false],
  ])("%s", async (_, before, after, expected) => {
    expect(await isSame(refunding(before, first), refunding(after, first))).toBe(expected);
  });

  test("differs from another id of the same list, and may move in a list that lasts", async () => {
    const [a, b, c, d] = [1, 2, 3, 4].map(() => ({ id: randomUUID() }));
    const second = (orders) => orders[1];
    expect(await isSame(refunding([a, b], first), refunding([c, d], second))).toBe(false);
    expect(await isSame(refunding([a, b], first), refunding([c, a], second))).toBe(true);
  });
});

test("a pattern excuses only the value that it matched", async () => {
  const options = { patterns: [/Today is (\d{4}-\d\d-\d\d)/] };
  const told = (day, on) => () => ({ input: `Today is ${day}`, ...booking({ on, asked: day }) });
  expect(await isSame(told("2020-01-01", "2030-05-05"), told("2021-02-02", "2030-05-05"), options)).toBe(true);
  expect(await isSame(told("2020-01-01", "2030-05-05"), told("2021-02-02", "1999-01-01"), options)).toBe(false);
});

test("a masked value is not listed, whether the mask came first or later", async () => {
  const id = randomUUID();
  const masks = [{ field: "tool_calls.arguments.id" }];
  const early = await traceAt(FIRST, () => booking({ id }), { masks });
  const late = maskTrace(await traceAt(FIRST, () => booking({ id })), masks, []).trace;
  expect(JSON.stringify([early, late])).not.toContain(id);
});

test("any text can be read, and gives the same placeholders whatever the new id in it", async () => {
  const word = fc.constantFrom("2026-13-45", "Dec 99", "99:99", "\\n", "/tmp/", "0.5", "__proto__", "-", "é");
  const text = fc.array(fc.oneof(word, fc.string())).map((words) => words.join(" "));
  const property = fc.asyncProperty(text, text, async (head, tail) => {
    const read = async () =>
      withoutVolatile(await traceAt(FIRST, () => ({ output: `${head} ${randomUUID()} ${tail}` })));
    expect((await read()).output).toBe((await read()).output);
  });
  await fc.assert(property, { seed: 14, numRuns: 60 });
});
