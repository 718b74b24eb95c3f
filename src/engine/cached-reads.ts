// A cache that cases share makes its read in whichever case comes first, so timing and filters move that read from one
// trace to another. A second run of the case that made it tells this from a change: a warm cache doesn't read again.
import type { RecordedRequest } from "../capture/requests/recorded-request.js";
import { maskSavedRequests } from "../capture/requests/to-recording.js";
import type { StepLog } from "../capture/tree/step-log.js";
import { comparablePair } from "../compare/behaviour.js";
import { areSameRequests, endpointOf, requestName } from "../compare/requests.js";
import { type Baseline, fullName, type Recording } from "../core/baseline.js";
import { expectationOf, type Trial } from "../core/run.js";
import { type HttpCall, type Trace, toolSequenceOf } from "../core/trace.js";
import { asText, jsonEqual } from "../platform/json.js";
import type { PlannedCase } from "./planned-case.js";
import { keysOfRead, type RecordedReads } from "./recorded-reads.js";

type Read = { step: HttpCall; trace: Trace; keys: string[] };
/** A finished trial, and its second run once one has been asked for. */
type Maker = { planned: PlannedCase; trial: Trial; reads: Read[]; secondRun?: Promise<Trial> };
type Running = { planned: PlannedCase; log: StepLog; ended: Promise<unknown> };

export interface TrialRunner {
  isRecord: boolean;
  /** The trial's requests were answered from recordings alone. */
  isReplay: boolean;
  /** Runs a case under replay, with its hooks. */
  replay(planned: PlannedCase, index: number): Promise<Trial>;
}

const isAmong = (reads: readonly Read[], { keys }: Read): boolean =>
  reads.some((other) => other.keys.some((key) => keys.includes(key)));

function readsIn(trace: Trace | undefined): Read[] {
  const steps = trace?.http_calls?.filter(({ read }) => read) ?? [];
  return steps.map((step) => ({ step, trace: trace as Trace, keys: keysOfRead(step, trace?.volatile) }));
}

/** Keeps each cached read with the cases whose baselines have it, whichever case made it in this run. */
export class CachedReads {
  readonly #recorded: RecordedReads;
  readonly #running = new Set<Running>();
  /** For each key of a read, this holds the first trial of each suite that made it. */
  readonly #makers = new Map<string, Maker[]>();
  readonly #ofCases = new Map<PlannedCase, Read[]>();

  constructor(recorded: RecordedReads) {
    this.#recorded = recorded;
  }

