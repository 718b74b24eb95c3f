// A review as plain text, for JUnit, which has no markup and no width.
import type { Review, Total } from "../compare/review/types.js";
import { unifiedDiff } from "../compare/text-diff.js";
import { formatDuration, formatUsd, grouped, plural } from "../platform/text.js";

const FIGURES: Record<Total["metric"], [name: string, format: (value: number) => string]> = {
  cost_usd: ["cost", formatUsd],
  tokens: ["tokens", (count) => grouped(Math.round(count))],
  steps: ["steps", (count) => grouped(Math.round(count))],
  latency_ms: ["latency", formatDuration],
};

const noise = (one: { within_noise: boolean }): string => (one.within_noise ? " (within the recorded noise)" : "");
const accepted = ({ reason }: { reason?: string }): string => (reason === undefined ? "" : ` (accepted: ${reason})`);

export function reviewText({ headline, failures, problems, actions, edits, totals, assertions }: Review): string {
  const blocks = [
    [headline],
    ...failures.map(({ name, known, warning, cases }) => [
      `${name} ${warning ? "warns" : known ? "still fails" : "fails"}`,
      ...cases.map((one) => `  ${one.name}${accepted(one)}`),
    ]),
    ...problems.map(({ title, cases }) => [title, ...cases.map(({ name }) => `  ${name}`)]),
    ...actions.map((group) => [
      group.title + noise(group),
      ...group.cases.map((one) => `  ${one.name}${group.uniform ? "" : `: ${one.text}`}${accepted(one)}`),
    ]),
    ...edits.map(({ title, diff, cases }) => [
      `${title}, in ${plural(cases.length, "case")}`,
      ...(diff ? [unifiedDiff(diff)] : []),
    ]),
    [
      ...totals.map((total) => {
        const [name, format] = FIGURES[total.metric];
        return `${name}: ${format(total.before)} → ${format(total.after)}${noise(total)}`;
      }),
      ...assertions.map(
        ({ name, before, after, ...rest }) =>
          `${name}: ${before.passed}/${before.trials} → ${after.passed}/${after.trials}${noise(rest)}`,
      ),
    ],
  ];
  return blocks
    .map((lines) => lines.join("\n"))
    .filter(Boolean)
    .join("\n\n");
}
