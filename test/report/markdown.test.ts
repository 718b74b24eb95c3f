import fc from "fast-check";
import { marked } from "marked";
import { expect, test } from "vitest";
import { markdownText } from "../../src/report/escape/markdown.js";
import { renderMarkdown } from "../../src/report/markdown/index.js";
import { expectInertMarkdown, shownText } from "../support/markup.js";
import {
  EVENTS,
  eventfulVerdict,
  failing,
  HOSTILE,
  verdictOf,
  verdictSaying,
  viewOf,
  WRONG_AMOUNT,
} from "../support/report-runs.js";
import { aBaseline, aCase, aTrace } from "../support/runs.js";

const lines = (count, word) => Array.from({ length: count }, (_, at) => `${word} ${at} `.repeat(40)).join("\n");

test("the verdict comes first, then what got worse, and passing cases are folded away", () => {
  const report = renderMarkdown(viewOf(eventfulVerdict()));
  expect(report).toMatch(/^<!-- agentprdiff -->\n## ❌ agentprdiff: 4 of 14 cases regressed/);
  const headings = Array.from(
    report.matchAll(/^### \S+ (.*): <code>\w+\/(\w+)/gm),
    ([, result, name]) => `${result} ${name}`,
  );
  expect(headings).toEqual([
    ...["regression amount", "regression crash", "regression missed", "error outage", "error unreadable", "new fresh"],
    ...["fail known", "flaky wobbly", "changed minus", "fixed mended"],
  ]);
  expect(report).toContain("amount</code>\n\n- **First divergence:** step 4: <code>refund.amount</code> 79.99 → 7999");
  expect(report).toMatch(/<summary>1 case passed<\/summary>\n\n.*\n.*\n\| <code>billing\/steady/);
});

test("it tells of all that happened in a run", () => {
  const text = shownText(marked.parse(renderMarkdown(viewOf(eventfulVerdict()))));
  expect(EVENTS.filter((event) => !text.includes(event))).toEqual([]);
});

test("a 400 KB diff leaves a comment that fits, with its marker, its verdict and the start of the diff", () => {
  const baseline = aBaseline({ trace: aTrace({ output: lines(600, "before") }) });
  const output = lines(600, "后来");
  expect(Buffer.byteLength(output + baseline.trace.output)).toBeGreaterThan(400_000);
  const report = renderMarkdown(viewOf(verdictOf([aCase("big", { baseline, trials: [failing("no", { output })] })])));
  expect(Buffer.byteLength(report)).toBeLessThanOrEqual(65_000);
  expect(report).toMatch(/^<!-- agentprdiff -->\n## ❌ agentprdiff: 1 of 1 case regressed/);
  expect(report).toMatch(/-before 0 [\s\S]*more characters, in the HTML report/);
  expectInertMarkdown(report);
});

test.each([1000, 65_000, 1_000_000])("in %i bytes, each of 1,000 failing cases is shown or counted", (limit) => {
  const trial = failing("<|>".repeat(300), { output: "`".repeat(5000) });
  const failingIts = (name) => aCase(name, { trials: [{ ...trial, grades: [{ ...trial.grades[0], name }] }] });
  const removed = Array.from({ length: 3000 }, (_, at) => ({ suite_name: "billing", case_name: `gone_${at}` }));
  const verdict = verdictOf(
    Array.from({ length: 1000 }, (_, at) => failingIts(`case_${at}`)),
    { removed },
  );
  const report = renderMarkdown(viewOf(verdict), { limit });
  expect(Buffer.byteLength(report)).toBeLessThanOrEqual(limit);
  const named = new Set(report.match(/(?<=<code>billing\/)case_\d+/g)).size;
  expect(named + Number(/… and (\d+) more cases?/.exec(report)?.[1] ?? 0)).toBe(1000);
  if (limit >= 65_000) expect(report).toMatch(/gone_0[\s\S]*### ❌ regression: <code>billing\/case_0</);
});

test("a case past the sections still has its first divergence, in a row", () => {
  const cases = Array.from({ length: 21 }, (_, at) => {
    const trial = failing("no", WRONG_AMOUNT);
    return aCase(`case_${at}`, { trials: [{ ...trial, grades: [{ ...trial.grades[0], name: `check_${at}` }] }] });
  });
  expect(renderMarkdown(viewOf(verdictOf(cases)))).toMatch(/^\| <code>billing\/case_20<.*79\.99 → 7999 · Now fails/m);
});

test("no text can mention, link, load an image or break out, wherever it stands", () => {
  for (const text of [HOSTILE, ...HOSTILE.split("\n")])
    expectInertMarkdown(renderMarkdown(viewOf(verdictSaying(text))));
});

test("any line of syntax reads as it was written, in a paragraph, a list and a table", () => {
  const pieces = [..."\\*_~[]()<>&|!#-+=$:@1. ", "a", "&amp;", "www.", "http://", "<b>", "---", "é"];
  const texts = fc.array(fc.constantFrom(...pieces), { minLength: 1 }).map((parts) => parts.join("").trim());
  const holds = (text) => {
    fc.pre(text !== "" && !/^::|##\[/.test(text));
    for (const place of [(cell) => cell, (cell) => `- ${cell}`, (cell) => `| ${cell} |\n|---|`]) {
      const html = marked.parse(place(markdownText(text)));
      expect(shownText(html).trim()).toBe(text);
      expect(html.replace(/<\/?(p|ul|li|table|thead|tr|th|code)>/g, "")).not.toContain("<");
    }
  };
  fc.assert(fc.property(texts, holds), { seed: 1, numRuns: 400 });
});
