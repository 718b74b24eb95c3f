import {
  type Baseline,
  type Count,
  FORMAT_VERSION,
  lacks,
  missedCalls,
  missedUsage,
  type RecordedVerdict,
} from "../core/baseline.js";
import { type Trial, trialStatus } from "../core/run.js";
import { sumKnown, type Trace } from "../core/trace.js";
import { withInputsOfAll } from "../core/tracked-inputs.js";
import { groupBy } from "../platform/group-by.js";
import { jsonEqual } from "../platform/json.js";
import { withoutIgnored } from "../redact/field-paths.js";
import { withoutVolatilePair } from "../redact/volatile-trace.js";
import { countOf, exactDropTest, exactRiseTest } from "../stats/index.js";
import { carriedAcceptances } from "./blocking-changes.js";
import { carryOver } from "./carry-over.js";
import { breaksHabit } from "./history/steady-actions.js";
import { differInLineEnds, traceWithLf } from "./line-ends.js";
import { assertionCounts, summarizeTrials, typicalTrial } from "./noise.js";
import { requestName } from "./requests.js";
import { behavesAlike } from "./same-agent.js";

/** Two counts differ if the chance that one agent gave both is below this level, in either direction. */
const FIT_LEVEL = 0.05;
/** Ids and masked values move token counts a little, with no change in behaviour. */
const TOKEN_TOLERANCE = 0.05;

export interface WriteRequest {
  existing: Baseline | undefined;
  /** The scored trials. Their relative graders compared them with each other, and passed if there was only one. */
  trials: readonly Trial[];
  /** The same trials, in which relative graders compared them with `existing`. */
  againstExisting: readonly Trial[];
  ignore: readonly string[];
  allowances: string[] | undefined;
  reason: string | undefined;
  /** `--force`. */
  force: boolean;
  /** A cause for rewriting that lies outside behaviour: a stale recording, or a value that today's masks remove. */
  isStale: boolean;
  /** `--case` chose this case. */
  isNamed?: boolean;
}

/** The one place that decides whether a baseline is written, and what it then holds. */
export function decideWrite(request: WriteRequest): { baseline: Baseline; from: Trial } | "unchanged" | "kept" {
  const { existing, trials, ignore } = request;
  const typical = typicalTrial(trials);
  if (!typical) return "kept";
  const fresh = baselineOf(trials, typical, ignore, request.allowances);
  if (request.allowances) fresh.allowances = request.allowances;
  if (request.reason !== undefined) fresh.reason = request.reason;
  if (!existing) return { baseline: fresh, from: typical };

  // An assertion that a replay could not measure keeps its recorded verdict.
  for (const verdict of fresh.verdicts)
    verdict.passed ??= existing.verdicts.find(({ id }) => id === verdict.id)?.passed ?? null;
  for (const verdict of fresh.verdicts)
    if (existing.verdicts.some(({ id, needs_agent }) => id === verdict.id && needs_agent)) verdict.needs_agent = true;
  const isCurrent =
    behavesAlike(existing, trials, ignore) &&
    (existing.noise ? fitsNoise(existing, fresh, request) : matchesTrial(existing, fresh, request));
  const hasSameAllowances = lacks(existing, "allowances") || jsonEqual(existing.allowances, fresh.allowances);
  const knowsLessOfCalls = trials.some(
    ({ trace }) => missedCalls(existing, trace) || missedUsage(existing, trace, "cost"),
  );
  const isStale = request.isStale || knowsLessOfCalls || knowsLessOfRequests(existing.trace, trials);
  if (isCurrent && hasSameAllowances && !request.force && !isStale) return "unchanged";
  if (isCurrent) fresh.reason ??= existing.reason;
  const accepted = carriedAcceptances(existing, fresh, request.againstExisting[trials.indexOf(typical)]?.grades ?? []);
  if (accepted.length > 0) fresh.accepted = accepted;
  const keepsTimes = !request.force && !typical.grades.some(({ timed }) => timed);
  const trace = carryOver(existing.trace, fresh.trace, { ids: !request.force, latencies: keepsTimes });
  const { history_name, history_from, unknown } = existing;
  return { baseline: { ...fresh, trace, history_name, history_from, unknown }, from: typical };
}

