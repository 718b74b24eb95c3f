// clipanion's own help calls each value `#0`, wraps no flag's text, and lists every flag of every command at once.
import { Cli, Command, type CommandClass } from "clipanion";
import { ownCommand } from "../platform/own-command.js";
import { type CommandHelp, renderCommandHelp, renderOverview } from "../report/terminal/help.js";
import { terminalStyle } from "../report/terminal/style.js";

/** Returns one command's help page, or an overview of several commands. */
export function helpText(commands: readonly CommandClass[], style = terminalStyle(process.stdout)): string {
  const tool = ownCommand();
  const [first, ...others] = commands.map((command) => describeCommand(command, tool));
  if (first === undefined) return "";
  return others.length === 0 ? renderCommandHelp(first, style) : renderOverview([first, ...others], tool, style);
}

export function describeCommand(command: CommandClass, tool: string): CommandHelp {
  const [definition] = Cli.from([command], { binaryName: tool }).definitions();
  const name = command.paths?.[0]?.join(" ") ?? "";
  const rest = restName(command);
  const usage = (definition?.usage ?? "").trim();
  return {
    name,
    usage: usage.replace(`<${rest}> ...`, `<${rest}...>`).replace(/ \.\.\.$/, ` [${rest}...]`),
    category: command.usage?.category ?? "",
    description: oneLine(command.usage?.description ?? ""),
    details: command.usage?.details?.split(/\n\s*\n/).map(oneLine) ?? [],
    flags: (definition?.options ?? []).map((option) => ({
      flag: option.definition.replace(/ #\d+/g, " VALUE").replaceAll(",", ", "),
      meaning: oneLine(option.description ?? "") + (option.required ? " (required)" : ""),
    })),
    examples: (definition?.examples ?? []).map(([about, line]) => ({ about: oneLine(about), line })),
  };
}

/** clipanion's usage line drops the name of an `Option.Rest`, which tells it only to a builder. */
function restName(command: CommandClass): string | undefined {
  let found: string | undefined;
  const ignore = (): void => undefined;
  const builder = { addOption: ignore, addPositional: ignore, addRest: ({ name }: { name: string }) => (found = name) };
  for (const [key, value] of Object.entries(new command())) {
    if (value?.[Command.isOption]) value.definition(builder, key);
  }
  return found;
}

function oneLine(text: string): string {
  return text.trim().replace(/\s*\n\s*/g, " ");
}
