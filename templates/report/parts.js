import { h, percent, section } from "./dom.js";

export function noticeView({ tone, title, text, action }) {
  return h(`div.notice.${tone}`, action, h("strong", title), text.includes("\n") ? h("div", text) : text);
}

/** The baseline's figure above this run's, on one scale. */
export function pairedBars(metric, scale = Math.max(metric.before ?? 0, metric.after ?? 0)) {
  const bar = (value, tone) =>
    h(`span.bar.${tone}`, value !== null && h("span", { style: { width: percent(scale ? value / scale : 0) } }));
  return h("div", { "aria-hidden": true }, bar(metric.before, "plain"), bar(metric.after, "info"));
}

export function changeView(metric) {
  return h(`span.small.toned.${metric.tone}`, metric.change);
}

export function tilesView(metrics) {
  const tile = (metric) =>
    h(
      "div.card.padded",
      h("div.inline.muted.small", h("span", metric.label), metric.was && h("span", `was ${metric.was}`)),
      h("div.inline", h("strong", metric.now), changeView(metric)),
      metric.was && pairedBars(metric),
    );
  return h("div.tiles", metrics.map(tile));
}

function commandView(command) {
  const code = h("code", command);
  const copy = async ({ target }) => {
    getSelection().selectAllChildren(code);
    const isCopied = await navigator.clipboard?.writeText(command).then(
      () => true,
      () => false,
    );
    target.textContent = isCopied ? "Copied" : "Selected";
  };
  return h("div.card.command", code, h("button.small", { onclick: copy }, "Copy"));
}

export function commandsView(commands) {
  return commands.map(({ purpose, command }) => section(purpose, "", commandView(command)));
}
