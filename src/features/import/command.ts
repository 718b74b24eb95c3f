import { Command, Option } from "clipanion";
import { AGENT_SPECS, titlesOf } from "../../agents/coding/table.js";
import { BaseCommand } from "../../cli/command.js";
import { fullName } from "../../core/baseline.js";
import { totalTokens } from "../../core/trace.js";
import { ownCommand } from "../../platform/own-command.js";
import { formatUsd, joinWords, plural, shellQuote } from "../../platform/text.js";
import { escapeTerminal } from "../../report/escape/terminal.js";
import { type ImportedCase, type ImportResult, importTraces } from "./import-traces.js";

const oneLine = (text: string): string => escapeTerminal(text, { oneLine: true });

export default class ImportCommand extends BaseCommand {
  static override paths = [["import"]];
  static override usage = Command.Usage({
    category: "Baselines",
    description: "Turn real traces into baselines and a starter suite",
    details: `
      FILES are files, folders or globs: JSON exports of Langfuse, LangSmith, Phoenix, Braintrust or Jaeger, OpenTelemetry
      spans, OpenAI-style message lists, ATIF, or the session logs and event streams of ${titlesOf(AGENT_SPECS)}.
      Incomplete traces are named and left out. A suite file is never overwritten. Exits 2 if a named file can't be read,
      or nothing was imported.
    `,
    examples: [
      ["Make a test of an incident", "$0 import trace.json --suite incidents --case double_refund"],
      ["Import a folder, without card numbers", "$0 import traces/ --suite support --mask '\\d{16}'"],
      ["A coding agent's stream lacks its prompt", "$0 import run.jsonl --suite calculator --input 'Add minus'"],
    ],
  });

  suite = Option.String("--suite", { required: true, description: "The suite that the cases belong to" });
  caseName = Option.String("--case", { description: "The case's name, where there is one trace" });
  input = Option.String("--input", { description: "The input of the traces that hold none" });
  masks = Option.Array("--mask", { description: "Remove what this regular expression matches" });
  output = Option.String("-o,--output", {
    description: "The suite file (default: the one that has the suite, else suites/NAME.ts)",
  });
  force = Option.Boolean("--force", false, { description: "Replace baselines that have the same names" });
  dryRun = Option.Boolean("--dry-run", false, { description: "Say what would be imported, and write nothing" });
  files = Option.Rest({ name: "FILES", required: 1 });

  async execute(): Promise<number> {
    const { root, files, suite, caseName, input, masks, output, force, dryRun } = this;
    const defaultFiles = this.context.config.files;
    const result = await importTraces({
      root,
      files,
      suite,
      caseName,
      input,
      masks,
      output,
      force,
      dryRun,
      defaultFiles,
    });
    for (const one of result.cases) this.print(describeCase(one).map(oneLine).join("\n"));
    for (const line of result.leftOut) this.warn(oneLine(`left out: ${line}`));
    for (const line of result.problems) this.warn(oneLine(`error: ${line}`));
    this.print(escapeTerminal(["", ...this.counts(result), ...this.nextSteps(result)].join("\n")));
    return result.problems.length > 0 ? 2 : 0;
  }

  private counts({ cases, leftOut }: ImportResult): string[] {
    const counts = (["created", "updated", "unchanged", "kept"] as const)
      .map((state) => [cases.filter(({ written }) => written === state).length, state] as const)
      .flatMap(([count, state]) => (count > 0 ? `${count} ${state}` : []));
    const rest = leftOut.length > 0 ? `; ${leftOut.length} left out` : "";
    return [
      `${plural(cases.length, "baseline")}: ${counts.join(", ")}${rest}.${this.dryRun ? " Nothing was written." : ""}`,
      ...(cases.some(({ written }) => written === "kept")
        ? ["A kept baseline differs from its trace. --force replaces it, and --case gives the trace another name."]
        : []),
    ];
  }

  private nextSteps({ suite: { file, isNew, missing } }: ImportResult): string[] {
    const words = ["check", file, ...(this.rootFlag ? ["--root", this.rootFlag] : [])];
    const check = [ownCommand(), ...words.map(shellQuote)].join(" ");
    if (isNew)
      return [this.dryRun ? `The suite would be ${file}.` : `Wrote ${file}. Call your agent in it, then: ${check}`];
    if (!missing) return [`${file} has every case. Next: ${check}`];
    const imports = missing.graders.length > 0 ? `, and import ${joinWords(missing.graders)}` : "";
    const heading = missing.isWhole
      ? `${file} has no such suite, and was left alone. Add this to it, or give --output:`
      : `${file} was left alone. Add this to its suite${imports}:`;
    return [heading, "", missing.code, `Then: ${check}`];
  }
}

function describeCase({ trace, format, written, notes }: ImportedCase): string[] {
  const tokens = totalTokens(trace);
  const facts = [
    ...(trace.turns ? [plural(trace.turns.length, "turn")] : []),
    plural(trace.llm_calls.length, "model call"),
    plural(trace.tool_calls.length, "tool call"),
    ...(tokens ? [plural(tokens, "token")] : []),
    ...(trace.total_cost_usd ? [formatUsd(trace.total_cost_usd)] : []),
    ...(trace.error === null ? [] : ["ended in an error"]),
  ];
  const line = `${written.padEnd(9)} ${fullName(trace)} (${format}): ${facts.join(", ")}`;
  return [line, ...notes.map((note) => `          ${note}`)];
}
