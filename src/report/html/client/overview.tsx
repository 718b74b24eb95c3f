import type { VNode } from "preact";
import { Bars, Rates, Tiles } from "./charts.js";
import { useReport } from "./context.js";
import { Groups } from "./groups.js";
import { Commands, Notices, Section } from "./parts.js";
import { Variants } from "./variants.js";

export function Overview(): VNode {
  const { page } = useReport();
  const key = (
    <>
      <span class="toned plain">■ baseline</span> <span class="toned info">■ this run</span>
    </>
  );
  return (
    <>
      <h2 class="unseen">Overview</h2>
      <Notices notices={page.notices.filter(({ tone }) => tone !== "plain")} />
      <Groups />
      {page.comparisons?.map((comparison) => (
        <Variants {...comparison} />
      ))}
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
