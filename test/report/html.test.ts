import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import fc from "fast-check";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { renderHtml } from "../../src/report/html/index.js";
import { renderPage } from "../../src/report/html/page.js";
import { launchChromium } from "../support/browser.mjs";
import { expectInertLog } from "../support/markup.js";
import { programFor } from "../support/programs.js";
import { scratchDir } from "../support/project.js";
import {
  EVENTS,
  eventfulVerdict,
  HOSTILE,
  verdictOf,
  verdictSaying,
  viewOf,
  WRONG_AMOUNT,
} from "../support/report-runs.js";
import { aBaseline, aCase, aTrace, aTrial, LOOKUP, REFUND } from "../support/runs.js";

const dataOf = (html) => JSON.parse(/id="data">(.*)<\/script>/.exec(html)[1]);
const comparing = (before, after, fields) =>
  verdictOf([
    aCase("refund", {
      baseline: aBaseline({ trace: aTrace(before) }),
      trials: [aTrial({ trace: aTrace(after) })],
      ...fields,
    }),
  ]);
const pages = (count) => Array.from({ length: count }, (_, at) => ["read", { page: at }, `${at} `.repeat(200)]);

function rowsOf(verdict) {
  const [{ baseline, trials }] = dataOf(renderHtml(viewOf(verdict))).cases;
  return trials[0].rows.map((row) => {
    const step = trials[0].steps[row.after] ?? baseline[row.before];
    return [step.kind, step.kind !== "model" && step.name, row.status !== "same" && row.status]
      .filter(Boolean)
      .join(" ");
  });
}

test("the page grows with the conversation, not with its square", () => {
  const [none, short, long] = [0, 50, 200].map(
    (count) => renderHtml(viewOf(comparing({ tools: pages(count) }, { tools: pages(count) }))).length,
  );
  expect((long - none) / (short - none)).toBeLessThan(5);
});

test("a prompt names the earlier messages and the reply that it repeats", () => {
  const { texts } = dataOf(renderHtml(viewOf(comparing({}, {}))));
  expect(texts.filter((text) => text.startsWith("… "))).toEqual([
    "… 2 messages as in call 1",
    "… the reply of call 1",
    "… 4 messages as in call 2",
    "… the reply of call 2",
  ]);
});

test("every step of both traces has one row, in the new trace's order, whatever is ignored", () => {
  const tools = fc.array(fc.tuple(fc.constantFrom("a", "b", "c"), fc.record({ n: fc.nat(2) }), fc.constant("ok")), {
    maxLength: 6,
  });
  const ignore = fc.subarray(["tool_calls.0", "tool_calls", "llm_calls", "output"], { maxLength: 2 });
  const holds = (before, after, ignored) => {
    const [{ baseline, trials }] = dataOf(
      renderHtml(viewOf(comparing({ tools: before }, { tools: after }, { ignore: ignored }))),
    ).cases;
    const places = (side) => trials[0].rows.flatMap((row) => row[side] ?? []);
    expect(places("after")).toEqual([...trials[0].steps.keys()]);
    expect(places("before").toSorted((a, b) => a - b)).toEqual([...baseline.keys()]);
    expect(trials[0].rows.at(0)).toMatchObject({ before: 0, after: 0 });
    expect(trials[0].steps[trials[0].rows.at(-1).after].kind).toBe("output");
  };
  fc.assert(fc.property(tools, tools, ignore, holds), { seed: 1, numRuns: 80 });
});

test("a change lands on its own call when an earlier one is ignored", () => {
  const rows = rowsOf(comparing({}, WRONG_AMOUNT, { ignore: ["tool_calls.0"] }));
  expect(rows.filter((row) => row.startsWith("tool"))).toEqual(["tool lookup_order", "tool refund changed"]);
});

test("a conversation's turns stand between the calls that they divide", () => {
  const talk = (answer) => ({
    turns: [
      { input: "Refund order 1234", output: answer, llm_calls: 1, tool_calls: 1 },
      { input: "Yes", output: "I have refunded $79.99 to your card.", llm_calls: 3, tool_calls: 2 },
    ],
  });
  expect(rowsOf(comparing(talk("Are you sure?"), talk("Really?")))).toEqual([
    ...["input", "model", "tool lookup_order", "output turn 1 changed", "input turn 2"],
    ...["model", "tool refund", "model", "output"],
  ]);
});

