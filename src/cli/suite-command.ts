import { Option } from "clipanion";
import { fullName } from "../core/baseline.js";
import type { Run, RunVerdict } from "../core/run.js";
import type { AnyRunOptions, RunOptions } from "../engine/options.js";
import { catchHarnessError, isHarnessError } from "../platform/errors.js";
import { writeOutput } from "../platform/files.js";
import { formatUsd, plural } from "../platform/text.js";
import { escapeTerminal } from "../report/escape/terminal.js";
import { checkRenderers, type Format } from "../report/formats.js";
import { compareMetrics, exportMetrics } from "../report/metrics.js";
import { plannedJson } from "../report/planned.js";
import { terminalStyle } from "../report/terminal/style.js";
import { repeatsFlag, TrialCommand } from "./trial-command.js";

const REPLAY_FINDINGS = { replayed: "replays", touched: "touched, so it runs live", held: "a new write is held back" };

/** `record`, `check` and `review` extend this class, which chooses the cases and shows the results. */
export abstract class SuiteCommand extends TrialCommand {
  cases = Option.Array("--case", { description: "Run the cases that match: text, a glob, or suite:case" });
  skip = Option.Array("--skip", { description: "Leave out the cases that match" });
  tags = Option.Array("--tag", { description: "Run the cases with this tag; ~tag leaves them out" });
  list = Option.Boolean("--list", { description: "Print the selected names, and run nothing" });
  dryRun = Option.Boolean("--dry-run", { description: "Print the trials and their expected cost, and call no model" });
  repeats = Option.String("-n,--repeats", { description: "Trials for each case; for the gate, the least" });
  bail = Option.Boolean("--bail", { description: "Start no more trials after the first failure" });
  failed = Option.Boolean("--failed", { description: "Only the cases that failed or erred in the last run" });
  resume = Option.Boolean("--resume", { description: "Finish the last run, paying for no finished trial again" });
  replayOrLive = Option.Boolean("--replay-or-live", {
    description: "Replay each case up to its first changed prompt, then call the model; hold back new writes",
  });
  allowWrites = Option.Boolean("--allow-writes", {
    description: "Under --replay-or-live, send the writes that the recording lacks",
  });
  summaryExport = Option.String("--summary-export", { description: "Write each case's mean metrics to this file" });
  metricsBaseline = Option.String("--baseline", {
    description: "Flag metrics over 10% worse than in this --summary-export file; never changes the exit code",
  });
  files = Option.Rest({ name: "FILES" });
  /** The commands that have a JSON report declare this as a flag. */
  json: boolean | undefined;

  protected runOptions(): RunOptions {
    const { files, root, cases, skip, tags, bail = this.context.config.bail, failed, resume, replayOrLive } = this;
    const repeats = repeatsFlag("--repeats", this.repeats);
    return {
      ...this.trialOptions(),
      files,
      root,
      cases,
      skip,
      tags,
      bail,
      failed,
      resume,
      replayOrLive,
      repeats,
      allowWrites: this.allowWrites,
    };
  }

  /** Prints the plan, for `--list` and `--dry-run`. */
  protected async preview(mode: Run["mode"], options: AnyRunOptions): Promise<number> {
    const { previewRun } = await import("../engine/baselines/preview.js");
    const { cases, problems, isGated } = await previewRun(mode, options, !this.list);
    const width = cases.reduce((widest, one) => Math.max(widest, fullName(one).length), 0);
    for (const one of cases) {
      const why = one.replay ? `  ${REPLAY_FINDINGS[one.replay]}` : "";
      const plan = one.obstacle ?? `${plural(one.trials, "trial")}  ${formatUsd(one.costUsd ?? null)}${why}`;
      this.show(
        escapeTerminal(this.list ? fullName(one) : `${fullName(one).padEnd(width)}  ${plan}`, { oneLine: true }),
      );
    }
    if (!this.list) {
      const trials = cases.reduce((sum, one) => sum + one.trials, 0);
      const cost = cases.reduce((sum, one) => sum + (one.costUsd ?? 0), 0);
      const unknown = cases.filter((one) => one.costUsd === undefined).length;
      const rest = unknown > 0 ? `, and an unknown sum for ${plural(unknown, "case")} with no recorded cost` : "";
      const bound = options.replayOrLive ? "at most" : "about";
      this.show(
        `\n${plural(trials, "trial")} of ${plural(cases.length, "case")}: ${bound} ${formatUsd(cost)} by the baselines${rest}.`,
      );
      const ran = cases.some(({ replay }) => replay)
        ? "The cases were replayed to find the touched ones, and nothing was sent or saved."
        : "Nothing was run.";
      this.show(`Judges are not included.${isGated ? " The gate adds trials for a case that fails." : ""} ${ran}`);
    }
    if (this.json) this.print(plannedJson(cases));
    return this.reportProblems(problems);
  }

  /** Prints the results first, so that they are not lost if a report file can't be written. */
  protected async present(verdict: RunVerdict, outputs: Partial<Record<Format, string>> = {}): Promise<void> {
    const style = {
      ...terminalStyle(this.json ? process.stderr : process.stdout),
      root: this.root,
      panels: verdict.run.mode === "review",
      problems: false,
    };
    const renderers = checkRenderers(verdict, style);
    this.show(await renderers.terminal());
    if (this.json) this.print(await renderers.json());
    this.reportProblems(verdict.run.problems);
    if (this.metricsBaseline !== undefined) this.flagMetrics(verdict.run, this.metricsBaseline);
    for (const [format, path] of Object.entries(outputs)) {
      if (path !== undefined) writeOutput(path, await renderers[format as Format]());
    }
    if (this.summaryExport !== undefined) exportMetrics(verdict.run, this.summaryExport);
  }

  private flagMetrics(run: Run, path: string): void {
    const worse = catchHarnessError(() => compareMetrics(run, path));
    if (isHarnessError(worse)) {
      this.warn(`warning: --baseline: ${escapeTerminal(worse.message)}`);
      return;
    }
    const heading =
      worse.length > 0 ? `Over 10% worse than in ${path}:` : `No metric is over 10% worse than in ${path}.`;
    const lines = ["", heading, ...worse.map((line) => `  ${line}`)];
    this.show(lines.map((line) => escapeTerminal(line, { oneLine: true })).join("\n"));
  }
}
