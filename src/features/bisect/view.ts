import { diffCase } from "../../compare/diff.js";
import { fullName } from "../../core/baseline.js";
import { shortHash } from "../../platform/git/commit.js";
import { formatUsd, plural } from "../../platform/text.js";
import { loadCaseView } from "../../report/case-view.js";
import { commitLine } from "../../report/terminal/commit.js";
import {
  clip,
  faintLines,
  finish,
  indent,
  narrower,
  paragraphs,
  textLines,
  wrap,
} from "../../report/terminal/layout.js";
import { panelBody } from "../../report/terminal/panel.js";
import { type Ink, paint, type TerminalStyle } from "../../report/terminal/style.js";
import type { Bisection, TestedCommit } from "./types.js";

const INKS: Record<TestedCommit["mark"], Ink> = { good: "green", bad: "red", skip: "dim" };

/** Renders one step of the search, as soon as it ends. */
export function renderTested({ commit, mark, count, skipped_reason: why }: TestedCommit, style: TerminalStyle): string {
  const tally = mark === "skip" ? "" : `${count.passed}/${count.trials}`;
  const rest = clip(`${shortHash(commit.hash)}  ${tally.padStart(5)}  ${commit.subject}`, style.width - 6);
  const cause = why === undefined ? [] : faintLines(why, narrower(style, 6), 3);
  return finish(style, [`${paint(style, mark.padEnd(4), INKS[mark])}  ${rest}`, ...indent(cause, 6)]);
}

/** Renders the commit that was found, what it changed in the case, and what the search cost. */
export async function renderBisection(result: Bisection, style: TerminalStyle): Promise<string> {
  const { evidence, tested, trials, cost_usd } = result;
  const comparison = evidence && [
    `A trial at ${shortHash(evidence.bad.hash)}, against one at ${shortHash(evidence.good.hash)}:`,
    ...panelBody(await loadCaseView(evidence.verdict), style),
  ];
  const skipped = tested.filter(({ mark }) => mark === "skip").length;
  const commits = `${plural(tested.length, "commit")}${skipped > 0 ? ` (${skipped} skipped)` : ""}`;
  const totals = `${plural(trials, "trial")} at ${commits}; cost ${formatUsd(cost_usd)}.`;
  return finish(
    style,
    paragraphs([findingLines(result, style), comparison ?? [], [totals, ...nextLines(result, style)]]),
  );
}

function findingLines({ name, suspects, stopped }: Bisection, style: TerminalStyle): string[] {
  if (stopped) return wrap(stopped.message, style.width);
  const broken = name && fullName(name);
  const heading =
    suspects.length === 1
      ? `${suspects[0]?.hash} is the first bad commit for ${broken}`
      : `One of ${suspects.length} commits broke ${broken}, but skipped commits hide which one`;
  return [
    ...textLines({ text: heading, strong: true }, style),
    ...suspects.map((commit) => `  ${commitLine(commit, narrower(style, 2))}`),
  ];
}

function nextLines({ suspects: [first, another], stopped }: Bisection, style: TerminalStyle): string[] {
  const cyan = (text: string): string => paint(style, text, "cyan");
  if (stopped)
    return [`To continue from here: ${cyan(`--good ${shortHash(stopped.good)} --bad ${shortHash(stopped.bad)}`)}`];
  if (first && !another) return [`Next: ${cyan(`git show ${shortHash(first.hash)}`)}`];
  return ["To narrow it down, make the skipped commits run, with --setup or --overlay."];
}

export function bisectionAsJson({ name, suspects, evidence, tested, stopped, trials, cost_usd }: Bisection): object {
  const miss = evidence?.verdict.shown?.replay?.miss?.summary;
  return {
    format_version: 1,
    suite_name: name?.suite_name ?? null,
    case_name: name?.case_name ?? null,
    first_bad_commit: suspects.length === 1 ? suspects[0]?.hash : null,
    suspects: suspects.map(({ hash, ...commit }) => ({ commit: hash, ...commit })),
    first_divergence: miss ?? (evidence && diffCase(evidence.verdict)?.first_divergence) ?? null,
    tested: tested.map(({ commit, mark, count, skipped_reason = null }) => ({
      commit: commit.hash,
      mark,
      ...count,
      skipped_reason,
    })),
    stopped: stopped ?? null,
    trials,
    cost_usd,
  };
}
