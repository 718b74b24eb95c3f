import fc from "fast-check";
import { expect, test } from "vitest";
import { diffAsText, diffText, unifiedDiff } from "../../src/compare/text-diff.js";

const linesOf = (diff) => diff.hunks.flatMap((hunk) => hunk.lines);
const marked = (before, after) =>
  linesOf(diffText(before, after)).flatMap((line) => line.spans.filter((span) => span.changed).map(({ text }) => text));
const numbered = (word, count, joint = "\n") => Array.from({ length: count }, (_, at) => `${word} ${at}`).join(joint);

test("equal texts have no hunks", () => {
  expect(diffText("a\nb", "a\nb")).toEqual({ hunks: [], bounded: false });
  expect(unifiedDiff(diffText("", ""))).toBe("");
});

test("changes far apart get a hunk each, with two lines of context", () => {
  const before = numbered("line", 20);
  const after = before.replace("line 3\n", "").replace("line 15", "line 15\nextra");
  expect(unifiedDiff(diffText(before, after)).split("\n")).toEqual([
    ...["@@ -2,5 +2,4 @@", " line 1", " line 2", "-line 3", " line 4", " line 5"],
    ...["@@ -15,4 +14,5 @@", " line 14", " line 15", "+extra", " line 16", " line 17"],
  ]);
});

test.each([
  ["whole words", "Be polite and brief.", "Be politic and brief.", ["polite", "politic"]],
  ["two places", "the red fox ran home", "the blue fox ran away", ["red", "home", "blue", "away"]],
  [
    "a phrase as one",
    "Please say it was good today",
    "Please say nothing at all today",
    ["it was good", "nothing at all"],
  ],
  ["words across a reflow", "one two three four", "one two\nthree five", ["·", "four", "five"]],
  [
    "no space at their edge",
    "go return items within 30",
    "go send things back within 14",
    ["return items", "30", "send things back", "14"],
  ],
  ["whole emoji", "ok 😀 then", "ok 😁 then", ["😀", "😁"]],
  ["one character of Chinese", "我们已经退款", "我们没有退款", ["已经", "没有"]],
])("highlights mark %s", (_, before, after, words) => {
  expect(marked(before, after)).toEqual(words);
});

test.each([
  ["a carriage return for a line feed", "x\ny", "x\ry", "+x\\ry"],
  ["CRLF", "x\ny", "x\r\ny", "+x\\r"],
  ["a trailing space", "done", "done  ", "+done··"],
  ["a doubled space", "a b", "a  b", "+a ·b"],
  ["a tab for a space", "a b", "a\tb", "+a\\tb"],
  ["a no-break space", "10 kg", "10\u00a0kg", "+10\\u{a0}kg"],
  ["a zero-width space", "refund", "re\u200bfund", "+re\\u{200b}fund"],
  ["a byte order mark", "hi", "\ufeffhi", "+\\u{feff}hi"],
  ["a decomposed letter", "caf\u00e9", "cafe\u0301", "+cafe\\u{301}"],
  ["a final line feed", "done", "done\n", "+"],
])("%s can be seen", (_, before, after, line) => {
  expect(unifiedDiff(diffText(before, after)).split("\n")).toContain(line);
});

test("a string and the value that it spells differ visibly, and key order does not", () => {
  expect(unifiedDiff(diffAsText("1", 1))).toBe('@@ -1 +1 @@\n-"1"\n+1');
  expect(diffAsText({ a: 1, b: 2 }, { b: 2, a: 1 }).hunks).toEqual([]);
});

test.each([
  ["20,000 unlike lines", () => [numbered("old", 20_000), numbered("new", 20_000)]],
  ["the same on one line", () => [numbered("old", 20_000, " "), numbered("new", 20_000, " ")]],
  ["20,000 lines reversed", () => [numbered("x", 20_000), numbered("x", 20_000).split("\n").reverse().join("\n")]],
  ["10 MB on one line", () => ["ab ".repeat(3_400_000), "cd ".repeat(3_400_000)]],
])("%s give a small diff that says it is bounded", (_, make) => {
  const diff = diffText(...make());
  expect(diff.bounded).toBe(true);
  expect(new Set(linesOf(diff).map((line) => line.kind))).toEqual(new Set(["removed", "added"]));
  expect(unifiedDiff(diff).length).toBeLessThan(20_000);
  expect(unifiedDiff(diff)).toContain("Too large to compare in full");
});

test("one word in a huge text is still found exactly", () => {
  const half = "some words here ".repeat(300_000);
  expect(marked(`${half}yes ${half}`, `${half}no ${half}`)).toEqual(["yes", "no"]);
  const lines = numbered("line", 100_000);
  const diff = diffText(lines, lines.replace("line 50000", "line fifty"));
  expect(diff).toMatchObject({ bounded: false, hunks: [{ before_line: 49_999 }] });
});

test("the hunks turn the first text into the second", () => {
  const text = fc
    .array(fc.constantFrom("a", "b", "c-d", "c-e", ""), { maxLength: 25 })
    .map((lines) => lines.join("\n"));
  const property = fc.property(text, text, (before, after) => {
    const lines = before === "" ? [] : before.split("\n");
    for (const hunk of diffText(before, after).hunks) {
      const side = (other) =>
        hunk.lines.filter((line) => line.kind !== other).map((line) => line.spans.map((span) => span.text).join(""));
      expect(lines.splice(hunk.after_line - 1, side("added").length, ...side("removed"))).toEqual(side("added"));
    }
    expect(lines.join("\n")).toBe(after);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
