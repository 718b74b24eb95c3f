import { lacks } from "../../core/baseline.js";
import { failsTrial, isFailOrError, type Outcome, type Run } from "../../core/run.js";
import { sumKnown } from "../../core/trace.js";
import { groupBy } from "../../platform/group-by.js";
import { formatDuration, formatUsd, plural, truncate } from "../../platform/text.js";
import type { CaseView } from "../case-view.js";
import type { Table, Text } from "../document.js";
import type { Outline } from "../outline.js";
import { describeRate, formatCostDelta, formatLatencyDelta } from "../wording.js";
import { outcomeSpan } from "./style.js";

/** A line of a suite's table. Under `record`, cost and latency are the trial's own; else they are deltas. */
export interface Row {
  name: string;
  outcome: Outcome;
  cost: number | null;
  latency: number | null;
  note: string;
  /** Nothing about it needs a look, so a long table may fold it. */
  plain: boolean;
  /** It acts as before, and the review's groups say what else changed. */
  isSame: boolean;
  isMiss: boolean;
}

const MAX_CHANGES = 3;
const MAX_NOTE = 1000;

export function isPlain({ regressed, run, shown, displayOutcome: outcome }: CaseView): boolean {
  // A run that stopped early can leave thousands of cases that never started.
  if (outcome === "skipped") return run.skipped === undefined;
  return (
    (outcome === "pass" || (outcome === "new" && !regressed)) && !run.accepted && !shown?.grades.some(isFailOrError)
  );
}

/** A model's request missed, and no write did. */
export function isPlainMiss({ miss, isHeld, shown }: CaseView): boolean {
  return miss !== undefined && !isHeld && !shown?.replay?.miss?.write;
}

export function rowOf(view: CaseView, mode: Run["mode"], { effect, actsTheSame }: Outline): Row {
  const { run, delta, displayOutcome: outcome } = view;
  const change = effect(view) ?? view.diff?.first_divergence;
  const trial = view.isComplete ? view.shown : undefined;
  const latency = trial?.replay?.replayed_calls ? undefined : trial?.trace.total_latency_ms;
  const [figures, notes] =
    mode === "record"
      ? [{ cost: trial?.trace.total_cost_usd ?? null, latency: latency ?? null }, recordNotes(view, change)]
      : [{ cost: delta.cost_usd, latency: delta.latency_ms }, checkNotes(view, change)];
  const isSame = actsTheSame(view);
  const note = notes.filter(Boolean).join("; ");
  return {
    name: run.case_name,
    outcome,
    ...figures,
    note,
    plain: isPlain(view) || (isSame && !view.regressed),
    isSame,
    isMiss: isPlainMiss(view),
  };
}

type Note = string | undefined | false;

function recordNotes(view: CaseView, divergence: string | undefined): Note[] {
  const { written, baseline } = view.run;
  const what = written === "kept" ? (baseline ? "old baseline kept" : "not written") : written;
  if (view.outcome === "skipped") return [view.summary];
  const change = written === "updated" ? whatWasUpdated(view, divergence) : undefined;
  return [change ? `${what}: ${change}` : what, rateNote(view), causeNote(view), warningNote(view)];
}

/** A random agent's trial always differs from the stored one, so a divergence is named only beyond the recorded noise. */
function whatWasUpdated({ run, differs, count }: CaseView, change: string | undefined): string {
  const { baseline, allowances = [] } = run;
  if (!baseline) return "";
  const divergence = differs && change;
  if (lacks(baseline, "verdicts")) return divergence || "now in this tool's format";
  const { allowances: allowed = [], verdicts, noise } = baseline;
  // The shown trial may be a crash, which has no grades.
  const assertions = run.trials.find(({ trace }) => trace.error === null)?.grades ?? [];
  const [was, now] = [noise?.trials ?? 1, Math.max(1, count.trials)];
  const changes = [
    divergence,
    !baseline.trace.http_calls && run.trials.some(({ trace }) => trace.http_calls?.length) && "now with its requests",
    ...allowances.filter((one) => !allowed.includes(one)).map((one) => `allowance added: ${one}`),
    ...allowed.filter((one) => !allowances.includes(one)).map((one) => `allowance removed: ${one}`),
    ...lacking(assertions, verdicts).map(({ name }) => `assertion added: ${name}`),
    ...lacking(verdicts, assertions).map(({ name }) => `assertion removed: ${name}`),
    was !== now && `${plural(now, "trial")} in place of ${was}`,
    was === now && noise && noise.passed !== count.passed && `had passed ${noise.passed}/${was}`,
  ].filter(Boolean);
  const more = changes.length > MAX_CHANGES ? [`${changes.length - MAX_CHANGES} more`] : [];
  return [...changes.slice(0, MAX_CHANGES), ...more].join(", ") || "same behaviour";
}

