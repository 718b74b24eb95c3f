import type { VNode } from "preact";
import type { PageCase } from "../view-types.js";
import { caseAddress, go, HOME, hrefTo } from "./address.js";
import { useReport } from "./context.js";
import { CaseName, OutcomeMark, Some } from "./parts.js";
import { toggleTerm } from "./query.js";

/** The list draws this many cases beyond the one in view, so that thousands cost no more than hundreds. */
const LISTED = 200;

const KEYS = { "j k": "case", "n p": "change", "/": "filter" };

export function Sidebar({ current }: { current: PageCase | undefined }): VNode {
  const { page, address, matching } = useReport();
  const at = current ? matching.indexOf(current) : -1;
  const view = (name: string | undefined, title: string): VNode => (
    <a
      href={hrefTo({ ...HOME, view: name })}
      class={name}
      aria-current={address.case === undefined && address.view === name ? "page" : undefined}
    >
      {title}
    </a>
  );
  return (
    <nav aria-label="Cases">
      <div class="switch">
        {view(undefined, "Overview")}
        {view("list", "Cases")}
        {!page.comparisons && view("grid", "Grid")}
      </div>
      <Filters />
      <div class="cases" tabIndex={-1}>
        <Some id="list" items={matching} first={at + 1 + LISTED} noun="case">
          {(item, place) => (
            <a
              key={item.id}
              class="entry"
              href={hrefTo(caseAddress(item))}
              aria-current={item === current ? "page" : undefined}
              tabIndex={place === Math.max(at, 0) ? 0 : -1}
            >
              <OutcomeMark item={item} />
              <span class="clipped">
                <CaseName item={item} />
              </span>
              {item.gist && <span class="small muted clipped">{item.gist.replaceAll("`", "")}</span>}
            </a>
          )}
        </Some>
      </div>
      <p class="keys muted small">
        {Object.entries(KEYS).map(([keys, does]) => (
          <span>
            {keys.split(" ").map((key) => (
              <kbd>{key}</kbd>
            ))}
            {does}
          </span>
        ))}
      </p>
    </nav>
  );
}

function Filters(): VNode {
  const { page, address, matching } = useReport();
  const { q = "" } = address;
  const filter = (query: string): void => go({ q: query, closed: undefined }, { replace: true });
  return (
    <div class="filters">
      <input
        id="search"
        type="search"
        placeholder="Text, is:changed, tool:…, -suite:…"
        aria-label="Filter the cases"
        autocomplete="off"
        spellcheck={false}
        value={q}
        onInput={({ currentTarget }) => filter(currentTarget.value)}
      />
      <div class="inline">
        {page.filters.map(({ state, tone, label }) => (
          <button
            type="button"
            class={`chip ${tone}`}
            aria-pressed={q.split(/\s+/).includes(`is:${state}`)}
            onClick={() => filter(toggleTerm(q, `is:${state}`))}
          >
            {label}
          </button>
        ))}
      </div>
      <p class="muted small" role="status">
        {q.trim() && `${matching.length} of ${page.cases.length} cases match`}
      </p>
    </div>
  );
}
