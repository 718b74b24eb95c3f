import { marked } from "marked";
import stringWidth from "string-width";
import { expect, test } from "vitest";
import { command, list, notice, paragraph, section, table } from "../../src/report/document.js";
import { documentRenderers } from "../../src/report/document-renderers.js";
import { expectInertLog, shownText } from "../support/markup.js";
import { HOSTILE } from "../support/report-runs.js";

const render = (content, { width = 80, title = "Title" } = {}) =>
  documentRenderers({ title, content, json: {} }, { color: false, width });

const everyBlock = (text) =>
  section(
    text,
    [
      paragraph({ text, strong: true }),
      notice(text, "bad", `${text}\nmore`),
      list([{ text, mark: { text }, code: text, details: [text] }]),
      { kind: "facts", facts: [[text, text]] },
      table({ head: [text, text], groups: [text], rows: [[{ text, link: text }, text]] }),
      command(text, text),
    ],
    { badge: { text }, id: text },
  );

test("text stays text in every block and format", () => {
  const [hostile, tame] = [HOSTILE, "tame"].map((text) => render(everyBlock(text), { title: text }));
  const tagsOf = (html) => html.match(/<\/?\w+/g).filter((tag) => !tag.endsWith("code"));
  expectInertLog(hostile.terminal());
  expectInertLog(hostile.markdown());
  expect(tagsOf(hostile.html())).toEqual(tagsOf(tame.html()));
  expect(tagsOf(marked.parse(hostile.markdown()))).toEqual(tagsOf(marked.parse(tame.markdown())));
});

test("a section, list or table with nothing in it is left out", () => {
  const { terminal, markdown } = render([
    section("Empty", [list([]), table({ head: ["a"], rows: [] })]),
    paragraph("x"),
  ]);
  expect([terminal(), shownText(marked.parse(markdown()))]).toEqual(["x\n", "Title\nx\n"]);
});

test("a table's columns stay straight beside wide characters, and a long name wraps without losing its end", () => {
  const names = ["漢字😀", "plain", `${"a/".repeat(30)}end`];
  const lines = render(table({ head: ["Name", "Count"], rows: names.map((name) => [name, "12"]), figuresFrom: 1 }), {
    width: 50,
  })
    .terminal()
    .trimEnd()
    .split("\n");
  expect(lines.slice(0, 4).map(stringWidth)).toEqual([50, 50, 50, 50]);
  expect(lines.at(-1)).toMatch(/\/end$/);
});
