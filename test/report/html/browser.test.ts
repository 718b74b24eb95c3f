import { expect, test } from "vitest";
import { runView } from "../../../src/features/variants/renderers.js";
import { renderHtml } from "../../../src/report/html/index.js";
import { renderPage } from "../../../src/report/html/page.js";
import { expectInertLog } from "../../support/markup.js";
import { DESK, describeInChromium, PHONE } from "../../support/pages.js";
import {
  EVENTS,
  eventfulVerdict,
  failing,
  HOSTILE,
  verdictOf,
  verdictSaying,
  viewOf,
  WRONG_AMOUNT,
} from "../../support/report-runs.js";
import {
  aBaseline,
  aCase,
  aGrade,
  aNoisyBaseline,
  aRun,
  aTrace,
  aTrial,
  LOOKUP,
  traceOfMessages,
  trialsOf,
} from "../../support/runs.js";

const reportOn = (cases, fields) => renderHtml(viewOf(verdictOf(cases, fields)));
const changing = (name, before, after) =>
  aCase(name, { baseline: aBaseline({ trace: before }), trials: [aTrial({ trace: after })] });

const texts = (page, selector) =>
  page.evaluate((all) => [...document.querySelectorAll(all)].map((one) => one.textContent), selector);
const boxes = (page, selector) =>
  page.evaluate(
    (all) => [...document.querySelectorAll(all)].map((one) => one.getBoundingClientRect().toJSON()),
    selector,
  );
const eventually = (read) => expect.poll(read, { timeout: 60_000 });
const focused = (page) => page.evaluate(() => document.activeElement.textContent);
const listed = (page) => texts(page, ".entry > .clipped:not(.small)");
const marked = (page) => page.evaluate(() => [...CSS.highlights.get("found")].map(String));
const visit = (page, hash) =>
  page.evaluate(async (to) => {
    const changed = new Promise((resume) => addEventListener("hashchange", resume, { once: true }));
    location.hash = to;
    await changed;
  }, hash);

/** The text of every view, with each trial and tab chosen and each fold open, and the widest that anything became. */
const readAll = (page) =>
  page.evaluate(async () => {
    const seen = { text: "", width: 0, tags: [] };
    const all = (selector) => [...document.querySelectorAll(selector)];
    const steps = Array.from({ length: 20 }, (_, at) => `${at}+${at}.all+gap${at}`).join("+");
    const show = async (hash) => {
      history.replaceState(null, "", `${hash}&open=${steps}+logs+assertions+wording`);
      dispatchEvent(new Event("hashchange"));
      await null;
      seen.text += document.querySelector("main").textContent;
      seen.width = Math.max(seen.width, document.documentElement.scrollWidth);
      seen.tags.push(...all("body :is(script, img, x)").map(({ tagName }) => tagName));
    };
    for (const [at, hash] of all(".entry")
      .map((entry) => entry.hash)
      .entries()) {
      await show(hash);
      for (const [trial] of all(".trials .chip").entries()) await show(`${hash}&trial=${trial + 1}`);
      for (const tab of at < 1 ? ["chat", "waterfall"] : []) await show(`${hash}&tab=${tab}`);
    }
    for (const hash of ["#view=grid", "#view="]) await show(hash);
    return seen;
  });

/** Every case gets one more line in its prompt and words its answer anew, and two book another cabin. */
function pullRequest() {
  const pages = Array.from({ length: 8 }, (_, page) => ["read", { page }, `page ${page}`]);
  const system = Array.from({ length: 80 }, (_, at) => `Rule ${at}.`).join("\n");
  const booking = (cabin, fields) =>
    aTrace({
      tools: [LOOKUP, ...pages, ["book", { cabin }, { cabin, seat: "4A" }]],
      system,
      output: "It is booked.",
      ...fields,
    });
  const edited = { system: `${system}\nPrefer the cabin that boards first.`, output: "It is now booked." };
  return reportOn(
    Array.from({ length: 12 }, (_, at) =>
      changing(`trip ${at}`, booking("economy"), booking(at === 7 || at === 10 ? "business" : "economy", edited)),
    ),
  );
}

const SAID = ["Hi", "Which order?", "1234", "Shall I refund it?", "Yes", "Done."];
const OVERPAID = "I have refunded $7999 to your card.";

