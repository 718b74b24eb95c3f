import { Command, Option } from "clipanion";
import { confirm } from "../../cli/confirm.js";
import { SELF } from "../../cli/self.js";
import { superviseProcess } from "../../cli/supervise.js";
import { repeatsFlag, TrialCommand } from "../../cli/trial-command.js";
import type { TrialOptions } from "../../engine/options.js";
import { HarnessError } from "../../platform/errors.js";
import { writeOutput } from "../../platform/files.js";
import { runProcess } from "../../platform/process/run.js";
import { printableJson } from "../../report/escape/json.js";
import { clearReports } from "../../report/formats.js";
import { terminalStyle } from "../../report/terminal/style.js";
import { blame, type MetService } from "./blame.js";
import { blameAsJson, renderBlame, renderMix } from "./view.js";

export default class BlameCommand extends TrialCommand {
  static override paths = [["blame"]];
  static override usage = Command.Usage({
    category: "Baselines",
    description: "Find the part of an edit that broke a case",
    details: `
      It splits the difference between the baseline's requests and today's into parts, and runs the case with some of
      them put back on the wire. The model is live, services are answered from the recording, and new writes are held
      back. It changes no file. Exits 0 if it names a cause or finds that no edit is one, and else 2.
    `,
    examples: [
      ["After a check has failed", "$0 blame --case refund"],
      ["On a branch that has recorded again, with a limit", "$0 blame --case refund --base origin/main --budget 1"],
    ],
  });

  pattern = Option.String("--case", { description: "The one case to follow (required)" });
  base = Option.String("--base", { description: "Compare with the baseline at the merge base with this git ref" });
  repeats = Option.String("-n,--repeats", { description: "The least trials of the agent as it is today (default: 5)" });
  allowWrites = Option.Boolean("--allow-writes", { description: "Send the writes that the recording lacks" });
  yes = Option.Boolean("-y,--yes", { description: "Don't ask about what stays real, such as a local database" });
  json = Option.Boolean("--json", { description: "Print the result as JSON" });
  jsonOut = Option.String("--json-out", { description: "Write the result as JSON to this file" });
  /** The model is one of the parts, a search saves no run, and it runs no coding agent. */
  override model = undefined;
  override keepRuns = undefined;
  override passEnv = undefined;
  override passHome = undefined;
  override keepWorkspaces = undefined;
  override allowUnsandboxed = undefined;
  files = Option.Rest({ name: "FILES" });

  async execute(): Promise<number> {
    const { pattern, files, root, base, allowWrites, yes } = this;
    if (!pattern) throw new HarnessError("blame needs --case, as in 'agentprdiff blame --case refund'.");
    const options = { ...this.trialOptions(), model: undefined, repeats: repeatsFlag("--repeats", this.repeats) };
    clearReports(this.jsonOut);
    // During a run, writes to the stream go to the log of whichever trial is current.
    const write = process.stderr.write.bind(process.stderr);
    const result = await blame({
      ...{ ...options, ...superviseProcess(), pattern, files, root, base, allowWrites, yes, ask },
      onMix: (mix, parts) => write(renderMix(mix, parts, terminalStyle(process.stderr))),
    });
    if ("service" in result) return this.askAndStartAgain(result, options);
    if (result.mixes.length > 0) this.warn("");
    const json = printableJson(blameAsJson(result));
    this.print(this.json ? json : renderBlame(result, terminalStyle(process.stdout), { root: this.rootFlag, files }));
    if (this.jsonOut !== undefined) writeOutput(this.jsonOut, json);
    return result.isInterrupted ? 130 : result.outcome === "found" || result.outcome === "no_edit" ? 0 : 2;
  }

  /** The refused connection may have been a pool that the suite made as it loaded, so only a new process has a good one. */
  private async askAndStartAgain(
    { service, trials, cost_usd }: MetService,
    { budgetUsd, maxRuns }: TrialOptions,
  ): Promise<number> {
    await ask([`the connection to ${service}, which may be a local database`]);
    const left = { "--budget": budgetUsd && budgetUsd - (cost_usd ?? 0), "--max-runs": maxRuns && maxRuns - trials };
    const limits = Object.entries(left).filter(([, value]) => value !== undefined);
    if (limits.some(([, value]) => Number(value) <= 0))
      throw new HarnessError("the limit is spent. Run the command again with --yes.");
    const words = process.argv.slice(2);
    words.splice(words.includes("--") ? words.indexOf("--") : words.length, 0, "--yes", ...limits.flat().map(String));
    return (await runProcess([...SELF, ...words], { inherit: true })).exitCode ?? 130;
  }
}

function ask(real: readonly string[]): Promise<void> {
  return confirm(
    `The case will run dozens of times, with mixes of old and new prompts. This stays real: ${real.join("; ")}. Go on?`,
    {},
  );
}