  /** Waits for a trial, and returns it as it would be if the caches had been filled as its baseline has it. */
  async follow(planned: PlannedCase, log: StepLog, pending: Promise<Trial>, runner: TrialRunner): Promise<Trial> {
    const ended = pending.then((trial) => this.#note(planned, trial, runner));
    const running = { planned, log, ended: ended.catch(() => {}) };
    this.#running.add(running);
    const own = await ended.finally(() => this.#running.delete(running));
    if (own.trial.fault) return own.trial;
    const baseline = planned.run.replayed_baseline ?? expectationOf(planned.run);
    const stored = readsIn(baseline?.trace);
    const result = await this.#withoutOthersReads(own, baseline, stored, runner);
    return result.replay?.miss ? result : this.#withOwnReads(own, result, stored, runner);
  }

  #note(planned: PlannedCase, trial: Trial, { isRecord }: TrialRunner): Maker {
    const maker = { planned, trial, reads: readsIn(trial.trace).filter(({ step }) => !step.shared) };
    if (trial.fault) return maker;
    for (const key of maker.reads.flatMap(({ keys }) => keys)) {
      const known = this.#makers.get(key) ?? [];
      if (!known.some((one) => one.planned.suite === planned.suite)) this.#makers.set(key, [...known, maker]);
    }
    if (isRecord && planned.run.rules.repeats > 1)
      this.#ofCases.set(planned, [...(this.#ofCases.get(planned) ?? []), ...maker.reads]);
    return maker;
  }

  /** Marks as shared the reads that the trial made to fill a cache for the cases that have them. */
  async #withoutOthersReads(own: Maker, baseline: Baseline | undefined, stored: Read[], runner: TrialRunner) {
    const { planned, trial } = own;
    if (!baseline?.trace.http_calls) return trial;
    const compared = keysOf(stored.filter(({ step }) => !step.shared));
    const extra = own.reads.filter(({ keys }) => !keys.some((key) => compared.has(key)));
    if (extra.length === 0 || areSameRequests(...comparablePair(baseline, trial.trace, planned.run.ignore)))
      return trial;
    let result = trial;
    for (const read of extra) {
      const isRecorded = runner.isReplay || this.#recorded.isHeldByAny(read.keys);
      if (isAmong(stored, read) || (isRecorded && (await isCached(own, read, runner)))) {
        result = withShared(result, read);
        if (isRecorded && !this.#recorded.isHeldBy(planned.run, read.keys)) result = withoutEntry(result, read);
        if (!isAmong(stored, read)) result = { ...result, notes: [...(result.notes ?? []), noteOn(planned, read)] };
      } else if (runner.isReplay) {
        // The second run borrowed nothing, so it shows the read as the miss that it is.
        const second = await own.secondRun;
        if (second && hasMissed(second, read)) return second;
      }
    }
    return result;
  }

  /** Puts back the reads that a cache spared the trial. They are its baseline's, or those of its case's other trials. */
  async #withOwnReads(own: Maker, trial: Trial, stored: Read[], runner: TrialRunner): Promise<Trial> {
    const { planned } = own;
    const made = keysOf(readsIn(trial.trace));
    const isLacking = ({ keys }: Read): boolean => !keys.some((key) => made.has(key));
    await this.#waitForMakers(own, stored.filter(isLacking));
    const isNew = (read: Read): boolean =>
      isLacking(read) && (stored.length === 0 || !(isAmong(stored, read) || this.#recorded.isHeldByAny(read.keys)));
    let result = trial;
    for (const read of [...stored, ...(this.#ofCases.get(planned) ?? []).filter(isNew)]) {
      const maker = isLacking(read) ? this.#makerOf(read, planned) : undefined;
      if (!maker || !(read.step.shared || (await isCached(maker, read, runner)))) continue;
      for (const key of read.keys) made.add(key);
      result = withStep(result, read);
      if (!stored.includes(read) || this.#recorded.isHeldBy(planned.run, read.keys))
        result = withEntry(result, entriesOf(maker, read, planned));
    }
    return result;
  }

  /** The trial that filled a cache may end after those that used it. */
  async #waitForMakers({ planned, reads }: Maker, lacking: readonly Read[]): Promise<void> {
    const hasSiblings = this.#ofCases.has(planned);
    if (lacking.length === 0 && !hasSiblings) return;
    const [wanted, made] = [lacking, reads].map((some) => new Set(some.map(({ step }) => endpointOf(step))));
    const mayBeMaker = ({ planned: other, log }: Running): boolean =>
      log.steps.some((step) => {
        const endpoint = step.kind === "http" && step.call.read ? endpointOf(step.call) : undefined;
        return endpoint && (wanted?.has(endpoint) || (hasSiblings && other === planned && !made?.has(endpoint)));
      });
    await Promise.all([...this.#running].filter(mayBeMaker).map(({ ended }) => ended));
  }

  /** Another suite's case can't run again once its `afterAll` may have taken down what it needs. */
  #makerOf({ keys }: Read, { suite }: PlannedCase): Maker | undefined {
    const makers = keys.flatMap((key) => this.#makers.get(key) ?? []);
    return makers.find((one) => one.planned.suite === suite) ?? makers.find((one) => !one.planned.suite.afterAll);
  }
}

function keysOf(reads: readonly Read[]): Set<string> {
  return new Set(reads.flatMap(({ keys }) => keys));
}

/** Says whether the maker's second run got past a read without making it. */
async function isCached(maker: Maker, wanted: Read, runner: TrialRunner): Promise<boolean> {
  const { planned, trial } = maker;
  // To send a write twice is worse than to show a cache's read as a difference.
  if (planned.realEffects?.has("listed write")) return false;
  const recording = runner.isReplay ? planned.recording : (trial.recording ?? planned.recording);
  maker.secondRun ??= runner.replay({ ...planned, graders: [], recording, borrowsNoReads: true }, trial.index);
  const second = await maker.secondRun;
  const read = maker.reads.find((one) => isAmong([one], wanted)) as Read;
  if (second.fault || hasMissed(second, read) || isAmong(readsIn(second.trace), read)) return false;
  // An agent that keeps state may go another way the second time, after its next model call.
  const hasGoneOn = (second.replay?.replayed_calls ?? 0) > (read.step.llm_call ?? -1) + 1;
  return hasGoneOn || second.trace.error === trial.trace.error;
}

function hasMissed({ replay }: Trial, { step }: Read): boolean {
  const [method = "", url] = replay?.miss?.requested.split(/\s/, 2) ?? [];
  return url !== undefined && endpointOf({ method, url }) === endpointOf(step);
}

function noteOn({ run }: PlannedCase, { step }: Read): string {
  return `${fullName(run)} made ${requestName(step)} to fill a cache that cases share, so that read was not compared.`;
}

function withShared(trial: Trial, { step }: Read): Trial {
  const http_calls = trial.trace.http_calls?.map((one) => (one === step ? { ...one, shared: true as const } : one));
  return { ...trial, trace: { ...trial.trace, http_calls } };
}

/** On another path the read has no place, and the case may no longer need it, so it is not compared. */
function withStep(trial: Trial, { step, trace: from }: Read): Trial {
  const trace = { ...trial.trace };
  const calls = trace.http_calls ?? [];
  const isSamePath =
    from.llm_calls.length === trace.llm_calls.length && jsonEqual(toolSequenceOf(from), toolSequenceOf(trace));
  const { method, url, body, status, latency_ms, read } = step;
  const at = isSamePath ? (from.http_calls?.indexOf(step) as number) : calls.length;
  trace.http_calls = calls.toSpliced(
    at,
    0,
    isSamePath ? step : { method, url, body, status, latency_ms, read, shared: true },
  );
  trace.turns &&= trace.turns.map((turn, number) =>
    isSamePath && at < (from.turns?.[number]?.http_calls ?? 0)
      ? { ...turn, http_calls: (turn.http_calls ?? 0) + 1 }
      : turn,
  );
  const isKnown = (value: string): boolean => trace.volatile?.some((one) => one.value === value) ?? false;
  const values = from.volatile?.filter(({ value }) => asText([url, body]).includes(value) && !isKnown(value)) ?? [];
  if (values.length > 0) trace.volatile = [...(trace.volatile ?? []), ...values];
  return { ...trial, trace };
}

const entriesIn = (recording: Recording | undefined): RecordedRequest[] =>
  (recording?.http_calls ?? []) as RecordedRequest[];

function isSameRead(keys: readonly string[], entry: RecordedRequest): boolean {
  return entry.read === true && keysOfRead(entry, entry.volatile).some((key) => keys.includes(key));
}

/** The case must replay alone, so its recording takes the response that the maker got. */
function entriesOf({ trial }: Maker, { keys }: Read, { suite }: PlannedCase): RecordedRequest[] {
  const entries = entriesIn(trial.recording).filter((one) => isSameRead(keys, one));
  const placeless = entries.map(({ place: _place, in_tool: _tool, ...entry }) => entry);
  return maskSavedRequests(placeless, suite.mask ?? []);
}

function withEntry(trial: Trial, entries: RecordedRequest[]): Trial {
  if (entries.length === 0) return trial;
  const http_calls = [...entries, ...entriesIn(trial.recording)];
  return { ...trial, recording: { llm_calls: [], tool_calls: [], ...trial.recording, http_calls } as Recording };
}

/** A trial with nothing else to record has no recording, as when it doesn't fill the cache. */
function withoutEntry(trial: Trial, { keys }: Read): Trial {
  const http_calls = entriesIn(trial.recording).filter((one) => !isSameRead(keys, one));
  const recording = { ...trial.recording, http_calls } as Recording;
  const isEmpty = Object.values(recording).every((part) => !Array.isArray(part) || part.length === 0);
  return { ...trial, recording: isEmpty ? undefined : recording };
}