test("a step that the second turn lost stands in the second turn", () => {
  const talk = (tools) => ({
    tools,
    turns: [
      { input: "Refund order 1234", output: "Sure?", llm_calls: 1, tool_calls: 1 },
      { input: "Yes", output: "Done.", llm_calls: tools.length + 1, tool_calls: tools.length },
    ],
  });
  const [first, second] = ["first", "second"].map((name) => [name, {}, "ok"]);
  expect(rowsOf(comparing(talk([first, second]), talk([first])))).toEqual([
    ...["input", "model", "tool first", "output turn 1", "input turn 2"],
    ...["model removed", "tool second removed", "model", "output"],
  ]);
});

const chromium = programFor("the browser tests of the HTML report", "chromium");

describe.skipIf(!chromium)("in Chromium", () => {
  let browser: Awaited<ReturnType<typeof launchChromium>>;
  beforeAll(async () => void (browser = await launchChromium(chromium)));
  afterAll(() => browser.close());

  /** Any script error, breach of the page's policy or request fails the test. */
  async function open(html, { hash = "", faults = [], ...options } = {}) {
    const file = join(scratchDir(), "report.html");
    writeFileSync(file, html);
    const page = await browser.newPage(options);
    const seen = [];
    page.on("pageerror", (error) => seen.push(error.message));
    page.on("console", (message) => seen.push(message.text()));
    page.on("request", (request) => request.isNavigationRequest() || seen.push(request.url()));
    onTestFinished(async () => {
      await page.close();
      expect(seen).toEqual(faults);
    });
    await page.goto(pathToFileURL(file).href + hash);
    return page;
  }

  /** The text of every view, with each trial chosen and each fold open, and the widest that the page became. */
  const readAll = (page) =>
    page.evaluate(async () => {
      const seen = { text: "", width: 0, tags: [] };
      const pause = () => new Promise((resume) => setTimeout(resume, 5));
      const all = (selector) => [...document.querySelectorAll(selector)];
      for (const entry of all(".entry")) {
        entry.click();
        while (!entry.hasAttribute("aria-current")) await pause();
        for (const trial of [undefined, ...all("main .chip")]) {
          trial?.click();
          while (all("details:not([open])").map((fold) => (fold.open = true)).length > 0) await pause();
          seen.text += document.querySelector("main").textContent;
          seen.width = Math.max(seen.width, document.documentElement.scrollWidth);
          seen.tags.push(...all("body :is(script, img, x)").map(({ tagName }) => tagName));
        }
      }
      return seen;
    });

  const texts = (page, selector) => page.locator(selector).allTextContents();
  const listed = (page) => texts(page, ".entry:visible > .clipped:not(.small)");

  test("it tells of all that happened in a run, and never scrolls sideways on a phone", async () => {
    const page = await open(renderHtml(viewOf(eventfulVerdict())), { viewport: { width: 360, height: 740 } });
    expect(await texts(page, "header h1")).toEqual([expect.stringMatching(/^4 of 14 cases regressed/)]);
    expect(await texts(page, "figure h3")).toEqual([
      "Passing cases by suite",
      "Pass rate over trials",
      "Cost by case",
      "Tokens by case",
    ]);
    const { text, width } = await readAll(page);
    expect(EVENTS.filter((event) => !text.includes(event))).toEqual([]);
    expect(width).toBe(360);
  });

  test("it opens on the worst case, with the sides aligned and the changed words marked", async () => {
    const page = await open(
      renderHtml(
        viewOf(
          comparing(
            {},
            { tools: [["notify", {}, "sent"], ...WRONG_AMOUNT.tools], output: "I have refunded $7999 to your card." },
          ),
        ),
      ),
    );
    expect(await texts(page, "h2")).toEqual(["billing / refund"]);
    expect(await texts(page, ".row.differs > summary .badge")).toEqual(["added", "changed", "changed"]);
    const [removed, added] = await Promise.all(
      ["removed", "added"].map((kind) => page.locator(`.line.${kind}`).first().boundingBox()),
    );
    expect([added.y, added.x]).toEqual([removed.y, removed.x + removed.width]);
    expect((await texts(page, ".row:last-child .line.added mark")).join("")).toMatch(/^\$?7999$/);
    expect((await texts(page, ".row:last-child .line.removed mark")).join("")).toMatch(/^\$?79\.99$/);
  });

  test("search looks into traces, and combines with the outcome filters", async () => {
    const page = await open(renderHtml(viewOf(eventfulVerdict())));
    await page.getByRole("button", { name: "3 regressions" }).click();
    await page.getByRole("button", { name: "1 flaky" }).click();
    expect(await listed(page)).toEqual(["amount", "crash", "missed", "wobbly"].map((name) => `billing / ${name}`));
    await page.getByRole("searchbox").fill("try LATER.");
    expect(await listed(page)).toEqual(["billing / wobbly"]);
    await page.getByRole("searchbox").fill("subtract(");
    expect(await texts(page, "[role=status]")).toEqual(["0 of 14 cases match"]);
  });

  test("the keyboard alone finds a case and walks its changes, and the address leads back to it", async () => {
    const page = await open(renderHtml(viewOf(eventfulVerdict())));
    const focused = () => page.evaluate(() => document.activeElement.textContent);
    await page.keyboard.type("jjk");
    expect(await texts(page, "h2")).toEqual(["billing / amount"]);
    await page.keyboard.type("/thorough\nnn");
    expect(await focused()).toContain("lookup_order");
    await page.keyboard.type("p\n");
    expect(await page.locator(".row.differs").first().getAttribute("open")).toBeNull();
    await page.reload();
    expect(await texts(page, "h2")).toEqual(["billing / prompt"]);
    await page.goBack();
    await expect.poll(() => texts(page, "h2")).toEqual(["billing / amount"]);
  });

  test("a long unchanged stretch is folded, and the timeline leads into it", async () => {
    const page = await open(
      renderHtml(viewOf(comparing({ tools: [...pages(20), LOOKUP] }, { tools: [...pages(20), REFUND] }))),
    );
    expect(await page.locator(".row").count()).toBeLessThan(12);
    await page.locator(".lane").last().locator(".tool").nth(5).click();
    expect(
      await page.evaluate(() => document.activeElement.parentElement.open && document.activeElement.textContent),
    ).toContain('{"page":5}');
    expect(await page.locator(".gap").count()).toBe(0);
  });

  test("it follows the system's dark theme until told otherwise", async () => {
    const page = await open(renderHtml(viewOf(verdictOf([aCase()]))), { colorScheme: "dark" });
    const red = () => page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]));
    expect(await red()).toBeLessThan(40);
    await page.getByRole("button", { name: "light and dark" }).click();
    expect(await red()).toBeGreaterThan(220);
  });

  test("no text becomes markup, wherever it stands", async () => {
    const html = renderHtml(viewOf(verdictSaying(HOSTILE)));
    expectInertLog(html);
    const page = await open(html, { viewport: { width: 360, height: 740 } });
    const { text, tags, width } = await readAll(page);
    expect(text).toContain(HOSTILE.split("\n").slice(0, 4).join("\n"));
    expect(text).toContain("\\u{1b}[31m\\u{0}");
    expectInertLog(text.replace(/::|##/g, ""));
    // Our own two scripts, in each view that was read.
    expect(new Set(tags)).toEqual(new Set(["SCRIPT"]));
    expect([await page.locator("script").count(), width]).toEqual([2, 360]);
  });

  test("the shell's policy stops a script that a page lets in by mistake", async () => {
    const html = renderPage({ title: "Kept", body: "<script>document.title = 'ran'</script>" });
    const page = await open(html, { faults: [expect.stringContaining("Content Security Policy")] });
    expect(await page.title()).toBe("Kept");
  });
});