/** A case for each view and for each kind of next command. */
function assorted() {
  const sent = '{"total": 10.50, "id": 1, "id": 2, "items": [{"sku": "\\u00e9"}]}';
  const overpaid = aTrace({ tools: [["notify", {}, sent], ...WRONG_AMOUNT.tools], output: OVERPAID });
  overpaid.tool_calls[0].result = sent;
  const talk = traceOfMessages(SAID.map((content, at) => ({ role: at % 2 ? "assistant" : "user", content })));
  const team = aTrace({ http_calls: [] });
  for (const [at, call] of team.llm_calls.entries()) call.start_ms = at * 400;
  Object.assign(team.tool_calls[0], { agent: "orders", start_ms: 200, latency_ms: 600 });
  Object.assign(team.tool_calls[1], { agent: "payments", start_ms: 600, latency_ms: 200 });
  const request = { method: "GET", url: "https://shop.example/orders", body: null, status: 200, latency_ms: 100 };
  team.http_calls.push({ ...request, parent: "tool_calls.0", agent: "orders", start_ms: 500 });
  const asking = (output) => {
    const last = { input: "Yes", output: aTrace().output, llm_calls: 3, tool_calls: 2 };
    return aTrace({ turns: [{ input: "Refund order 1234", output, llm_calls: 1, tool_calls: 1 }, last] });
  };
  return reportOn([
    changing("big refund", aTrace(), overpaid),
    changing("talk", talk, talk),
    changing("team", team, team),
    changing("turns", asking("Sure?"), asking("Really?")),
    aCase("new", { baseline: undefined }),
    aCase("judged", { trials: [aTrial({ grades: [aGrade("semantic('kind')", "error")] })] }),
    aCase("crashed", { trials: [aTrial({ trace: aTrace({ error: "TypeError: no order" }), grades: [] })] }),
    aCase("failed", { trials: [failing("it said no")] }),
  ]);
}

