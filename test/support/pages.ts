import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Page } from "playwright-core";
import { afterAll, beforeAll, describe, expect, onTestFinished } from "vitest";
import { launchChromium } from "./browser.mjs";
import { programFor } from "./programs.js";
import { scratchDir } from "./project.js";

interface Options {
  hash?: string;
  /** What the page is expected to log. */
  faults?: unknown[];
  viewport?: { width: number; height: number };
  colorScheme?: "light" | "dark";
}

/** Opens a page's markup as a file, or a served page by its address. */
type Open = (source: string | URL, options?: Options) => Promise<Page>;

export const PHONE = { width: 360, height: 740 };

/**
 * The tests share one browser and one tab, since starting either costs more than a test. A script error, a breach of the
 * page's policy or a request to any other origin fails the test.
 */
export function describeInChromium(title: string, define: (open: Open) => void): void {
  const chromium = programFor(`the browser tests of ${title}`, "chromium");
  describe.skipIf(!chromium)(`${title}, in Chromium`, () => {
    let browser: Awaited<ReturnType<typeof launchChromium>>;
    let page: Page;
    let origin: string | undefined;
    const seen: string[] = [];
    beforeAll(async () => {
      browser = await launchChromium(chromium);
      page = await browser.newPage();
      page.on("pageerror", (error) => seen.push(error.message));
      page.on("console", (message) => seen.push(message.text()));
      page.on("request", (request) => {
        if (!request.isNavigationRequest() && new URL(request.url()).origin !== origin) seen.push(request.url());
      });
    });
    afterAll(() => browser.close());

    define(async (
      source,
      { hash = "", faults = [], viewport = { width: 1280, height: 720 }, colorScheme = "light" } = {},
    ) => {
      const url = source instanceof URL ? source : pathToFileURL(join(scratchDir(), "report.html"));
      if (typeof source === "string") writeFileSync(url, source);
      origin = source instanceof URL ? source.origin : undefined;
      onTestFinished(() => expect(seen.splice(0)).toEqual(faults));
      await page.setViewportSize(viewport);
      await page.emulateMedia({ colorScheme });
      await page.goto(url.href + hash);
      return page;
    });
  });
}
