import type { Steps } from "../../core/recorder.js";
import type { ToolFailure } from "../../core/tool-calls.js";
import type { HttpCall, LlmCall, Place, Span } from "../../core/trace.js";
import { groupBy } from "../../platform/group-by.js";
import { isObject, jsonEqual } from "../../platform/json.js";
import type { OrderedSteps } from "./order.js";
import {
  type Asked,
  type ListedTool,
  type ModelStep,
  type Scope,
  type SpanScope,
  type Step,
  scopesFrom,
  type ToolScope,
  toolAround,
} from "./step.js";
import { listTools } from "./tool-list.js";
import { numberedWrites, waitedWrites } from "./write-order.js";

/** A span or a tool call, with other steps under it. */
type Parent = SpanScope | ListedTool;

const isSpan = (parent: Parent): parent is SpanScope => "kind" in parent;

/** Makes the trace's lists from ordered steps, and gives each step its place in the tree. */
export function assemble(order: OrderedSteps, failures: readonly ToolFailure[]): Steps {
  return new Tree(order, failures).lists();
}

class Tree {
  readonly #order: OrderedSteps;
  readonly #models: ModelStep[];
  readonly #tools: ListedTool[];
  readonly #toolsAskedBy: Map<ModelStep | undefined, ListedTool[]>;
  readonly #parents = new Map<Step | SpanScope, Parent | undefined>();
  readonly #toolsOfScopes = new Map<ToolScope | Step, ListedTool | undefined>();
  readonly #spans = new Map<SpanScope, Span>();
  readonly #ids = new Map<Parent, string>();

