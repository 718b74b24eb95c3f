import { h, page } from "./dom.js";
import { linkTo } from "./overview.js";

/** Whether a case's name, summary, reasons or any text of its traces holds the query. */
function matcher(query) {
  const pattern = new RegExp(query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
  const known = [];
  const inText = (index) => index !== undefined && (known[index] ??= pattern.test(page.texts[index]));
  const inStep = (step) =>
    pattern.test(step.name) || inText(step.patch) || step.blocks.some(([, text]) => inText(text));
  const inTrial = (trial) =>
    trial.assertions.some(({ name, reason }) => pattern.test(`${name}\n${reason}`)) ||
    inText(trial.logs) ||
    trial.steps.some(inStep);
  return (item) =>
    pattern.test(`${item.suite}/${item.name}\n${item.summary}`) ||
    item.trials.some(inTrial) ||
    Boolean(item.baseline?.some(inStep));
}

function entryView(item, hasSuites) {
  const { tone, mark } = page.outcomes[item.outcome];
  return h(
    "a.entry",
    { href: linkTo(item), tabindex: -1 },
    h(`b.toned.${tone}`, { role: "img", "aria-label": item.outcome, title: item.outcome }, mark),
    h("span.clipped", hasSuites && h("span.muted", `${item.suite} / `), item.name),
    item.gist && h("span.small.muted.clipped", item.gist.replaceAll("`", "")),
  );
}

/** The side bar. `entries` has the overview first, and then a link for each case. */
export function listView() {
  const hasSuites = page.cases.some((item) => item.suite !== page.cases[0].suite);
  const links = page.cases.map((item) => entryView(item, hasSuites));
  const titles = new Set(page.notices.filter(({ tone }) => tone !== "plain").map(({ title }) => title));
  const notes = titles.size > 0 && h("span.small.toned.warn.clipped", [...titles].join(" · "));
  const overview = h("a.entry", { href: "#overview", tabindex: -1 }, h("b.muted", "≡"), h("b", "Overview"), notes);
  const status = h("p.muted.small", { role: "status" });
  const chosen = new Set();

  const filter = () => {
    const query = search.value.trim();
    const matches = query ? matcher(query) : () => true;
    page.cases.forEach((item, at) => {
      links[at].hidden = !((chosen.size === 0 || chosen.has(item.outcome)) && matches(item));
    });
    const shown = links.filter((link) => !link.hidden).length;
    status.textContent = shown === links.length ? "" : `${shown} of ${links.length} cases match`;
    status.hidden = shown === links.length;
  };
  const placeholder = "Search names and traces";
  const search = h("input", { type: "search", placeholder, "aria-label": placeholder, oninput: filter });
  const chip = ([name, { tone, label }]) => {
    const onclick = ({ target }) => {
      if (!chosen.delete(name)) chosen.add(name);
      target.setAttribute("aria-pressed", chosen.has(name));
      filter();
    };
    return h(`button.chip.${tone}`, { "aria-pressed": false, onclick }, label);
  };
  filter();

  const keys = [h("kbd", "j"), " ", h("kbd", "k"), " case · ", h("kbd", "n"), " ", h("kbd", "p"), " change · "];
  const element = h(
    "nav",
    { "aria-label": "Cases" },
    h("div.filters", search, h("div.inline", Object.entries(page.outcomes).map(chip)), status),
    h("div.cases", overview, links),
    h("p.keys.muted.small", keys, h("kbd", "/"), " search"),
  );
  return { element, search, entries: [overview, ...links] };
}
