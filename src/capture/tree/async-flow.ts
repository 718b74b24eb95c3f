// Follows a trial's code through promises and callbacks. Each takes a position in the lane of the code that made it, so
// reading the lanes depth first gives the order that steps would have if every async function ran to its end when called.
import { createHook, executionAsyncResource } from "node:async_hooks";
import { promiseHooks } from "node:v8";
import { noteTimer, noteTimerOfScope } from "./pending-timers.js";
import { type Lane, laneUnder, type Position, precedes, type Scope, type Step } from "./step.js";

/** This is the trial that a flow belongs to. */
export interface FlowOwner {
  readonly turn: number;
  /** The trial's code went on because of something that another trial did. */
  wokenBy(other: FlowOwner, steps: readonly Step[]): void;
}

/**
 * The latest steps that some code has started or waited for. A step is `doubted` if it is older than the promise that
 * told of it, and in a later branch. That branch may only have been the first to start some work that all share.
 */
export type Seen = { readonly owner: FlowOwner; readonly steps: readonly Step[]; readonly doubted: readonly Step[] };

/** The state of one promise or callback, and of the code that runs for it. */
export interface Flow {
  readonly owner: FlowOwner;
  readonly turn: number;
  readonly position: Position | undefined;
  readonly clock: number;
  /** It is made when the code first starts something. */
  lane: Lane | undefined;
  scope: Scope | undefined;
  seen: Seen | undefined;
  /** The promise that this code waits for, until it runs. */
  awaited: Flow | undefined;
  /** What the code that settled this promise had seen. */
  settledBy: Seen | undefined;
  /** The promise of a `Promise.all` has a flow here for each promise that it waits for. */
  joins: Flow[] | undefined;
  handover: Handover | undefined;
}

/** Carries a scope out of a listener, through `hops` async functions, to the code that awaits them. */
type Handover = { scope: Scope; hops: number; clock: number; outer?: Scope };

const FLOW = Symbol("agentprdiff.flow");
type Resource = { [FLOW]?: Flow };

/** These outlive the code that opened them, and run for whoever is at their other end. */
const CONNECTION = /^(?:TCP|TLS|PIPE|UDP|TTY|HTTP2|HTTPINCOMING|JSSTREAM|MESSAGEPORT|WORKER|SIGNAL|FSEVENT)/;
const MAX_SEEN = 8;
const MAX_FORKS = 4;

let clock = 0;
let isHooked = false;

/** Returns the flow of the code that is running, if that is a trial's. */
export function currentFlow(): Flow | undefined {
  const flow = (executionAsyncResource() as Resource)[FLOW];
  if (flow?.awaited) resume(flow, flow.awaited);
  return flow;
}

export function nextClock(): number {
  return ++clock;
}

export function nextPosition(flow: Flow): Position | undefined {
  const { position } = flow;
  if (!flow.lane && position) flow.lane = isLast(position) ? position.lane : laneUnder(position);
  return flow.lane && { lane: flow.lane, index: flow.lane.next++, clock };
}

/** What code starts last is usually the rest of itself. That takes over its lane, so a long loop keeps no chain alive. */
function isLast({ lane, index }: Position): boolean {
  return lane.next === index + 1;
}

type Branch = Pick<Flow, "owner" | "turn" | "scope" | "seen" | "lane">;

/** Runs `work`, and all that it starts, in a flow of its own. Without a lane, its steps have no known cause. */
export function runInFlow<Result>(branch: Branch, work: () => Result): Result {
  if (!isHooked) hook();
  const resource = executionAsyncResource() as Resource;
  const outer = resource[FLOW];
  resource[FLOW] = flowOf(branch, undefined, branch.lane);
  try {
    return work();
  } finally {
    resource[FLOW] = outer;
  }
}

/** Runs code that acts for another process or thread, whose reasons for the order of its requests we can't see. */
export function fromAnotherProcess<Result>(work: () => Result): Result {
  const flow = currentFlow();
  return flow ? runInFlow({ ...flow, lane: undefined, seen: undefined }, work) : work();
}

/** Returns a promise for a listener to return. What its caller's caller starts next then runs inside `scope`. */
export function handOver(scope: Scope, hops: number): Promise<void> {
  const promise = Promise.resolve();
  const flow = (promise as Resource)[FLOW];
  if (flow) flow.handover = { scope, hops, clock: nextClock() };
  return promise;
}

function flowOf({ owner, turn, scope, seen }: Branch, position: Position | undefined, lane?: Lane): Flow {
  return {
    owner,
    turn,
    position,
    clock,
    lane,
    scope,
    seen,
    awaited: undefined,
    settledBy: undefined,
    joins: undefined,
    handover: undefined,
  };
}

function hook(): void {
  isHooked = true;
  watchJoins("all");
  watchJoins("allSettled");
  promiseHooks.createHook({ init: onPromise, settled: onSettled });
  watchTimers();
}

/** Follows callbacks too, and notes the timers of trials, files and hooks. */
export function watchTimers(): void {
  callbacks.enable();
}

const callbacks = createHook({
  init(_id, type, _trigger, resource: Resource) {
    if (type === "PROMISE") return;
    const flow = currentFlow();
    if (!flow && type === "Timeout") noteTimerOfScope(resource as object);
    if (!flow || CONNECTION.test(type)) return;
    resource[FLOW] = flowOf(flow, nextPosition(flow));
    if (type === "Timeout") noteTimer(resource as object, flow.owner);
  },
});