  constructor(order: OrderedSteps, failures: readonly ToolFailure[]) {
    this.#order = order;
    this.#models = order.steps.filter((step) => step.kind === "llm");
    this.#tools = listTools(order.steps, this.#models, failures);
    this.#toolsAskedBy = groupBy(this.#tools, ({ asked }) => asked?.by);
    for (const tool of this.#tools) if (tool.ran) this.#toolsOfScopes.set(tool.ran, tool);
  }

  lists(): Steps {
    const passed: ModelStep[] = [];
    for (const step of this.#order.steps) {
      this.#findParent(step, passed);
      if (step.kind === "llm") passed.push(step);
    }
    if (this.#parents.size > 0) {
      for (const [at, tool] of this.#tools.entries()) this.#ids.set(tool, `tool_calls.${at}`);
      for (const step of this.#order.steps) this.#noteSpans(step);
    }
    const llm_calls: LlmCall[] = [];
    const http_calls: HttpCall[] = [];
    const listed = new Set<HttpCall>();
    const [waited, numbers] = [waitedWrites(this.#order), numberedWrites(this.#order)];
    for (const step of this.#order.steps) {
      if (step.kind === "llm") llm_calls.push(withoutWorkingFields(this.#placed(step.call, step)));
      // Branches that make the same read share one step, which stands where the first of them has it.
      if (step.kind !== "http" || listed.has(step.call)) continue;
      listed.add(step.call);
      const call = this.#placed(step.call, step);
      if (llm_calls.length > 0) call.llm_call = llm_calls.length - 1;
      if (waited.has(step.call)) call.waited = true;
      if (numbers.has(step.call)) call.write_order = numbers.get(step.call);
      http_calls.push(call);
    }
    const tool_calls = this.#tools.map((tool) => {
      const { call, sent = tool.ran } = tool;
      if (!sent || !call.server || call.read) return withPlace(call, this.#placeOfTool(tool));
      // The code decides whether the writes that a model asked for together also go out together.
      if (waited.has(sent.call)) call.waited = true;
      call.write_order = numbers.get(sent.call);
      return withPlace(call, { ...this.#placeOfTool(tool), branch: this.#order.branches.get(sent) });
    });
    const spans = [...this.#spans].map(([scope, span]) =>
      withPlace(span, { parent: this.#idOf(this.#parents.get(scope)), agent: this.#agentIn(scope, true) }),
    );
    return { llm_calls, tool_calls, http_calls, spans };
  }

  #findParent(step: Step, passed: ModelStep[]): void {
    const asked = this.#order.tools.get(step);
    if (!step.scope && !asked) return;
    const scopes = [...scopesFrom(step.scope)];
    let parent: Parent | undefined;
    for (const scope of scopes.toReversed()) {
      if (scope.kind === "tool") parent = this.#toolOfScope(scope, passed, step) ?? parent;
      else {
        if (!this.#parents.has(scope)) this.#parents.set(scope, parent);
        parent = scope;
      }
    }
    const tool = asked && this.#listed(asked);
    // A subagent that has a span of its own hangs under the tool by that span.
    const around = new Set<Scope>(scopesFrom(asked?.by.scope));
    const own = step.kind === "llm" ? scopes.findLast((scope) => !around.has(scope)) : undefined;
    if (tool && own?.kind === "span") this.#parents.set(own, tool);
    else parent = tool ?? parent;
    this.#parents.set(step, parent);
  }

  #listed({ by, at }: Asked): ListedTool | undefined {
    return this.#toolsAskedBy.get(by)?.[at];
  }

  /** A framework names the tool, and the nearest model call that asked for it tells which call it is. */
  #toolOfScope(scope: ToolScope, passed: ModelStep[], step: Step): ListedTool | undefined {
    if (scope.step) return this.#toolsOfScopes.get(scope.step);
    if (this.#toolsOfScopes.has(scope)) return this.#toolsOfScopes.get(scope);
    const asksFor = (by: ModelStep): boolean =>
      by.clock < step.clock && !scope.modelCalls.includes(by.call) && by.call.tool_calls.some(isNamed);
    const isNamed = ({ name }: { name: string }): boolean => name === scope.name;
    const named = (this.#toolsAskedBy.get(passed.findLast(asksFor)) ?? []).filter(
      ({ asked, call }) => asked && isNamed(call),
    );
    const tool = named.find(({ call }) => jsonEqual(call.arguments, scope.arguments)) ?? named[0];
    this.#toolsOfScopes.set(scope, tool);
    return tool;
  }

  /** Lists the spans around a step, outermost first, and stretches them over it. */
  #noteSpans(step: Step): void {
    const start = step.startMs;
    const end = (start ?? 0) + (step.kind === "span" ? 0 : step.call.latency_ms);
    for (const scope of [...scopesFrom(step.scope)].reverse()) {
      if (scope.kind !== "span") continue;
      const span = this.#spans.get(scope) ?? {
        name: scope.name,
        latency_ms: 0,
        ...(scope.error && { error: scope.error }),
      };
      if (!this.#spans.has(scope)) this.#ids.set(scope, `spans.${this.#spans.size}`);
      this.#spans.set(scope, span);
      const until = Math.max(scope.endMs ?? end, (span.start_ms ?? 0) + span.latency_ms);
      const from = Math.min(scope.startMs ?? start ?? until, span.start_ms ?? until);
      if ((scope.startMs ?? start) !== undefined) Object.assign(span, { start_ms: from, latency_ms: until - from });
    }
  }

  #idOf(parent: Parent | undefined): string | undefined {
    return parent && this.#ids.get(parent);
  }

  #placed<Call extends Place>(call: Call, step: Step): Call {
    return withPlace(Object.assign({}, call), this.#placeOf(step));
  }

  #placeOf(step: Step): Place {
    const parent = this.#parents.get(step);
    const isUnseen = !step.position && (step.kind === "http" || (step.kind === "llm" && step.isOnWire));
    return {
      parent: this.#idOf(parent),
      agent: (step.kind === "llm" ? step.call.agent : undefined) ?? this.#agentIn(parent, step.kind === "llm"),
      start_ms: step.startMs,
      branch: this.#order.branches.get(step),
      by_arrival: isUnseen || undefined,
    };
  }

  /** A tool call belongs to the agent that asked for it. If it was not seen running, it starts as that model call ends. */
  #placeOfTool({ asked, ran, host }: ListedTool): Place {
    if (host) return { ...this.#placeOf(host), by_arrival: undefined };
    if (!asked) return ran ? this.#placeOf(ran) : {};
    const { parent, agent, start_ms: start = 0, branch } = this.#placeOf(asked.by);
    const place = { parent, agent, start_ms: ran?.startMs ?? start + asked.by.call.latency_ms, branch };
    // A `span()` around the tool alone names it, where nothing names the model call.
    const own = agent === undefined && ran?.scope && !toolAround(ran.scope) ? this.#placeOf(ran) : undefined;
    return own ? { ...place, parent: own.parent, agent: own.agent } : place;
  }

  /** An agent's name is the path of the spans around it. Inside a tool the path starts anew, or is the tool's name. */
  #agentIn(innermost: Parent | undefined, isModelCall: boolean): string | undefined {
    const spans: SpanScope[] = [];
    let parent = innermost;
    for (; parent && isSpan(parent); parent = this.#parents.get(parent)) spans.unshift(parent);
    const names = spans.filter((span) => !span.isGeneric).map((span) => span.name);
    if (names.length > 0) return names.join("/");
    if (!parent) return spans.at(-1)?.name;
    if (!isModelCall) return this.#placeOfTool(parent).agent;
    const { name, arguments: args } = parent.call;
    return isObject(args) && typeof args.subagent_type === "string" ? args.subagent_type : name;
  }
}

function withoutWorkingFields(copy: LlmCall): LlmCall {
  if (copy.hosted_calls) delete copy.hosted_calls;
  if (copy.choices) delete copy.choices;
  return copy;
}

/** What the user gave by hand stays. */
function withPlace<Call extends Place>(call: Call, place: Place): Call {
  const fields = call as Record<string, unknown>;
  for (const key in place) if (place[key as keyof Place] !== undefined) fields[key] ??= place[key as keyof Place];
  return call;
}
