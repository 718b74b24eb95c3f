import { once } from "node:events";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { launchChromium } from "../../support/browser.mjs";
import { programFor } from "../../support/programs.js";
import { madeUpConversations, pullRequest, REBOOKED_UNLIKE } from "../../support/pull-request.js";

const chromium = programFor("the browser tests of agentprdiff ui", "chromium");
const [MOVED, BOOKED] = REBOOKED_UNLIKE;

describe.skipIf(!chromium)("in Chromium", () => {
  let browser: Awaited<ReturnType<typeof launchChromium>>;
  beforeAll(async () => void (browser = await launchChromium(chromium)));
  afterAll(() => browser.close());

  /** The page is open before the command starts in another process, and is never reloaded. */
  async function reviewAfter(command: string) {
    const { app, model } = await pullRequest(madeUpConversations(8), { rebooked: REBOOKED_UNLIKE });
    app.commit("Edit the prompt");
    const server = app.start("ui");
    await once(server.child.stdout, "data");
    const page = await browser.newPage({ viewport: { width: 1200, height: 700 } });
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => faults.push(message.text()));
    onTestFinished(async () => {
      expect(faults).toEqual([]);
      await page.close();
    });
    await page.goto(server.seen.stdout.trim());
    await page.getByRole("heading", { level: 1 }).waitFor();
    await app.run(command);
    await page
      .getByRole("heading", { name: /2 cases act differently/ })
      .first()
      .waitFor();
    await page.getByText("8 to review").waitFor();
    const changed = () => [...new Set(app.status().match(/task[\w-]+/g))];
    return { app, model, server, page, changed };
  }

  test("a reviewer finds both cases on the first screen, accepts one group and rejects the other", async () => {
    const { app, model, server, page, changed } = await reviewAfter("check");
    const group = (name: string) => page.getByRole("article", { name });
    const [moved, booked] = [group("update_reservation_flights"), group("book_reservation")];
    for (const [one, name] of [
      [moved, MOVED],
      [booked, BOOKED],
    ]) {
      const { y, height } = await one.boundingBox();
      expect(y + height).toBeLessThan(700);
      expect(await one.innerText()).toMatch(new RegExp(`"business".*${name}`, "s"));
    }
    expect(
      await group("system prompt")
        .getByRole("button", { name: /^Accept/ })
        .innerText(),
    ).toBe("Accept 6…");

    await moved.getByRole("button", { name: "Accept" }).click();
    await page.getByLabel("Why is this right?").fill("Business boards first");
    await page.getByRole("button", { name: "Accept 1 case" }).click();
    await moved.getByRole("button", { name: "Accepted" }).waitFor();
    await booked.getByRole("button", { name: "Reject" }).click();
    await page.getByRole("button", { name: "Reject 1 case" }).click();
    await booked.getByRole("button", { name: "Rejected" }).waitFor();
    expect(changed()).toEqual([MOVED]);
    expect(app.json(`.agentprdiff/baselines/airline/${MOVED}.json`).accepted).toMatchObject([
      { reason: "Business boards first" },
    ]);

    await booked.getByRole("link", { name: BOOKED }).click();
    await page.getByText("History", { exact: true }).click();
    await page.getByText("Record the baselines").waitFor();

    // The rerun loads the prompt as it is now, so the old recording answers it.
    const calls = model.requests.length;
    app.git("checkout", "main", "--", "prompt.md");
    await page.getByRole("button", { name: "Rerun" }).click();
    await page.getByText("really sends every write").waitFor();
    await page.getByRole("button", { name: "Replay" }).click();
    await page.getByRole("heading", { name: "The case passed" }).waitFor();
    expect(model.requests).toHaveLength(calls);

    await page.goto("about:blank");
    server.child.kill("SIGINT");
    if (process.platform !== "win32") expect((await server.done).code).toBe(0);
  });

  test("after a record, the same takes the keyboard alone, and the rejected case is as it was committed", async () => {
    const { app, page, changed } = await reviewAfter("record");
    const press = async (...keys: string[]) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    const focused = () => page.evaluate(() => document.activeElement.closest("article")?.ariaLabel);

    await press("n");
    expect(await focused()).toContain("book_reservation");
    await press("x");
    await page.getByText("put back from git").waitFor();
    await press("Enter");
    await page.getByRole("button", { name: "Rejected" }).waitFor();
    await press("n");
    expect(await focused()).toContain("update_reservation_flights");
    await press("a");
    await page.getByRole("dialog").waitFor();
    await page.keyboard.type("An extra rule, and no more");
    await press("Enter");
    await page.getByRole("button", { name: "Accepted" }).waitFor();

    expect(changed()).toHaveLength(7);
    expect(changed()).not.toContain(BOOKED);
    expect(app.json(`.agentprdiff/baselines/airline/${MOVED}.json`).accepted).toMatchObject([
      { reason: "An extra rule, and no more" },
    ]);
  });
});
