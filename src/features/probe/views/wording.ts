import { groupBy } from "../../../platform/group-by.js";
import { formatDuration, formatUsd, percent, plural } from "../../../platform/text.js";
import type { Span, Table } from "../../../report/document.js";
import type { FrictionKind } from "../friction.js";
import { type FrictionPoint, type ProbeResult, type ProbeRun, summarizeTools } from "../result.js";

const TOP_IMPROVEMENTS = 3;

const KINDS: Record<FrictionKind, { title: string; remedy(subject: string): string }> = {
  hanging_prompt: {
    title: "Prompt or hang",
    remedy: (subject) =>
      `Let \`${subject}\` finish with no terminal, or fail at once and name the flag that answers it.`,
  },
  unknown_flag: {
    title: "Unknown flag",
    remedy: (subject) =>
      subject.startsWith("-")
        ? `Accept \`${subject}\` as an alias, or make sure that its error names the right flag.`
        : `Have \`${subject}\` name the argument that it refuses, and the right one.`,
  },
  unknown_command: {
    title: "Unknown command",
    remedy: (subject) => `Accept \`${subject}\` as an alias, or make sure that its error names the right command.`,
  },
  failed_command: {
    title: "Failed command",
    remedy: (subject) => `Make the error of \`${subject}\` name its cause and the command to run next.`,
  },
  retry: {
    title: "Retry",
    remedy: (subject) =>
      `Have \`${subject}\` print the corrected command when it fails, so that one more try is enough.`,
  },
  help_lookup: {
    title: "Help look-up",
    remedy: (subject) => `Start the help of \`${subject}\` with an example of this task.`,
  },
};

const SOURCES = { verify: "by verify", judge: "by the judge", claim: "unverified: the agent's own claim" };

export const nameOf = ({ tool, scenario }: ProbeResult): string => `${tool}/${scenario}`;
const decimal = (value: number): string => String(Number(value.toFixed(1)));
const range = ({ min, max }: { min: number; max: number }): string => (min === max ? `${min}` : `${min}–${max}`);

export function scoreOf({ score, success_source }: ProbeResult): Span {
  const text = score === null ? "not scored" : `${score}${success_source === "claim" ? " (unverified)" : ""}`;
  const tone = score === "A" || score === "B" ? "good" : score === "C" || score === "D" ? "warn" : "bad";
  return { text, tone, strong: true };
}

/** Says what was measured, in a sentence or two. */
export function summaryOf(result: ProbeResult): string {
  const { turns, successes, scored_runs: scored, program } = result;
  if (!turns) return "No run could be scored.";
  const [did, didNot] =
    result.success_source === "claim" ? ["says it did", "does not say that it did"] : ["did", "did not do"];
  const outcome =
    scored > 1
      ? `${did} the task in ${successes} of ${scored} runs, with a mean of ${decimal(turns.mean)} turns`
      : `${successes > 0 ? `${did} the task in` : `${didNot} the task, after`} ${plural(turns.max, "turn")}`;
  const points = result.friction.filter(({ on_tool }) => on_tool).length;
  const unused = result.runs.some(({ used_tool }) => used_tool) ? "" : ` It never ran ${program}.`;
  return `The agent ${outcome}, and met ${points === 0 ? "no friction" : plural(points, "friction point")}.${unused}`;
}

/** Lists the labelled figures: success, the agent's own claim, turns, time and cost. */
export function factsOf(result: ProbeResult): [label: string, value: string][] {
  const { turns, successes, scored_runs: scored, runs, judge_cost_usd: judgeCost } = result;
  if (!turns) return [];
  const isSeveral = scored > 1;
  const source = SOURCES[result.success_source];
  const success = isSeveral
    ? `${successes} of ${scored} (${percent(successes / scored)})`
    : successes > 0
      ? "yes"
      : "no";
  const steadiness = successes === 0 || successes === scored ? "every run ended alike" : "the runs ended differently";
  const recurring = result.friction.filter((point) => point.runs > 1).length;
  const each = runs.length > 1 ? `, ${formatDuration(result.duration_ms / runs.length)} a run` : "";
  const facts: [string, string | false][] = [
    ["Success", `${success}, ${source}`],
    ["Agent's claim", claimText(runs.filter((run) => run.success !== null))],
    [
      "Consistency",
      isSeveral && `${steadiness}; ${plural(recurring, "friction point recurs", "friction points recur")}`,
    ],
    [
      "Turns",
      `${isSeveral ? `mean ${decimal(turns.mean)}, range ${range(turns)}` : turns.max}${expectation(result, turns.mean)}`,
    ],
    ["Duration", formatDuration(result.duration_ms) + each],
    ["Cost", formatUsd(result.cost_usd) + (judgeCost === 0 ? "" : `; the judge's: ${formatUsd(judgeCost)}`)],
    ["Agent", [result.agent, result.model].filter(Boolean).join(", ")],
  ];
  return facts.filter((fact): fact is [string, string] => Boolean(fact[1]));
}

