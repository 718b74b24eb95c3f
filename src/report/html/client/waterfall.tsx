// A trial's calls on one time axis, in a lane for each agent, with the baseline's above them.
import type { VNode } from "preact";
import { groupBy } from "../../../platform/group-by.js";
import type { StepView } from "../view-types.js";
import { hrefTo } from "./address.js";
import { percent, Some } from "./parts.js";
import { type Pair, pairsOf, ROW_TONES, type Shown, sideNames } from "./sides.js";

const MOST_CALLS = 300;

type Times = Map<StepView | undefined, { start: number; end: number }>;

/** A call with no recorded start is put after the one before it, or at the start of the tool that made it. */
function timesOf(steps: readonly StepView[]): Times {
  const times: Times = new Map();
  let last = { start: 0, end: 0 };
  for (const step of steps) {
    if (step.latency_ms === undefined) continue;
    const start = step.start_ms ?? (step.nested ? last.start : last.end);
    times.set(step, { start, end: start + step.latency_ms });
    if (!step.nested) last = { start, end: start + step.latency_ms };
  }
  return times;
}

/** Round times from 0 that cover the span in at most five steps. */
function ticksOver(span: number): number[] {
  const power = 10 ** Math.floor(Math.log10(span / 5));
  const size = [1, 2, 5, 10].map((factor) => factor * power).find((one) => one * 5 >= span) ?? span;
  return Array.from({ length: Math.ceil(span / size) + 1 }, (_, at) => at * size);
}

function duration(milliseconds: number): string {
  const [value, unit] = milliseconds < 1000 ? [milliseconds, "ms"] : [milliseconds / 1000, "s"];
  return `${Number(value.toPrecision(3))} ${unit}`;
}

export function Waterfall(shown: Shown): VNode {
  const { item, trial } = shown;
  const [before, after] = [timesOf(item.baseline ?? []), timesOf(trial.steps)];
  const pairs = pairsOf(shown).filter(({ step }) => step.latency_ms !== undefined);
  if (pairs.length === 0) return <p class="card padded muted">No call was seen in this trial.</p>;
  const ticks = ticksOver([...before.values(), ...after.values()].reduce((most, { end }) => Math.max(most, end), 1));
  const span = ticks.at(-1) as number;
  const bar = (time: { start: number; end: number } | undefined, kind: string): VNode | undefined =>
    time && (
      <span class={kind} style={{ left: percent(time.start / span), width: percent((time.end - time.start) / span) }} />
    );

  const call = ({ row, number, step, ...sides }: Pair): VNode => {
    const time = after.get(sides.after);
    return (
      <a
        class={`call ${step.failed ? "bad" : ROW_TONES[row.status]}`}
        href={hrefTo({ tab: undefined, step: String(number), closed: undefined })}
      >
        <span class={`inline ${step.nested ? "nested" : ""}`}>
          <code class="clipped" title={step.name}>
            {step.name}
          </code>
          {(row.status !== "same" || step.failed) && <span class="badge">{step.failed ? "error" : row.status}</span>}
        </span>
        <span class="track" style={{ backgroundSize: `${percent(1 / (ticks.length - 1))} 100%` }}>
          {bar(before.get(sides.before), "was")}
          {bar(time, `now ${step.kind}`)}
        </span>
        <span class="muted small">{time ? duration(time.end - time.start) : "–"}</span>
      </a>
    );
  };
  const lanes = [...groupBy(pairs, ({ step }) => step.agent ?? "")];
  const notes = [
    trial.replayed && "This trial was replayed, so its times are the replay's.",
    [...before.keys(), ...after.keys()].some((step) => step?.start_ms === undefined) &&
      "Calls with no recorded start are laid end to end.",
  ];
  return (
    <div class="card waterfall">
      <div class="call axis muted small">
        <span />
        <span class="inline">
          {ticks.map((tick) => (
            <span>{tick === 0 ? "0" : duration(tick)}</span>
          ))}
        </span>
      </div>
      {lanes.map(([agent, calls], at) => (
        <section class="lane" aria-label={agent || "Main agent"}>
          {(agent || lanes.length > 1) && <h3>{agent || "Main agent"}</h3>}
          <Some id={`lane${at}`} items={calls} first={MOST_CALLS} noun="call">
            {call}
          </Some>
        </section>
      ))}
      <p class="inline legend muted small">
        {["model", "tool", "request"].map((kind) => (
          <span class={kind}>{kind}</span>
        ))}
        {item.baseline && <span class="was">{sideNames(item)[0]}</span>}
        {notes.filter(Boolean).join(" ")}
      </p>
    </div>
  );
}