let joining: Flow[] | undefined;

/** The hooks show only the last promise that a join waited for, so they can't tell a join from the rest of one branch. */
function watchJoins(name: "all" | "allSettled"): void {
  const join = Promise[name] as (values: unknown) => Promise<unknown>;
  const methods = {
    [name](values: unknown): Promise<unknown> {
      const outer = joining;
      const joins: Flow[] = [];
      // Any other iterable may run the user's code as it is read.
      joining = Array.isArray(values) ? joins : undefined;
      try {
        const joined = join.call(this, values);
        const flow = (joined as Resource)[FLOW];
        if (flow) flow.joins = joins;
        if (flow?.position && joins.length > 1) noteFork(flow.position, joins);
        return joined;
      } finally {
        joining = outer;
      }
    },
  };
  Reflect.set(Promise, name, methods[name]);
}

/** A lane keeps its latest forks only, since the earlier ones are usually over. */
function noteFork({ lane, index: end }: Position, joins: readonly Flow[]): void {
  const starts = joins.flatMap(({ awaited }) => (awaited?.position?.lane === lane ? awaited.position.index : []));
  if (starts.length > 1)
    lane.forks = [...(lane.forks ?? []), { starts: starts.sort((a, b) => a - b), end }].slice(-MAX_FORKS);
}

/** The handover that each flow has received, and passes to its continuations. */
const received = new WeakMap<Flow, Handover>();
let hasHandovers = false;

function onPromise(promise: Promise<unknown>, parent: Promise<unknown> | undefined): void {
  const maker = currentFlow();
  if (!maker) return;
  const flow = flowOf(maker, nextPosition(maker));
  flow.awaited = (parent as Resource | undefined)?.[FLOW];
  (promise as Resource)[FLOW] = flow;
  if (parent) joining?.push(flow);
  const handover = hasHandovers ? received.get(maker) : undefined;
  if (handover) {
    received.set(flow, handover);
    flow.awaited ??= maker;
  }
}

function onSettled(promise: Promise<unknown>): void {
  const flow = (promise as Resource)[FLOW];
  const settler = flow && currentFlow();
  if (!flow || !settler) return;
  for (const { seen } of flow.joins ?? []) if (seen && seen !== settler.seen) learn(settler, seen, flow.clock);
  flow.joins = undefined;
  flow.settledBy = settler.seen;
  const handover = hasHandovers ? received.get(settler) : undefined;
  if (handover?.hops && flow.clock < handover.clock) flow.handover = { ...handover, hops: handover.hops - 1 };
}

function resume(flow: Flow, { settledBy, handover, clock: madeAt }: Flow): void {
  flow.awaited = undefined;
  if (settledBy && settledBy !== flow.seen) learn(flow, settledBy, madeAt);
  if (handover) {
    hasHandovers = true;
    received.set(flow, { ...handover, outer: flow.scope });
    if (handover.hops === 0) flow.scope = handover.scope;
    return;
  }
  const inherited = hasHandovers ? received.get(flow) : undefined;
  if (inherited?.hops !== 0) return;
  // The scope covers what the awaiting function has started, and not the rest of that function.
  received.delete(flow);
  if (flow.position && isLast(flow.position)) flow.scope = inherited.outer;
}

/** Adds what was seen by the code that settled a promise, which was made at `madeAt`. */
function learn(flow: Flow, told: Seen, madeAt: number): void {
  const all = told.steps.concat(told.doubted);
  if (told.owner !== flow.owner) {
    flow.owner.wokenBy(
      told.owner,
      all.filter((step) => step.clock > madeAt),
    );
    return;
  }
  const { steps = [], doubted = [] } = flow.seen ?? {};
  const fresh = all.filter((step) => !steps.includes(step));
  const isCause = (step: Step): boolean =>
    (step.clock > madeAt && told.steps.includes(step)) || precedes(step.position, flow.position);
  const causes = fresh.filter(isCause);
  const doubts = fresh.filter((step) => !causes.includes(step) && !doubted.includes(step));
  if (causes.length + doubts.length === 0) return;
  flow.seen = { owner: flow.owner, steps: latest(steps.concat(causes)), doubted: latest(doubted.concat(doubts)) };
}

export function addSeen(flow: Flow, step: Step): void {
  const earlier = step.kind === "llm" ? [] : (flow.seen?.steps ?? []);
  flow.seen = { owner: flow.owner, steps: latest([...earlier, step]), doubted: [] };
}

/**
 * Keeps the last few steps, and in any case the last model call. It also keeps the end of the first branch, which tells
 * how far back a join reaches, however early that branch finished.
 */
function latest(steps: Step[]): Step[] {
  steps.sort((a, b) => a.clock - b.clock);
  if (steps.length <= MAX_SEEN) return steps;
  const model = steps.findLast(({ kind }) => kind === "llm");
  const isFollowed = (step: Step, at: number): boolean =>
    steps.some((later, place) => place > at && later.after.includes(step));
  const ends = steps.filter((step, at) => !isFollowed(step, at));
  const first = ends.reduce((best, step) => (precedes(step.position, best.position) ? step : best));
  return steps.filter((step, at) => step === model || step === first || at >= steps.length - MAX_SEEN);
}
