import { formatDuration, formatUsd, percent, plural } from "../../platform/text.js";
import { type Content, command, list, notice, paragraph, section, type Text, table } from "../../report/document.js";
import { documentRenderers } from "../../report/document-renderers.js";
import type { Format, RunView } from "../../report/formats.js";
import { junitXml, runSuite, type TestCase } from "../../report/junit-xml.js";
import { someNames } from "../../report/review-entries.js";
import type { TerminalStyle } from "../../report/terminal/style.js";
import {
  type CaseFigures,
  type Figures,
  type SuiteFigures,
  summarizeVariants,
  type VariantsReport,
  type VariantTotal,
} from "./summary.js";
import { describeTotal } from "./wording.js";

const MAX_CAUSES = 20;
const MAX_NAMES = 3;
const HEADINGS = ["Passed", "95% CI", "Cost", "Time"];

/** Returns the renderers that need only the figures of a run of `compare`. `folder` is where the run was saved. */
export function variantsRenderers(
  report: VariantsReport,
  options: TerminalStyle & { folder: string },
): Record<Exclude<Format, "html">, () => string> {
  const { suites, suites_without_variants: notRun, stopped } = report;
  const content = [
    suites.map(suiteSection),
    report.notes.map((note) => notice("note:", "info", note)),
    notRun.length > 0 &&
      notice("note:", "info", `These suites have no variants, and did not run: ${notRun.join(", ")}.`),
    report.problems.map((problem) => notice("error:", "fault", problem)),
    stopped && notice("stopped:", "warn", stopped.message),
    closing(report, options.folder),
  ];
  const { terminal, markdown, json } = documentRenderers(
    { title: "Comparison of variants", content, json: report },
    options,
  );
  return { terminal, markdown, json, junit: () => variantsJunit(report) };
}

function closing({ suites, cost, stopped, duration_ms }: VariantsReport, folder: string): Content {
  const cells = suites.flatMap(({ cases }) => cases.flatMap(({ variants }) => variants));
  const trials = cells.reduce((sum, cell) => sum + cell.trials + cell.unscored, 0);
  const facts = [
    `${plural(trials, "trial")} in ${formatDuration(duration_ms)}`,
    cost.agent_usd !== 0 && `agents' cost ${formatUsd(cost.agent_usd)}`,
    cost.judges_usd !== 0 && `judges' cost ${formatUsd(cost.judges_usd)}`,
  ];
  const isUnclear = suites.some(({ totals }) => totals.some((one) => one.against_first?.verdict === "unclear"));
  const most = cells.reduce((largest, cell) => Math.max(largest, cell.trials), 0);
  return [
    paragraph(`${facts.filter(Boolean).join(", ")}.`),
    isUnclear &&
      !stopped &&
      most < 20 &&
      paragraph(`For narrower intervals, run it again with -n ${most < 5 ? 5 : 20}.`),
    command("Traces", folder),
  ];
}

function suiteSection({ suite_name, totals, cases, uncounted_trials: uncounted }: SuiteFigures): Content {
  const cells = cases.flatMap(({ case_name, variants }) =>
    variants.map((cell) => ({ ...cell, name: `${case_name} [${cell.variant}]` })),
  );
  const failures = cells.flatMap(({ name, failures: [commonest], trials }) =>
    commonest ? `${name} ${commonest.trials} of ${trials}: ${commonest.cause}` : [],
  );
  const errors = cells.flatMap(({ name, problem }) => (problem === null ? [] : `${name} has no verdict: ${problem}`));
  const aside = `(${plural(cases.length, "case")}; cost and time are means for one trial)`;
  return section(`${suite_name} ${aside}`, [
    table({
      head: ["Case", ...totals.flatMap(() => HEADINGS)],
      groups: totals.map(({ variant }) => variant),
      figuresFrom: 1,
      rows: [
        ...cases.map(({ case_name, variants }) => [case_name, ...variants.flatMap(cellsOf)]),
        [{ text: "Total", strong: true }, ...totals.flatMap(cellsOf)],
      ],
    }),
    totals.slice(1).map((total) => paragraph(describeTotal(total, totals[0] as VariantTotal))),
    uncounted > 0 && paragraph(`The totals leave out ${plural(uncounted, "trial")} that not every variant has.`),
    totals.map((total) => actionsSection(total, totals[0] as VariantTotal)),
    section("Failures", causeList(failures)),
    section("Errors", causeList(errors)),
  ]);
}

