import { fullName } from "../../core/baseline.js";
import { formatDuration, formatUsd, percent, plural } from "../../platform/text.js";
import { commandLine } from "../../report/command-line.js";
import { type Content, command, paragraph, section, type Text, table } from "../../report/document.js";
import type { CaseHealth, Health, PassRate } from "../../report/health-types.js";
import { FETCH_COMMAND } from "../../store/history/git-store.js";

const HEAD = ["Case", "Passed", "Rate (95%)", "Trend", "Flaky", "Cost", "Time", "Caught"];
const LEGEND =
  "Flaky is the chance that two trials disagree. Cost and time are a trial's. Caught is the chance that one check goes red if the case breaks / if its rate is halved.";

export function healthContent(health: Health, place: { root: string | undefined; files: readonly string[] }): Content {
  const { cases, rate, runs, cost_usd, findings, without_baseline } = health;
  const hasSuites = new Set(cases.map(({ suite_name }) => suite_name)).size > 1;
  const summary = [
    plural(cases.length, "case"),
    `${describeRate(rate)} of ${plural(rate.trials, "trial")} passed`,
    runs > 0 ? `${plural(runs, "run")} in the history` : "no history",
    ...(cost_usd === null ? [] : [`${formatUsd(cost_usd)} for a trial of each`]),
  ];
  const record = (...flags: string[]): string => commandLine(["record", ...place.files, ...flags], place.root);
  return [
    cases.length > 0 && [
      table({ head: HEAD, figuresFrom: 1, rows: cases.map((one) => rowOf(one, hasSuites)) }),
      paragraph({ text: LEGEND, tone: "plain" }),
    ],
    findings.map(({ title, tone, text }) => section(title, paragraph(tone === "plain" ? text : { text, tone }))),
    cases.length > 0 && paragraph({ text: summary.join(" · "), strong: true }),
    without_baseline.length > 0 && command("Record the new cases", record("--missing", "-n", "5")),
    cases.length > 0 && runs === 0 && command("If CI keeps a history, fetch it", FETCH_COMMAND),
  ];
}

function describeRate({ passed, trials, low, high }: PassRate): string {
  return `${percent(passed / trials)} (${Math.round(low * 100)}–${percent(high)})`;
}

function rowOf(one: CaseHealth, hasSuites: boolean): Text[] {
  const { rate, flakiness, cost_usd, latency_ms, caught } = one;
  return [
    hasSuites ? fullName(one) : one.case_name,
    `${rate.passed}/${rate.trials}`,
    describeRate(rate),
    trendCell(one),
    percent(flakiness),
    cost_usd === null ? "-" : formatUsd(cost_usd),
    latency_ms === null ? "-" : formatDuration(latency_ms),
    caught ? `${Math.round(caught.broken * 100)}/${percent(caught.halved)}` : "-",
  ];
}

function trendCell({ trend }: CaseHealth): Text {
  if (!trend) return "-";
  return {
    text: trend.direction,
    tone: ({ falling: "bad", rising: "good", steady: "plain" } as const)[trend.direction],
  };
}
