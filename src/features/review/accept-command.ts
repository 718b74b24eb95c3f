import { Command, Option } from "clipanion";
import { BaseCommand } from "../../cli/command.js";
import { fullName } from "../../core/baseline.js";
import type { Grade } from "../../core/grader.js";
import type { CaseVerdict } from "../../core/run.js";
import { cleanReason } from "../../engine/baselines/record.js";
import { catchHarnessError, isHarnessError } from "../../platform/errors.js";
import { plural, shellQuote } from "../../platform/text.js";
import { acceptByName, changeLines, NEEDS_NAME } from "../../report/blocking-changes.js";
import { escapeTerminal } from "../../report/escape/terminal.js";
import { type Acceptance, acceptCase, acceptCases } from "./accept.js";
import { acceptNamed, type CaseChanges } from "./accept-named.js";
import { type Candidate, findCandidates } from "./candidates.js";
import { markUnmasked } from "./current-masks.js";

const STILL_FAILS =
  "is saved as failing, so a plain check stays red. Change its assertions, or accept it with --case and --reason.";

/** Says whether a case fails even once it is accepted. Only relative assertions pass against the new baseline. */
function stillFails({ run }: CaseVerdict): boolean {
  const fails = ({ status, warning, relative }: Grade): boolean => status === "fail" && !warning && !relative;
  return (
    !run.rules.allow_known_failures && run.trials.length > 0 && run.trials.every(({ grades }) => grades.some(fails))
  );
}

const oneLine = (text: string): string => escapeTerminal(text, { oneLine: true });

export default class AcceptCommand extends BaseCommand {
  static override paths = [["accept"]];
  static override usage = Command.Usage({
    category: "Baselines",
    description: "Make the last run's traces the baselines, with no agent run",
    details: `
      It passes over cases that passed or were flaky. It refuses, with exit code 2, a trace that crashed or has no
      verdict, a run made with \`--model\`, a baseline that has changed since the run, and fewer trials than the
      baseline holds.

      With \`--reason\`, a case that \`--case\` names also has its changed writes, failed assertions and loosenings
      accepted. That needs no saved run, and FILES say where its suite is.
    `,
    examples: [
      ["Accept all that changed", "$0 accept"],
      ["Accept one case, and say why", "$0 accept --case refund --reason 'Refunds now need an order id'"],
      ["Decide case by case", "$0 accept --interactive"],
    ],
  });

  cases = Option.Array("--case", { description: "Take the newest saved trace of each case that matches" });
  skip = Option.Array("--skip", { description: "Leave out the cases that match" });
  reason = Option.String("--reason", { description: "Why the change is right. check --base shows it" });
  base = Option.String("--base", {
    description: "The branch that this one is checked against (default: the main one)",
  });
  interactive = Option.Boolean("-i,--interactive", { description: "Show each case, and ask" });
  files = Option.Rest({ name: "FILES" });

  async execute(): Promise<number> {
    const { root, cases, skip, base, files } = this;
    const reason = cleanReason(this.reason);
    const saved = catchHarnessError(() => findCandidates(root, { cases, skip }));
    if (isHarnessError(saved) && (reason === undefined || !cases?.length)) throw saved;
    const candidates = isHarnessError(saved) ? [] : saved;
    await markUnmasked(root, candidates);
    const results = await this.takeTraces(candidates);
    const taken = [...results].flatMap(([candidate, { result }]) => (result === "refused" ? [] : candidate));
    // A yes covers what was shown, and neither a case that was turned down nor what the branch recorded before the run.
    const named = this.interactive ? undefined : cases;
    const options = { root, files, defaultFiles: this.context.config.files, cases: named, skip, reason, base };
    const changes = await acceptNamed(taken, options).catch((error: unknown) => {
      if (!isHarnessError(error) || candidates.length === 0 || base !== undefined) throw error;
      return [];
    });
    const accepted = changes.filter(({ blocking_changes: all }) => all.some((one) => one.reason !== undefined));
    if (isHarnessError(saved) && changes.length === 0) throw saved;
    return this.report(results, changes, accepted);
  }

  private async takeTraces(candidates: readonly Candidate[]): Promise<Map<Candidate, Acceptance>> {
    if (!this.interactive) return acceptCases(this.root, candidates, this.reason);
    const results = new Map<Candidate, Acceptance>();
    for await (const candidate of (await import("./ask-each.js")).askAboutEach(candidates))
      results.set(candidate, acceptCase(this.root, candidate, this.reason));
    return results;
  }

  private report(results: Map<Candidate, Acceptance>, changes: CaseChanges[], accepted: CaseChanges[]): number {
    const acceptedNames = new Set(accepted.map(fullName));
    const written = new Set(changes.filter(({ isWritten }) => isWritten).map(fullName));
    let code = 0;
    for (const [{ verdict }, acceptance] of results) {
      const { name, result } = acceptance;
      const isAccepted = acceptedNames.has(name);
      if (result === "refused" && isAccepted)
        this.warn(`note: ${oneLine(name)} keeps the trace that it had: ${escapeTerminal(acceptance.why)}`);
      else if (result === "refused") {
        this.warn(`error: ${oneLine(name)} was not accepted: ${escapeTerminal(acceptance.why)}`);
        code = 2;
      } else {
        if (result !== "unchanged" || !written.has(name)) this.print(`${result.padEnd(9)}  ${oneLine(name)}`);
        if (result !== "unchanged") written.add(name);
        if (stillFails(verdict) && !isAccepted) this.warn(`note: ${oneLine(name)} ${STILL_FAILS}`);
      }
    }
    for (const line of changeLines(accepted)) this.print(`accepted   ${oneLine(line)}`);
    const open = changes.filter((one) => !acceptedNames.has(fullName(one)) && one.blocking_changes.length > 0);
    if (open.length > 0) {
      const lines = changeLines(open).map((line) => `  ${oneLine(line)}`);
      const command = acceptByName(open, this.root, { files: this.files, base: this.base });
      this.print(["", `${NEEDS_NAME}:`, ...lines, "If they are right:", `  ${oneLine(command)}`, ""].join("\n"));
    }
    const next = written.size > 0 ? ` Next: git add ${shellQuote(this.root)}` : "";
    if (results.size + accepted.length + open.length > 0 || this.interactive)
      this.print(`${plural(written.size, "baseline")} written.${next}`);
    else this.print("Nothing to accept: no case differs from its baseline.");
    return code;
  }
}
