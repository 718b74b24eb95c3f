import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { xmlAttribute, xmlText } from "../../src/report/escape/xml.js";
import { renderJunit } from "../../src/report/junit.js";
import { expectInertLog, xpath } from "../support/markup.js";
import { programFor } from "../support/programs.js";
import {
  EVENTS,
  eventfulVerdict,
  HOSTILE,
  verdictOf,
  verdictSaying,
  viewOf,
  WRONG_AMOUNT,
} from "../support/report-runs.js";
import { aCase, aTrace, aTrial } from "../support/runs.js";

const namesWith = (xml, child) => xpath(xml, `//testcase[${child}]/@name`).match(/(?<=name=")[^"]*/g);

describe.skipIf(!programFor("the JUnit tests", "xmllint"))("JUnit XML", () => {
  test("each outcome has its element, and the counts agree with them", () => {
    const xml = renderJunit(viewOf(eventfulVerdict()));
    expect(namesWith(xml, "failure")).toEqual(["amount", "crash", "missed", "fresh", "Removed on this branch"]);
    expect(namesWith(xml, "error")).toEqual(["outage", "unreadable", "The run stopped", "Error"]);
    expect(namesWith(xml, "skipped")).toEqual(["known", "service"]);
    expect(namesWith(xml, 'properties/property[@name="outcome"][@value="flaky"]')).toEqual(["wobbly"]);
    const counted = { tests: "testcase", failures: "failure", errors: "error", skipped: "skipped" };
    const wrong = Object.entries(counted).map(([count, name]) => `//*[@${count} != count(.//${name})]`);
    expect(xpath(xml, `count(${wrong.join(" | ")})`)).toBe("0");
    const text = xpath(xml, "string(/)");
    expect(EVENTS.filter((event) => !text.includes(event))).toEqual([]);
  });

  test("whatever fails the check is red here too, also where no assertion failed", () => {
    const removed = [{ suite_name: "billing", case_name: "dropped" }];
    const strict = verdictOf([aCase("fresh", { baseline: undefined })], {
      removed,
      settings: { strict: ["new", "removed"] },
    });
    expect(namesWith(renderJunit(viewOf(strict)), "failure")).toEqual(["fresh", "Removed on this branch"]);
    const suite_test = { p_value: 0.001, regressed: true, passed: 30, expected: 41, cases: 50 };
    expect(namesWith(renderJunit(viewOf({ ...verdictOf([aCase()]), suite_test })), "failure")).toEqual(["Suite test"]);
    const skipped = verdictOf([aCase("service", { trials: [], skipped: "no recording" })]);
    expect(namesWith(renderJunit(viewOf(skipped)), "error")).toEqual(["No case ran"]);
  });

  test("an edit that reached many cases stands once, and a changed write is its case's message", () => {
    const edited = (name, fields) =>
      aCase(name, { trials: [aTrial({ trace: aTrace({ system: "Be quick.", ...fields }) })] });
    const same = renderJunit(viewOf(verdictOf([edited("a"), edited("b", { output: "Done." })])));
    expect(same.match(/Be quick/g)).toHaveLength(1);
    expect(xpath(same, 'string(//testcase[@name="b"]/system-out)')).toContain("+Done.");
    const xml = renderJunit(viewOf(verdictOf([edited("a"), edited("b", WRONG_AMOUNT)])));
    expect(xpath(xml, 'string(//testcase[@name="b"]/system-out)')).toMatch(
      /^Changed write: refund: amount 79.99 → 7999/,
    );
    expect(xpath(xml, 'string(//testcase[@name="What changed"]/system-out)')).toMatch(
      /^1 prompt edit · 1 case acts differently/,
    );
  });

  test("an error text with a lone ESC and <x> parses, and keeps its words", () => {
    const trials = [aTrial({ trace: aTrace({ error: "Error: \u001b <x>" }) })];
    expect(xpath(renderJunit(viewOf(verdictOf([aCase("crash", { trials })]))), "string(//failure)")).toContain(
      "Error: \\e <x>",
    );
  });

  test("no text adds an element or a command, wherever it stands", () => {
    const [hostile, tame] = [HOSTILE, "tame"].map((text) => renderJunit(viewOf(verdictSaying(text))));
    expectInertLog(hostile);
    expect(xpath(hostile, "count(//* | //@*)")).toBe(xpath(tame, "count(//* | //@*)"));
  });

  test("an agent's text names no file for Jenkins to attach", () => {
    const trials = [aTrial({ trace: aTrace({ output: "[[ATTACHMENT|notes.txt]]" }) })];
    const output = xpath(renderJunit(viewOf(verdictOf([aCase("changed", { trials })]))), "string(//system-out)");
    expect(output).toContain("notes.txt");
    expect(output).not.toContain("[[ATTACHMENT|");
  });

  test("800 cases with long outputs stay under GitLab's 30 MB, each with the start of its text", () => {
    const trials = [aTrial({ trace: aTrace({ output: "x".repeat(50_000) }) })];
    const xml = renderJunit(
      viewOf(verdictOf(Array.from({ length: 800 }, (_, at) => aCase(`c${at}`, { baseline: undefined, trials })))),
    );
    expect(xml.length).toBeLessThan(6_000_000);
    expect(xpath(xml, "count(//system-out[contains(., 'xxx')])")).toBe("800");
  });

  test("any string makes a well-formed element and attribute", () => {
    const unit = fc.oneof(fc.integer({ min: 0, max: 0xa0 }), fc.constantFrom(0xd800, 0xdc00, 0xfffe, 0xffff));
    const texts = fc.sample(fc.string({ unit: unit.map((code) => String.fromCharCode(code)) }), {
      seed: 1,
      numRuns: 2000,
    });
    const xml = `<a>${texts.map((text) => `<b c="${xmlAttribute(text)}">${xmlText(text)}</b>`).join("")}</a>`;
    expect(xpath(xml, "count(/a/b[@c = .])")).toBe("2000");
  });
});
