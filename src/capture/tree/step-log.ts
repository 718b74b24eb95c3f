import type { HttpCall, LlmCall, ToolCall } from "../../core/trace.js";
import { describeError } from "../../platform/errors.js";
import { addSeen, currentFlow, type Flow, type FlowOwner, nextClock, nextPosition, runInFlow } from "./async-flow.js";
import { previousCalls } from "./conversations.js";
import { type Frame, isInGraphTool, runningFrames, watchAiSdkTools } from "./frameworks.js";
import {
  laneUnder,
  type ModelStep,
  type Scope,
  type SpanScope,
  type Start,
  type Step,
  scopesFrom,
  type ToolStep,
  toolAround,
} from "./step.js";

/** A race among more calls than this is still one race, since each is tied to the latest. */
const MAX_RIVALS = 16;

let isWatchingAiSdk = false;

/** Notes each step of one trial as it starts, with its cause and the agents and tools around it. */
export class StepLog implements FlowOwner {
  readonly steps: Step[] = [];
  readonly models: ModelStep[] = [];
  /** These trials made model calls that this one then waited for. */
  readonly wakers = new Set<StepLog>();
  turn = 0;
  #startedAt = performance.now();
  #open: ModelStep[] = [];
  #hasUnseenCause = false;
  #frames: Map<unknown, Scope> | undefined;

  /** Runs one turn of the agent. */
  follow<Result>(work: () => Result): Result {
    if (!isWatchingAiSdk) watchAiSdkTools(scopeOfRunningTrial);
    isWatchingAiSdk = true;
    if (this.turn++ === 0 && this.steps.length === 0) this.#startedAt = performance.now();
    const flow = { owner: this, turn: this.turn, lane: laneUnder(undefined), scope: undefined, seen: undefined };
    return runInFlow(flow, () => {
      const result = work();
      // The engine waits outside the flow, so this notes who settles an answer that the agent didn't await itself.
      if (result instanceof Promise) result.catch(() => {});
      return result;
    });
  }

  wokenBy(other: FlowOwner, steps: readonly Step[]): void {
    if (steps.some((step) => step.kind === "llm" && step.isOnWire)) this.wakers.add(other as StepLog);
  }

