// A comparison as a page of the HTML report. Each variant's trace is aligned with the first variant's.
import { diffCase, diffRequest } from "../../compare/diff.js";
import type { Baseline } from "../../core/baseline.js";
import { type CaseRun, type CaseVerdict, type Outcome, type Run, type Trial, trialStatus } from "../../core/run.js";
import { formatDuration, formatUsd, percent, plural } from "../../platform/text.js";
import { caseView } from "../../report/case-view.js";
import type { Tone } from "../../report/document.js";
import { pageCase } from "../../report/html/case.js";
import { filtersOf, renderReport } from "../../report/html/index.js";
import { Texts } from "../../report/html/steps.js";
import type { Comparison, PageCase } from "../../report/html/view-types.js";
import { optionalNotice } from "../../report/notices.js";
import { OUTCOME_STYLES } from "../../report/wording.js";
import { type CaseFigures, type Figures, type SuiteFigures, suitesOf, type VariantsReport } from "./summary.js";
import { describeTotal } from "./wording.js";

export function variantsHtml(run: Run, report: VariantsReport): string {
  const texts = new Texts();
  const cases: PageCase[] = [];
  const comparisons = suitesOf(run).map(({ name: suite, cases: compared }, at): Comparison => {
    const { totals, cases: figures, uncounted_trials: uncounted } = report.suites[at] as SuiteFigures;
    const rows = compared.map(({ runs }, row) => {
      const cells = figures[row]?.variants ?? [];
      const first = runs[0] && typicalTrial(runs[0]);
      return runs.map((own, column) => {
        const cell = cells[column] as CaseFigures;
        const view = caseView(verdictOf(own, cell, column > 0 ? first : undefined), "check", { diffCase, diffRequest });
        const item = pageCase(view, texts, { run, root: undefined });
        const causes = cell.failures.map(({ cause, trials }) => `${trials} of ${cell.trials}: ${cause}`);
        if (cell.problem !== null) causes.unshift(`No verdict: ${cell.problem}`);
        cases.push({ ...item, sides: [cells[0]?.variant ?? "", cell.variant], gist: causes[0] ?? "" });
        return { position: cases.length - 1, ...scoreOf(cell), causes };
      });
    });
    const variants = totals.map((total, column) => {
      const { tone, passed, figures } = scoreOf(total);
      const { variant: name, pass_rate: rate, interval_95: range } = total;
      return {
        name,
        tone,
        passed: rate === null ? passed : `${passed} · ${percent(rate)}`,
        figures: [range && `95% interval ${Math.round(range.low * 100)}–${percent(range.high)}`, figures]
          .filter(Boolean)
          .join(" · "),
        finding: column > 0 && totals[0] ? describeTotal(total, totals[0]) : "",
      };
    });
    const left = uncounted > 0 ? `. The totals leave out ${plural(uncounted, "trial")} that not every variant has` : "";
    return {
      suite,
      variants,
      rows,
      note: `${plural(rows.length, "case")}; cost and time are means for one trial${left}`,
    };
  });
  const { agent_usd, judges_usd } = report.cost;
  const trials = plural(run.cases.flatMap((one) => one.trials).length, "trial");
  const notRun = report.suites_without_variants.join(", ");
  return renderReport({
    headline: "Comparison of variants",
    tone: report.exit_code === 0 ? "info" : "fault",
    counts: comparisons.flatMap(({ variants }) => variants.flatMap(({ finding }) => finding || [])).join(" "),
    facts: [
      `${trials} in ${formatDuration(report.duration_ms)}`,
      ...(agent_usd === 0 ? [] : [`cost ${formatUsd(agent_usd)}`]),
      ...(judges_usd === 0 ? [] : [`judges ${formatUsd(judges_usd)}`]),
    ],
    has_suites: true,
    outcomes: OUTCOME_STYLES,
    filters: filtersOf(cases),
    comparisons,
    notices: [
      ...optionalNotice("warn", "The run stopped", report.stopped?.message),
      ...report.problems.flatMap((problem) => optionalNotice("fault", "Error", problem)),
      ...report.notes.flatMap((note) => optionalNotice("plain", "Note", note)),
      ...optionalNotice("plain", "These suites have no variants, and did not run", notRun),
    ],
    ...{ groups: [], totals: [], totals_note: "", charts: [], rates: [], commands: [] },
    cases,
    texts: texts.all(),
  });
}

function scoreOf({ passed, trials, mean_cost_usd: cost, mean_latency_ms: time }: Figures): {
  tone: Tone;
  passed: string;
  figures: string;
} {
  return {
    tone: trials === 0 ? "plain" : passed === trials ? "good" : passed === 0 ? "bad" : "warn",
    passed: trials === 0 ? "no trials" : `${passed}/${trials} passed`,
    figures: [cost !== null && formatUsd(cost), time !== null && formatDuration(time)].filter(Boolean).join(" · "),
  };
}

/** A trial that ended as most of the scored ones did. In a tie it is one that failed. */
function typicalTrial({ trials }: CaseRun): Trial | undefined {
  const [passing = [], failing = []] = ["pass", "fail"].map((status) =>
    trials.filter((one) => trialStatus(one) === status),
  );
  return (passing.length > failing.length ? passing : failing)[0] ?? trials[0];
}

/** The first variant's trial takes the place of a baseline. */
function verdictOf(
  run: CaseRun,
  { passed, trials, unscored, problem }: CaseFigures,
  first: Trial | undefined,
): CaseVerdict {
  const shown = typicalTrial(run);
  const baseline: Baseline | undefined = first && {
    trace: first.trace,
    ...{ format_version: 2, verdicts: [], judgements: [], unknown: {} },
  };
  const passedIn = (trial: Trial | undefined, id: string): boolean | null => {
    const status = trial?.grades.find((grade) => grade.id === id)?.status;
    return status === "pass" || status === "fail" ? status === "pass" : null;
  };
  const scored: Outcome = trials === 0 ? "skipped" : passed === trials ? "pass" : passed === 0 ? "fail" : "flaky";
  return {
    run: { ...run, baseline },
    outcome: problem === null ? scored : "error",
    shown,
    count: { passed, trials },
    unscored,
    ...{ regressed: false, differs: false, summary: "" },
    assertions: (shown?.grades ?? []).map((grade) => {
      const { id, name } = grade;
      return { id, name, grade, was: passedIn(first, id), now: passedIn(shown, id) };
    }),
  };
}
