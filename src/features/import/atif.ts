// The Agent Trajectory Interchange Format, versions 1.x.
import { dirname, resolve } from "node:path";
import { requestedToolCall } from "../../core/tool-calls.js";
import { type LlmCall, llmCall, roundUsd, type ToolCall, toolCall, totalsOf, UNKNOWN_MODEL } from "../../core/trace.js";
import { isObject, type Json, type JsonObject } from "../../platform/json.js";
import { countOf, objectOf, objectsOf, stringOf } from "../../platform/json-fields.js";
import { conversation, joinInputs, type TurnStart } from "./conversation.js";
import {
  incomplete,
  isoTime,
  type Origin,
  type Parsed,
  type ReadResult,
  requireKnown,
  requireWithinLimit,
  tryRead,
  UnusableTraceError,
  withZone,
} from "./imported.js";
import { textOf } from "./messages.js";

export interface Trajectory extends Origin {
  root: JsonObject;
}

export function isAtif(value: Json): value is JsonObject {
  return isObject(value) && /^ATIF-/i.test(stringOf(value.schema_version));
}

/** A trajectory that continues another of these, or is its subagent, becomes part of that one. */
export function* readTrajectories(trajectories: readonly Trajectory[]): Generator<ReadResult> {
  const byPath = new Map(trajectories.map((one) => [resolve(one.file), one]));
  const linked = (from: Trajectory, path: Json | undefined): Trajectory | undefined =>
    typeof path === "string" ? byPath.get(resolve(dirname(from.file), path)) : undefined;
  const isLinked = new Set(
    trajectories.flatMap((one) => {
      const subagents = objectsOf(one.root.steps).flatMap(subagentRefs);
      const paths = [one.root.continued_trajectory_ref, ...subagents.map((ref) => ref.trajectory_path)];
      return paths.map((path) => linked(one, path));
    }),
  );
  const read = new Set<Trajectory>();
  // Linked trajectories come last. One that is still unread by then is in a cycle, or its parent was left out.
  const ordered = trajectories.toSorted((a, b) => Number(isLinked.has(a)) - Number(isLinked.has(b)));
  for (const one of ordered) {
    if (!read.has(one)) yield tryRead({ file: one.file, part: one.part }, () => new Reader(linked, read).read(one));
  }
}

function subagentRefs(step: JsonObject): JsonObject[] {
  return resultsOf(step).flatMap((result) => objectsOf(result.subagent_trajectory_ref));
}

function resultsOf(step: JsonObject): JsonObject[] {
  return objectsOf(objectOf(step.observation).results);
}

/** Content is text or a list of parts. A list of only text parts is joined into one text. */
function contentOf(content: Json | undefined): Json {
  const isText = Array.isArray(content) && objectsOf(content).every(({ type }) => type === "text");
  return isText ? textOf(content) : (content ?? null);
}

type Linked = (from: Trajectory, path: Json | undefined) => Trajectory | undefined;

class Reader {
  readonly #linked: Linked;
  readonly #read: Set<Trajectory>;
  readonly #calls: LlmCall[] = [];
  readonly #tools: ToolCall[] = [];
  readonly #turnStarts: TurnStart[] = [];
  readonly #notes = new Set<string>();
  readonly #times: number[] = [];
  #unanswered: Json[] = [];
  #steps = 0;
  #declaredTokens: number | undefined;

  constructor(linked: Linked, read: Set<Trajectory>) {
    this.#linked = linked;
    this.#read = read;
  }

