import { Command, Option } from "clipanion";
import { SELF } from "../../cli/self.js";
import { superviseProcess } from "../../cli/supervise.js";
import { repeatsFlag, TrialCommand } from "../../cli/trial-command.js";
import { HarnessError } from "../../platform/errors.js";
import { writeOutput } from "../../platform/files.js";
import { printableJson } from "../../report/escape/json.js";
import { clearReports } from "../../report/formats.js";
import { terminalStyle } from "../../report/terminal/style.js";
import { runJob } from "./job.js";
import { bisect } from "./search.js";
import { bisectionAsJson, renderBisection, renderTested } from "./view.js";

/** These variables were set before `.env` loaded. The others are dropped, so that each commit reads its own `.env`. */
const INHERITED = new Set(Object.keys(process.env));

export default class BisectCommand extends TrialCommand {
  static override paths = [["bisect"]];
  static override usage = Command.Usage({
    category: "Git",
    description: "Find the commit that broke a case",
    details: `
      It drives \`git bisect\` in a temporary worktree, and leaves yours alone. Every commit is compared with the baseline
      at \`--good\`, and gets as many trials as it takes to tell it from chance. A commit that doesn't load is skipped.
      \`--budget\` and \`--max-runs\` count over all commits. Exits 0 if it names one commit, and else 2.
    `,
    examples: [
      ["Since the last release", "$0 bisect --case refund --good v1.4.0"],
      [
        "With a build, and a limit",
        "$0 bisect suites/billing.ts --case refund --good main~30 --setup 'npm run build' --budget 2",
      ],
      ["Use a new case to find an old bug", "$0 bisect --case refund --good v1.0.0 --overlay suites"],
    ],
  });

  pattern = Option.String("--case", { description: "The one case to follow (required)" });
  good = Option.String("--good", { description: "A commit at which it passes (required)" });
  bad = Option.String("--bad", "HEAD", { description: "A commit at which it fails (default: HEAD)" });
  setup = Option.String("--setup", {
    description: "A shell command to run at each commit; if it fails, that is skipped",
  });
  overlay = Option.Array("--overlay", {
    description: "Take this file or folder from your working tree at every commit",
  });
  repeats = Option.String("-n,--repeats", {
    description: "The minimum trials per commit (default: 5 at the ends); 1 trusts a single trial",
  });
  strict = Option.Boolean("--strict", { description: "Count any change in behaviour as bad" });
  replay = Option.Boolean("--replay", { description: "Answer model calls from each commit's own recordings" });
  json = Option.Boolean("--json", { description: "Print the result as JSON" });
  jsonOut = Option.String("--json-out", { description: "Write the result as JSON to this file" });
  /** A search saves no run. */
  override keepRuns = undefined;
  /** The search passes this flag when it starts the command again to test one commit. */
  job = Option.String("--job", { hidden: true });
  files = Option.Rest({ name: "FILES" });

  async execute(): Promise<number> {
    if (this.job !== undefined) {
      await runJob(this.job, { ...superviseProcess(), defaultFiles: this.context.config.files });
      return 0;
    }
    const { pattern, good, bad, setup, overlay, files, root, strict, replay } = this;
    if (!pattern || !good)
      throw new HarnessError("bisect needs --case and --good, as in 'agentprdiff bisect --case refund --good v1.4.0'.");
    const options = {
      ...this.trialOptions(),
      files,
      root,
      strict,
      replay,
      repeats: repeatsFlag("--repeats", this.repeats),
    };
    clearReports(this.jsonOut);
    for (const name of Object.keys(process.env)) if (!INHERITED.has(name)) delete process.env[name];
    const result = await bisect({
      ...{ pattern, good, bad, setup, overlay, options },
      command: [...SELF, "bisect", ...(replay ? ["--replay"] : []), "--job"],
      signal: superviseProcess().signal,
      onTested: (tested) => this.context.stderr.write(renderTested(tested, terminalStyle(process.stderr))),
    });
    if (result.tested.length > 0) this.warn("");
    this.print(
      this.json ? printableJson(bisectionAsJson(result)) : await renderBisection(result, terminalStyle(process.stdout)),
    );
    if (this.jsonOut !== undefined) writeOutput(this.jsonOut, printableJson(bisectionAsJson(result)));
    return result.stopped?.cause === "interrupt" ? 130 : result.suspects.length === 1 ? 0 : 2;
  }
}
