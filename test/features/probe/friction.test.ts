import fc from "fast-check";
import { expect, test } from "vitest";
import { toolCall } from "../../../src/core/trace.js";
import { measureFriction } from "../../../src/features/probe/friction.js";

/** Each step is a command, its output and its exit code. */
function frictionOf(program, ...steps) {
  const tool_calls = steps.map(([command, result = "", code = 0], at) =>
    toolCall({
      name: "Bash",
      kind: "shell",
      arguments: { command },
      result,
      llm_call: at,
      error: code ? `ToolError: exit code ${code}` : null,
    }),
  );
  return measureFriction({ tool_calls }, program);
}

const found = (...args) => frictionOf(...args).map(({ kind, subject }) => `${kind} ${subject}`);

test.each([
  ["git commit --ammend", "error: unknown option `ammend'\nusage: git commit [--interactive]", 129, "--ammend"],
  ["git log --onelin", "fatal: unrecognized argument: --onelin", 128, "--onelin"],
  ["git log --onelin 2>&1 | head -5", "fatal: unrecognized argument: --onelin", 0, "--onelin"],
  ["git commit -a -j", "error: unknown switch `j'", 129, "-j"],
  ["git commit -amend", "error: did you mean `--amend` (with two dashes)?", 129, "-amend"],
  ["npm ls --dpeth=0", 'npm warn Unknown cli config "--dpeth".', 0, "--dpeth"],
  ["gh pr create --title x --tilte y", "unknown flag: --tilte", 1, "--tilte"],
  ["docker run -Z x", "unknown shorthand flag: 'Z' in -Z", 125, "-Z"],
  ["wrangler deploy --nme x", "\u001b[31m✘ [ERROR]\u001b[0m Unknown argument: nme", 1, "--nme"],
  ["vercel --prdo", "Error: unknown or unexpected option: --prdo", 1, "--prdo"],
  ["cargo build --relase", "error: unexpected argument '--relase' found", 1, "--relase"],
  ["terraform plan -nope", "flag provided but not defined: -nope", 1, "-nope"],
])("%s has an unknown flag", (command, output, code, flag) => {
  expect(found(command.split(" ")[0], [command, output, code])).toEqual([`unknown_flag ${flag}`]);
});

test.each([
  ["git comit", "git: 'comit' is not a git command. See 'git --help'.", 1, "unknown_command git comit"],
  ["npm isntal", 'Unknown command: "isntal"', 1, "unknown_command npm isntal"],
  ["git rebase -i main", "error: Terminal is dumb, but EDITOR unset", 1, "hanging_prompt git rebase"],
  ["vercel link", "? Set up this folder? [Y/n]", 1, "hanging_prompt vercel link"],
  ["npm login", "Command timed out after 2m 0s", 143, "hanging_prompt npm login"],
  ["git push", null, 0, "hanging_prompt git push"],
  ["git -C app push && git status", "fatal: No configured push destination.", 128, "failed_command git push"],
  ["git commit -h", "usage: git commit", 129, "help_lookup git commit"],
  ["git help rebase | head", "GIT-REBASE(1)", 0, "help_lookup git rebase"],
  ["git status; man git-log", "", 0, "help_lookup git"],
])("%s is what its output shows", (command, output, code, friction) => {
  expect(found(command.split(" ")[0], [command, output, code])).toEqual([friction]);
});

test.each([
  ['git commit -m "Explain --help; git help"', "1 file changed"],
  ["git commit -F - <<'EOF'\ngit --help\nEOF", "1 file changed"],
  ["git log --oneline -n 3", "abc123 Reject an unknown option\ndef456 Fix invalid command, not a tty"],
  ["git status # or git --help", "clean"],
  ["ls -h && echo git --help", ""],
])("%j is no friction", (command, output) => {
  expect(found("git", [command, output])).toEqual([]);
});

test.each([
  ["git status --short | grep foo", "", 1, []],
  ["git add . && git status --short | rg -q foo", "", 1, []],
  ["git log; test -f error.log", "Fix the error", 1, []],
  ["git push && grep foo log", "error: failed to push", 1, ["failed_command git push"]],
  ["git grep foo", "", 1, ["failed_command git grep"]],
])("%s is held against git only if git may have failed", (command, output, code, friction) => {
  expect(found("git", [command, output, code])).toEqual(friction);
});

test("a command is a retry only after the same subcommand failed", () => {
  const steps = [
    ["git status"],
    ["git status"],
    ["git push", "fatal: no", 1],
    ["git log"],
    ["git push", "fatal: no", 1],
    ["git push -u o"],
    ["git push"],
  ];
  const retries = frictionOf("git", ...steps).filter(({ kind }) => kind === "retry");
  expect(retries.map(({ turn, evidence }) => [turn, evidence])).toEqual([
    [5, "the same command again"],
    [6, ""],
  ]);
});

test("the tool is known behind a launcher or a path, and other programs' failures are not its own", () => {
  const commands = ["CI=1 npx -y ship@latest up", "cd app && node ./bin/ship.js up", "cat ship"];
  const failures = frictionOf("ship", ...commands.map((command) => [command, "no", 1])).filter(
    ({ kind }) => kind !== "retry",
  );
  expect(failures.map(({ on_tool }) => on_tool)).toEqual([true, true, false]);
  expect(frictionOf("ship", ["./run up", "no", 1])[0].on_tool).toBe(true);
});

test("any command and output is measured, and a failure is never lost", () => {
  const text = fc
    .array(fc.constantFrom("git", " ", "'", '"', "\\", "<<E", "\n", "--x", "|", "$(", "unknown option", "#"))
    .map((parts) => parts.join(""));
  fc.assert(
    fc.property(text, text, (command, output) => frictionOf("git", [command, output, 1]).length === 1),
    { seed: 6 },
  );
  expect(found("git", [`git add ${"'a\" ".repeat(500_000)}`, "x".repeat(5_000_000), 1])).toEqual([
    "failed_command git add",
  ]);
});
