import type { HttpCall, LlmCall, ToolCall } from "../../core/trace.js";
import type { Json } from "../../platform/json.js";

/** A lane is one line of work. Each step or callback that it starts takes its next position. */
export type Lane = { readonly parent: Position | undefined; readonly depth: number; next: number; forks?: Fork[] };

/** These are the indexes in one lane of the promises that a `Promise.all` was given, and of its own. */
export type Fork = { readonly starts: readonly number[]; readonly end: number };

/** `clock` counts the steps that had started when the position was taken. */
export type Position = { readonly lane: Lane; readonly index: number; readonly clock: number };

/** A part of the trial with a name: a `span()`, a framework's agent or a graph's node. */
export interface SpanScope {
  readonly kind: "span";
  readonly name: string;
  readonly parent: Scope | undefined;
  /** Every prebuilt graph has a node of this name, so it doesn't tell agents apart. */
  readonly isGeneric?: boolean;
  /** Only a `span()` knows these. Any other lasts as long as its steps. */
  startMs?: number;
  endMs?: number;
  error?: string;
}

/** A tool call that is running, as instrumentation or a framework tells of it. */
export interface ToolScope {
  readonly kind: "tool";
  readonly name: string;
  readonly parent: Scope | undefined;
  readonly step?: ToolStep;
  readonly arguments?: Json;
  /** The model calls made inside it, whose own tools run inside it too. */
  readonly modelCalls: LlmCall[];
}

export type Scope = SpanScope | ToolScope;

/** What is known of a step as it starts. */
export interface Start {
  /** There is none where we can't see what caused the step, as when another process made it. */
  readonly position: Position | undefined;
  /** The latest steps that its code had started or waited for. */
  readonly after: readonly Step[];
  readonly scope: Scope | undefined;
  readonly clock: number;
  readonly turn: number;
  /** A step that is recorded by hand has none, since it is over by then. */
  readonly startMs: number | undefined;
}

/** `rivals` are model calls that were open at the same time. */
export type ModelStep = Start & { kind: "llm"; call: LlmCall; isOnWire: boolean; rivals: ModelStep[] };
/** `follows` is the model call that the user named for it. */
export type ToolStep = Start & { kind: "tool"; call: ToolCall; isInstrumented: boolean; follows?: ModelStep };
export type Step = ModelStep | ToolStep | (Start & ({ kind: "http"; call: HttpCall } | { kind: "span" }));

/** The tool call number `at` of those that a model call asked for. */
export type Asked = { by: ModelStep; at: number };

/** A tool call of the trace: one that a model asked for, one that was seen running, both, or one that a provider made. */
export type ListedTool = {
  call: ToolCall;
  asked?: Asked;
  ran?: ToolStep;
  host?: ModelStep;
  /** This is the MCP call that was merged into it. */
  sent?: ToolStep;
};

/** Steps in the order of the trace, and the branch of each that ran beside others. */
export type Order = { steps: Step[]; branches: Map<Step, string> };

export function* scopesFrom(innermost: Scope | undefined): Generator<Scope> {
  for (let scope = innermost; scope; scope = scope.parent) yield scope;
}

export function toolAround(innermost: Scope | undefined): ToolScope | undefined {
  for (const scope of scopesFrom(innermost)) if (scope.kind === "tool") return scope;
  return undefined;
}

export function laneUnder(parent: Position | undefined): Lane {
  return { parent, depth: parent ? parent.lane.depth + 1 : 0, next: 0 };
}

/** Tells whether one position comes before another when the lanes are read depth first. */
export function precedes(one: Position | undefined, other: Position | undefined): boolean {
  let [left, right] = [one, other];
  while (left && right && left.lane !== right.lane) {
    if (left.lane.depth > right.lane.depth) left = left.lane.parent;
    else right = right.lane.parent;
  }
  return left !== undefined && right !== undefined && left.index <= right.index;
}