  read(first: Trajectory): Parsed {
    this.#readChain(first, true);
    if (this.#calls.length + this.#tools.length === 0) throw incomplete("it has no step that the agent took");
    const counted = totalsOf(this.#calls).total_prompt_tokens;
    if (counted !== null && this.#declaredTokens !== undefined && this.#declaredTokens > counted) {
      this.#notes.add(
        `final_metrics has ${this.#declaredTokens} prompt tokens; the baseline has its steps' ${counted}`,
      );
    }
    const [start = 0, end = 0] = [this.#times[0], this.#times.at(-1)];
    const trace = {
      ...conversation(this.#turnStarts, this.#calls, this.#tools),
      total_latency_ms: Math.max(0, end - start),
      created_at: isoTime(start),
    };
    return { format: "atif", trace, notes: [...this.#notes] };
  }

  #readChain(first: Trajectory, isMain: boolean): void {
    for (let one: Trajectory | undefined = first; one && !this.#read.has(one); ) {
      this.#read.add(one);
      this.#readSteps(one, isMain);
      if (isMain) this.#declaredTokens = countOf(objectOf(one.root.final_metrics).total_prompt_tokens);
      const next: string = stringOf(one.root.continued_trajectory_ref);
      one = next ? this.#linked(one, next) : undefined;
      if (next && !one) this.#notes.add(`it continues in ${next}: name both files to import the whole run`);
    }
  }

  #readSteps(trajectory: Trajectory, isMain: boolean): void {
    const { schema_version: version, steps, agent } = trajectory.root;
    if (version !== undefined && !/^ATIF-v1(\.|$)/i.test(stringOf(version))) {
      throw new UnusableTraceError(`its schema_version is ${JSON.stringify(version)}, and only ATIF-v1 can be read`);
    }
    requireWithinLimit((this.#steps += objectsOf(steps).length), "steps");
    const embedded = objectsOf(trajectory.root.subagent_trajectories).map((root) => ({ file: trajectory.file, root }));
    for (const step of objectsOf(steps)) {
      const source = stringOf(step.source).trim().toLowerCase();
      requireKnown("a step's source", source, ["system", "user", "agent"]);
      const isCopied = step.is_copied_context === true;
      // When a continuation is imported alone, its task is only among the copied steps.
      const isTask = this.#turnStarts.length === 0 && this.#unanswered.length === 0;
      if (isMain && source === "user" && (!isCopied || isTask)) this.#unanswered.push(contentOf(step.message));
      if (isCopied) continue;
      const time = Date.parse(withZone(stringOf(step.timestamp)));
      if (isMain && time > 0) this.#times.push(time);
      if (source === "agent") {
        if (isMain) this.#addToTurn(step);
        this.#addCalls(step, stringOf(step.model_name) || stringOf(objectOf(agent).model_name), isoTime(time));
      }
      for (const ref of subagentRefs(step)) {
        const isMeant = ({ root }: Trajectory): boolean => root.trajectory_id === ref.trajectory_id;
        const subagent = (ref.trajectory_id && embedded.find(isMeant)) || this.#linked(trajectory, ref.trajectory_path);
        if (subagent) this.#readChain(subagent, false);
        else this.#notes.add("the steps of subagents are in files that were not named, and are not counted");
      }
    }
    for (const subagent of embedded) this.#readChain(subagent, false);
  }

  #addToTurn(step: JsonObject): void {
    if (this.#unanswered.length > 0 || this.#turnStarts.length === 0) {
      this.#turnStarts.push({ input: joinInputs(this.#unanswered), at: this.#calls.length });
      this.#unanswered = [];
    }
    (this.#turnStarts.at(-1) as TurnStart).output = textOf(step.message) || undefined;
  }

  /** A step's metrics are those of all its model calls together, so the last of them carries the whole. */
  #addCalls(step: JsonObject, modelName: string, timestamp: string): void {
    const model = modelName || UNKNOWN_MODEL;
    const count = Math.floor(countOf(step.llm_call_count) ?? 1);
    requireWithinLimit(this.#calls.length + count, "model calls");
    const asked = objectsOf(step.tool_calls).map((call) =>
      requestedToolCall(stringOf(call.tool_call_id) || null, stringOf(call.function_name), call.arguments),
    );
    requireWithinLimit(this.#tools.length + asked.length, "tool calls");
    for (let more = count; more > 1; more--) {
      this.#calls.push(llmCall({ model, prompt_tokens: 0, completion_tokens: 0, cost_usd: 0, timestamp }));
    }
    if (count > 0) {
      const said = { output_text: textOf(step.message), reasoning: stringOf(step.reasoning_content) || undefined };
      this.#calls.push(llmCall({ model, ...said, tool_calls: asked, ...usageOf(objectOf(step.metrics)), timestamp }));
    }
    const results = resultsOf(step);
    const llm_call = this.#calls.length > 0 ? this.#calls.length - 1 : undefined;
    const isInOrder = results.length === asked.length && results.every((result) => !result.source_call_id);
    for (const [at, { id, name, arguments: args, invalid_arguments }] of asked.entries()) {
      const result = isInOrder ? results[at] : results.find((one) => id !== null && one.source_call_id === id);
      this.#tools.push(
        toolCall({ name, arguments: args, result: contentOf(result?.content), invalid_arguments, llm_call }),
      );
    }
  }
}

function usageOf(metrics: JsonObject): Partial<LlmCall> {
  const cost = countOf(metrics.cost_usd);
  const extra = objectOf(metrics.extra);
  return {
    prompt_tokens: countOf(metrics.prompt_tokens),
    completion_tokens: countOf(metrics.completion_tokens),
    cached_tokens: countOf(metrics.cached_tokens) || undefined,
    cache_write_tokens: countOf(extra.cache_creation_input_tokens) || undefined,
    reasoning_tokens: countOf(extra.reasoning_tokens) || undefined,
    cost_usd: cost === undefined ? undefined : roundUsd(cost),
  };
}
