import fc from "fast-check";
import { expect, test } from "vitest";
import { parseScenario } from "../../../src/features/probe/scenario-file.js";
import { isHarnessError } from "../../../src/platform/errors.js";

const parse = (text) => parseScenario(text, "s.txt");
const withSettings = (yaml) => `---\n${yaml}\n---\nDo it.\n`;

const FULL = withSettings(`model: opus
max_turns: 15
permission_mode: acceptEdits
allowed_tools: [Read, "Bash(git add *)"]
expected_turns: 8-12
complexity: medium
description: Deploy: the hard way
version: 2.10
created: 2025-01-31
tool: ship
setup: |
  touch a
  touch b
verify: true`);

test("every setting is read", () => {
  expect(parse(FULL)).toEqual({
    ...{ model: "opus", max_turns: 15, permission_mode: "acceptEdits", allowed_tools: ["Read", "Bash(git add *)"] },
    ...{
      expected_turns: { min: 8, max: 12 },
      complexity: "medium",
      description: "Deploy: the hard way",
      version: "2.10",
    },
    ...{ created: "2025-01-31", tool: "ship", setup: "touch a\ntouch b", verify: "true", prompt: "Do it." },
  });
});

test("a command that only starts as a list does is read as it was typed", () => {
  expect(parse(withSettings("verify: [ -f x ] && grep -q 'a' x")).verify).toBe("[ -f x ] && grep -q 'a' x");
});

test("a key that is no setting is reported, and the rest is read", () => {
  const unknown: string[] = [];
  const read = parseScenario(withSettings("updated: 2025-02-01\ntags: [a]\ntool: ship"), "s.txt", (key) =>
    unknown.push(key),
  );
  expect([read, unknown]).toEqual([{ tool: "ship", prompt: "Do it." }, ["updated", "tags"]]);
});

test("services keep their variables' names", () => {
  const yaml =
    "cache_setup: False\nservices:\n  Api_URL: node a.mjs\n  DB: { command: db, url: 'db://localhost:$PORT' }";
  const services = { Api_URL: "node a.mjs", DB: { command: "db", url: "db://localhost:$PORT" } };
  expect(parse(withSettings(yaml))).toEqual({ cache_setup: false, services, prompt: "Do it." });
});

test("a file with no front matter is all prompt", () => {
  expect(parse("Do it.\n---\nThen: stop.\n")).toEqual({ prompt: "Do it.\n---\nThen: stop." });
});

test.each([
  ["a BOM and CRLF", `\uFEFF${FULL.replaceAll("\n", "\r\n")}`],
  ["empty lines first", `\n\n${FULL}`],
  [
    "other letter case",
    FULL.replace("max_turns", "Max-Turns").replace("acceptEdits", "ACCEPTEDITS").replace("medium", "Medium"),
  ],
  ["a typeset range", FULL.replace("8-12", "8 – 12")],
  ["tools with no brackets", FULL.replace('[Read, "Bash(git add *)"]', "Read, Bash(git add *)")],
])("a file with %s reads as the clean one", (_, text) => {
  expect(parse(text)).toEqual(parse(FULL));
});

test.each([
  [withSettings("max_turns: 0"), 'max_turns must be a whole number of 1 or more, not "0"'],
  [withSettings("expected_turns: 12-8"), "expected_turns must be a number of turns, or a range"],
  [withSettings("permission_mode: yolo"), "one of default, acceptEdits, plan, bypassPermissions"],
  [withSettings("verify: [ -f x ]"), "verify must be a shell command, in quotes"],
  [withSettings("allowed_tools: Bash(git add"), "allowed_tools must be a list of names"],
  [withSettings("allowed_tools: [Bash, Read"), "allowed_tools must be a list of names"],
  [withSettings("verify: ! grep -q x y"), "line 2: YAML reads a word that starts with '!' as a tag"],
  [withSettings("tool: a\nverify: grep -q #1234 log"), "line 3: YAML reads ' #' as the start of a comment"],
  [withSettings("verfiy: a"), "there is no setting 'verfiy'. Write 'verify'"],
  [withSettings("act_on: prod"), "Write 'acts_on'"],
  [withSettings("services: node api.mjs"), "services must be commands by variable"],
  [withSettings("services: [node api.mjs]"), "services must be commands by variable"],
  [withSettings("services:\n  my-api: a"), "such as API_URL"],
  [withSettings("services:\n  A: { command: a, url: 'http://localhost:80' }"), "with $PORT in the url"],
  [withSettings("verify: a\nVerify: b"), "verify is set twice"],
  [`\n${withSettings("model: a\nmodel: b")}`, "line 4: the front matter can't be read: it is not valid YAML"],
  [withSettings("model:\u00a0a\ntool: b"), "has no-break spaces"],
  ["---\nmodel: a\nDo it.", "its front matter never ends"],
  ["---\nmodel: a\n---\n \n", "it has no prompt"],
])("%j is refused with its cause", (text, cause) => {
  expect(() => parse(text)).toThrow(cause);
});

test("any text gives a prompt, or an error that names the file", () => {
  const lines = fc.array(fc.oneof(fc.constantFrom("---", ...FULL.split("\n"), "expected_turns: [1, {}]"), fc.string()));
  const isHandled = (some) => {
    try {
      return parse(`---\n${some.join("\n")}`).prompt.length > 0;
    } catch (error) {
      return isHarnessError(error) && error.message.startsWith("s.txt: ");
    }
  };
  fc.assert(fc.property(lines, isHandled), { seed: 6 });
});
