// The charts of the health page. Each stretches to its box, so its labels are ordinary text beside it.
import type { VNode } from "preact";
import type { HealthPoint, PassRate } from "../../../report/health-types.js";

const DAY_MS = 24 * 60 * 60 * 1000;

export const whole = (share: number): string => `${Math.round(share * 100)}%`;
export const dollars = (sum: number): string => `$${sum.toFixed(sum >= 1 || sum === 0 ? 2 : sum >= 0.0001 ? 4 : 6)}`;

/** All charts share the suite's days, so that a bad day stands at the same place in each. */
export interface Days {
  first: string;
  last: string;
}

/** A day's left edge and width, as shares of the chart. */
function placeOf(date: string, { first, last }: Days): { x: string; width: string } {
  const days = (Date.parse(last) - Date.parse(first)) / DAY_MS + 1;
  const day = (Date.parse(date) - Date.parse(first)) / DAY_MS;
  return { x: `${(100 * day) / days}%`, width: `${Math.max(0.4, 80 / days)}%` };
}

function describe({ date, passed, trials }: HealthPoint): string {
  return `${date}: ${passed} of ${trials} passed`;
}

/** A bar for each day, whose upper part is the share that failed. */
export function PassBars({ points, days }: { points: HealthPoint[]; days: Days }): VNode {
  const failures = points.filter(({ passed, trials }) => passed < trials).length;
  return (
    <svg class="bars" role="img" aria-label={`Trials failed on ${failures} of ${points.length} days`}>
      {points.map((point) => (
        <g>
          <title>{describe(point)}</title>
          <rect class="passed" {...placeOf(point.date, days)} height="100%" />
          <rect
            class="failed"
            {...placeOf(point.date, days)}
            height={`${100 - (100 * point.passed) / point.trials}%`}
          />
        </g>
      ))}
    </svg>
  );
}

export function CostBars({ points, days, most }: { points: HealthPoint[]; days: Days; most: number }): VNode {
  return (
    <svg class="bars" role="img" aria-label={`A trial cost up to ${dollars(most)}`}>
      {points.map(({ date, cost_usd }) => {
        const height = (100 * (cost_usd ?? 0)) / most;
        return (
          <rect class="cost" {...placeOf(date, days)} y={`${100 - height}%`} height={`${height}%`}>
            <title>{`${date}: ${dollars(cost_usd ?? 0)}`}</title>
          </rect>
        );
      })}
    </svg>
  );
}

/** The rate is a dot on a scale from 0 to 100%, with its interval as a band. */
export function IntervalBar({ passed, trials, low, high }: PassRate): VNode {
  return (
    <svg class="interval" role="img" aria-label={`95% interval ${whole(low)} to ${whole(high)}`}>
      <title>{`95% interval ${whole(low)} to ${whole(high)}`}</title>
      <line x1="0" x2="100%" y1="50%" y2="50%" />
      <rect x={`${100 * low}%`} width={`${100 * (high - low)}%`} y="25%" height="50%" rx="3" />
      <circle cx={`${(100 * passed) / trials}%`} cy="50%" r="4" />
    </svg>
  );
}
