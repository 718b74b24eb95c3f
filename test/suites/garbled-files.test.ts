import { writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parseScenario } from "../../src/features/probe/scenario-file.js";
import { findLogin } from "../../src/features/probe/token.js";
import { parseWaivers } from "../../src/features/skills/scan/waivers.js";
import { parseTasks } from "../../src/features/skills/tasks/task-file.js";
import { parsePrompts } from "../../src/features/skills/trigger/prompts-file.js";
import { casesFrom } from "../../src/suites/cases-from.js";
import { survivesGarbling } from "../support/garbled.js";
import { project } from "../support/project.js";

const ROWS = [
  { name: "a", input: 'One, "two"' },
  { name: "b", input: { n: [1, null] } },
];
const EVALS = { evals: [{ id: 1, prompt: "Go", files: ["data"], expectations: ["A", { text: "B" }] }] };

const cases = (_, path) => {
  for (const one of casesFrom(path, (row) => ({ name: row?.name, input: row?.input }))) expect(one.name).toMatch(/\S/);
};
const tasks = (text, path) => {
  for (const task of parseTasks(text, path, {}, () => {})) {
    for (const word of [task.id, task.prompt, ...task.checks, ...task.setup]) expect(word).toMatch(/\S/);
  }
};
const prompts = (text, path) => expect(Object.values(parsePrompts(text, path)).flat()).not.toEqual([]);

test.each([
  ["cases.csv", 'sep=,\nTitle,\nname,input\na,"One, ""two""\nthree"\n\nb,four\n', cases],
  ["cases.json", JSON.stringify({ version: [], cases: ROWS }, null, 1), cases],
  ["cases.jsonl", ROWS.map((row) => JSON.stringify(row)).join("\n"), cases],
  [
    "cases.yaml",
    "all: &a { input: hi }\ncases:\n- { <<: *a, name: a }\n- name: b\n  input: |\n    x\n---\n- name: c\n",
    cases,
  ],
  [
    "tasks.yaml",
    "defaults: &a\n  setup: [make]\ntasks:\n- id: a\n  prompt: |\n    Go\n  check: x\n  files: { a/b: c }\n  test_files: [d]\n  timeout_s: 9\n",
    tasks,
  ],
  ["evals/evals.json", JSON.stringify(EVALS, null, 1), tasks],
  ["prompts.yaml", "should_trigger:\n- One\n- 'Two: more'\nshould_not_trigger: [Three]\n", prompts],
  [
    "prompts.json",
    '[{ "query": "One", "should_trigger": true },\n{ "query": "Two", "should_trigger": false }]',
    prompts,
  ],
  [
    "waivers.yaml",
    "waivers:\n- skill: a\n  rule: bom\n  reason: It is ours\n- { skill: b, rule: name, reason: x, match: y }\n",
    (text, path) => parseWaivers(text, path, path),
  ],
  [
    "scenario.txt",
    "---\nmax_turns: 5\nallowed_tools: Read, Bash(git *)\nexpected_turns: [1, 2]\nverify: |\n  true\n---\nDo the work.\n",
    (text, path) => expect(parseScenario(text, path).prompt).toMatch(/\S/),
  ],
  [
    "token",
    '# Mine\nexport CLAUDE_CODE_OAUTH_TOKEN="stand-in-token-0123456789-0123456789"\n',
    (_, path) => expect(findLogin("claude-code", path).credential.value).toMatch(/^\S{16,}$/),
  ],
])("a garbled %s is read, or refused by its name", (name, valid, read) => {
  const path = project({ [name]: "", "data/input.txt": "" }).path(name);
  const seen = survivesGarbling(valid, name.split("/").at(-1), (bytes) => {
    writeFileSync(path, bytes);
    read(bytes.toString(), path);
  });
  expect(seen).toEqual(["read", "refused"]);
});

test.each([
  ["a.csv", `name,input\n${",".repeat(5_000_000)}`],
  ["a.csv", `${Array.from({ length: 2000 }, (_, at) => `c${at}`)}\n${"a,b\n".repeat(2600)}`],
  ["a.json", `[${"{},".repeat(2_500_000)}{}]`],
  ["a.jsonl", "\n".repeat(5_000_001)],
])("a small %s that would fill the memory with values is refused", (name, text) => {
  expect(() => casesFrom(project({ [name]: text }).path(name), (row) => row)).toThrow("over 5000000 cells or values");
});

test("a table is refused past 16,384 columns, and delimiters in a quoted cell are none", () => {
  const read = (text) => casesFrom(project({ "a.csv": text }).path("a.csv"), (row) => row);
  const [widest, tooWide] = [",".repeat(16_382), ",".repeat(16_383)];
  expect(read(`name,input${widest}\na,b\n`)).toHaveLength(1);
  expect(() => read(`name,input\n\na,b${tooWide}\n`)).toThrow("a.csv, line 3: this row has over 16384 columns");
  expect(() => read(`${"c,".repeat(3_000_000)}\na,b\n`)).toThrow("a.csv, line 1: this row has over 16384 columns");
  expect(read(`name,input\na,"${tooWide.repeat(2)}"\n`)[0].input).toBe(tooWide.repeat(2));
});
