import { formatDuration, formatUsd, plural } from "../../platform/text.js";
import { clip, finish, indent, labelled, paragraphs, titled, widthOf, wrap } from "../../report/terminal/layout.js";
import { type Ink, paint, type TerminalStyle } from "../../report/terminal/style.js";
import type { Figures, SuiteFigures, VariantsReport, VariantTotal } from "./summary.js";

const NAME_WIDTH = 32;
const GAP = 3;
const MAX_CAUSES = 20;

type Row = { name: string; figures: Figures[]; isTotal?: true };

/** The terminal's view of a run of `compare`. `folder` is where the run was saved. */
export function renderVariants(report: VariantsReport, style: TerminalStyle, folder: string): string {
  const say = (label: string, ink: Ink, text: string): string[] => labelled(style, label, ink, text);
  const { suites_without_variants: passedOver, cost, stopped } = report;
  const cells = report.suites.flatMap(({ cases }) => cases.flatMap(({ variants }) => variants));
  const trials = cells.reduce((sum, cell) => sum + cell.trials + cell.unscored, 0);
  const paid = [
    ...(cost.agent_usd === 0 ? [] : [`agents' cost ${formatUsd(cost.agent_usd)}`]),
    ...(cost.judges_usd === 0 ? [] : [`judges' cost ${formatUsd(cost.judges_usd)}`]),
  ];
  const isUnclear = report.suites.some(({ totals }) => totals.some((one) => one.against_first?.verdict === "unclear"));
  const most = cells.reduce((largest, cell) => Math.max(largest, cell.trials), 0);
  const blocks = [
    ...report.suites.flatMap((suite) => suiteBlocks(suite, style)),
    [
      ...report.notes.flatMap((note) => say("note:", "cyan", note)),
      ...(passedOver.length > 0 ? say("note:", "cyan", `No variants, so not run: ${passedOver.join(", ")}.`) : []),
      ...report.problems.flatMap((problem) => say("error:", "red", problem)),
      ...(stopped ? wrap(stopped.message, style.width) : []),
    ],
    [
      `${[`${plural(trials, "trial")} in ${formatDuration(report.duration_ms)}`, ...paid].join(", ")}.`,
      `Their traces are in ${clip(folder, 1000)}.`,
      ...(isUnclear && !stopped && most < 20
        ? [`For narrower intervals, run it again with -n ${most < 5 ? 5 : 20}.`]
        : []),
    ],
  ];
  return finish(style, paragraphs(blocks));
}

function suiteBlocks(suite: SuiteFigures, style: TerminalStyle): string[][] {
  const { totals, cases, uncounted_trials: uncounted } = suite;
  const rows: Row[] = cases.map(({ case_name, variants }) => ({ name: case_name, figures: variants }));
  const title = `${suite.suite_name} (${plural(cases.length, "case")}; cost and time are means for one trial)`;
  const inner = style.width - 2;
  const verdicts = [
    ...totals.slice(1).map((total) => describeTotal(total, totals[0] as VariantTotal)),
    ...(uncounted > 0 ? [`The totals leave out ${plural(uncounted, "trial")} that not every variant has.`] : []),
  ];
  const causes = cases.flatMap(({ case_name, variants }) =>
    variants.flatMap(({ variant, problem, failures: [commonest], trials }) => [
      ...(problem === null ? [] : [{ isError: true, text: `${case_name} [${variant}] has no verdict: ${problem}` }]),
      ...(commonest
        ? [{ isError: false, text: `${case_name} [${variant}] ${commonest.trials} of ${trials}: ${commonest.cause}` }]
        : []),
    ]),
  );
  const listed = (isError: boolean): string[] => {
    const own = causes.filter((cause) => cause.isError === isError);
    const lines = own.slice(0, MAX_CAUSES).flatMap(({ text }) => wrap(text, inner, isError ? 6 : 2));
    return own.length > MAX_CAUSES ? [...lines, `and ${own.length - MAX_CAUSES} more; --json has all`] : lines;
  };
  return [
    titled(style, title, tables([...rows, { name: "Total", figures: totals, isTotal: true }], style, inner)),
    indent(
      verdicts.flatMap((text) => wrap(text, inner)),
      2,
    ),
    titled(style, "Failures", listed(false)),
    titled(style, "Errors", listed(true)),
  ];
}

