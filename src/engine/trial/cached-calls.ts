// A short reply from a cache, or one that the code took apart, can't be found in the trial that used it. All that shows
// is that it lacks a model call which another trial made. A second run of that one tells: a warm cache doesn't ask again.
import { wireCallsOf } from "../../capture/tree/shared-calls.js";
import type { StepLog } from "../../capture/tree/step-log.js";
import { fullName } from "../../core/baseline.js";
import type { Trial } from "../../core/run.js";
import type { Suite } from "../../core/suite.js";
import type { LlmCall, Trace } from "../../core/trace.js";
import { groupBy } from "../../platform/group-by.js";
import { asText, canonicalJson, jsonEqual, toJsonValue } from "../../platform/json.js";
import { leavesOf } from "../../redact/trace-content.js";
import { withoutVolatile } from "../../redact/volatile-trace.js";
import type { PlannedCase } from "../planned-case.js";

/** Instructions often end in a case's own data, so only their start tells what a call is for. */
const TELLING_START = 24;
const SHORTEST_INPUT = 3;
/** These limits keep the cost of a large suite in proportion to its size. */
const [MOST_PURPOSES, MOST_MAKERS] = [16, 32];

type Openings = Map<string, LlmCall[]>;
type Maker = { planned: PlannedCase; trial: Trial; openings: Openings };
type Purpose = { makers: Maker[]; isCached?: Promise<boolean> };
type Running = { planned: PlannedCase; log: StepLog; ended: Promise<unknown> };
type Replay = (planned: PlannedCase, trial: Trial) => Promise<Trial> | undefined;

/** Groups the calls that begin a conversation by what they are for. */
function openingsOf(calls: readonly LlmCall[]): Openings {
  const openings = calls.filter((call) => !call.error && !call.input_messages.some(({ role }) => role === "tool"));
  return groupBy(openings, ({ input_messages: prompt, tools }) => {
    const instructions = prompt.find(({ role }) => role === "system" || role === "developer")?.content;
    return canonicalJson([asText(instructions ?? "").slice(0, TELLING_START), tools?.length ?? 0]);
  });
}

/** Finds the trials that may have had a model's answer from a cache, and makes them an error. */
export class CachedCalls {
  readonly #running = new Set<Running>();
  readonly #purposes = new WeakMap<Suite, Map<string, Purpose>>();

  async follow(planned: PlannedCase, log: StepLog, pending: Promise<Trial>, replay: Replay): Promise<Trial> {
    const ended = pending.then((trial) => this.#note(planned, trial, log));
    const running = { planned, log, ended: ended.catch(() => {}) };
    this.#running.add(running);
    const own = await ended.finally(() => this.#running.delete(running));
    const { trial } = own;
    if (trial.fault || trial.replay?.miss || trial.trace.error !== null) return trial;
    // The trial that filled a cache may end after those that used it.
    const mayBeMaker = ({ planned: other, log }: Running): boolean =>
      other.suite === planned.suite &&
      [...openingsOf(wireCallsOf(log))].some(([purpose, calls]) => mayHaveUsed(own, purpose, calls, other));
    await Promise.all([...this.#running].filter(mayBeMaker).map(({ ended }) => ended));
    for (const [key, purpose] of this.#purposes.get(planned.suite) ?? []) {
      const maker = purpose.makers.find((one) => mayHaveUsed(own, key, one.openings.get(key) ?? [], one.planned));
      if (maker && (await (purpose.isCached ??= isCached(maker, key, replay))))
        return { ...trial, fault: { message: messageOn(planned, maker.planned) } };
    }
    return trial;
  }

  #note(planned: PlannedCase, trial: Trial, log: StepLog): Maker {
    const maker = { planned, trial, openings: openingsOf(wireCallsOf(log).length > 0 ? trial.trace.llm_calls : []) };
    const purposes = this.#purposes.get(planned.suite) ?? new Map<string, Purpose>();
    this.#purposes.set(planned.suite, purposes);
    for (const key of trial.fault || trial.replay?.miss ? [] : maker.openings.keys()) {
      const purpose = purposes.get(key) ?? { makers: [] };
      if (purposes.size < MOST_PURPOSES) purposes.set(key, purpose);
      if (purpose.makers.push(maker) > MOST_MAKERS) purpose.makers.splice(1, 1);
    }
    return maker;
  }
}

/** An answer to another input is of no use to a trial, unless the trial shows that very answer. */
function mayHaveUsed({ planned, trial }: Maker, purpose: string, calls: LlmCall[], maker: PlannedCase): boolean {
  const own = openingsOf(trial.trace.llm_calls).get(purpose) ?? [];
  if (own.length >= calls.length) return false;
  const inputsOf = ({ inputs }: PlannedCase): string[] => leavesOf(toJsonValue(inputs)).map((one) => one.toLowerCase());
  const given = inputsOf(planned).join("\n");
  const others = inputsOf(maker).filter((text) => text.length >= SHORTEST_INPUT && !given.includes(text));
  const shown = leavesOf([trial.trace.output, trial.trace.tool_calls.map((call) => call.arguments)]);
  return calls.some(({ input_messages: prompt, output_text: reply }) => {
    const asked = leavesOf(prompt.map(({ content }) => content ?? ""))
      .join("\n")
      .toLowerCase();
    return !others.some((text) => asked.includes(text)) || shown.some((text) => text !== "" && text === reply.trim());
  });
}

/** An agent that keeps state may also skip a call the second time, and then gives another output. */
async function isCached({ planned, trial, openings }: Maker, purpose: string, replay: Replay): Promise<boolean> {
  const second = await replay(planned, trial);
  if (!second || second.replay?.miss) return false;
  const endOf = (trace: Trace) => [withoutVolatile(trace).output, trace.error];
  const made = openingsOf(second.trace.llm_calls).get(purpose)?.length ?? 0;
  return made < (openings.get(purpose)?.length ?? 0) && jsonEqual(endOf(second.trace), endOf(trial.trace));
}

function messageOn(user: PlannedCase, maker: PlannedCase): string {
  const other = user === maker ? "another of its trials" : fullName(maker.run);
  return (
    `${fullName(user.run)} lacks a model call whose answer ${other} put into a cache, so its trace can't be trusted ` +
    "or replayed alone. Create the cache inside the agent, or reset it in beforeEach and run with --concurrency 1."
  );
}