  addModelCall(call: LlmCall, isOnWire: boolean): void {
    const step: ModelStep = Object.assign(this.#start(isOnWire), { kind: "llm" as const, call, isOnWire, rivals: [] });
    this.#add(step);
    this.models.push(step);
    if (!isOnWire) return;
    if (!step.position) this.#hasUnseenCause = true;
    for (const scope of scopesFrom(step.scope)) if (scope.kind === "tool") scope.modelCalls.push(call);
    this.#open = this.#open.filter((other) => isOpen(other.call)).slice(-MAX_RIVALS);
    for (const other of this.#open) makeRivals(step, other);
    this.#open.push(step);
  }

  /** Replay answers at once, so only the recording knows that these calls ran side by side. */
  markRacing(calls: readonly LlmCall[]): void {
    const racing = new Set(calls);
    const [first, ...others] = this.models.filter(({ call }) => racing.has(call));
    for (const other of others) makeRivals(first as ModelStep, other);
  }

  addToolCall(call: ToolCall, isInstrumented: boolean): ToolStep {
    const follows = this.models[call.llm_call ?? -1];
    const step = Object.assign(this.#start(isInstrumented), { kind: "tool" as const, call, isInstrumented, follows });
    this.#add(step);
    return step;
  }

  addRequest(call: HttpCall): void {
    this.#add(Object.assign(this.#start(true), { kind: "http" as const, call }));
  }

  lastModelCall(): number {
    const isFollowed = this.#isFollowed() && !this.#hasUnseenCause;
    return (
      (isFollowed ? this.#flow()?.seen?.steps.findLast(({ kind }) => kind === "llm") : this.models.at(-1))?.clock ?? 0
    );
  }

  runTool<Result>(step: ToolStep, work: () => Result): Result {
    return this.#runUnder(step, { kind: "tool", name: step.call.name, step, parent: step.scope, modelCalls: [] }, work);
  }

  runSpan<Result>(name: string, work: () => Result): Result {
    const start = this.#start(true);
    const scope: SpanScope = { kind: "span", name, parent: start.scope, startMs: start.startMs };
    const step: Step = { ...start, kind: "span", scope };
    this.steps.push(step);
    const end = <Value>(value: Value): Value => {
      scope.endMs = this.#elapsedMs();
      return value;
    };
    const fail = (error: unknown): never => {
      scope.error = describeError(error);
      throw end(error);
    };
    return this.#runUnder(step, scope, () => {
      try {
        const result = work();
        // A subclass, such as an SDK's request, keeps its methods and starts no sooner than it would have.
        return (result as object | undefined)?.constructor === Promise
          ? ((result as Promise<unknown>).then(end, fail) as Result)
          : result;
      } catch (error) {
        return fail(error);
      }
    });
  }

  /** Names the tools that a request of the running code may belong to. There are none if it may be the agent's own. */
  runningTools(url = ""): string[] {
    const askedBy = (calls: readonly LlmCall[]): string[] =>
      calls.flatMap((call) => call.tool_calls.map(({ name }) => name));
    // A connection or a child process may outlive the tool that opened it.
    const isFollowed = this.#isFollowed();
    const tool = isFollowed ? toolAround(this.scopeNow()) : undefined;
    if (tool) return [...new Set([tool.name, ...askedBy(tool.modelCalls)])];
    const waiting = [...new Set(askedBy(this.#waitingCalls()))];
    if (isFollowed && isInGraphTool()) return waiting;
    // The agent's own code runs while a tool is waited for too, and may send the same values. So the address must say it.
    const endpoint = URL.canParse(url) ? lettersOf(new URL(url).pathname.split("/").findLast(Boolean) ?? "") : "";
    return waiting.filter((name) => endpoint !== "" && lettersOf(name) === endpoint);
  }

  /** Returns the innermost span or tool around the running code. */
  scopeNow(): Scope | undefined {
    let scope = this.#flow()?.scope;
    const frames = runningFrames();
    if (frames.length === 0) return scope;
    this.#frames ??= new Map();
    const known = this.#frames;
    // A frame that an earlier step has met lies outside those that are new.
    for (const frame of frames.sort((a, b) => Number(known.has(b.key)) - Number(known.has(a.key)))) {
      const met = known.get(frame.key);
      if (met && [...scopesFrom(scope)].includes(met)) continue;
      scope = met ?? scopeOf(frame, scope);
      known.set(frame.key, scope);
    }
    return scope;
  }

  /** These are the model calls that no later one has carried on, in any branch. */
  #waitingCalls(): LlmCall[] {
    const steps = this.models.filter((step) => step.turn === this.turn);
    const answered = new Set(previousCalls(steps).values());
    return steps.filter((step) => !answered.has(step)).map(({ call }) => call);
  }

  #flow(): Flow | undefined {
    const flow = currentFlow();
    return flow?.owner === this ? flow : undefined;
  }

  #isFollowed(): boolean {
    const flow = this.#flow();
    return (flow?.lane ?? flow?.position) !== undefined;
  }

  #elapsedMs(): number {
    return Math.round(performance.now() - this.#startedAt);
  }

  #start(isTimed: boolean): Start {
    const flow = this.#flow();
    return {
      position: flow?.turn === this.turn ? nextPosition(flow) : undefined,
      after: flow?.seen?.steps ?? [],
      scope: this.scopeNow(),
      clock: nextClock(),
      turn: this.turn,
      startMs: isTimed ? this.#elapsedMs() : undefined,
    };
  }

  #add(step: Step): void {
    this.steps.push(step);
    const flow = this.#flow();
    if (flow) addSeen(flow, step);
  }

  #runUnder<Result>({ position, turn }: Step, scope: Scope, work: () => Result): Result {
    const lane = position && laneUnder(position);
    return runInFlow({ owner: this, turn, lane, scope, seen: this.#flow()?.seen }, work);
  }
}

function lettersOf(name: string): string {
  return name.toLowerCase().replace(/[^a-z0-9]/g, "");
}

function scopeOfRunningTrial(): Scope | undefined {
  return (currentFlow()?.owner as StepLog | undefined)?.scopeNow();
}

function scopeOf(frame: Frame, parent: Scope | undefined): Scope {
  return frame.kind === "tool" ? { ...frame, parent, modelCalls: [] } : { ...frame, parent };
}

/** A call gets all these fields at once, when it ends. */
function isOpen(call: LlmCall): boolean {
  const hasReply = call.output_text !== "" || call.tool_calls.length > 0 || call.finish_reason !== undefined;
  return !hasReply && call.error === undefined && call.latency_ms === 0;
}

function makeRivals(one: ModelStep, other: ModelStep): void {
  one.rivals.push(other);
  other.rivals.push(one);
}
