import { toolAgentsOf } from "../core/agent-names.js";
import type { Count, Metric, Noise, Spread, ToolPath } from "../core/baseline.js";
import { type Trial, trialStatus } from "../core/run.js";
import { roundUsd, stepCount, type Trace, toolSequenceOf, totalTokens } from "../core/trace.js";
import { groupBy } from "../platform/group-by.js";
import { fingerprint } from "../platform/json.js";
import { countOf, mean } from "../stats/index.js";
import { comparable } from "./behaviour.js";
import { variedParts } from "./changes.js";
import { variedWrites } from "./code-writes.js";
import { isPlainlySteady, variedActions } from "./history/steady-actions.js";
import { sentFingerprint } from "./requests.js";
import { summarizeWrites } from "./write-noise.js";

export const METRICS: Record<Metric, (trace: Trace) => number | null> = {
  cost_usd: (trace) => trace.total_cost_usd,
  tokens: totalTokens,
  steps: stepCount,
  latency_ms: (trace) => trace.total_latency_ms,
};

const passed = (trial: Trial): boolean => trialStatus(trial) === "pass";
const finished = (trial: Trial): boolean => trial.trace.error === null;

/** Whether a trial passed the graders that don't compare it with other trials. */
function passedOwnGraders(trial: Trial): boolean {
  return passed({ ...trial, grades: trial.grades.filter((grade) => !grade.relative) });
}

/** The trial to show a reviewer and to replay: a passing one if any passed, on the commonest path, of middling size. */
export function typicalTrial(trials: readonly Trial[]): Trial | undefined {
  const pool = [passed, passedOwnGraders, finished].map((test) => trials.filter(test)).find((some) => some.length > 0);
  if (!pool || pool.length === 1) return pool?.[0];
  const [commonest = pool] = byToolPath(pool);
  const bySize = commonest.toSorted((a, b) => (totalTokens(a.trace) ?? 0) - (totalTokens(b.trace) ?? 0));
  return bySize[Math.floor((bySize.length - 1) / 2)];
}

/** Each assertion's passes among the trials in which it was measured, by id. */
export function assertionCounts(trials: readonly Trial[]): Record<string, Count> {
  const measured = trials
    .flatMap(({ grades }) => grades)
    .filter(({ status }) => status === "pass" || status === "fail");
  const byId = [...groupBy(measured, ({ id }) => id)];
  return Object.fromEntries(byId.map(([id, grades]) => [id, countOf(grades.map(({ status }) => status === "pass"))]));
}

export function summarizeTrials(
  trials: readonly Trial[],
  typical: Trial,
  ignore: readonly string[],
  allowances?: readonly string[],
): Noise {
  const whole = trials.filter(finished);
  const seen = whole.map((trial) => ({ trace: comparable(trial.trace, ignore), isGood: passedOwnGraders(trial) }));
  const paths = byToolPath(seen).map((group): ToolPath => {
    const good = group.filter(({ isGood }) => isGood);
    const argumentSets = good.map(({ trace }) => trace.tool_calls.map((call) => fingerprint(call.arguments)).join(" "));
    const tools = toolSequenceOf(group[0].trace);
    const agents = toolAgentsOf(group[0].trace);
    return {
      tools,
      ...(agents && { agents }),
      passed: good.length,
      trials: group.length,
      arguments: distinct(argumentSets),
    };
  });
  const others = whole.filter((trial) => trial !== typical).map((trial) => trial.trace);
  const spreads = Object.entries(METRICS).map(([metric, measure]) => [
    metric,
    spreadOf(whole.map(({ trace }) => measure(trace))),
  ]);
  const varied = variedParts(typical.trace, others, ignore);
  const varied_actions = variedActions(
    comparable(typical.trace, ignore),
    seen.map(({ trace }) => trace),
  );
  return {
    ...countOf(trials.map(passed)),
    assertions: assertionCounts(trials),
    paths,
    outputs: distinct(seen.filter(({ isGood }) => isGood).map(({ trace }) => fingerprint(trace.output))),
    varied,
    ...((Object.keys(varied_actions).length > 0 || !isPlainlySteady({ paths, varied })) && { varied_actions }),
    ...(seen.some(({ trace }) => trace.http_calls?.length) && {
      writes: variedWrites(typical.trace, others, ignore),
      requests: distinct(seen.filter(({ isGood }) => isGood).map(({ trace }) => sentFingerprint(trace))),
    }),
    varied_writes: summarizeWrites(
      whole.map(({ trace }) => trace),
      ignore,
      allowances,
    ),
    spread: Object.fromEntries(spreads.filter(([, spread]) => spread !== undefined)),
  };
}

function spreadOf(values: (number | null)[]): Spread | undefined {
  const known = values.filter((value) => value !== null);
  if (known.length === 0 || known.length < values.length) return undefined;
  return { min: Math.min(...known), mean: roundUsd(Number(mean(known).toPrecision(6))), max: Math.max(...known) };
}

function distinct(texts: string[]): string[] {
  return [...new Set(texts)].sort();
}

/** The largest group comes first. Ties are sorted by key, so that the order of the trials makes no difference. */
function byToolPath<Item extends { trace: Trace }>(items: readonly Item[]): [Item, ...Item[]][] {
  return [...groupBy(items, ({ trace }) => JSON.stringify(toolSequenceOf(trace)) + (toolAgentsOf(trace) ?? ""))]
    .sort(([a, left], [b, right]) => right.length - left.length || (a < b ? -1 : 1))
    .map(([, group]) => group);
}
