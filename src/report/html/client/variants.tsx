// The variants of `compare`, side by side.
import type { VNode } from "preact";
import type { Comparison, PageCase } from "../view-types.js";
import { caseAddress, hrefTo } from "./address.js";
import { useReport } from "./context.js";
import { Value } from "./json-tree.js";
import { Section, Some } from "./parts.js";
import { inputOf, outputOf } from "./sides.js";

const FIRST_ROWS = 100;
const FIRST_CAUSES = 3;

export function Variants({ suite, variants, note, rows }: Comparison): VNode {
  const { page, matching } = useReport();
  const matches = new Set<PageCase | undefined>(matching);
  const shown = rows.filter((cells) => cells.some(({ position }) => matches.has(page.cases[position])));
  return (
    <Section title={suite} note={note}>
      <div class="tiles">
        {variants.map(({ name, tone, passed, figures, finding }) => (
          <div class="card padded">
            <h4>{name}</h4>
            <strong class={`toned ${tone}`}>{passed}</strong>
            <p class="muted small">{figures}</p>
            <p>{finding}</p>
          </div>
        ))}
      </div>
      <div class="card" style={{ "--outputs": variants.length }}>
        <div class="cells heads">
          {["Case", ...variants.map(({ name }) => name)].map((title) => (
            <div>{title}</div>
          ))}
        </div>
        <Some id={`variants${rows[0]?.[0]?.position}`} items={shown} first={FIRST_ROWS} noun="case">
          {(cells) => <Row cells={cells} variants={variants} />}
        </Some>
      </div>
    </Section>
  );
}

function Row({ cells, variants }: { cells: Comparison["rows"][number]; variants: Comparison["variants"] }): VNode {
  const { cases, texts } = useReport().page;
  const items = cells.map(({ position }) => cases[position] as PageCase);
  const stepsOf = (item: PageCase | undefined) => item?.trials[item.shown]?.steps;
  return (
    <article class="cells" data-stop tabIndex={-1}>
      <div class="cell">
        <h4>{items[0]?.name}</h4>
        <Value text={texts[inputOf(items.map(stepsOf).find(Boolean))?.said ?? -1]} />
      </div>
      {cells.map(({ tone, passed, figures, causes }, at) => {
        const item = items[at] as PageCase;
        const output = outputOf(stepsOf(item));
        return (
          <div class="cell stack tight" data-side={variants[at]?.name}>
            <a class="inline" href={hrefTo(caseAddress(item))} aria-label={`${item.id}: ${passed}`}>
              <span class={`badge ${tone}`}>{passed}</span>
              <span class="small">{figures}</span>
            </a>
            {causes.slice(0, FIRST_CAUSES).map((cause) => (
              <div class="small toned bad">{cause}</div>
            ))}
            {output && <Value text={texts[output.said ?? -1]} />}
          </div>
        );
      })}
    </article>
  );
}

/** On a case's page, links to the same case under each variant. */
export function OtherVariants({ item }: { item: PageCase }): VNode | null {
  const { cases, comparisons = [] } = useReport().page;
  for (const { variants, rows } of comparisons) {
    const cells = rows.find((row) => row.some(({ position }) => cases[position] === item));
    if (!cells) continue;
    return (
      <div class="tabs">
        {cells.map(({ position, tone, passed }, at) => (
          <a
            href={hrefTo(caseAddress(cases[position] as PageCase))}
            aria-current={cases[position] === item ? "true" : undefined}
          >
            {variants[at]?.name} <span class={`badge ${tone}`}>{passed}</span>
          </a>
        ))}
      </div>
    );
  }
  return null;
}
