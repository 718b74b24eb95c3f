import { expect, test } from "vitest";
import { renderAnnotations } from "../../src/report/annotations.js";
import { findCaseLine } from "../../src/report/case-line.js";
import { expectInertLog } from "../support/markup.js";
import {
  eventfulVerdict,
  failing,
  HOSTILE,
  verdictOf,
  verdictSaying,
  viewOf,
  WRONG_AMOUNT,
} from "../support/report-runs.js";
import { aCase, aTrace, aTrial } from "../support/runs.js";

/** Reads commands as the runner does. */
function annotationsOf(verdict) {
  const lines = renderAnnotations(viewOf(verdict), (run) => ({ file: run.file, line: run.position + 10 })).split("\n");
  return lines.slice(0, -1).map((line) => {
    expectInertLog(line.slice(2));
    const [, level, properties, message] = /^::(error|warning|notice) (.*?)::(.*)$/.exec(line);
    const pairs = properties
      .split(",")
      .map((pair) => /^(file|line|title)=(.*)$/.exec(pair).slice(1).map(decodeURIComponent));
    return { level, ...Object.fromEntries(pairs), message: decodeURIComponent(message) };
  });
}

test("a failing case is an error on its line, and only what fails the check is an error", () => {
  const annotations = annotationsOf(eventfulVerdict());
  expect(annotations).toContainEqual({
    level: "error",
    file: "suites/billing.ts",
    line: "11",
    title: "regression: billing/amount",
    message: expect.stringMatching(/^Now fails: .*the amount is wrong\nChanged write: refund: amount 79.99 → 7999$/),
  });
  const titles = (wanted) =>
    annotations.filter(({ level }) => level === wanted).map(({ title }) => title.split(/\/|prdiff: /)[1]);
  expect(titles("error")).toEqual([
    "The run stopped",
    "Error",
    "Removed on this branch",
    "amount",
    "crash",
    "missed",
    "outage",
    "unreadable",
    "fresh",
  ]);
  expect(titles("warning")).toEqual(["Obsolete baselines", "known", "wobbly"]);
  expect(annotationsOf(verdictOf([aCase()]))).toEqual([]);
});

test("past GitHub's ten, the last annotation counts the rest", () => {
  const annotations = annotationsOf(
    verdictOf(Array.from({ length: 25 }, (_, at) => aCase(`c${at}`, { trials: [failing("no")] }))),
  );
  expect(annotations).toHaveLength(10);
  expect(annotations[9].message).toContain("And 16 more");
});

test("two cases that act differently come first, and fifty that act the same are one annotation", () => {
  const edited = (name, fields) =>
    aCase(name, { trials: [aTrial({ trace: aTrace({ system: "Be brief.", ...fields }) })] });
  const cases = Array.from({ length: 52 }, (_, at) => edited(`c${at + 10}`, at >= 50 && WRONG_AMOUNT));
  expect(annotationsOf(verdictOf(cases))).toMatchObject([
    {
      title: "changed: billing/c60 and 1 more case",
      line: "60",
      message: expect.stringMatching(/^Changed write: .*7999\n.*billing\/c61: .*7999$/s),
    },
    {
      title: "changed: billing/c10 and 49 more cases",
      message: expect.stringMatching(/^Same actions\nEdit: system prompt/),
    },
  ]);
});

test("no text adds a command or a property", () => {
  const [hostile, tame] = [`a,line=1::b %25\n${HOSTILE}`, "tame"].map((text) => annotationsOf(verdictSaying(text)));
  const shape = (annotations) => annotations.map(({ level, line }) => [level, line]);
  expect(shape(hostile)).toEqual(shape(tame));
  expect(hostile[0].message).toContain("a,line=1::b %25\n</script>");
});

const SOURCE = `// name: "refund" is the main case
const shared = [{ name: "early" }];
export const billing = suite({
  name: "billing",
  cases: [
    { name: "refund_late", expect: [contains("refund")] },
    { name: 'refund' },
    { name: "billing" },
    { name: 'can\\'t pay (2+2) \\\\' },
    scenario(\`by helper\`),
  ],
});
export const shipping = suite({ name: "shipping", cases: [
  { "name": "refund" },
] });`;

test.each([
  ["billing", "refund", 7],
  ["shipping", "refund", 14],
  ["billing", "billing", 8],
  ["billing", "can't pay (2+2) \\", 9],
  ["billing", "by helper", 10],
  ["billing", "early", 2],
  ["shipping", "from a spreadsheet", 13],
  ["computed", "computed", 1],
])("the case %s/%s is on line %i, with LF or CRLF", (suite, name, line) => {
  expect(findCaseLine(SOURCE, suite, name)).toBe(line);
  expect(findCaseLine(SOURCE.replaceAll("\n", "\r\n"), suite, name)).toBe(line);
});
