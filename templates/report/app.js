import { caseView } from "./case.js";
import { append, h, page } from "./dom.js";
import { listView } from "./list.js";
import { overviewView } from "./overview.js";
import { focusRow } from "./trace.js";

const list = listView();
const main = h("main", { tabindex: -1 });
let current;

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
}

function verdictView() {
  return h(
    `header.verdict.${page.tone}`,
    h("span.seal", { "aria-hidden": true }, { good: "✓", bad: "✕" }[page.tone] ?? "!"),
    h("div", h("h1", page.headline), h("p.muted.small", page.facts.join(" · "))),
    h("button", { onclick: switchTheme, "aria-label": "Switch between light and dark", title: "Theme" }, "◐"),
  );
}

/** Only the case in view is ever built, so a page of thousands opens as fast as its list. */
function show(entry) {
  current?.removeAttribute("aria-current");
  current?.setAttribute("tabindex", -1);
  current = entry;
  entry.setAttribute("aria-current", "page");
  entry.setAttribute("tabindex", 0);
  entry.scrollIntoView({ block: "nearest" });
  const item = page.cases[list.entries.indexOf(entry) - 1];
  main.replaceChildren(h("div.stack", item ? caseView(item) : overviewView()));
  main.scrollTop = 0;
}

function showLinked() {
  const linked = list.entries.find((entry) => entry.getAttribute("href") === location.hash);
  const entry = linked ?? list.entries[page.opens_on_case ? 1 : 0];
  if (entry !== current) show(entry);
}

function moveCase(step) {
  let at = list.entries.indexOf(current) + step;
  while (list.entries[at]?.hidden) at += step;
  if (list.entries[at]) goTo(list.entries[at]);
}

function goTo(entry) {
  location.hash = entry.getAttribute("href");
  showLinked();
  entry.focus();
}

function moveChange(step) {
  const rows = [...main.querySelectorAll(".row.differs")];
  const at = rows.findIndex((row) => row.contains(document.activeElement));
  const row = rows.at(at === -1 ? Math.min(step, 0) : (at + step) % rows.length);
  if (row) focusRow(row);
}

function actionFor({ key, target }) {
  if (target === list.search) {
    const first = list.entries.find((entry, at) => at > 0 && !entry.hidden);
    return (key === "Enter" || key === "ArrowDown") && first && (() => goTo(first));
  }
  const arrows = list.element.contains(target) && { ArrowDown: () => moveCase(1), ArrowUp: () => moveCase(-1) };
  return {
    j: () => moveCase(1),
    k: () => moveCase(-1),
    n: () => moveChange(1),
    p: () => moveChange(-1),
    "/": () => list.search.select(),
    ...arrows,
  }[key];
}

addEventListener("keydown", (event) => {
  const action = !(event.ctrlKey || event.metaKey || event.altKey) && actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
});
addEventListener("hashchange", showLinked);
append(document.body, verdictView(), list.element, main);
showLinked();
