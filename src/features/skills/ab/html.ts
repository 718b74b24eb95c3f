import { formatDuration, formatUsd, percent } from "../../../platform/text.js";
import { xmlAttribute, xmlText } from "../../../report/escape/xml.js";
import { htmlTable } from "../../../report/html/document.js";
import { renderPage } from "../../../report/html/page.js";
import { describeAgent, describeRun } from "../trial/run-wording.js";
import { type AbReport, describeSubject, type TaskResult, type TrialResult } from "./report.js";
import { ARMS } from "./verdict.js";
import {
  type Comparison,
  caveats,
  costComparisons,
  describeActivation,
  describeArm,
  describePasses,
  MARKS,
  NO_INTERVAL,
  passComparisons,
  remarkOn,
  signed,
  VERDICT_TONES,
} from "./wording.js";

/** The axis runs from `-reach` to `reach`, and has the band that counts as no effect. */
type Axis = { reach: number; band?: number };

const STATUS_TONES: Record<TrialResult["status"], string> = { pass: "good", fail: "bad", unscored: "fault" };

/** Returns a position in percent of the drawing's width, with a margin for the labels at the ends. */
const place = (value: number, { reach }: Axis): number => 50 + (45 * value) / reach;
const at = (value: number, axis: Axis): string => `${place(value, axis).toFixed(2)}%`;

function drawInterval({ effect, change, interval, tone }: Comparison, axis: Axis): string {
  const span = (kind: string, { low, high }: { low: number; high: number }): string =>
    `<line class="${kind}" x1="${at(low, axis)}" x2="${at(high, axis)}" y1="18" y2="18"/>`;
  const width = (2 * (place(axis.band ?? 0, axis) - 50)).toFixed(2);
  return [
    `<svg class="interval ${tone}" height="36" role="img" aria-label="${xmlAttribute(`${change}, 95% interval ${interval}`)}">`,
    axis.band ? `<rect class="band" x="${at(-axis.band, axis)}" width="${width}%" height="36"/>` : "",
    '<line class="zero" x1="50%" x2="50%" y2="36"/>',
    span("wide", effect.interval_95),
    span("narrow", effect.interval_90),
    `<circle cx="${at(effect.difference, axis)}" cy="18" r="5"/></svg>`,
  ].join("");
}

function drawTicks(axis: Axis): string {
  const ticks = [-1, -0.5, 0, 0.5, 1].map((share) => {
    const value = share * axis.reach;
    return `<text x="${at(value, axis)}" y="12">${signed(value, (size) => `${Math.round(size * 100)}`)}</text>`;
  });
  return `<svg class="ticks" height="16" aria-hidden="true">${ticks.join("")}</svg>`;
}

const reachOf = ({ effect: { interval_95 } }: Comparison): number => Math.max(-interval_95.low, interval_95.high);

function section(title: string, explanation: string, content: string): string {
  return `<section class="stack tight"><h2>${title}</h2><p class="muted">${explanation}</p>${content}</section>`;
}

function comparisonRow(one: Comparison, axis: Axis): string[] {
  const change = `<strong class="toned ${one.tone}">${one.change}</strong>`;
  return [
    one.label,
    one.control,
    one.treatment,
    change,
    one.interval,
    one.interval === NO_INTERVAL ? "" : drawInterval(one, axis),
  ];
}

function effects(report: AbReport): string[] {
  const [passes, costs] = [passComparisons(report), costComparisons(report)];
  const widest = Math.max(report.delta, ...passes.map(reachOf));
  const axis = { reach: Math.min(1, Math.ceil(widest / 0.2) * 0.2), band: report.delta };
  const headings = (control: string, scale: string): string[] => [
    "",
    control,
    "Treatment",
    "Change",
    "95% interval",
    scale,
  ];
  const passRows = passes.map((one) => comparisonRow(one, axis));
  const costRows = costs.map((one) => comparisonRow(one, { reach: reachOf(one) || 1 }));
  return [
    passes.length > 0 &&
      section(
        "Effect on the pass rate",
        "The dot is the treatment minus the control, the thick line its 90% interval and the thin one its 95% interval. " +
          `The shaded band, ±${Math.round(report.delta * 1000) / 10} points, counts as no effect.`,
        htmlTable({ head: headings("Control", drawTicks(axis)), rows: passRows }, "effects"),
      ),
    costs.length > 0 &&
      section(
        "What it costs",
        "Each row has its own scale. Right of the line, the treatment takes more.",
        htmlTable({ head: headings("Baseline", ""), rows: costRows }, "effects"),
      ),
  ].filter((part) => part !== false);
}

