import { fullName } from "../../core/baseline.js";
import type { RunVerdict } from "../../core/run.js";
import { formatDuration, formatUsd, plural } from "../../platform/text.js";
import { escapeTerminal } from "../escape/terminal.js";
import { nextSteps } from "../next-steps.js";
import { runCosts } from "../run-costs.js";
import { describeCount, describeRemoval, describeSuiteTest, headline, outcomeCounts } from "../wording.js";
import { clip, indent, item, labelled, narrower, pack, paragraphs, titled, widthOf, wrap } from "./layout.js";
import { shownOutcome } from "./rows.js";
import { LOOKS, paint, type TerminalStyle } from "./style.js";

const MAX_OBSOLETE = 10;

/** What concerns the whole run. It ends with the counts and the next command to type. */
export function summaryLines(
  verdict: RunVerdict,
  style: TerminalStyle,
  { root, problems = true }: { root?: string; problems?: boolean },
): string[] {
  const { run, suite_test, notes } = verdict;
  const list = (items: string[]): string[] => items.flatMap((item) => wrap(item, style.width - 2));
  const obsolete = run.obsolete.slice(0, MAX_OBSOLETE).map((name) => clip(fullName(name), style.width - 2));
  const unlisted = run.obsolete.length - obsolete.length;
  const base = run.settings.base;
  return paragraphs([
    titled(style, `Removed or changed since ${base?.ref ?? "the base"}`, list(run.removed.map(describeRemoval))),
    titled(style, `${plural(run.obsolete.length, "obsolete baseline")}, with no case in the suite`, [
      ...obsolete,
      ...(unlisted > 0 ? [`… and ${unlisted} more`] : []),
    ]),
    suite_test
      ? wrap(describeSuiteTest(suite_test), style.width).map((row) =>
          paint(style, row, suite_test.regressed ? "red" : "dim"),
        )
      : [],
    notes.flatMap((note) => labelled(style, "note:", "cyan", note)),
    problems ? run.problems.flatMap((problem) => labelled(style, "error:", "red", problem)) : [],
    run.stopped ? labelled(style, "stopped:", "yellow", run.stopped.message) : [],
    [...headlineLines(verdict, style), ...countLines(verdict, style)],
    nextStepLines(verdict, style, root),
  ]);
}

function headlineLines(verdict: RunVerdict, style: TerminalStyle): string[] {
  const { run, cases, has_regression, exit_code } = verdict;
  const hasTrouble = run.problems.length > 0 || cases.some(({ outcome }) => outcome === "error");
  const isBad = exit_code !== 0 || hasTrouble || (has_regression && run.mode !== "record");
  const isClean = cases.every((one) => ["pass", "fixed"].includes(shownOutcome(one, run.mode)));
  const { mark, ink } = isBad ? LOOKS.regression : isClean ? LOOKS.pass : LOOKS.changed;
  return labelled(style, mark, ink, headline(verdict), ink, "bold");
}

function countLines({ run, cases }: RunVerdict, style: TerminalStyle): string[] {
  if (cases.length === 0) return [];
  const counts = outcomeCounts(cases.map((one) => shownOutcome(one, run.mode)));
  const cost = runCosts(run).agent_usd;
  const trials = cases.reduce((sum, one) => sum + one.run.trials.length, 0);
  const { base, shard } = run.settings;
  const facts = [
    ...(trials > cases.length ? [plural(trials, "trial")] : []),
    formatDuration(run.duration_ms),
    ...(cost === 0 ? [] : [cost === null ? "cost unknown" : formatUsd(cost)]),
    ...(base ? [`against ${base.ref} (${base.commit.slice(0, 7)})`] : []),
    ...(shard ? [`shard ${shard.index}/${shard.count}`] : []),
  ];
  const inner = narrower(style, 2);
  const items = [
    ...counts.map(([outcome, count]) => item(inner, describeCount(outcome, count), LOOKS[outcome].ink)),
    ...facts.map((fact) => item(inner, fact, "dim")),
  ];
  return indent(pack(items, " · ", inner.width), 2);
}

/** A command is never broken, so that it can be copied. */
function nextStepLines(verdict: RunVerdict, style: TerminalStyle, root: string | undefined): string[] {
  const steps = nextSteps(verdict, root);
  const column = Math.max(0, ...steps.map(({ purpose }) => purpose.length + 2));
  const fits = steps.every(({ command }) => column + widthOf(command) <= style.width);
  return steps.flatMap(({ purpose, command }) => {
    const typed = paint(style, escapeTerminal(command, { oneLine: true }), "cyan");
    return fits ? [`${purpose}:`.padEnd(column) + typed] : [`${purpose}:`, `  ${typed}`];
  });
}