export function baselineOf(
  trials: readonly Trial[],
  typical: Trial,
  ignore: readonly string[],
  allowances?: readonly string[],
): Baseline {
  const verdicts = typical.grades.map(
    ({ id, name, status, relative }): RecordedVerdict => ({
      id,
      name,
      // A relative grader compares with the baseline, so it always passes for the baseline itself.
      passed: relative || status === "pass" ? true : status === "fail" ? false : null,
    }),
  );
  const baseline: Baseline = {
    trace: withInputsOfAll(
      typical.trace,
      trials.map(({ trace }) => trace),
    ),
    format_version: FORMAT_VERSION,
    verdicts,
    judgements: typical.judgements,
    unknown: {},
  };
  if (trials.length > 1) baseline.noise = summarizeTrials(trials, typical, ignore, allowances);
  return baseline;
}

/** The stored trace doesn't list the requests that the trials made, or calls one a write that is now a read, or the reverse. */
function knowsLessOfRequests({ http_calls: stored }: Trace, trials: readonly Trial[]): boolean {
  const made = trials.flatMap(({ trace }) => trace.http_calls ?? []);
  if (!stored) return made.length > 0 || trials.some(({ trace }) => trace.tool_calls.some(({ server }) => server));
  const kinds = groupBy(stored, requestName);
  return made.some((call) => kinds.get(requestName(call))?.every(({ read }) => read !== call.read));
}

function matchesTrial(existing: Baseline, fresh: Baseline, { againstExisting, ignore }: WriteRequest): boolean {
  const [oldMetadata, newMetadata] = withoutVolatilePair(existing.trace, fresh.trace).map(
    (trace) => withoutIgnored(traceWithLf(trace), ignore).metadata,
  );
  const verdictsOf = ({ verdicts }: Baseline): object =>
    Object.fromEntries(verdicts.map(({ id, passed }) => [id, passed]));
  // Ignored, masked or volatile text may have any length, so token counts can't be compared then.
  const hidesText =
    fresh.allowances?.some((allowance) => /^(ignore|mask) /.test(allowance)) ||
    !jsonEqual(existing.trace.volatile, fresh.trace.volatile);
  const isJudged = fresh.judgements.every(({ key, judge }) =>
    existing.judgements.some((old) => old.key === key && old.judge === judge),
  );
  return (
    fresh.noise === undefined &&
    jsonEqual(verdictsOf(existing), verdictsOf(fresh)) &&
    !againstExisting.some(({ grades }) => grades.some(({ relative, status }) => relative && status === "fail")) &&
    (fresh.trace.coding !== undefined || (isJudged && (hidesText || hasSimilarTokens(existing.trace, fresh.trace)))) &&
    jsonEqual(oldMetadata, newMetadata)
  );
}

function fitsNoise(existing: Baseline, fresh: Baseline, request: WriteRequest): boolean {
  const { trials, againstExisting, ignore, isNamed } = request;
  const { noise } = existing;
  if (!noise || trials.length > noise.trials) return false;
  const idsOf = ({ verdicts }: Baseline): string[] => verdicts.map(({ id }) => id).sort();
  const counts = assertionCounts(againstExisting);
  return (
    jsonEqual(idsOf(existing), idsOf(fresh)) &&
    !(trials.length > 1 && breaksHabit({ baseline: existing, ignore }, trials, isNamed)) &&
    // An assertion that a replay added has no count yet.
    existing.verdicts.every(
      ({ id, passed }) => passed === null || id in noise.assertions || !fresh.noise?.assertions[id],
    ) &&
    countsFit(noise, countOf(againstExisting.map((trial) => trialStatus(trial) === "pass"))) &&
    Object.entries(noise.assertions).every(([id, before]) => !counts[id] || countsFit(before, counts[id]))
  );
}

function countsFit(before: Count, now: Count): boolean {
  // `check` treats a case that never passed as a known failure, so a change to or from 0 passes is always written.
  if ((before.passed === 0) !== (now.passed === 0)) return false;
  return Math.min(exactDropTest([{ before, now }]), exactRiseTest([{ before, now }])) > FIT_LEVEL;
}

/** Hidden reasoning is left out, since its length varies on its own. */
function hasSimilarTokens(before: Trace, after: Trace): boolean {
  const visible = ({ llm_calls: calls }: Trace): number | null =>
    sumKnown(calls.flatMap((call) => [call.prompt_tokens, call.completion_tokens, -(call.reasoning_tokens ?? 0)]));
  const [was, now] = [visible(before), visible(after)];
  if (was === null || now === null) return was === now;
  return Math.abs(now - was) <= was * TOKEN_TOLERANCE || differInLineEnds(before, after);
}