const percent = (share: number): number => Math.round(share * 100);

function cellsOf({
  passed,
  trials,
  interval_95: interval,
  mean_cost_usd: cost,
  mean_latency_ms: time,
}: Figures): string[] {
  if (!interval) return ["–", "", "", ""];
  return [
    `${passed}/${trials} ${String(percent(passed / trials)).padStart(3)}%`,
    `${percent(interval.low)}–${percent(interval.high)}%`,
    cost === null ? "–" : formatUsd(cost),
    time === null ? "–" : formatDuration(time),
  ];
}

function inkOf({ passed, trials }: Figures): Ink {
  return trials === 0 ? "dim" : passed === trials ? "green" : passed === 0 ? "red" : "yellow";
}

/** One variant's four columns, as lines of one width under its name. */
function column(rows: Row[], at: number, style: TerminalStyle): { width: number; lines: string[] } {
  const figures = rows.map((row) => row.figures[at] as Figures);
  const cells = [["Passed", "95% CI", "Cost", "Time"], ...figures.map(cellsOf)];
  const widths = [0, 1, 2, 3].map((part) => cells.reduce((widest, row) => Math.max(widest, row[part]?.length ?? 0), 0));
  const width = widths.reduce((sum, one) => sum + one + 2, -2);
  const name = clip(figures[0]?.variant ?? "", width - 2);
  const lines = cells.map((row, line) => {
    const [passed = "", ...rest] = row.map((cell, part) => cell.padStart(widths[part] ?? 0));
    const shown = figures[line - 1];
    return shown
      ? [paint(style, passed, inkOf(shown)), ...rest].join("  ")
      : paint(style, [passed, ...rest].join("  "), "dim");
  });
  return {
    width,
    lines: [`${paint(style, name, "bold")} ${paint(style, "─".repeat(width - widthOf(name) - 1), "dim")}`, ...lines],
  };
}

/** As many variants side by side as fit. The rest go into further tables below. */
function tables(rows: Row[], style: TerminalStyle, width: number): string[] {
  const columns = (rows[0]?.figures ?? []).map((_, at) => column(rows, at, style));
  const room = Math.max(8, Math.min(NAME_WIDTH, width - GAP - Math.max(...columns.map((one) => one.width))));
  const names = ["", "Case", ...rows.map(({ name }) => clip(name, room))];
  const nameWidth = names.reduce((widest, name) => Math.max(widest, widthOf(name)), 0);
  const labels = names.map((name, line) => {
    const inks: Ink[] = line < 2 ? ["dim"] : rows[line - 2]?.isTotal ? ["bold"] : [];
    return paint(style, name, ...inks) + " ".repeat(nameWidth - widthOf(name));
  });
  const groups: { width: number; lines: string[] }[] = [];
  for (const one of columns) {
    const last = groups.at(-1);
    const group = last && last.width + GAP + one.width <= width ? last : { width: nameWidth, lines: labels };
    if (group !== last) groups.push(group);
    group.width += GAP + one.width;
    group.lines = group.lines.map((line, at) => line + " ".repeat(GAP) + one.lines[at]);
  }
  return paragraphs(groups.map(({ lines }) => lines.map((line) => line.trimEnd())));
}

function describeTotal(total: VariantTotal, first: VariantTotal): string {
  const tested = total.against_first;
  if (!tested) return `${total.variant} has no trials to set against those of ${first.variant}.`;
  const ratio = (noun: string, own: number | null, other: number | null): string[] =>
    own && other ? [`${Number((own / other).toPrecision(2))}× the ${noun}`] : [];
  const ratios = [
    ...ratio("cost", total.mean_cost_usd, first.mean_cost_usd),
    ...ratio("time", total.mean_latency_ms, first.mean_latency_ms),
  ];
  const claim = {
    better: "passes more often than",
    worse: "passes less often than",
    unclear: "is not shown to pass more or less often than",
  }[tested.verdict];
  const p = tested.p_value < 0.001 ? "p < 0.001" : `p = ${Number(tested.p_value.toPrecision(2))}`;
  return `${total.variant} ${claim} ${first.variant} (${p})${ratios.length > 0 ? `, at ${ratios.join(" and ")}` : ""}.`;
}