function claimText(runs: readonly ProbeRun[]): string {
  const claimed = runs.filter(({ claim }) => claim === "success");
  const wrong = claimed.filter(({ success }) => !success).length;
  if (runs.length === 1) return `${runs[0]?.claim ?? "none"}${wrong > 0 ? ", which is wrong" : ""}`;
  return `success in ${claimed.length} of ${runs.length}${wrong > 0 ? `, wrongly in ${wrong}` : ""}`;
}

function expectation({ expected_turns: expected, complexity }: ProbeResult, actual: number): string {
  if (!expected) return "";
  const verdict =
    actual > expected.max ? `${decimal(actual - expected.max)} over` : actual < expected.min ? "fewer" : "within that";
  return `; expected ${range(expected)}${complexity ? ` (${complexity})` : ""}: ${verdict}`;
}

export function frictionTitle({ kind, subject }: FrictionPoint): string {
  return `${KINDS[kind].title}: ${subject}`;
}

/** Says when or how often a friction point arose. */
export function frictionExtent(point: FrictionPoint, { scored_runs: scored, program }: ProbeResult): string {
  const parts = [
    scored > 1 ? `${point.runs > 1 ? "recurs in" : "in"} ${point.runs} of ${scored} runs` : `turn ${point.turn}`,
    ...(point.times > point.runs ? [`${point.times} times`] : []),
    ...(point.on_tool ? [] : [`not ${program}'s own`]),
  ];
  return parts.join(", ");
}

/** Lists the remedies for the measured friction. A retry has one only where nothing explains it. */
export function improvementsOf({ friction }: ProbeResult): string[] {
  const isExplained = ({ kind, times, runs }: FrictionPoint): boolean => kind === "retry" && times === runs;
  const points = friction.filter((point) => point.on_tool && !isExplained(point));
  return points.slice(0, TOP_IMPROVEMENTS).map(({ kind, subject }) => KINDS[kind].remedy(subject));
}

/** Lists why runs failed or have no score, with equal reasons joined. */
export function troublesOf({ runs, problem }: ProbeResult): { label: string; reason: string }[] {
  const groups = groupBy(
    runs.filter(({ success }) => !success),
    (run) => `${run.success} ${run.reason}`,
  );
  const troubles = [...groups.values()].map((group) => {
    const { success, reason } = group[0];
    const which =
      runs.length > 1
        ? ` (${group.length > 1 ? "runs" : "run"} ${group.map(({ index }) => index + 1).join(", ")})`
        : "";
    return { label: `${success === null ? "Not scored" : "Failed"}${which}`, reason };
  });
  return problem === undefined ? troubles : [{ label: "Problem", reason: problem }, ...troubles];
}

const WRITTEN = {
  created: "recorded",
  updated: "updated",
  unchanged: "unchanged",
  moved: "moved",
  kept: "not written",
};
const CHECKED: Record<string, string> = {
  new: "none yet; save one with --record",
  pass: "no worse",
  changed: "no worse, though the prompt, the agent or the changed files differ",
  fixed: "fixed; save that with --record",
  fail: "still failing",
  flaky: "not shown to be worse",
};

/** Says what `--record` or `--check` found. */
export function baselineText({ written, check, successes }: ProbeResult): string | undefined {
  const warning =
    successes === 0 && written !== "kept" ? "; the task was not done, so --check has nothing to hold it to" : "";
  if (!check) return written && WRITTEN[written] + warning;
  const count = check.outcome === "error" || check.summary === "" ? "" : ` (${check.summary})`;
  return (CHECKED[check.outcome] ?? check.outcome) + count;
}

export function toolTable(results: readonly ProbeResult[]): Table {
  const rows = summarizeTools(results).map(({ tool, scenarios, passing, failing, success_rate: rate, date }) => [
    tool,
    ...[scenarios, passing, failing].map(String),
    percent(rate),
    date.slice(0, 10),
  ]);
  return { head: ["Tool", "Scenarios", "Passing", "Failing", "Success rate", "Date"], rows, figuresFrom: 1 };
}

export function scenarioTable(results: readonly ProbeResult[]): Table {
  const rows = results.map((result) => [
    { text: nameOf(result), link: nameOf(result) },
    scoreOf(result),
    `${result.successes}/${result.scored_runs}`,
    result.turns ? decimal(result.turns.mean) : "-",
    String(result.friction.filter(({ on_tool }) => on_tool).length),
    formatDuration(result.duration_ms),
    formatUsd(result.cost_usd),
  ]);
  return { head: ["Scenario", "Score", "Success", "Turns", "Friction", "Duration", "Cost"], rows, figuresFrom: 2 };
}
