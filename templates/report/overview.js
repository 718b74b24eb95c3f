import { h, page, percent, section } from "./dom.js";
import { changeView, commandsView, noticeView, pairedBars, tilesView } from "./parts.js";

export function linkTo(item) {
  return `#${new URLSearchParams({ suite: item.suite, case: item.name })}`;
}

function labelView({ label, position }) {
  if (position === undefined) return h("span.clipped", label);
  return h("a.clipped", { href: linkTo(page.cases[position]), title: label }, label);
}

function chartView(title, note, rows, kind = "") {
  return h("figure.card.padded", h("h3", title), h("p.muted.small", note), h(`div.plot.${kind}`, rows));
}

function barsChart({ title, note, bars }) {
  const scale = Math.max(...bars.flatMap(({ before, after }) => [before ?? 0, after ?? 0]));
  const row = (bar) => [labelView(bar), pairedBars(bar, scale), h("span", bar.now, " ", changeView(bar))];
  return chartView(title, note, bars.map(row));
}

function ratesChart({ title, note, rates }) {
  const range = (rate, tone) =>
    h(
      `span.bar.${tone}`,
      rate && h("span.interval", { style: { left: percent(rate.low), width: percent(rate.high - rate.low) } }),
      rate && h("span.point", { style: { left: percent(rate.passed / rate.trials) } }),
    );
  const count = (rate) => `${rate.passed}/${rate.trials}`;
  const row = (entry) => [
    labelView(entry),
    h("div.rates", { "aria-hidden": true }, range(entry.before, "plain"), range(entry.after, "info")),
    h("span", entry.before && h("span.muted", `${count(entry.before)} → `), count(entry.after)),
  ];
  return chartView(title, note, rates.map(row));
}

export function overviewView() {
  const share = ({ tone, count, label }) => h(`span.${tone}`, { title: label, style: { flex: count } });
  const key = [h("span.toned.plain", "■ baseline"), " ", h("span.toned.info", "■ this run")];
  const charts = [page.rates.map(ratesChart), page.charts.map(barsChart)].filter((row) => row.length > 0);
  return [
    h("h2", "Overview"),
    h("div.shares", { role: "img", "aria-label": page.counts }, Object.values(page.outcomes).map(share)),
    page.notices.filter(({ tone }) => tone !== "plain").map(noticeView),
    page.totals.length > 0 && section("Totals", page.totals_note, tilesView(page.totals)),
    charts.length > 0 &&
      section(
        "Charts",
        key,
        charts.map((row) => h("div.charts", row)),
      ),
    page.notices.filter(({ tone }) => tone === "plain").map(noticeView),
    commandsView(page.commands),
  ];
}
