import "./plain-text.js";
import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { Page, PageCase } from "../view-types.js";
import { type Address, go, HOME, hrefTo, readAddress, useAddress } from "./address.js";
import { CasePage } from "./case-page.js";
import { ReportContext, type Slots, useReport } from "./context.js";
import { Grid } from "./grid.js";
import { onKey, showStep } from "./keys.js";
import { keepMarked, scrollToMark } from "./marks.js";
import { Overview } from "./overview.js";
import { NoticeBox } from "./parts.js";
import { parseQuery } from "./query.js";
import { Finder, filterCases } from "./search.js";
import { Sidebar } from "./sidebar.js";

const SEALS: Partial<Record<Page["tone"], string>> = { good: "✓", bad: "✕", info: "⇄" };

/** The whole report. When it is drawn again with a newer `page`, the reader's place, focus and filter stay. */
export function App({ page, slots = {} }: { page: Page; slots?: Slots }): VNode {
  const address = useAddress();
  const { q = "", theme = "" } = address;
  const { matching, finder } = useMemo(() => {
    const terms = parseQuery(q);
    const phrases = terms.flatMap(({ field, value, isNegated }) => (field || isNegated ? [] : value));
    return { matching: filterCases(page, terms), finder: new Finder(page, phrases) };
  }, [page, q]);
  const current = linkedCase(page, address);

  useLayoutEffect(() => {
    const listener = (event: KeyboardEvent): void => onKey(event, matching, linkedCase(page, readAddress()));
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  }, [page, matching]);
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme;
  }, [theme]);

  return (
    <ReportContext.Provider value={{ page, slots, address, matching, finder }}>
      <div class="frame" data-view={address.view}>
        {slots.header && <div class="host">{slots.header}</div>}
        <Verdict />
        <Sidebar current={current} />
        <Main current={current} />
      </div>
    </ReportContext.Provider>
  );
}

/** A link may name a case with its suite apart, as `suite/case`, or by its own name alone. */
function linkedCase({ cases }: Page, { suite, case: name }: Address): PageCase | undefined {
  if (suite !== undefined) return cases.find((item) => item.suite === suite && item.name === (name ?? ""));
  return cases.find((item) => item.id === name) ?? cases.find((item) => item.name === name);
}

function Verdict(): VNode {
  const { page, address } = useReport();
  const switchTheme = (): void => {
    const isDark = address.theme ? address.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    go({ theme: isDark ? "light" : "dark" }, { replace: true });
  };
  return (
    <header class={`verdict ${page.tone}`}>
      <span class="seal" aria-hidden="true">
        {SEALS[page.tone] ?? "!"}
      </span>
      <div>
        <h1>{page.headline}</h1>
        <p class="muted small">{page.facts.join(" · ")}</p>
      </div>
      <button type="button" onClick={switchTheme} aria-label="Switch between light and dark" title="Theme">
        ◐
      </button>
    </header>
  );
}

function Main({ current }: { current: PageCase | undefined }): VNode {
  const { page, slots, address, finder } = useReport();
  const main = useRef<HTMLElement>(null);
  const phrases = finder.phrases.join("\n");
  const place = [address.view, address.suite, address.case].join("\n");

  useLayoutEffect(() => keepMarked(main.current as HTMLElement, finder.phrases), [phrases]);
  // The view takes the focus, so that PageDown scrolls it. The list keeps it for the arrow keys.
  useLayoutEffect(() => {
    const isInList = document.activeElement?.closest(".cases") && document.activeElement.matches(":focus-visible");
    const entry = document.querySelector<HTMLElement>(".cases [aria-current]");
    entry?.scrollIntoView({ block: "nearest" });
    (isInList && entry?.offsetParent ? entry : main.current)?.focus({ preventScroll: true });
    for (const scroller of [main.current, document.documentElement]) scroller?.scrollTo(0, 0);
  }, [place]);
  useLayoutEffect(() => {
    if (current) scrollToMark(main.current as HTMLElement, finder.phrases);
  }, [place, phrases]);
  useLayoutEffect(() => showStep(Number(address.step)), [place, address.step, address.tab]);

  const view = (): VNode => {
    if (current) return <CasePage item={current} />;
    if (address.case === undefined) return address.view === "grid" && !page.comparisons ? <Grid /> : <Overview />;
    const name = [address.suite, address.case].filter(Boolean).join("/");
    return (
      <NoticeBox tone="warn" title="No such case" text={`This report has no case named ${name}. `}>
        <a href={hrefTo(HOME)}>Go to the overview</a>
      </NoticeBox>
    );
  };
  return (
    <main ref={main} tabIndex={-1}>
      <div class="stack" key={place}>
        {slots.main || view()}
      </div>
    </main>
  );
}
