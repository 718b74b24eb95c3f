import { Command, Option } from "clipanion";
import { BaseCommand, choiceFlag } from "../../cli/command.js";
import { HarnessError } from "../../platform/errors.js";
import { escapeTerminal } from "../../report/escape/terminal.js";
import { RECIPE_NAMES } from "./recipes.js";
import { type Scaffolded, scaffold, scaffoldWorkflow } from "./scaffold.js";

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
      ["Check the suites that you have on each pull request", "$0 scaffold --workflow"],
      ["Start with an agent on the openai SDK", "$0 scaffold billing"],
      ["Try it out with no key and no other package", "$0 scaffold demo --recipe stubbed"],
      ["Test a program in another language, in another folder", "$0 scaffold support --recipe command --dir backend"],
    ],
  });

  name: string | undefined = Option.String({ name: "NAME", required: false });
  workflow = Option.Boolean("--workflow", {
    description: "Write only the GitHub workflow, for the suites that you have",
  });
  recipe: string | undefined = Option.String("--recipe", {
    description: `The kind of agent: ${RECIPE_NAMES.join(", ")} (default: sync-openai)`,
  });
  dir: string = Option.String("--dir", ".", { description: "The project's folder (default: .)" });

  async execute(): Promise<number> {
    const { files, notes, next } = await this.write();
    const blocks = [
      files.map(({ path, isNew }) => `${isNew ? "[new] " : "[skip]"} ${path}`),
      notes.map((note) => `note: ${note}`),
      ["Next:", ...next.map((line) => `  ${line}`)],
    ];
    const texts = blocks.filter((lines) => lines.length > 0).map((lines) => lines.join("\n"));
    this.print(escapeTerminal(texts.join("\n\n")));
    return 0;
  }

  private write(): Promise<Scaffolded> {
    const { name, workflow } = this;
    const project = { dir: this.dir, root: this.rootFlag, configRoot: this.context.config.root };
    const recipe = choiceFlag("--recipe", this.recipe, RECIPE_NAMES);
    if (workflow) {
      if ((name ?? recipe) === undefined) return scaffoldWorkflow(project);
      throw new HarnessError("--workflow writes no suite, so it takes no NAME or --recipe. Leave it out to get both.");
    }
    if (name !== undefined) return scaffold({ ...project, name, recipe: recipe ?? "sync-openai" });
    throw new HarnessError("scaffold needs a NAME for the new suite, or --workflow for the GitHub workflow alone.");
  }
}
