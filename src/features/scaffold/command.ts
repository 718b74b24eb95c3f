import { Command, Option } from "clipanion";
import { BaseCommand, choiceFlag } from "../../cli/command.js";
import { escapeTerminal } from "../../report/escape/terminal.js";
import { RECIPE_NAMES } from "./recipes.js";
import { scaffold } from "./scaffold.js";

export default class ScaffoldCommand extends BaseCommand {
  static override paths = [["scaffold"]];
  static override usage = Command.Usage({
    category: "Baselines",
    description: "Write a starter suite, with an agent, stubs and a GitHub workflow",
    details: `
      NAME is lower-case letters, digits and \`_\`, and starts with a letter.
      No file is overwritten, so another NAME adds a suite to the same project.
    `,
    examples: [
      ["Start with an agent on the openai SDK", "$0 scaffold billing"],
      ["Try it out with no key and no other package", "$0 scaffold demo --recipe stubbed"],
      ["Test a program in another language, in another folder", "$0 scaffold support --recipe command --dir backend"],
    ],
  });

  name: string = Option.String({ name: "NAME" });
  recipe: string | undefined = Option.String("--recipe", {
    description: `The kind of agent: ${RECIPE_NAMES.join(", ")} (default: sync-openai)`,
  });
  dir: string = Option.String("--dir", ".", { description: "The project's folder (default: .)" });

  async execute(): Promise<number> {
    const recipe = choiceFlag("--recipe", this.recipe, RECIPE_NAMES) ?? "sync-openai";
    const { files, notes, next } = scaffold({
      name: this.name,
      recipe,
      dir: this.dir,
      root: this.rootFlag,
      configRoot: this.context.config.root,
    });
    const blocks = [
      files.map(({ path, isNew }) => `${isNew ? "[new] " : "[skip]"} ${path}`),
      notes.map((note) => `note: ${note}`),
      ["Next:", ...next.map((line) => `  ${line}`)],
    ];
    const texts = blocks.filter((lines) => lines.length > 0).map((lines) => lines.join("\n"));
    this.print(escapeTerminal(texts.join("\n\n")));
    return 0;
  }
}
