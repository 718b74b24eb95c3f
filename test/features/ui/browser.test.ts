import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { launchChromium } from "../../support/browser.mjs";
import { programFor } from "../../support/programs.js";
import { madeUpConversations, pullRequest, REBOOKED_UNLIKE } from "../../support/pull-request.js";

const chromium = programFor("the browser tests of agentprdiff ui", "chromium");
const [MOVED, BOOKED] = REBOOKED_UNLIKE;

// The steps share one project, server and page, since starting each costs more than all that is then done.
test.skipIf(!chromium)("a reviewer accepts one group and rejects another, by mouse and by keyboard alone", async () => {
  const { app, model } = await pullRequest(madeUpConversations(4), { rebooked: REBOOKED_UNLIKE });
  app.commit("Edit the prompt");
  const server = app.start("ui");
  const [browser] = await Promise.all([launchChromium(chromium), once(server.child.stdout, "data")]);
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1200, height: 700 } });
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => faults.push(message.text()));
  const group = (name: string) => page.getByRole("article", { name });
  const [moved, booked] = [group("update_reservation_flights"), group("book_reservation")];
  const changed = () => [...new Set(app.status().match(/task[\w-]+/g))];
  const acceptances = () => app.json(`.agentprdiff/baselines/airline/${MOVED}.json`).accepted;
  /** The page is open before the command starts in another process, and is never reloaded. */
  const follow = async (command: string) => {
    await app.run(command);
    await page.getByText(`${command} ·`).waitFor();
    await page.getByText("4 to review").waitFor();
  };
  await page.goto(server.seen.stdout.trim());
  await page.getByRole("heading", { level: 1 }).waitFor();

  await follow("check");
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
  ).toBe("Accept 2…");
  await moved.getByRole("button", { name: "Accept" }).click();
  await page.getByLabel("Why is this right?").fill("Business boards first");
  await page.getByRole("button", { name: "Accept 1 case" }).click();
  await moved.getByRole("button", { name: "Accepted" }).waitFor();
  await booked.getByRole("button", { name: "Reject" }).click();
  await page.getByRole("button", { name: "Reject 1 case" }).click();
  await booked.getByRole("button", { name: "Rejected" }).waitFor();
  expect(changed()).toEqual([MOVED]);
  expect(acceptances()).toMatchObject([{ reason: "Business boards first" }]);

  app.git("checkout", "-q", ".");
  app.git("clean", "-qf");
  await follow("record");
  const pressOnNextGroup = async (key: string) => {
    for (const one of ["n", key]) await page.keyboard.press(one);
    await page.getByRole("dialog").waitFor();
  };
  await pressOnNextGroup("x");
  await page.keyboard.press("Enter");
  await booked.getByRole("button", { name: "Rejected" }).waitFor();
  await pressOnNextGroup("a");
  await page.keyboard.type("An extra rule\n");
  await moved.getByRole("button", { name: "Accepted" }).waitFor();
  expect(changed()).toHaveLength(3);
  expect(changed()).not.toContain(BOOKED);
  expect(acceptances()).toMatchObject([{ reason: "An extra rule" }]);

  await booked.getByRole("link", { name: BOOKED }).click();
  await page.getByText("History", { exact: true }).click();
  await page.getByText("Record the baselines").waitFor();

  // The rerun loads the prompt as it is now, so the recording that was put back answers it.
  const calls = model.requests.length;
  app.git("checkout", "main", "--", "prompt.md");
  await page.getByRole("button", { name: "Rerun" }).click();
  await page.getByText("really sends every write").waitFor();
  await page.getByRole("button", { name: "Replay" }).click();
  await page.getByRole("heading", { name: "The case passed" }).waitFor();
  await page.getByRole("link", { name: "Health" }).click();
  await page.getByRole("heading", { name: /^4 cases · 100% of \d+ trials passed/ }).waitFor();
  expect(await page.getByRole("img", { name: /^95% interval/ }).count()).toBe(4);
  expect(model.requests).toHaveLength(calls);
  expect(faults).toEqual([]);

  server.child.kill("SIGINT");
  if (process.platform !== "win32") expect((await server.done).code).toBe(0);
});
