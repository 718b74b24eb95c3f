import { expect, test } from "vitest";
import { parseSkill } from "../../src/agents/coding/skill-file.js";
import { readFiles } from "../../src/features/import/files.js";
import { readSkill } from "../../src/features/skills/read-skill.js";
import { lintSkill } from "../../src/features/skills/scan/lint.js";
import { parseWaivers } from "../../src/features/skills/scan/waivers.js";
import { parseTasks } from "../../src/features/skills/tasks/task-file.js";
import { parsePrompts } from "../../src/features/skills/trigger/prompts-file.js";
import { readEnvFile } from "../../src/platform/env-file.js";
import { project } from "../support/project.js";

const saved = (name, content) => project({ [name]: content }).path(name);

test.each(["   ", "  # A comment", "WORD", "\t"])("a line %j in .env loses no variable", (line) => {
  const text = `\uFEFFA=1\r\n${line}\r\nexport B="two\\nlines" # A note\r\n`;
  expect(readEnvFile(saved(".env", text))).toEqual({ A: "1", B: "two\nlines" });
});

test.each([
  ["as PowerShell writes it", (text) => Buffer.from(`\uFEFF${text}`, "utf16le")],
  ["as PowerShell adds to it", (text) => Buffer.concat([Buffer.from(text), Buffer.from("B=2\r\n", "utf16le")])],
  ["in Windows-1252", (text) => Buffer.from(text, "latin1")],
])("a file %s is refused by its name, with the cause", (_, encode) => {
  const refusal = (name) => new RegExp(`${name}: it is not UTF-8 text. Save it as UTF-8`);
  expect(() => readEnvFile(saved(".env", encode("A=café\n")))).toThrow(refusal(".env"));
  expect(() => readSkill(saved("SKILL.md", encode("---\nname: café\n---\n")))).toThrow(refusal("SKILL.md"));
  const { problems } = readFiles([saved("a.json", encode('[{ "role": "user", "content": "café" }]'))]);
  expect(problems).toEqual([expect.stringMatching(refusal("a.json"))]);
});

const tasks = (text) => parseTasks(text, "f.yaml", {}, () => {});
const prompts = (text) => parsePrompts(text, "f.yaml");
const waivers = (text) => parseWaivers(text, "f.yaml", "f.yaml");

test("tasks and prompts keep what looks like a number", () => {
  expect(tasks("tasks: [{ id: 007, prompt: 1.10, check: x }]")).toMatchObject([{ id: "007", prompt: "1.10" }]);
  expect(prompts("should_trigger: [007, 1.10]").should_trigger).toEqual(["007", "1.10"]);
});

test.each([
  [tasks, "tasks:\n- prompt: Fix issue #12\n  check: x", "f.yaml, line 2: YAML reads ' #' as the start of a comment"],
  [tasks, "tasks:\n- prompt: Go\n  check: ! grep -q TODO a", "f.yaml, line 3: YAML reads a word that starts with '!'"],
  [tasks, "tasks: [{ prompt: a, check: x }]\nhard: [{ prompt: b }]", "f.yaml: the list 'hard' would be ignored"],
  [tasks, "defaults:\n  setup:\u00a0make\ntasks: [a]", "f.yaml, line 2: it has a no-break space after a key"],
  [prompts, "should_trigger:\n- Post it in #general", "f.yaml, line 2: YAML reads ' #'"],
  [prompts, "should_trigger:\n- a\n- #12 is broken", "f.yaml, line 3: YAML reads ' #'"],
  [prompts, "should_trigger: [a]\nnegative: [b]", "f.yaml: the list 'negative' would be ignored"],
  [waivers, "- skill: a\n  rule: bom\n  reason: x\n  match: curl #1", "f.yaml, line 4: YAML reads ' #'"],
  [waivers, "waivers: []\nmore: [{ skill: a }]", "f.yaml: the list 'more' would be ignored"],
])("YAML that would lose a part of what was typed is refused: %#", (read, text, message) => {
  expect(() => read(text)).toThrow(message);
});

test("a skill's description is cut at ' #' as agents cut it, and the scan says so", () => {
  const skill = parseSkill("/a", "---\nname: a\ndescription: Posts in #general when asked\n---\nHi");
  expect(skill.description).toBe("Posts in");
  expect(lintSkill(skill, 1)).toMatchObject([{ rule: "unquoted-value", severity: "low", line: 3 }]);
});
