import { metricsDelta } from "../../compare/delta.js";
import { isForeign } from "../../core/baseline.js";
import { type CaseVerdict, failsTrial, isFailOrError, type Outcome, type Run } from "../../core/run.js";
import { sumKnown } from "../../core/trace.js";
import { groupBy } from "../../platform/group-by.js";
import { formatDuration, formatUsd, plural, truncate } from "../../platform/text.js";
import type { Table, Text } from "../document.js";
import { TONES } from "../notices.js";
import { acceptedReason, describeRate, formatCostDelta, formatLatencyDelta } from "../wording.js";
import type { CaseDiff } from "./case-diff.js";
import { LOOKS } from "./style.js";

/** A line of a suite's table. Under `record`, cost and latency are the trial's own; else they are deltas. */
export interface Row {
  name: string;
  outcome: Outcome;
  cost: number | null;
  latency: number | null;
  note: string;
  /** Nothing about it needs a look, so a long table may fold it. */
  plain: boolean;
}

const MAX_CHANGES = 3;
const MAX_NOTE = 1000;

const WHEN_RECORDED: Partial<Record<Outcome, Outcome>> = {
  changed: "pass",
  new: "pass",
  fixed: "pass",
  regression: "fail",
};

/** `record` judges nothing against the old baseline: what it saves passes or it doesn't. */
export function shownOutcome({ outcome }: CaseVerdict, mode: Run["mode"]): Outcome {
  return (mode === "record" && WHEN_RECORDED[outcome]) || outcome;
}

export function isPlain(verdict: CaseVerdict, outcome: Outcome): boolean {
  const { regressed, run, shown } = verdict;
  // A run that stopped early can leave thousands that never started.
  if (outcome === "skipped") return run.skipped === undefined;
  return (
    (outcome === "pass" || (outcome === "new" && !regressed)) && !run.accepted && !shown?.grades.some(isFailOrError)
  );
}

export function rowOf(verdict: CaseVerdict, diff: CaseDiff | undefined, mode: Run["mode"]): Row {
  const { run, shown } = verdict;
  const outcome = shownOutcome(verdict, mode);
  const whole = shown?.fault || shown?.replay?.miss ? undefined : shown;
  const { cost_usd, latency_ms } =
    mode === "record"
      ? { cost_usd: whole?.trace.total_cost_usd ?? null, latency_ms: whole?.trace.total_latency_ms ?? null }
      : metricsDelta(run.baseline, whole);
  const notes = mode === "record" ? recordNotes(verdict, diff) : checkNotes(verdict, diff);
  return {
    name: run.case_name,
    outcome,
    cost: cost_usd,
    latency: mode === "record" && whole?.replay?.replayed_calls ? null : latency_ms,
    note: notes.filter(Boolean).join("; "),
    plain: isPlain(verdict, outcome),
  };
}

type Note = string | undefined | false;

function recordNotes(verdict: CaseVerdict, diff: CaseDiff | undefined): Note[] {
  const { written, baseline } = verdict.run;
  const what = written === "kept" ? (baseline ? "old baseline kept" : "not written") : written;
  if (verdict.outcome === "skipped") return [verdict.summary];
  const change = written === "updated" ? whatWasUpdated(verdict, diff) : undefined;
  return [change ? `${what}: ${change}` : what, rateNote(verdict), causeNote(verdict), warningNote(verdict)];
}

/** A random agent's trial always differs from the stored one somewhere, which is news only beyond the recorded noise. */
function whatWasUpdated({ run, differs, count }: CaseVerdict, diff: CaseDiff | undefined): string {
  const { baseline, allowances = [] } = run;
  if (!baseline) return "";
  const divergence = differs && diff?.trace?.first_divergence;
  if (isForeign(baseline)) return divergence || "now in this tool's format";
  const { allowances: allowed = [], verdicts, noise } = baseline;
  // The shown trial may be a crash, which has no grades.
  const assertions = run.trials.find(({ trace }) => trace.error === null)?.grades ?? [];
  const [was, now] = [noise?.trials ?? 1, Math.max(1, count.trials)];
  const changes = [
    divergence,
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

function checkNotes(verdict: CaseVerdict, diff: CaseDiff | undefined): Note[] {
  const { summary, outcome, regressed } = verdict;
  const reason = acceptedReason(verdict);
  if (reason !== undefined) return [`accepted: ${reason}`];
  const main =
    (outcome === "pass" && rateNote(verdict)) ||
    (outcome === "changed" && diff?.trace?.first_divergence) ||
    summary ||
    causeNote(verdict) ||
    (outcome === "new" && "no baseline yet") ||
    rateNote(verdict);
  return [
    main,
    outcome === "fail" && (regressed ? "as recorded" : "a known failure, allowed"),
    regressed && (outcome === "new" || outcome === "changed") && "fails --strict",
    warningNote(verdict),
  ];
}

function rateNote({ count }: CaseVerdict): Note {
  return count.trials > 1 && describeRate(count, { short: true });
}

function causeNote({ run, shown }: CaseVerdict): Note {
  const failed = shown?.grades.filter(failsTrial).map((grade) => grade.name);
  const miss = shown?.replay?.miss && "replay miss";
  return run.problem ?? run.skipped ?? shown?.fault?.message ?? miss ?? shown?.trace.error ?? failed?.join(", ");
}

function warningNote({ shown }: CaseVerdict): Note {
  const count = shown?.grades.filter((grade) => grade.warning && isFailOrError(grade)).length ?? 0;
  return count > 0 && plural(count, "warning");
}

/** The rows that need a look, then one for each kind of the others, with their total cost and mean latency. */
export function foldRows(rows: Row[]): Row[] {
  const plain = rows.filter((row) => row.plain);
  const kinds = groupBy(plain, ({ outcome, note }) => `${outcome} ${note}`);
  const folded = [...kinds.values()].map((kind): Row => {
    const [first] = kind;
    if (kind.length === 1) return first;
    const latency = sumKnown(kind.map((row) => row.latency));
    const cost = sumKnown(kind.map((row) => row.cost));
    return { ...first, name: `(${kind.length} cases)`, cost, latency: latency === null ? null : latency / kind.length };
  });
  return [...rows.filter((row) => !row.plain), ...folded];
}

export function caseTable(rows: readonly Row[], mode: Run["mode"]): Table {
  const delta = mode === "record" ? "" : " Δ";
  const cellsOf = ({ name, outcome, cost, latency, note, plain }: Row): Text[] => {
    const [costText, latencyText] =
      mode === "record"
        ? [cost === null ? "–" : formatUsd(cost), latency === null ? "–" : formatDuration(latency)]
        : [formatCostDelta(cost), formatLatencyDelta(latency)];
    const faint = (text: string, isFaint: boolean): Text => (isFaint ? { text, tone: "plain" } : text);
    const result = { text: `${LOOKS[outcome].mark} ${outcome}`, tone: TONES[outcome] };
    const oneLine = truncate(note, MAX_NOTE).replace(/\s*\n\s*/g, " ");
    return [name, result, faint(costText, !cost), faint(latencyText, plain), faint(oneLine, plain)];
  };
  const head = ["Case", "Result", `Cost${delta}`, `Latency${delta}`, "Notes"];
  return { head, rows: rows.map(cellsOf), figuresFrom: 2, hasNotes: true };
}
