import { expect, test } from "vitest";
import { COMMANDS, loadCommand } from "../../src/cli/commands.js";
import { describeCommand, helpText } from "../../src/cli/help.js";

const commands = await Promise.all(Object.keys(COMMANDS).map(loadCommand));
const NARROW = { color: false, width: 80 };
const usages = commands.map((command) => describeCommand(command, "agentprdiff").usage);

test("the overview names every command, the first to be needed first, and no flag but --help", () => {
  const text = helpText(commands, NARROW);
  for (const { paths } of commands) expect(text).toContain(`\n  ${paths[0].join(" ")}  `);
  expect(text).toMatch(/Baselines\n {2}scaffold .* record .* check /s);
  expect(text.match(/--\w+/g)).toEqual(["--help"]);
});

test("no line of any help but an example is wider than the terminal, and each value has a name", () => {
  const lines = [commands, ...commands.map((one) => [one])].flatMap((some) => helpText(some, NARROW).split("\n"));
  expect(lines.filter((line) => line.length > 80 && !line.includes("  agentprdiff "))).toEqual([]);
  expect(lines.filter((line) => /#0|undefined| \.\.\.$/.test(line))).toEqual([]);
});

test("a usage line names its list of arguments", () => {
  expect(usages).toContain("agentprdiff check [FILES...]");
  expect(usages).toContain("agentprdiff import <FILES...>");
});
