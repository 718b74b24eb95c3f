import { Command, Option } from "clipanion";
import { BaseCommand, numberFlag } from "../../../cli/command.js";
import { superviseProcess } from "../../../cli/supervise.js";
import { ownCommand } from "../../../platform/own-command.js";
import { plural, shellQuote } from "../../../platform/text.js";
import { printableJson } from "../../../report/escape/json.js";
import { escapeTerminal } from "../../../report/escape/terminal.js";
import { FLAGS, stderrListener } from "../trial/command.js";
import type { TasksResult } from "./run.js";
import { prepareTasks } from "./run.js";

export default class SkillsTasksCommand extends BaseCommand {
  static override paths = [["skills", "tasks"]];
  static override usage = Command.Usage({
    category: "Skills",
    description: "Mine the git history for tasks to try a skill on, or validate a file of them",
    details: `
      \`git:N\` finds the newest N commits in which code and its tests moved together, and whose tests fail on the parent and pass on the commit. It knows JavaScript, TypeScript, Python, Go and Rust. It runs the project's tests, and calls no model.

      Given a file, it checks each task in the same way, and exits 2 if one is not valid.
    `,
    examples: [
      ["Write ten tasks to .agentprdiff/tasks.yaml", "$0 skills tasks git:10"],
      ["Say how the tests run", "$0 skills tasks git:10 --setup 'make deps' --test-cmd 'make test FILES=\"{files}\"'"],
      ["Validate tasks written by hand", "$0 skills tasks my-tasks.yaml"],
    ],
  });

  source = Option.String({ name: "git:N|FILE", required: false });
  output = Option.String("-o,--output", { description: "The file to write (default: .agentprdiff/tasks.yaml)" });
  force = Option.Boolean("--force", { description: "Overwrite that file even if it was edited" });
  testCmd = Option.String("--test-cmd", FLAGS.testCmd);
  setup = Option.String("--setup", FLAGS.setup);
  sandbox = Option.String("--sandbox", FLAGS.sandbox);
  image = Option.String("--image", { description: "The container image to run in (default: node:22-bookworm)" });
  readable = Option.Array("--readable", FLAGS.readable);
  allowUnsandboxed = Option.Boolean("--allow-unsandboxed", { description: "Use no sandbox where none works" });
  passEnv = Option.Array("--pass-env", { description: "Hand this variable to the setup and the tests" });
  passHome = Option.Array("--pass-home", { description: "Copy this path from your HOME into theirs" });
  timeout = Option.String("--timeout", {
    description: "Milliseconds for each command of a task that sets no timeout_s (default: 10 minutes)",
  });
  concurrency = Option.String("--concurrency", { description: "The most tasks to validate at once (default: 2)" });
  json = Option.Boolean("--json", { description: "Print the result as JSON" });

  async execute(): Promise<number> {
    const { root, source = "git:10", output, force, testCmd, setup } = this;
    const { sandbox, image, readable, allowUnsandboxed } = this;
    const { passEnv = this.context.config.passEnv, passHome = this.context.config.passHome } = this;
    const options = {
      ...{ root, source, output, force, testCmd, setup, sandbox, image, readable, allowUnsandboxed, passEnv, passHome },
      timeoutMs: numberFlag("--timeout", this.timeout, { min: 1 }),
      concurrency: numberFlag("--concurrency", this.concurrency, { min: 1, whole: true }),
      signal: superviseProcess().signal,
    };
    const result = await prepareTasks(options, stderrListener());
    const tasks = result.examined.map(({ task: { id, base, golden, checks }, flaw }) => ({
      ...{ id, base, golden, checks },
      valid: !flaw,
      reason: flaw?.reason ?? null,
      output: flaw?.output ?? null,
    }));
    this.print(
      this.json ? printableJson({ format_version: 1, file: result.file, tasks }) : escapeTerminal(summary(result)),
    );
    return result.isMined || tasks.every(({ valid }) => valid) ? 0 : 2;
  }
}

function summary({ examined, file, isMined }: TasksResult): string {
  const valid = examined.filter(({ flaw }) => !flaw).length;
  const next = `Try a skill on them: ${ownCommand()} skills ab SKILL --tasks ${shellQuote(file)}`;
  if (isMined)
    return `Wrote ${plural(valid, "task")} to ${file}, of ${plural(examined.length, "commit")} tried.\n${next}`;
  const flaws = examined.flatMap(({ task, flaw }) =>
    flaw ? [`${task.id}: ${flaw.reason}\n${flaw.output}`.trim()] : [],
  );
  const count = `${valid} of ${plural(examined.length, "task")} in ${file} ${valid === 1 ? "is" : "are"} valid.`;
  return [...flaws, count, ...(flaws.length === 0 ? [next] : [])].join("\n");
}
