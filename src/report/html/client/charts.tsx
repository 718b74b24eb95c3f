import type { ComponentChildren, VNode } from "preact";
import type { Tone } from "../../document.js";
import type { BarChart, MetricView, Rate, RateChart } from "../view-types.js";
import { useReport } from "./context.js";
import { CaseLink, percent } from "./parts.js";

/** The baseline's figure above this run's, on one scale. */
function PairedBars({
  before,
  after,
  scale = Math.max(before ?? 0, after ?? 0),
}: MetricView & { scale?: number }): VNode {
  const bar = (value: number | null, tone: Tone): VNode => (
    <span class={`bar ${tone}`}>
      {value !== null && <span style={{ width: percent(scale ? value / scale : 0) }} />}
    </span>
  );
  return (
    <div aria-hidden="true">
      {bar(before, "plain")}
      {bar(after, "info")}
    </div>
  );
}

export function Tiles({ metrics }: { metrics: readonly MetricView[] }): VNode {
  return (
    <div class="tiles">
      {metrics.map((metric) => (
        <div class="card padded">
          <div class="inline muted small">
            <span>{metric.label}</span>
            {metric.was && <span>was {metric.was}</span>}
          </div>
          <div class="inline">
            <strong>{metric.now}</strong>
            <span class={`small toned ${metric.tone}`}>{metric.change}</span>
          </div>
          {metric.was && <PairedBars {...metric} />}
        </div>
      ))}
    </div>
  );
}

function Label({ label, position = -1 }: { label: string; position?: number }): VNode {
  const item = useReport().page.cases[position];
  return (
    <span class="clipped" title={label}>
      {item ? <CaseLink item={item} /> : label}
    </span>
  );
}

function Chart({ title, note, children }: { title: string; note: string; children: ComponentChildren }): VNode {
  return (
    <figure class="card padded">
      <h3>{title}</h3>
      <p class="muted small">{note}</p>
      <div class="plot">{children}</div>
    </figure>
  );
}

export function Bars({ title, note, bars }: BarChart): VNode {
  const scale = Math.max(...bars.flatMap(({ before, after }) => [before ?? 0, after ?? 0]));
  return (
    <Chart title={title} note={note}>
      {bars.map((bar) => [
        <Label {...bar} />,
        <PairedBars {...bar} scale={scale} />,
        <span>
          {bar.now} <span class={`toned ${bar.tone}`}>{bar.change}</span>
        </span>,
      ])}
    </Chart>
  );
}

export function Rates({ title, note, rates }: RateChart): VNode {
  const range = (rate: Rate | undefined, tone: Tone): VNode | undefined =>
    rate && (
      <span class={`bar ${tone}`}>
        <span class="interval" style={{ left: percent(rate.low), width: percent(rate.high - rate.low) }} />
        <span class="point" style={{ left: percent(rate.passed / rate.trials) }} />
      </span>
    );
  const count = ({ passed, trials }: Rate): string => `${passed}/${trials}`;
  return (
    <Chart title={title} note={note}>
      {rates.map((entry) => [
        <Label {...entry} />,
        <div class="rates" aria-hidden="true">
          {range(entry.before, "plain")}
          {range(entry.after, "info")}
        </div>,
        <span>
          {entry.before && <span class="muted">{count(entry.before)} → </span>}
          {count(entry.after)}
          {entry.remark && <span class="muted"> {entry.remark}</span>}
        </span>,
      ])}
    </Chart>
  );
}
