import { Command, Option } from "clipanion";
import { ComparingCommand } from "../../cli/comparing-command.js";
import { superviseProcess } from "../../cli/supervise.js";
import type { RunVerdict } from "../../core/run.js";
import { checkSuites } from "../../engine/baselines/check.js";
import { loadConfig } from "../../engine/config.js";
import type { CheckOptions } from "../../engine/options.js";
import { HarnessError, isHarnessError } from "../../platform/errors.js";
import { escapeTerminal } from "../../report/escape/terminal.js";
import { createProgress } from "../../report/progress.js";

export default class ReviewCommand extends ComparingCommand {
  static override paths = [["review"]];
  static override usage = Command.Usage({
    category: "Baselines",
    description: "As check, with a full panel for each case; always exits 0",
    details: `
      For the edit loop. It runs one trial of each case unless \`-n\` says more, and shows an error in place of
      failing, so that a watcher goes on. Keys under \`--watch\`: r rerun, f failed only, a accept all, i accept one
      by one, q quit.
    `,
    examples: [
      ["Look at one case", "$0 review --case refund"],
      ["Rerun on every save, of the prompts too", "$0 review --watch --watch-path prompts"],
    ],
  });

  watch = Option.Boolean("-w,--watch", {
    description: "Rerun when a suite, what it imports or .env changes; implies --replay-or-live",
  });
  watchPaths = Option.Array("--watch-path", { description: "Watch this file, folder or glob too; implies --watch" });
  live = Option.Boolean("--live", { description: "Under --watch, send every call to the model" });
  /** The watcher passes this flag when it starts the command for one run. */
  watched = Option.String("--watched", { hidden: true });
  /** It loads the config itself, so that an error there doesn't end a watcher. */
  override loadsConfig = false;

  async execute(): Promise<number> {
    // A flag that is wrong is a usage error, before any config or watcher.
    this.checkOptions();
    if (this.live && (this.replay || this.replayOrLive))
      throw new HarnessError("--live can't be used with --replay or --replay-or-live. Choose one.");
    if (this.watched === undefined && (this.watch || this.watchPaths)) return this.startWatching();
    try {
      if (this.watched !== undefined) return await this.runWatched(this.watched);
      this.context.config = await loadConfig(this, "review");
      const options = this.checkOptions();
      if (this.list || this.dryRun) {
        await this.preview("review", options);
        return 0;
      }
      const verdict = await this.review(options);
      await this.present(verdict);
      return verdict.exit_code === 130 ? 130 : 0;
    } catch (error) {
      if (!isHarnessError(error)) throw error;
      this.warn(`error: ${escapeTerminal(error.message)}`);
      return 0;
    }
  }

  private review(options: CheckOptions): Promise<RunVerdict> {
    return checkSuites("review", {
      ...options,
      ...superviseProcess(() => 0),
      observer: createProgress(process.stderr),
    });
  }

  private async startWatching(): Promise<number> {
    const { list, dryRun, resume, from, failed, root, files } = this;
    const [once] = Object.entries({ list, "dry-run": dryRun, resume, from, failed }).find(([, value]) => value) ?? [];
    if (once)
      throw new HarnessError(`--${once} can't be used with --watch. Leave it out${failed ? ", and press f" : ""}.`);
    return (await import("./watch/index.js")).watchReview({ root, files, paths: this.watchPaths ?? [] });
  }

  private async runWatched(folder: string): Promise<number> {
    const { takeJob, postTargets, postSummary } = await import("./watch/job.js");
    const only = takeJob(folder);
    this.context.config = await loadConfig({
      replay: this.replay,
      replayOrLive: this.replayOrLive ?? !this.live,
      allowWrites: this.allowWrites,
    });
    postTargets(folder, {
      root: this.root,
      files: this.files.length > 0 ? this.files : (this.context.config.files ?? []),
    });
    const options = this.checkOptions();
    const replayOrLive = options.replayOrLive ?? !(this.live || this.replay);
    const verdict = await this.review({ ...options, cases: only ?? options.cases, replayOrLive });
    // A newer run is about to take its place.
    if (verdict.exit_code === 130) return 130;
    await this.present(verdict);
    postSummary(folder, verdict);
    return 0;
  }
}