/** Two variants may pass alike, and still book different cabins. */
function actionsSection({ variant, review }: VariantTotal, first: VariantTotal): Content {
  const lines = (review?.actions ?? []).flatMap(({ title, within_noise, cases }) =>
    within_noise
      ? []
      : `${title} (${someNames(
          cases.map(({ name }) => name),
          MAX_NAMES,
        ).join(", ")})`,
  );
  return section(`Where ${variant} acts otherwise than ${first.variant}`, causeList(lines));
}

function causeList(causes: readonly string[]): Content {
  const more = causes.length - MAX_CAUSES;
  return [list(causes.slice(0, MAX_CAUSES)), more > 0 && paragraph(`… and ${more} more, which --json lists.`)];
}

function cellsOf({
  passed,
  trials,
  interval_95: interval,
  mean_cost_usd: cost,
  mean_latency_ms: time,
}: Figures): Text[] {
  if (!interval) return [{ text: "–", tone: "plain" }, "", "", ""];
  const tone = passed === trials ? "good" : passed === 0 ? "bad" : "warn";
  return [
    { text: `${passed}/${trials} ${percent(passed / trials).padStart(4)}`, tone },
    `${Math.round(interval.low * 100)}–${percent(interval.high)}`,
    cost === null ? "–" : formatUsd(cost),
    time === null ? "–" : formatDuration(time),
  ];
}

/** Each variant of a suite is a test suite. There is an error exactly where `compare` has a reason to exit 2. */
function variantsJunit(report: VariantsReport): string {
  const suites = report.suites.flatMap(({ suite_name, totals, cases }) =>
    totals.map(({ variant }, at) => ({
      name: `${suite_name} [${variant}]`,
      tests: cases.map(({ case_name, variants }) => caseTest(case_name, variants[at] as CaseFigures)),
    })),
  );
  const comparisons = report.suites.flatMap(({ suite_name, totals }) =>
    totals.slice(1).map((total) => ({
      name: `${suite_name} [${total.variant}]`,
      text: describeTotal(total, totals[0] as VariantTotal),
    })),
  );
  const errors = [...report.problems, ...(report.stopped ? [report.stopped.message] : [])];
  const messages = [
    ...comparisons,
    ...errors.map((text) => ({ name: "Error", text, result: "error" as const })),
    ...report.notes.map((text) => ({ name: "Note", text })),
  ];
  return junitXml([...suites, runSuite(messages)], report);
}

function caseTest(name: string, figures: CaseFigures): TestCase {
  const { passed, trials, problem, failures, mean_cost_usd, mean_tokens, mean_latency_ms } = figures;
  return {
    name,
    seconds: ((mean_latency_ms ?? 0) * trials) / 1000,
    // A variant that loses doesn't fail the command, so it is marked as a check's known failure is.
    result: problem !== null ? "error" : passed < trials || trials === 0 ? "skipped" : undefined,
    message: problem ?? `${passed}/${trials} passed`,
    text: [problem ?? [], failures.map((one) => `${one.trials} of ${trials}: ${one.cause}`)].flat().join("\n"),
    properties: { passed, trials, mean_cost_usd, mean_tokens },
  };
}

/** This is how `report` shows a saved run of this kind. */
export const runView: RunView = (run, options) => {
  const report = summarizeVariants(run);
  const html = async (): Promise<string> => (await import("./html.js")).variantsHtml(run, report);
  return { renderers: { ...variantsRenderers(report, options), html }, exitCode: report.exit_code };
};