function lacking<Item extends { id: string }>(items: readonly Item[], others: readonly { id: string }[]): Item[] {
  return items.filter(({ id }) => !others.some((other) => other.id === id));
}

function checkNotes(view: CaseView, change: string | undefined): Note[] {
  const { summary, outcome, regressed, acceptedReason } = view;
  if (acceptedReason !== undefined && !regressed) return [`accepted: ${acceptedReason}`];
  const main =
    (outcome === "pass" && rateNote(view)) ||
    (outcome === "changed" && change) ||
    summary ||
    causeNote(view) ||
    (outcome === "new" && "no baseline yet") ||
    rateNote(view);
  return [
    main,
    outcome === "fail" && (regressed ? "as recorded" : "a known failure, allowed"),
    view.fails_by === "strict" && "fails --strict",
    view.fails_by === "replay" && "differs under replay",
    view.fails_by === "new assertion" && "has an assertion to record",
    warningNote(view),
  ];
}

function rateNote({ count }: CaseView): Note {
  return count.trials > 1 && describeRate(count, { short: true });
}

function causeNote({ run, shown, isHeld }: CaseView): Note {
  const failed = shown?.grades.filter(failsTrial).map((grade) => grade.name);
  const miss = shown?.replay?.miss && (isHeld ? "write held back" : "replay miss");
  return run.problem ?? run.skipped ?? shown?.fault?.message ?? miss ?? shown?.trace.error ?? failed?.join(", ");
}

function warningNote({ shown }: CaseView): Note {
  const count = shown?.grades.filter((grade) => grade.warning && isFailOrError(grade)).length ?? 0;
  return count > 0 && plural(count, "warning");
}

/** The rows that need a look, then one for each kind of the others, with their total cost and mean latency. */
export function foldRows(rows: Row[], folds: (row: Row) => boolean): Row[] {
  const plain = rows.filter(folds);
  const kinds = groupBy(plain, ({ outcome, note }) => `${outcome} ${note}`);
  const folded = [...kinds.values()].map((kind): Row => {
    const [first] = kind;
    if (kind.length === 1) return first;
    const latency = sumKnown(kind.map((row) => row.latency));
    const cost = sumKnown(kind.map((row) => row.cost));
    return { ...first, name: `(${kind.length} cases)`, cost, latency: latency === null ? null : latency / kind.length };
  });
  return [...rows.filter((row) => !folds(row)), ...folded];
}

export function caseTable(rows: readonly Row[], mode: Run["mode"]): Table {
  const delta = mode === "record" ? "" : " Δ";
  const cellsOf = ({ name, outcome, cost, latency, note, plain }: Row): Text[] => {
    const [costText, latencyText] =
      mode === "record"
        ? [cost === null ? "–" : formatUsd(cost), latency === null ? "–" : formatDuration(latency)]
        : [formatCostDelta(cost), formatLatencyDelta(latency)];
    const faint = (text: string, isFaint: boolean): Text => (isFaint ? { text, tone: "plain" } : text);
    const oneLine = truncate(note, MAX_NOTE).replace(/\s*\n\s*/g, " ");
    return [name, outcomeSpan(outcome), faint(costText, !cost), faint(latencyText, plain), faint(oneLine, plain)];
  };
  const head = ["Case", "Result", `Cost${delta}`, `Latency${delta}`, "Notes"];
  return { head, rows: rows.map(cellsOf), figuresFrom: 2, hasNotes: true };
}
