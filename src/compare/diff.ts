import type { CaseVerdict, Trial } from "../core/run.js";
import type { Trace } from "../core/trace.js";
import { type Json, jsonEqual } from "../platform/json.js";
import { alignSteps } from "./align-steps.js";
import { comparablePair } from "./behaviour.js";
import { reordered } from "./branch-order.js";
import { diffReply, diffSettings, diffToolCall, diffToolDefinitions } from "./diff-calls.js";
import { diffCodingSetup, diffPatches } from "./diff-coding.js";
import { DiffCollector } from "./diff-collector.js";
import { diffInputs } from "./diff-inputs.js";
import { diffPrompts } from "./diff-prompts.js";
import { diffHttpCall } from "./diff-requests.js";
import type { AlignedStep, TextDiff, TraceDiff, ValueChange } from "./diff-types.js";
import { firstDivergence, type TurnChange } from "./divergence.js";
import { diffText } from "./text-diff.js";

/** Compares a case's baseline with its shown trial. Returns undefined if it lacks either. */
export function diffCase({ run, shown }: CaseVerdict): TraceDiff | undefined {
  if (!run.baseline || !shown) return undefined;
  const diff = diffTraces(...comparablePair(run.baseline, shown.trace, run.ignore));
  // Reports look the rows up in the baseline as it is stored.
  const stored = reordered(run.baseline.trace, shown.trace);
  for (const row of diff.steps)
    if (row.kind !== "http" && row.before !== undefined) row.before = stored[row.kind][row.before] ?? row.before;
  return diff;
}

/** The request that missed its recording, against the recorded one. A held write is shown even if there is none. */
export function diffRequest({ replay }: Trial): TextDiff | undefined {
  const miss = replay?.miss;
  return miss?.recorded || miss?.held ? diffText(miss.recorded, miss.requested) : undefined;
}

/** How two comparable traces differ. Each change is listed once, where it first appears. */
export function diffTraces(before: Trace, after: Trace): TraceDiff {
  const collector = new DiffCollector();
  const input = collector.unlimited(before.input, after.input);
  const turnInputs = diffTurns("input", before, after, collector);
  const steps = diffSteps(before, after, collector);
  const turns = [...diffTurns("output", before, after, collector), ...turnInputs].sort(
    (a, b) => a.llm_calls + a.tool_calls - b.llm_calls - b.tool_calls || a.turn - b.turn,
  );
  const inputs = diffInputs(before.coding, after.coding);
  const diff = {
    ...(inputs.length > 0 && { inputs }),
    steps,
    input,
    output:
      hasCrashed(before, after) && after.output === null ? undefined : collector.unlimited(before.output, after.output),
    values: [
      ...diffCodingSetup(before.coding, after.coding, collector),
      ...collector.values("coding.skills_used", before.coding?.skills_used, after.coding?.skills_used),
      ...collector.values("error", before.error ?? undefined, after.error ?? undefined),
      ...collector.values("simulated_user", before.simulated_user, after.simulated_user),
    ],
    texts: [
      ...turns.map(({ label, diff }) => ({ label, diff })),
      ...diffPatches(before.coding, after.coding, collector),
    ],
  };
  let first = firstDivergence(diff, turns, before, after);
  if (first === undefined) {
    diff.values = diffRemainder(before, after, collector);
    first = firstDivergence(diff, turns, before, after);
  }
  return { first_divergence: first, ...diff, bounded: collector.bounded };
}

/** What a trial did not reach because it crashed is missing, and has not changed. */
function hasCrashed(before: Trace, after: Trace): boolean {
  return after.error !== null && before.error === null;
}

function diffSteps(before: Trace, after: Trace, collector: DiffCollector): AlignedStep[] {
  const rows = alignSteps(before, after);
  const markChanged = (): void => {
    for (const row of rows)
      if (row.status === "same" && row.values.length + row.texts.length > 0) row.status = "changed";
  };
  for (const [place, row] of rows.entries()) {
    const [was, is] = [row.before ?? -1, row.after ?? -1];
    collector.place = place;
    if (row.kind === "tool") row.values = diffToolCall(before.tool_calls[was], after.tool_calls[is], collector);
    if (row.kind === "http") row.values = diffHttpCall(before.http_calls?.[was], after.http_calls?.[is], collector);
  }
  markChanged();
  const reached = hasCrashed(before, after)
    ? rows.slice(0, rows.findLastIndex((row) => row.after !== undefined) + 1)
    : rows;
  diffPrompts(reached, before, after, collector);

  let unpaired: AlignedStep | undefined;
  for (const [place, row] of reached.entries()) {
    if (row.kind !== "llm") continue;
    collector.place = place;
    const [old, now] = [before.llm_calls[row.before ?? -1], after.llm_calls[row.after ?? -1]];
    if (old && now) {
      // A changed model or tool is the cause of the calls that were added or removed, so it is shown before them.
      const owner = unpaired && sharesSettings(unpaired, row, before, after) ? unpaired : row;
      owner.values.unshift(...diffSettings(old, now, collector));
      const reply = owner.texts.findIndex(({ label }) => label === "reply");
      owner.texts.splice(reply < 0 ? owner.texts.length : reply, 0, ...diffToolDefinitions(old, now, collector));
    }
    unpaired = old && now ? undefined : (unpaired ?? row);
    diffReply(row, before, after, collector);
  }
  markChanged();
  collector.place = rows.length;
  return rows;
}

function sharesSettings(unpaired: AlignedStep, paired: AlignedStep, before: Trace, after: Trace): boolean {
  const [side, trace] = unpaired.status === "added" ? (["after", after] as const) : (["before", before] as const);
  const [first, second] = [unpaired, paired].map((row) => trace.llm_calls[row[side] ?? -1]);
  return (["model", "parameters", "tools"] as const).every((key) => jsonEqual(first?.[key], second?.[key]));
}

/** The first turn's input and the last one's output are the trace's own, and are shown as those. */
function diffTurns(
  part: "input" | "output",
  before: Trace,
  after: Trace,
  collector: DiffCollector,
): (TurnChange & { turn: number })[] {
  const [old, now] = [before.turns ?? [], after.turns ?? []];
  const count = hasCrashed(before, after) ? now.length : Math.max(old.length, now.length);
  return Array.from({ length: count }, (_, turn) => turn).flatMap((turn) => {
    if (part === "input" ? turn === 0 : turn === count - 1 && (old.length === now.length || hasCrashed(before, after)))
      return [];
    const { llm_calls = 0, tool_calls = 0 } = now[Math.min(part === "input" ? turn - 1 : turn, now.length - 1)] ?? {};
    const [was = "", is = ""] = [old[turn]?.[part], now[turn]?.[part]];
    const changes = collector.text(`turn ${turn + 1} ${part}`, was, is, { once: part === "output" });
    return changes.map((change) => ({ ...change, llm_calls, tool_calls, turn }));
  });
}

/** Compares whatever belongs to no row, so that traces which differ never get an empty diff. */
function diffRemainder(before: Trace, after: Trace, collector: DiffCollector): ValueChange[] {
  for (const field of ["tool_calls", "llm_calls", "turns", "coding"] as const) {
    const [old, now] = [before[field], after[field]];
    if (jsonEqual(old, now)) continue;
    if (!Array.isArray(old) || !Array.isArray(now) || old.length !== now.length) {
      return collector.values(field, old as Json, now as Json);
    }
    const at = old.findIndex((item, index) => !jsonEqual(item, now[index]));
    return collector.values(`${field}.${at}`, old[at] as Json, now[at] as Json);
  }
  return [];
}
