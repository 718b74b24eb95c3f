import { append, fold, h, page, prose, section } from "./dom.js";
import { textChangeView } from "./lines.js";
import { commandsView, noticeView, tilesView } from "./parts.js";
import { isTelling, traceViews } from "./trace.js";

const TRIAL_MARKS = { pass: ["good", "✓"], fail: ["bad", "✕"], unscored: ["fault", "?"] };

/** More assertions than this that held and still hold are folded away. */
const MOST_STEADY = 3;

function assertionsView(assertions) {
  const result = ({ tone, text }) => h("td", h(`span.badge.${tone}`, text));
  const row = ({ was, now, name, reason }) =>
    h("tr", result(was), result(now), h("td", h("code", name)), h("td.muted", reason));
  const steady = assertions.filter(({ was, now }) => now.tone === "good" && ["good", "plain"].includes(was.tone));
  const others = assertions.filter((assertion) => !steady.includes(assertion));
  const onclick = () => more.replaceWith(...steady.map(row));
  const label = `Show ${steady.length} assertions that hold`;
  const more = h("tr.more", h("td", { colspan: 4 }, h("button.gap", { onclick }, label)));
  const body = h("tbody", others.map(row), steady.length > MOST_STEADY ? more : steady.map(row));
  const head = h(
    "tr",
    ["Was", "Now", "Assertion", "Reason"].map((title) => h("th", title)),
  );
  return assertions.length > 0 && h("div.card", h("table.assertions", h("thead", head), body));
}

function trialView(item, trial) {
  const logs = () => h("pre.logs", page.texts[trial.logs]);
  const { views, reveal } = traceViews(item.baseline, trial);
  const first = trial.rows.findIndex((row) => isTelling(row, { before: item.baseline, after: trial.steps }));
  const action = first >= 0 && h("button.small", { onclick: () => reveal(first) }, "Go to diff");
  return [
    trial.notices.map(noticeView),
    trial.miss && h("div.card", textChangeView(trial.miss)),
    trial.divergence && noticeView({ tone: "warn", title: "First divergence", text: prose(trial.divergence), action }),
    assertionsView(trial.assertions),
    tilesView(trial.metrics),
    views,
    page.texts[trial.logs] && fold("", h("summary", "What the agent printed"), logs, trial.status !== "pass"),
  ];
}

function trialsView(item) {
  const body = h("div.stack");
  const show = (shown) => {
    for (const [at, button] of buttons.entries()) button.setAttribute("aria-pressed", at === shown);
    body.replaceChildren();
    append(body, trialView(item, item.trials[shown]));
  };
  const buttons = item.trials.map(({ status, number }, at) => {
    const [tone, mark] = TRIAL_MARKS[status];
    const attributes = { "aria-label": `Trial ${number}: ${status}`, onclick: () => show(at) };
    return h(`button.chip.${tone}`, attributes, `${mark} ${number}`);
  });
  show(item.shown);
  return [buttons.length > 1 && section("Trials", item.repeats, h("div.inline", buttons)), body];
}

export function caseView(item) {
  const title = h("h2", h("span.muted", `${item.suite} / `), item.name);
  const badge = h(`span.badge.${page.outcomes[item.outcome].tone}`, item.outcome);
  return [
    h("div", h("div.inline", title, badge, h("code.muted", item.file)), h("p", prose(item.summary))),
    item.notices.map(noticeView),
    item.trials.length > 0 && trialsView(item),
    commandsView(item.commands),
  ];
}
