// Writes docs/cli-reference.md from the commands themselves. With --check, fails if that page is out of date.
import { readFileSync, writeFileSync } from "node:fs";
import { register } from "tsx/esm/api";

register();
const { describeCommand } = await import("../src/cli/help.ts");
const { COMMANDS, loadCommand } = await import("../src/cli/commands.ts");
const PAGE = new URL("../docs/cli-reference.md", import.meta.url);
/** A flag that this many commands have is listed once. */
const SHARED_BY = 3;

const commands = [];
for (const name of Object.keys(COMMANDS)) commands.push(describeCommand(await loadCommand(name), "agentprdiff"));
commands.sort((a, b) => (a.name < b.name ? -1 : 1));

const flagOf = (option) => `\`${option.flag}\``;
const rowOf = (option) => `| ${flagOf(option)} | ${option.meaning.replaceAll("|", "\\|")} |`;
const table = (rows) => (rows.length > 0 ? ["| Flag | Meaning |", "| --- | --- |", ...rows].join("\n") : "");
const allRows = commands.flatMap((command) => command.flags.map(rowOf));
const isShared = (row) => allRows.filter((other) => other === row).length >= SHARED_BY;

function section(command) {
  const shared = command.flags.filter((option) => isShared(rowOf(option)));
  const examples = command.examples.map(({ about, line }) => `# ${about}\n${line}`);
  return [
    `## ${command.name}`,
    `\`${command.usage}\``,
    `${command.description}.`,
    command.details.join("\n\n"),
    table(command.flags.map(rowOf).filter((row) => !isShared(row))),
    shared.length > 0 &&
      `[Shared flags](#shared-flags): ${shared.map((option) => flagOf(option).replace(" VALUE", "")).join(", ")}.`,
    examples.length > 0 && `\`\`\`sh\n${examples.join("\n")}\n\`\`\``,
  ];
}

const text = `${[
  "# Command reference",
  "Generated from the commands by `npm run docs`. Filters, exit codes and the config file are in [The command line](cli.md).",
  ...commands.flatMap(section),
  "## Shared flags",
  table([...new Set(allRows.filter(isShared))]),
]
  .filter(Boolean)
  .join("\n\n")}\n`;

if (!process.argv.includes("--check")) writeFileSync(PAGE, text);
else if (readFileSync(PAGE, "utf8") !== text) {
  console.error("docs/cli-reference.md is out of date. Run: npm run docs");
  process.exitCode = 1;
}
