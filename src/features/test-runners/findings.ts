// Turns a run's verdict into what its tests say.
import { type CaseName, fullName } from "../../core/baseline.js";
import { type CaseVerdict, openChanges, type RunVerdict } from "../../core/run.js";
import { recordTestsCommand } from "../../core/test-command.js";
import { isWholeCase } from "../../report/blocking-changes.js";
import { escapeTerminal } from "../../report/escape/terminal.js";
import { checkRenderers } from "../../report/formats.js";
import type { Worker } from "./run-tests.js";

export interface Finding {
  status: "pass" | "fail" | "skip";
  /** A test that passes has a text only if there is something to look at. */
  text: string | undefined;
}

const NOT_IN_CI = "CI is set, so -u was not obeyed, and no baseline was written.";

export async function findingOfCase(verdict: RunVerdict, one: CaseVerdict, worker: Worker): Promise<Finding> {
  if (one.outcome === "skipped") return { status: "skip", text: escapeTerminal(one.summary) };
  const removed = verdict.run.removed.filter((removal) => fullName(removal) === fullName(one.run));
  const isWorse = one.regressed || removed.some(({ reason }) => reason === undefined) || isUnaccepted(one);
  const hasNoVerdict = one.outcome === "error" || one.unscored > 0;
  const fails = isWorse || hasNoVerdict;
  if (!fails && (verdict.run.mode === "record" || one.outcome === "pass")) return { status: "pass", text: undefined };
  const own = { problems: [], obsolete: [], stopped: undefined };
  const part = { ...verdict, run: { ...verdict.run, ...own, removed }, cases: [one], suite_test: undefined, notes: [] };
  const lines = [`${escapeTerminal(fullName(one.run), { oneLine: true })}: ${headlineOf(verdict, one)}`];
  lines.push(
    "",
    await render({ ...part, has_regression: isWorse, exit_code: hasNoVerdict ? 2 : isWorse ? 1 : 0 }, worker),
  );
  if (one.outcome === "new" && verdict.run.mode === "check")
    lines.push(`To record it: ${recordTestsCommand([one.run], { reuses: false, sendsWrites: false })}`);
  if (fails && worker.settings.refusesToRecord) lines.push(NOT_IN_CI);
  return { status: fails ? "fail" : "pass", text: lines.join("\n") };
}

/** Says what fails the run though it is no case's outcome, such as a hook's error or a case that a branch removed. */
export async function failureOfRun(
  verdict: RunVerdict,
  worker: Worker,
  isSkipped: (name: CaseName) => boolean,
): Promise<string | undefined> {
  const { problems, stopped, removed } = verdict.run;
  // Any other change fails a test of its own or, if none ran, the report on the whole run.
  const open = removed.filter(({ reason, test_file }) => reason === undefined && test_file === undefined);
  const isRemoved = open.some((one) => isWholeCase(one) || isSkipped(one));
  return problems.length > 0 || stopped || isRemoved || verdict.suite_test?.regressed
    ? render(verdict, worker)
    : undefined;
}

/** `record` only lists these and exits 0. Nobody reads the output of a green test, so here they fail it. */
function isUnaccepted({ run, outcome, accepted_failure }: CaseVerdict): boolean {
  const isOpenFailure = outcome === "fail" && !run.rules.allow_known_failures && accepted_failure === undefined;
  return run.written !== undefined && (isOpenFailure || openChanges(run).length > 0);
}

function headlineOf({ run }: RunVerdict, one: CaseVerdict): string {
  if (isUnaccepted(one) && one.run.written !== "kept") return "it is recorded, but -u alone doesn't accept this";
  if (one.outcome === "new" && run.mode === "check") return "it has no baseline";
  return one.outcome === "changed" || one.outcome === "pass" ? "it differs from its baseline" : one.outcome;
}

async function render(verdict: RunVerdict, { config }: Worker): Promise<string> {
  return checkRenderers(verdict, { color: false, width: 100, root: config.root }).terminal();
}
