import { Option } from "clipanion";
import { AGENT_FLAG_HELP } from "../../agents/coding/table.js";
import { confirm } from "../../cli/confirm.js";
import { superviseProcess } from "../../cli/supervise.js";
import { repeatsFlag, TrialCommand } from "../../cli/trial-command.js";
import { isHarnessError } from "../../platform/errors.js";
import { writeOutput } from "../../platform/files.js";
import { ownCommand } from "../../platform/own-command.js";
import { shellQuote } from "../../platform/text.js";
import { clearReports } from "../../report/formats.js";
import { terminalStyle } from "../../report/terminal/style.js";
import type { ProbeRequest } from "./options.js";
import { probeRenderers } from "./renderers.js";
import { type ProbeRuns, runProbes } from "./run.js";
import { probeProgress } from "./views/progress.js";
import { probeTrace } from "./views/trace.js";

/** `probe test` and `probe benchmark` extend this class. */
export abstract class ProbeCommand extends TrialCommand {
  runs = Option.String("-n,--repeats,--runs", { description: "How often to run each scenario (default: 1)" });
  workDir = Option.String("--work-dir,--workspace", {
    description: "Start each run in a copy of this folder, not an empty one",
  });
  verbose = Option.Boolean("-v,--verbose", { description: "Print each run's whole trace" });
  agent = Option.String("--agent", { description: AGENT_FLAG_HELP });
  sandbox = Option.String("--sandbox", { description: "bubblewrap (default), docker, podman or local" });
  readable = Option.Array("--readable", { description: "Under bubblewrap, show this hidden path read-only" });
  oauthTokenFile = Option.String("--oauth-token-file", { description: "A file that holds Claude Code's OAuth token" });
  judge = Option.String("--judge", {
    description:
      "provider:model, agent (the agent's own login), a coding agent's name or none (default: the environment's judge)",
  });
  record = Option.Boolean("--record", { description: "Save the result as a baseline" });
  check = Option.Boolean("--check", { description: "Exit 1 if success, turns or friction are worse than recorded" });
  force = Option.Boolean("--force", { description: "With --record: rewrite the baseline even if nothing changed" });
  yes = Option.Boolean("-y,--yes", { description: "Run scenarios that act on a real account without asking" });
  resume = Option.Boolean("--resume", { description: "Finish the last probe, paying for no finished run again" });
  json = Option.Boolean("--json", { description: "Print the results as JSON" });
  jsonOut = Option.String("--json-out", { description: "Write the results as JSON to this file" });

  protected async probe(what: Pick<ProbeRequest, "tool" | "scenario" | "isBenchmark" | "all">): Promise<number> {
    clearReports(this.jsonOut);
    const observer = probeProgress(process.stderr);
    const host = { observer, supervise: superviseProcess, confirm: agrees };
    const outcome = await runProbes({ ...this.settings(), ...what }, host).finally(observer.ended);
    // Under --json, stdout holds nothing else. The rest is still shown, as only it says what went wrong.
    if (this.verbose) for (const trial of outcome.trials.flat()) this.show(probeTrace(trial));
    const style = terminalStyle(this.json ? process.stderr : process.stdout);
    const renderers = probeRenderers(outcome, { ...style, tables: what.isBenchmark, next: this.nextStep(outcome) });
    this.show(renderers.terminal());
    if (this.json) this.print(renderers.json());
    if (this.jsonOut !== undefined) writeOutput(this.jsonOut, renderers.json());
    return outcome.exit_code;
  }

  private settings(): ProbeRequest {
    const { root, workDir, agent, sandbox, oauthTokenFile, judge, record, check, force, yes, resume } = this;
    const own = { root, workDir, agent, sandbox, oauthTokenFile, judge, record, check, force, yes, resume };
    return { ...this.trialOptions(), ...own, readable: this.readable, runs: repeatsFlag("--runs", this.runs) };
  }

  private nextStep({ results }: ProbeRuns): { purpose: string; command: string } | undefined {
    const root = shellQuote(this.root);
    if (results.some(({ written }) => written === "created" || written === "updated")) {
      return { purpose: "Commit the baselines", command: `git add ${root} && git commit` };
    }
    if (results.every(({ score }) => score === null)) return undefined;
    const command = `${ownCommand()} probe report --output ax.html${this.rootFlag === undefined ? "" : ` --root ${root}`}`;
    return { purpose: "All results as a page", command };
  }
}

/** If the user declines or can't be asked, a benchmark's other scenarios still run. */
async function agrees(question: string): Promise<boolean> {
  try {
    await confirm(question, {});
    return true;
  } catch (error) {
    if (isHarnessError(error)) return false;
    throw error;
  }
}