describeInChromium("the HTML report", (open) => {
  test("the first screen names the cases that act differently and both values, and then the edit once", async () => {
    const page = await open(pullRequest());
    expect((await texts(page, ".group h4"))[0]).toBe('book: cabin "economy" → "business"');
    expect(await texts(page, ".member a")).toEqual(["trip 10", "trip 7"]);
    expect((await listed(page)).slice(0, 3)).toEqual(["trip 7", "trip 10", "trip 0"]);
    expect((await texts(page, "main"))[0].match(/boards first/g)).toHaveLength(1);
    for (const viewport of [DESK, PHONE]) {
      await page.setViewportSize(viewport);
      for (const { top, bottom } of await boxes(page, ".member a"))
        expect(top > 0 && bottom < viewport.height).toBe(true);
    }

    await page.keyboard.press("n");
    for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
    await eventually(() => focused(page)).toMatch(/book.*business/);
    const [[step], [tiles]] = [await boxes(page, ".row[open] > summary .place"), await boxes(page, ".tiles")];
    expect(step.width > 0 && step.right <= PHONE.width && step.top < tiles.top).toBe(true);
  });

  test("text that is on the screen is found, opened and marked", async () => {
    const page = await open(pullRequest());
    for (const [query, count, mark = query] of [
      ["result.cabin", 2],
      ["system prompt", 12],
      ["It is now booked", 12],
      ["PAGE 3", 12, "page 3"],
      ['{"page":4}', 12],
    ]) {
      await page.keyboard.press("/");
      await page.keyboard.insertText(query);
      await page.keyboard.press("Enter");
      expect([query, (await listed(page)).length, await marked(page)]).toEqual([
        query,
        count,
        expect.arrayContaining([mark]),
      ]);
    }
    await visit(page, "case=trip 7&q=Rule 60.");
    const isInSight = await page.evaluate(() => {
      const [range] = CSS.highlights.get("found");
      const { x, y } = range.getBoundingClientRect();
      return document.elementFromPoint(x + 1, y + 1) === range.startContainer.parentElement;
    });
    expect([(await marked(page))[0], isInSight]).toEqual(["Rule 60.", true]);
    await page.keyboard.press("/");
    await page.keyboard.press("Escape");
    expect([await marked(page), page.url().includes("q=")]).toEqual([[], false]);
    expect(await page.evaluate(() => document.activeElement.tagName)).toBe("MAIN");
  });

  test("it tells of all that happened in a run, and fits a phone", async () => {
    const page = await open(renderHtml(viewOf(eventfulVerdict())), { viewport: PHONE });
    expect(await texts(page, "header h1")).toEqual([expect.stringMatching(/^4 of 14 cases regressed/)]);
    const { text, width } = await readAll(page);
    expect(EVENTS.filter((event) => !text.includes(event))).toEqual([]);
    expect(width).toBe(PHONE.width);
    await visit(page, "case=wobbly");
    const trials = await boxes(page, ".trials .chip");
    await page.getByRole("link", { name: "Cases", exact: true }).click();
    await page.locator(".entry").first().waitFor();
    for (const { height, right } of [...trials, ...(await boxes(page, ".filters .chip"))])
      expect(height >= 36 && right <= PHONE.width).toBe(true);
  });

  test("filters, the keyboard and the address lead to a case, and back to it", async () => {
    const page = await open(renderHtml(viewOf(eventfulVerdict())));
    const names = async () => (await listed(page)).map((name) => name.split(" / ")[1]).sort();
    for (const [query, found] of Object.entries({
      "is:regression is:flaky": ["amount", "crash", "missed", "wobbly"],
      "is:regression is:flaky try LATER.": ["wobbly"],
      "suite:coding": ["minus"],
      "-suite:billing tool:refund": ["minus"],
      "is:regression -TypeError -case:missed": ["amount"],
      "-tool:refund": ["unreadable"],
      "subtract(c": [],
    })) {
      await visit(page, `q=${encodeURIComponent(query)}`);
      expect([query, await names()]).toEqual([query, found]);
    }
    expect(await texts(page, "[role=status]")).toEqual(["0 of 14 cases match"]);

    await visit(page, "case=billing/wobbly");
    await page.getByRole("button", { name: "1 flaky" }).click();
    await page.getByRole("button", { name: "Trial 5" }).click();
    await page.getByRole("link", { name: "Chat" }).click();
    await page.getByRole("button", { name: "light and dark" }).click();
    await page.reload();
    expect([await names(), await texts(page, ".trials [aria-pressed=true]")]).toEqual([["wobbly"], ["✕ 5"]]);
    expect((await texts(page, ".bubble.added pre")).at(-1)).toBe("Never.");
    expect(await page.evaluate(() => getComputedStyle(document.body).backgroundColor)).toBe("rgb(14, 17, 22)");

    await visit(page, "case=billing/gone");
    expect(await texts(page, "main")).toEqual([expect.stringContaining("no case named billing/gone")]);
    await visit(page, "q=is:regression");
    await page.keyboard.type("jjk");
    expect(await texts(page, "h2")).toEqual(["billing / amount"]);
    await page.keyboard.type("n");
    expect(await focused(page)).toContain("7999");
    await page.keyboard.type("\n");
    expect(page.url()).toMatch(/step=(\d+)&closed=\1$/);
    expect(await texts(page, ".row.differs:not([open]) > summary")).toEqual([expect.stringContaining("7999")]);
    await page.goBack();
    await eventually(() => texts(page, "h2")).toEqual(["billing / crash"]);
  });

  test("the sides are aligned, the changed words are marked, and JSON stays as it was sent", async () => {
    const page = await open(assorted(), { hash: "#suite=billing&case=big%20refund&q=sku", colorScheme: "dark" });
    expect(await texts(page, ".row.differs > summary .badge")).toEqual(["added", "changed", "changed"]);
    const [[removed], [added]] = [await boxes(page, ".line.removed"), await boxes(page, ".line.added")];
    expect([added.y, added.x]).toEqual([removed.y, removed.right]);
    expect((await texts(page, ".row:last-child .line.added mark")).join("")).toMatch(/^\$?7999$/);
    expect(await texts(page, ".row.good.differs .tree div:has(> .key)")).toEqual([
      ...['"total": 10.50', '"id": 1', '"id": 2', '"sku": "\\u00e9"'],
    ]);
    expect(await page.evaluate(() => getComputedStyle(document.body).backgroundColor)).toBe("rgb(14, 17, 22)");

    await page.keyboard.press("g");
    expect(await texts(page, ".cell")).toEqual(["Refund order 1234", aTrace().output, OVERPAID]);
    expect((await texts(page, ".cell.removed mark")).join("")).toMatch(/^\$?79\.99$/);
  });

  test("the chat has the user's turns, and the waterfall has true times and a lane for each agent", async () => {
    const page = await open(assorted(), { hash: "#case=talk&tab=chat" });
    expect(await texts(page, ".bubble pre")).toEqual(SAID);
    expect(await texts(page, ".user pre")).toEqual(["Hi", "1234", "Yes"]);

    await visit(page, "case=team&tab=waterfall");
    expect(await texts(page, ".lane > h3")).toEqual(["Main agent", "orders", "payments"]);
    expect(await texts(page, "[aria-label=orders] code")).toEqual(["lookup_order", "GET shop.example/orders"]);
    const [{ left, width }] = await boxes(page, ".track");
    const time = (x) => Math.round(((x - left) / width) * 10) * 100;
    expect((await boxes(page, ".now")).map((bar) => `${time(bar.left)}-${time(bar.right)}`)).toEqual([
      ...["0-200", "400-600", "800-1000", "200-800", "500-600", "600-800"],
    ]);
    await page.locator("a.call").last().click();
    await eventually(() => focused(page)).toContain("refund");
  });

  test("each kind of case has its own next command", async () => {
    const page = await open(assorted());
    const commands = {
      new: "accept",
      turns: "accept",
      judged: "check",
      crashed: "check",
      failed: "check",
      talk: "check",
    };
    for (const [name, command] of Object.entries(commands)) {
      await visit(page, `case=${name}`);
      const [first] = await texts(page, ".command code");
      expect(first).toMatch(new RegExp(`agentprdiff ${command} .*--case billing/${name}$`));
    }
  });

  test("charts agree with the verdict of a run that stopped, and of a suite that regressed as a whole", async () => {
    const some = (suite_name, count, fields) =>
      Array.from({ length: count }, (_, at) => aCase(`case ${at}`, { suite_name, ...fields(at) }));
    const cut = some("cut", 9, (at) => (at < 2 ? {} : { trials: [] }));
    const worse = some("worse", 10, (at) => ({
      baseline: aNoisyBaseline(9, 10),
      trials: trialsOf(at < 7 ? "fpp" : "p"),
    }));
    const page = await open(
      reportOn([...cut, ...worse], {
        stopped: { cause: "limit", message: "the budget is spent" },
        settings: { recorded_counts: worse.map(() => ({ passed: 9, trials: 10 })) },
      }),
    );
    await page.keyboard.press("PageDown");
    await eventually(() => page.evaluate(() => document.querySelector("main").scrollTop)).toBeGreaterThan(0);
    expect((await texts(page, ".notice.bad"))[0]).toContain("The suite as a whole regressed: 3 first trials passed");
    expect(await texts(page, "figure:first-child .plot > span")).toEqual([
      ...["worse", "9/10 → 3/10", "cut", "2/2 → 2/2 (7 with no verdict)"],
    ]);
  });

  test("variants stand side by side, and each is aligned with the first", async () => {
    const variants = ["large", "small"].map((name) => ({ name, suite_name: `billing [${name}]`, varies: "billing" }));
    const cases = ["ppppp", "fffff"].map((results, at) =>
      aCase("refund", { suite_name: variants[at].suite_name, baseline: undefined, trials: trialsOf(results) }),
    );
    const { renderers } = runView(aRun(cases, { kind: "compare", variants, problems: ["it broke"] }), { color: false });
    const page = await open(await renderers.html());
    expect((await texts(page, "main"))[0]).toMatch(/it broke.*small passes less often than large \(p = 0\.0079\)/);
    expect(await texts(page, ".cell pre")).toEqual(["Refund order 1234", aTrace().output, "I can't help with that."]);
    expect(await texts(page, ".cell .bad")).toEqual(["0/5 passed", "5 of 5: contains('refund')"]);
    await page.getByRole("link", { name: "0/5 passed" }).click();
    await eventually(() => texts(page, ".heads > div")).toEqual(["large", "small"]);
    expect(await texts(page, ".line.added")).toEqual(["+I can't help with that."]);
  });

  test("no text becomes markup, wherever it stands", async () => {
    const html = renderHtml(viewOf(verdictSaying(HOSTILE)));
    expectInertLog(html);
    const page = await open(html, { viewport: PHONE });
    const { text, tags, width } = await readAll(page);
    expect(text).toContain(HOSTILE.split("\n").slice(0, 4).join("\n"));
    expect(text).toContain("\\u{1b}[31m\\u{0}");
    expectInertLog(text.replace(/::|##/g, ""));
    // Our own two scripts, in each view that was read.
    expect(new Set(tags)).toEqual(new Set(["SCRIPT"]));
    expect([await page.locator("script").count(), width]).toEqual([2, PHONE.width]);
  });

  test("the shell's policy stops a script that a page lets in by mistake", async () => {
    const html = renderPage({ title: "Kept", body: "<script>document.title = 'ran'</script>" });
    const page = await open(html, { faults: [expect.stringContaining("Content Security Policy")] });
    expect(await page.title()).toBe("Kept");
  });
});
