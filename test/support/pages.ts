import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Page } from "playwright-core";
import { afterAll, beforeAll, describe, expect, onTestFinished } from "vitest";
import { launchChromium } from "./browser.mjs";
import { programFor } from "./programs.js";

interface Options {
  hash?: string;
  /** What the page is expected to log. */
  faults?: unknown[];
  viewport?: { width: number; height: number };
  colorScheme?: "light" | "dark";
}

/** Opens a page's markup as a file, or a served page by its address. */
type Open = (source: string | URL, options?: Options) => Promise<Page>;

export const DESK = { width: 1280, height: 720 };
export const PHONE = { width: 360, height: 740 };

/**
 * The tests share one browser and one tab, and a page that is open already is not loaded again, since each of those costs
 * more than a test. A script error, a breach of the page's policy or a request to any other origin fails the test.
 */
export function describeInChromium(title: string, define: (open: Open) => void): void {
  const chromium = programFor(`the browser tests of ${title}`, "chromium");
  describe.skipIf(!chromium)(`${title}, in Chromium`, () => {
    let browser: Awaited<ReturnType<typeof launchChromium>>;
    let page: Page;
    let origin: string | undefined;
    let folder: string;
    let loads = 0;
    const seen: string[] = [];
    beforeAll(async () => {
      folder = mkdtempSync(join(tmpdir(), "agentprdiff-pages-"));
      browser = await launchChromium(chromium);
      page = await browser.newPage();
      page.on("pageerror", (error) => seen.push(error.message));
      page.on("console", (message) => seen.push(message.text()));
      page.on("request", (request) => {
        if (!request.isNavigationRequest() && new URL(request.url()).origin !== origin) seen.push(request.url());
      });
    });
    afterAll(async () => {
      await browser.close();
      rmSync(folder, { recursive: true });
    });

    let shown: string | URL | undefined;
    define(async (source, { hash = "", faults = [], viewport = DESK, colorScheme = "light" } = {}) => {
      onTestFinished(() => expect(seen.splice(0)).toEqual(faults));
      await page.setViewportSize(viewport);
      await page.emulateMedia({ colorScheme });
      if (source === shown) {
        await page.goto(page.url().replace(/#.*|$/, hash || "#"));
        await page.evaluate(() => dispatchEvent(new Event("hashchange")));
        return page;
      }
      const url = source instanceof URL ? source : pathToFileURL(join(folder, `${loads++}.html`));
      if (typeof source === "string") writeFileSync(url, source);
      [shown, origin] = [source, source instanceof URL ? source.origin : undefined];
      await page.goto(url.href + hash);
      return page;
    });
  });
}
