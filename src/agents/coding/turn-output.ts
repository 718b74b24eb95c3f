import { HarnessError } from "../../platform/errors.js";
import type { JsonObject } from "../../platform/json.js";
import type { ProcessResult } from "../../platform/process/run.js";
import { plural } from "../../platform/text.js";
import { outputTail } from "../sandbox/sandbox.js";
import type { AgentSpec } from "./spec.js";
import { timeOf } from "./streams/events.js";
import { ERROR_TYPES, type Failure, Transcript } from "./streams/transcript.js";

/** This holds what an agent did for one input, as read from its stream and its log. */
export class TurnOutput {
  readonly stream = new Transcript();
  readonly log = new Transcript();
  readonly #spec: AgentSpec;
  readonly #maxTurns: number | undefined;
  readonly #readStream: (event: JsonObject) => void;
  readonly #stop = new AbortController();
  #ending: Failure | "asked" | undefined;
  #isDamaged = false;

  constructor(spec: AgentSpec, prompt: string, model: string | undefined, maxTurns: number | undefined) {
    this.#spec = spec;
    this.#maxTurns = maxTurns;
    for (const transcript of [this.stream, this.log]) Object.assign(transcript, { input: prompt, model: model ?? "" });
    this.#readStream = spec.stream.reader(this.stream);
  }

  /** This is aborted when we stop the agent early. Later events are not read, so the trace ends at the cause. */
  get signal(): AbortSignal {
    return this.#stop.signal;
  }

  /** The log has the model calls if it has any, and else the stream does. */
  get calls(): Transcript {
    return this.log.llmCalls.length > 0 ? this.log : this.stream;
  }

  get output(): string {
    return this.#ending ? this.calls.output : this.stream.output || this.log.output;
  }

  /** The stream ended early, and we did not stop it. */
  get isIncomplete(): boolean {
    return !this.stream.finished && !this.#ending;
  }

  /** This says why the agent may have made tool calls that we did not see. */
  get unseenCalls(): string | undefined {
    const { title, unseenSubagent: tool } = this.#spec;
    if (this.calls.toolCalls.some(({ name }) => name === tool))
      return `${title} doesn't report what its subagents do. Give it an allowedTools without '${tool}'`;
    if (this.#isDamaged) return `an event of ${title} was cut short, or is past a limit. Run the case again`;
    return this.isIncomplete ? `the event stream of ${title} ended with no result. Run the case again` : undefined;
  }

  noteDamage(): void {
    this.#isDamaged ||= !this.#ending;
  }

  read(event: JsonObject, readLog?: (event: JsonObject) => void): void {
    if (this.#ending) return;
    if (readLog) this.log.now = timeOf(event) ?? this.log.now;
    else this.stream.now = Date.now();
    (readLog ?? this.#readStream)(event);
    // Some agents would try a refused key for minutes.
    if (this.stream.retrying?.cause === "login" && !this.stream.finished) this.stop(this.stream.retrying);
    else if (this.#hasReachedMaxTurns()) this.stop({ cause: "turns", message: "" });
  }

  stop(why: Failure | "asked"): void {
    this.#ending ??= why;
    this.#stop.abort();
  }

  /** Returns what went wrong, once the agent has ended. A `HarnessError` is not the agent's fault. */
  errorOf(result: ProcessResult, credential: string): Error | undefined {
    if (this.#ending === "asked") return undefined;
    const failure = this.#ending ?? this.stream.failure ?? (this.stream.finished ? undefined : this.stream.retrying);
    if (failure) return this.#errorFor(failure, credential);
    const { title } = this.#spec;
    const how = result.signal ? `was killed by ${result.signal}` : `exited with code ${result.exitCode}`;
    if (this.calls.llmCalls.length === 0) {
      return new HarnessError(`${title} ${how} before its first model call:\n${outputTail(result)}`, {
        stopsRun: true,
      });
    }
    // OpenCode exits with 1 after any error, even one that it recovered from.
    const hasRecovered = result.exitCode === 1 && this.stream.recovered && this.stream.finished;
    if (result.exitCode === 0 || hasRecovered) return undefined;
    return named(ERROR_TYPES.agent, `${title} ${how}${result.stderr.trim() && `:\n${outputTail(result)}`}`);
  }

  #errorFor({ cause, message }: Failure, credential: string): Error {
    const { title } = this.#spec;
    const madeNoCall = this.calls.llmCalls.length === 0;
    if (cause === "login") {
      return new HarnessError(`${title} could not log in: ${message}\nCheck ${credential}.`, { stopsRun: true });
    }
    if (cause === "turns") {
      const turns = this.#maxTurns === undefined ? "its turns" : plural(this.#maxTurns, "turn");
      return named(ERROR_TYPES.turns, `the agent did not finish in ${turns}`);
    }
    if (cause === "agent" && !madeNoCall) return named(ERROR_TYPES.agent, message);
    // A wrong model or URL would fail every trial, but an overloaded server may recover.
    const isBusy = /\b(?:408|429|5\d\d)\b|overloaded|rate.?limit|high demand/i.test(message);
    // Our proxy answers with a 502 for a server that it can't reach.
    const isTransient = isBusy && !message.includes("agentprdiff: cannot reach");
    return new HarnessError(`${title} got no answer from its model: ${message}`, {
      stopsRun: madeNoCall && !isTransient,
    });
  }

  #hasReachedMaxTurns(): boolean {
    if (this.#maxTurns === undefined || this.#spec.limitsTurns) return false;
    const { stepsDone, llmCalls } = this.calls;
    return stepsDone >= this.#maxTurns && (llmCalls.at(-1)?.tool_calls.length ?? 0) > 0;
  }
}

function named(name: string, message: string): Error {
  // Our own stack would say nothing of the agent.
  return Object.assign(new Error(message), { name, stack: undefined });
}
