// Writes docs/cli-reference.md from the commands themselves. With --check, fails if that page is out of date.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { register } from "tsx/esm/api";

register();
const { describeCommand } = await import("../src/cli/help.ts");
const PAGE = new URL("../docs/cli-reference.md", import.meta.url);
const FOLDER = new URL("../src/cli/commands/", import.meta.url);
/** A flag that this many commands have is listed once. */
const SHARED_BY = 3;

const commands = [];
for (const file of readdirSync(FOLDER, { recursive: true }).filter((name) => name.endsWith(".ts"))) {
  const { default: command } = await import(new URL(file.replaceAll("\\", "/"), FOLDER).href);
  commands.push(describeCommand(command, "agentprdiff"));
}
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
