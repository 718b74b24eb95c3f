import { Command, Option } from "clipanion";
import { BaseCommand } from "../../cli/command.js";
import type { Grade } from "../../core/grader.js";
import type { CaseVerdict } from "../../core/run.js";
import { plural, shellQuote } from "../../platform/text.js";
import { escapeTerminal } from "../../report/escape/terminal.js";
import { type Acceptance, acceptCase, acceptCases, findCandidates } from "./accept.js";
import { markUnmasked } from "./current-masks.js";

const STILL_FAILS =
  "is saved as failing, so a plain check stays red. Change its assertions, or set allowKnownFailures.";

/** Says whether a case fails even once it is accepted. Only relative assertions pass against the new baseline. */
function stillFails({ run }: CaseVerdict): boolean {
  const fails = ({ status, warning, relative }: Grade): boolean => status === "fail" && !warning && !relative;
  return !run.rules.allow_known_failures && run.trials.every(({ grades }) => grades.some(fails));
}

export default class AcceptCommand extends BaseCommand {
  static override paths = [["accept"]];
  static override usage = Command.Usage({
    category: "Baselines",
    description: "Make the last run's traces the baselines, with no agent run",
    details: `
      It passes over cases that passed or were flaky. It refuses, with exit code 2, a trace that crashed or has no
      verdict, a run made with \`--model\`, a baseline that has changed since the run, and fewer trials than the
      baseline holds.
    `,
    examples: [
      ["Accept all that changed", "$0 accept"],
      ["Accept one case, and say why", "$0 accept --case refund --reason 'Refunds now need an order id'"],
      ["Decide case by case", "$0 accept --interactive"],
    ],
  });

  cases = Option.Array("--case", { description: "Take the newest saved trace of each case that matches" });
  skip = Option.Array("--skip", { description: "Leave out the cases that match" });
  reason = Option.String("--reason", { description: "Why the change is right. check --base then passes it" });
  interactive = Option.Boolean("-i,--interactive", { description: "Show each case, and ask" });

  async execute(): Promise<number> {
    const candidates = findCandidates(this.root, { cases: this.cases, skip: this.skip });
    await markUnmasked(this.root, candidates);
    const chosen = this.interactive ? (await import("./ask-each.js")).askAboutEach(candidates) : candidates;
    const results: Acceptance[] = [];
    const together = this.interactive ? undefined : acceptCases(this.root, candidates, this.reason);
    for await (const candidate of chosen) {
      const acceptance = together?.get(candidate) ?? acceptCase(this.root, candidate, this.reason);
      results.push(acceptance);
      const name = escapeTerminal(acceptance.name, { oneLine: true });
      if (acceptance.result === "refused")
        this.warn(`error: ${name} was not accepted: ${escapeTerminal(acceptance.why)}`);
      else this.print(`${acceptance.result.padEnd(9)}  ${name}`);
      if (acceptance.result !== "refused" && stillFails(candidate.verdict)) this.warn(`note: ${name} ${STILL_FAILS}`);
    }
    const written = results.filter(({ result }) => result !== "unchanged" && result !== "refused").length;
    if (candidates.length === 0) this.print("Nothing to accept: no case of the last run differs from its baseline.");
    else
      this.print(
        `${plural(written, "baseline")} written.${written > 0 ? ` Next: git add ${shellQuote(this.root)}` : ""}`,
      );
    return results.some(({ result }) => result === "refused") ? 2 : 0;
  }
}
