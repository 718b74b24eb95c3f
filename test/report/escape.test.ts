import fc from "fast-check";
import { expect, test } from "vitest";
import { printableJson, scriptJson } from "../../src/report/escape/json.js";
import { workflowCommand } from "../../src/report/escape/workflow.js";
import { rounds } from "../support/damage.js";
import { expectInertLog } from "../support/markup.js";

const SYNTAX = ["::", "##[", "#", "%", "%0A", "%25", ",", "=", "\n", "</script>", "<!--", "\\", '"', "é", "😀", "a"];
const HIDDEN = ["\r", "\0", "\u001b", "\u0085", "\u2028", "\u202e", "\u{e0041}", "\ud800"];
const textOf = (...units) => fc.string({ unit: fc.constantFrom(...units) });

test("escaped JSON has the same value, and does nothing in a log or a page", () => {
  const text = textOf(...SYNTAX, ...HIDDEN);
  const holds = (key, item) => {
    const value = { [key]: [item] };
    for (const json of [printableJson(value), scriptJson(value)]) {
      expect(JSON.parse(json)).toEqual(value);
      expectInertLog(json);
      expect(json).not.toMatch(/[\u2028\u{e0041}]/u);
    }
    expect(scriptJson(value)).toMatch(/^[ -;=-~]*$/);
  };
  fc.assert(fc.property(text, text, holds), rounds(300));
});

test("a runner reads a workflow command's title and message as they were given", () => {
  // A message's line that starts with `::` gets a backslash, as everywhere.
  const text = textOf(...SYNTAX.filter((unit) => !unit.includes("[")).map((unit) => `x${unit}`));
  const holds = (title, message) => {
    const [, properties, data] = /^::error (.*?)::(.*)\n$/.exec(workflowCommand("error", { line: 1, title }, message));
    expect(properties.split(",").map(decodeURIComponent)).toEqual(["line=1", `title=${title}`]);
    expect(data.replaceAll("%0A", "\n").replaceAll("%25", "%")).toBe(message);
  };
  fc.assert(fc.property(text, text, holds), rounds(300));
});
