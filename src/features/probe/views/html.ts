import { xmlText } from "../../../report/escape/xml.js";
import { renderPage } from "../../../report/html/page.js";
import { htmlTable } from "../../../report/tables.js";
import type { ProbeResult } from "../result.js";
import {
  adviceHeading,
  baselineText,
  factsOf,
  frictionExtent,
  frictionTitle,
  improvementsOf,
  nameOf,
  scenarioTable,
  scoreText,
  summaryOf,
  toneOf,
  toolTable,
  troublesOf,
} from "./wording.js";

const TITLE = "Agent experience";

/** One page with no script. */
export function probeHtml(results: readonly ProbeResult[]): string {
  const [head = [], ...rows] = scenarioTable(results);
  const scenarios = results.map((result, at) => [
    `<a href="#probe-${at}">${xmlText(nameOf(result))}</a>`,
    badge(result),
    ...(rows[at] ?? []).slice(2).map(xmlText),
  ]);
  const parts = [
    `<h1>${TITLE}</h1>`,
    table(toolTable(results).map((row) => row.map(xmlText))),
    table([head, ...scenarios]),
    ...results.map(section),
  ];
  return renderPage({
    title: TITLE,
    styles: ["probe.css"],
    body: `<main class="document stack">\n${parts.join("\n")}\n</main>`,
  });
}

function badge(result: ProbeResult): string {
  return `<span class="badge ${toneOf(result)}">${xmlText(scoreText(result))}</span>`;
}

function table(rows: readonly string[][]): string {
  return `<div class="card figures">${htmlTable(rows)}</div>`;
}

/** What stands between backticks becomes code. */
function prose(text: string): string {
  return xmlText(text).replace(/`([^`]+)`/g, "<code>$1</code>");
}

function list(tag: "ol" | "ul", items: readonly string[]): string {
  return items.length === 0 ? "" : `<${tag}>${items.map((item) => `<li>${prose(item)}</li>`).join("")}</${tag}>`;
}

function part(heading: string, markup: string): string {
  return markup && `<div class="part"><h3>${xmlText(heading)}</h3>${markup}</div>`;
}

function section(result: ProbeResult, at: number): string {
  const { advice, advice_error: adviceError, description } = result;
  const baseline = baselineText(result);
  const facts = [...factsOf(result), ...(baseline ? [["Baseline", baseline]] : [])];
  const points = result.friction.map(
    (point) =>
      `<div class="point"><p class="inline">${xmlText(frictionTitle(point))}` +
      `<span class="muted small">${xmlText(frictionExtent(point, result))}</span></p>` +
      `<pre>$ ${xmlText(point.command)}${point.evidence && `\n<span class="muted">${xmlText(point.evidence)}</span>`}</pre></div>`,
  );
  const parts = [
    `<header><div class="inline"><h2>${xmlText(nameOf(result))}</h2>${badge(result)}</div>`,
    `<p class="muted">${xmlText([description, result.started_at.slice(0, 10)].filter(Boolean).join(" · "))}</p></header>`,
    `<p>${xmlText(summaryOf(result))}</p>`,
    ...troublesOf(result).map(
      ({ label, reason }) => `<p class="notice bad"><strong>${label}</strong>${xmlText(reason)}</p>`,
    ),
    `<dl>${facts.map(([label, value = ""]) => `<dt>${label}</dt><dd>${xmlText(value)}</dd>`).join("")}</dl>`,
    part("Friction points", points.join("\n")),
    part("Top improvements", list("ol", improvementsOf(result))),
    advice
      ? part(
          adviceHeading(result),
          `<p>${prose(advice.summary)}</p>${list("ul", advice.friction)}${list("ol", advice.improvements)}`,
        )
      : adviceError && `<p class="notice warn">${xmlText(adviceError)}</p>`,
  ];
  return `<section id="probe-${at}" class="card stack">\n${parts.filter(Boolean).join("\n")}\n</section>`;
}
