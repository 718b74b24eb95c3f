import { admitLoadedAddons } from "../../capture/children/addons.js";
import { watchReplacedFetch } from "../../capture/clients/replaced-fetch.js";
import { noteStubReplies } from "../../capture/clients/stub-replies.js";
import { type ActiveTrial, trialContext } from "../../capture/current-trial.js";
import type { StepLog } from "../../capture/tree/step-log.js";
import type { AgentSession, PastTurn } from "../../core/agent.js";
import { expectationOf } from "../../core/run.js";
import type { Turn } from "../../core/trace.js";
import type { ReplayMode } from "../../core/transport.js";
import { HarnessError, isHarnessError, messageOf } from "../../platform/errors.js";
import { type Json, jsonEqual, MAX_DEPTH, toJsonValue } from "../../platform/json.js";
import { rounded } from "../../platform/long-numbers.js";
import type { Clock } from "../clock.js";
import type { PlannedCase } from "../planned-case.js";
import type { JudgeLedger } from "./judging.js";

interface Conversation {
  planned: PlannedCase;
  mode: ReplayMode;
  session: AgentSession;
  trial: ActiveTrial;
  log: StepLog;
  clock: Clock;
  ledger: JudgeLedger;
  /** This list grows turn by turn, so that a crash keeps the earlier ones. */
  turns: Turn[];
  /** Returns the turns so far, masked. */
  maskedTurns(): Turn[];
}

/** Sends a case's inputs to its agent, one for each turn. */
export async function converse(conversation: Conversation): Promise<void> {
  const { planned, session, trial, turns } = conversation;
  const { inputs, user, isConversation } = planned;
  while (turns.length < (user?.maxTurns ?? inputs.length)) {
    const scripted = turns.length < inputs.length;
    const input = scripted ? copyOf(inputs[turns.length]) : await nextFromUser(conversation);
    if (!scripted && input === undefined) return;
    const history = turns.map((turn): PastTurn => structuredClone({ input: turn.input, output: rounded(turn.output) }));
    const { recorder } = trial;
    const turn: Turn = { input: toJsonValue(input), output: null, llm_calls: 0, tool_calls: 0 };
    const countCalls = (): void => {
      turn.llm_calls = recorder.llmCalls.length;
      if (!isConversation) return;
      turn.tool_calls = recorder.toolCalls().length;
      const requests = recorder.httpCalls().length;
      if (requests > 0) turn.http_calls = requests;
    };
    countCalls();
    // The turn is added before it is answered, so that masks know its input even if the agent throws.
    turns.push(turn);
    watchReplacedFetch();
    const { kind, replayable } = planned.agent;
    if (kind === "function" || (kind === "http" && replayable)) trialContext.run(trial, admitLoadedAddons);
    const output = await trialContext.run(trial, () => conversation.log.follow(() => session.send(input, history)));
    if (trial.wasCutShort()) return;
    turn.output = toJsonValue(output);
    await noteStubReplies(recorder);
    countCalls();
  }
}

/** Each trial gets its own plain data. Functions and class instances, which a clone would break, are shared. */
function copyOf(value: unknown, copies?: Map<unknown, unknown>, depth = 0): unknown {
  if (typeof value !== "object" || value === null || depth > MAX_DEPTH) return value;
  copies ??= new Map();
  if (copies.has(value)) return copies.get(value);
  if (value instanceof Date) return new Date(value);
  if (value instanceof Uint8Array) return Uint8Array.prototype.slice.call(value);
  if (value instanceof Set) return new Set([...value].map((item) => copyOf(item, copies, depth + 1)));
  if (value instanceof Map) return new Map([...value].map(([key, item]) => [key, copyOf(item, copies, depth + 1)]));
  if (!Array.isArray(value) && ![Object.prototype, null].includes(Object.getPrototypeOf(value))) return value;
  const copy = (Array.isArray(value) ? [...value] : { ...value }) as Record<string, unknown>;
  copies.set(value, copy);
  for (const key of Object.keys(copy)) copy[key] = copyOf(copy[key], copies, depth + 1);
  return copy;
}

async function nextFromUser(conversation: Conversation): Promise<Json | undefined> {
  const { planned, mode, trial, clock, ledger, maskedTurns } = conversation;
  const soFar = maskedTurns();
  const recorded = (planned.run.replayed_baseline ?? expectationOf(planned.run))?.trace;
  const isSameUser = recorded !== undefined && recorded.simulated_user === planned.user?.signature;
  if (mode === "replay" && !isSameUser) {
    throw new HarnessError(
      "its simulated user is not the recorded one, so it can't be replayed. Record the case again.",
    );
  }
  const isOnScript = (): boolean => soFar.every((turn, at) => jsonEqual(turn.output, recorded?.turns?.[at]?.output));
  if (mode === "replay" || (mode === "replay-or-live" && isSameUser && trial.channel.isReplaying() && isOnScript())) {
    return recorded?.turns?.[soFar.length]?.input;
  }
  try {
    return await clock.pausedFor(planned.user?.next(soFar, ledger, trial.signal) ?? Promise.resolve(undefined));
  } catch (error) {
    throw isHarnessError(error)
      ? error
      : new HarnessError(`the simulated user failed: ${messageOf(error)}`, { cause: error });
  }
}
