import { sharedCallMessage, usedCallsOf, wireCallsOf } from "../../capture/tree/shared-calls.js";
import type { StepLog } from "../../capture/tree/step-log.js";
import type { Answer } from "../../capture/volatile/trial-values.js";
import type { Turn } from "../../core/trace.js";
import { asText, fingerprint } from "../../platform/json.js";
import { CachedCalls } from "./cached-calls.js";
import { AskedCalls, CachedReplies } from "./cached-replies.js";

type Watched = { name: string; fail(message: string): void };

/** Finds the trials of a run that used each other's model calls, and makes both an error. */
export class SharedCalls {
  readonly cached: CachedCalls = new CachedCalls();
  readonly #trials = new WeakMap<StepLog, Watched>();
  /** For each suite, this maps the inputs and outputs of trials that called a model to the name of one. */
  readonly #answers = new WeakMap<object, Map<string, string>>();

  readonly #asked = new AskedCalls();
  readonly #replies = new WeakMap<object, CachedReplies>();

  watch(log: StepLog, trial: Watched): void {
    this.#trials.set(log, trial);
  }

  /** Call this as soon as the agent has returned, while the other trial can still be told. */
  check(log: StepLog, suite: object, turns: readonly Turn[], responses: readonly Answer[]): void {
    const trial = this.#trials.get(log);
    const hasCalls = wireCallsOf(log).length > 0;
    const answers = this.#answers.get(suite);
    if (!trial || (!hasCalls && !answers && log.wakers.size === 0)) return;
    const [inputs, outputs] = [turns.map(({ input }) => input), turns.map(({ output }) => output)];
    for (const waker of log.wakers) {
      if (!usedCallsOf(log, waker, inputs, outputs)) continue;
      const other = this.#trials.get(waker);
      const message = sharedCallMessage(trial.name, nameBeside(trial.name, other?.name));
      for (const one of [trial, other]) one?.fail(message);
    }
    log.wakers.clear();

    const replies = this.#replies.get(suite) ?? new CachedReplies();
    const calls = wireCallsOf(log);
    const sources = (): string[] => [
      asText(inputs),
      ...responses.map((response) => response.text()),
      ...log.steps.flatMap((step) => (step.kind === "tool" ? asText(step.call.result) : [])),
      ...log.models.map(({ call }) => call.output_text),
      ...(calls.at(-1)?.input_messages ?? []).flatMap(({ role, content }) => (role === "tool" ? asText(content) : [])),
    ];
    const cachedBy = this.#asked.makerOf(calls, inputs, trial.name) ?? replies.makerOf({ calls, outputs, sources });
    if (cachedBy !== undefined) trial.fail(sharedCallMessage(trial.name, nameBeside(trial.name, cachedBy)));
    replies.add(calls, trial.name);
    this.#replies.set(suite, replies);

    // A short answer from a cache shows only as the same answer to the same input, with no call.
    const key = fingerprint([inputs, outputs]);
    const maker = answers?.get(key);
    if (hasCalls) this.#answers.set(suite, (answers ?? new Map()).set(key, trial.name));
    else if (maker !== undefined && log.models.length === 0)
      trial.fail(sharedCallMessage(trial.name, nameBeside(trial.name, maker)));
  }
}

function nameBeside(own: string, other: string | undefined): string {
  return other === undefined ? "another run" : other === own ? "another of its trials" : other;
}