function armCards(report: AbReport): string {
  const cards = ARMS.map((arm) => {
    const { passed, trials, rate } = report.arms[arm];
    const used = describeActivation(report, arm);
    return [
      `<div class="card padded"><h3>${arm} <span class="muted">${xmlText(describeArm(report, arm))}</span></h3>`,
      `<p class="figure">${percent(rate)}</p>`,
      `<p class="muted">${passed}/${trials} passed${used === "-" ? "" : ` · skill used in ${used}`}</p></div>`,
    ].join("");
  });
  return `<div class="arms">${cards.join("")}</div>`;
}

function describeTrial({ index, status, activated, tokens, cost_usd, latency_ms }: TrialResult): string {
  const used = activated ? ["skill used"] : [];
  const figures = [`${tokens ?? "unknown"} tokens`, formatUsd(cost_usd), formatDuration(latency_ms)];
  return `trial ${index + 1}: ${[status, ...used, ...figures].join(", ")}`;
}

function taskRow(report: AbReport, task: TaskResult): string[] {
  const failures = ARMS.flatMap((arm) =>
    task[arm].flatMap((result) =>
      result.reason ? [`<h3>${arm}, ${describeTrial(result)}</h3><pre>${xmlText(result.reason)}</pre>`] : [],
    ),
  );
  const marks = (results: readonly TrialResult[]): string =>
    results
      .map(
        (result) =>
          `<span class="mark ${STATUS_TONES[result.status]}${result.activated ? " used" : ""}" title="${describeTrial(result)}">${MARKS[result.status]}</span>`,
      )
      .join("");
  return [
    `<details><summary>${xmlText(task.id)}</summary><pre>${xmlText(task.prompt)}</pre>${failures.join("")}</details>`,
    ...ARMS.map((arm) => `<span class="inline marks">${describePasses(task[arm])} ${marks(task[arm])}</span>`),
    `<span class="muted">${remarkOn(report, task)}</span>`,
  ];
}

/** The page is one file with no script, and needs no network. */
export function renderAbHtml(report: AbReport): string {
  const { verdict, subject, run } = report;
  const troubles = [
    ...(run.stopped ? [run.stopped.message] : []),
    ...run.unscored.map(({ reason, trials }) => `Left out (${trials}): ${reason}`),
  ];
  const notes = [...caveats(report), ...run.notes].map((line) => `<li>${xmlText(line)}</li>`);
  const body = [
    `<header><h1>Does ${xmlText(subject.name)} help?</h1>`,
    `<p class="muted">Tried ${xmlText(describeSubject(subject))}. ${xmlText(describeAgent(report.agent))}.</p></header>`,
    `<p class="notice verdict ${VERDICT_TONES[verdict]}"><strong>${verdict}</strong>${xmlText(report.reason)}</p>`,
    ...troubles.map((line) => `<p class="notice fault">${xmlText(line)}</p>`),
    notes.length > 0 ? `<ul class="muted">${notes.join("")}</ul>` : "",
    armCards(report),
    ...effects(report),
    section(
      "Tasks",
      `One mark for each trial${subject.kind === "skill" ? ", outlined where the skill was used" : ""}. Open a task for its prompt and failures.`,
      htmlTable(
        {
          head: ["Task", "Baseline", "Treatment", "Sham", ""],
          rows: report.tasks.map((task) => taskRow(report, task)),
        },
        "tasks",
      ),
    ),
    `<footer class="muted small">${describeRun(run)} · run ${xmlText(run.id)}</footer>`,
  ];
  return renderPage({
    title: `${verdict}: ${subject.name}`,
    body: `<main class="document stack">${body.join("\n")}</main>`,
    styles: ["document.css", "skill-trial.css"],
  });
}
