import { type Baseline, fullName } from "../core/baseline.js";
import { type CaseVerdict, isHeld, isReplay, openChanges, type Run, type Trial } from "../core/run.js";
import { toolOfRequest } from "../core/timeline.js";
import { fullToolName, sumKnown } from "../core/trace.js";
import { formatUsd, plural } from "../platform/text.js";
import { sum } from "../stats/index.js";
import { describeWrite, storedWrites } from "./case-summary.js";
import { ignoredChangeNotes } from "./ignored-changes.js";
import { renameNotes } from "./rename-notes.js";

const MAX_SUCCESSORS = 8;

/** What a run's summary says once, however many cases it concerns. */
export function runNotes(run: Run, cases: readonly CaseVerdict[]): string[] {
  const trials = run.cases.flatMap((one) => one.trials);
  const notes = [
    ...renameNotes(run),
    ...swapNotes(run.settings.model, trials),
    ...modelVersionNotes(run),
    ...replayNotes(trials),
    ...judgeNotes(trials),
    ...readsHints(run),
    ...(run.settings.base ? [] : ignoredChangeNotes(cases)),
    ...trials.flatMap((trial) => trial.notes ?? []),
    ...(run.mode === "check"
      ? [...repeatHints(cases), ...chanceHints(cases), ...baseNotes(run), ...successorNotes(run)]
      : []),
  ];
  return [...new Set(notes)];
}

function swapNotes(model: string | undefined, trials: readonly Trial[]): string[] {
  if (!model) return [];
  const isSwapped = ({ trace, fault }: Trial): boolean => !fault && (trace.llm_calls.length > 0 || !!trace.coding);
  return [trials.some(isSwapped) ? `Requests went to ${model} (--model).` : `No answer came from ${model} (--model).`];
}

function modelVersionNotes(run: Run): string[] {
  const notes: string[] = [];
  for (const { baseline, trials } of run.cases) {
    if (!baseline?.trace.llm_calls.some((call) => call.response_model)) continue;
    const recorded = new Map(baseline.trace.llm_calls.map((call) => [call.model, call.response_model]));
    for (const { model, response_model: now } of trials.flatMap(({ trace }) => trace.llm_calls)) {
      const was = recorded.get(model);
      if (was && now && was !== now) notes.push(`The provider now serves ${now} for ${model}; ${was} was recorded.`);
    }
  }
  return notes;
}

function replayNotes(trials: readonly Trial[]): string[] {
  const reports = trials.flatMap((trial) => trial.replay ?? []);
  const replayed = sum(reports.map((report) => report.replayed_calls));
  if (reports.length === 0) return [];
  const all = sum(
    trials.map((trial) =>
      trial.replay ? trial.replay.replayed_calls + trial.replay.live_calls : trial.trace.llm_calls.length,
    ),
  );
  if (all === 0) return [];
  const saved = sumKnown(reports.map((report) => report.saved_usd));
  const saving = saved === null ? "; their price is unknown" : `, which saved ${formatUsd(saved)}`;
  return [`Replayed ${replayed} of ${plural(all, "model call")}${replayed > 0 ? saving : ""}.`];
}

function judgeNotes(trials: readonly Trial[]): string[] {
  const judges = [...new Set(trials.flatMap((trial) => trial.judgements.map(({ judge }) => judge)))];
  const cost = sumKnown(trials.map((trial) => trial.judge_cost_usd));
  if (judges.length === 0 && cost === 0) return [];
  const hasUser = trials.some(({ trace }) => trace.simulated_user !== undefined);
  const other = hasUser ? "A simulated user took part." : "A judge was asked, and gave no verdict.";
  const who = judges.length > 0 ? `Judged by ${judges.join(", ")}.` : other;
  return [`${who} Cost apart from the agent's: ${formatUsd(cost)}.`];
}

function repeatHints(cases: readonly CaseVerdict[]): string[] {
  const restsOnOneTrial = ({ outcome, run, shown }: CaseVerdict): boolean =>
    outcome === "regression" &&
    run.baseline !== undefined &&
    !run.baseline.noise &&
    shown?.trace.error === null &&
    !isReplay(shown) &&
    !isHeld(shown);
  const hint =
    "Against a baseline of one trial, any failure is a regression. If the agent is random, record repeats: record -n 5.";
  return cases.some(restsOnOneTrial) ? [hint] : [];
}

function chanceHints(cases: readonly CaseVerdict[]): string[] {
  const unsure = cases.filter(({ other_write, regressed }) => other_write !== undefined && !regressed);
  const hint =
    "To tell chance from a change in the writes, record repeats of the unedited agent (record -n 5), and check again.";
  return unsure.some(({ run }) => !run.baseline?.noise) ? [hint] : [];
}

/** We can't tell that a tool which works in memory only looks something up, so each change of its arguments blocks. */
function readsHints({ cases }: Run): string[] {
  const silent = cases.flatMap((one) => {
    const texts = openChanges(one).flatMap(({ kind, text }) => (kind === "write" ? text : []));
    return (texts.length > 0 ? one.trials : []).flatMap(({ trace }) => {
      const senders = new Set(trace.http_calls?.map((call) => toolOfRequest(call, trace)));
      const names = trace.tool_calls.flatMap((call, at) => (senders.has(at) ? [] : fullToolName(call)));
      return names.filter((name) => texts.some((text) => text.startsWith(`${name}: `)));
    });
  });
  if (silent.length === 0) return [];
  const names = [...new Set(silent)].sort().join(", ");
  return [
    `Nothing shows that these tools only read, so they count as writes: ${names}. If one does, list it in the suite's reads.`,
  ];
}

/** "All passed against main" must not stand where main had nothing to compare with. */
function baseNotes({ cases, settings: { base } }: Run): string[] {
  const added = cases.filter((one) => one.is_added).length;
  return base && added > 0 ? [`${base.ref} has no baseline for ${plural(added, "case")}, which the branch added.`] : [];
}

/** A case whose name and input both changed is paired with none, so its writes are shown beside the removed case's. */
function successorNotes({ cases, removed }: Run): string[] {
  if (!removed.some(({ writes }) => writes)) return [];
  const added = cases.filter(({ is_added, baseline }) => is_added && baseline);
  const notes = added.slice(0, MAX_SUCCESSORS).map((one) => {
    const writes = storedWrites(one.baseline as Baseline).map(describeWrite);
    return `${fullName(one)} is new, and was not compared with any removed case. It writes ${writes.join("; ") || "nothing"}.`;
  });
  const more = added.length - notes.length;
  return more > 0 ? [...notes, `For the writes of ${plural(more, "more new case")}, run diff SUITE CASE.`] : notes;
}
