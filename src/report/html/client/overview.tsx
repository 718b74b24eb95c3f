import type { VNode } from "preact";
import { Bars, Rates, Tiles } from "./charts.js";
import { useReport } from "./context.js";
import { Groups } from "./groups.js";
import { Commands, Notices, Section } from "./parts.js";

export function Overview(): VNode {
  const { page } = useReport();
  const key = (
    <>
      <span class="toned plain">■ baseline</span> <span class="toned info">■ this run</span>
    </>
  );
  return (
    <>
      <div class="stack tight">
        <h2>{page.summary || "Overview"}</h2>
        <div class="shares" role="img" aria-label={page.counts}>
          {page.shares.map(({ tone, count, label }) => (
            <span class={tone} title={label} style={{ flex: String(count) }} />
          ))}
        </div>
      </div>
      <Notices notices={page.notices.filter(({ tone }) => tone !== "plain")} />
      <Groups />
      <Commands commands={page.commands} />
      {page.totals.length > 0 && (
        <Section title="Totals" note={page.totals_note}>
          <Tiles metrics={page.totals} />
        </Section>
      )}
      {page.rates.length + page.charts.length > 0 && (
        <Section title="Charts" note={key}>
          <div class="charts">
            {page.rates.map((chart) => (
              <Rates {...chart} />
            ))}
            {page.charts.map((chart) => (
              <Bars {...chart} />
            ))}
          </div>
        </Section>
      )}
      <Notices notices={page.notices.filter(({ tone }) => tone === "plain")} />
    </>
  );
}
