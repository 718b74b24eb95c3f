// Finds what the user said among the prompts of a trace's model calls.

import type { LlmCall, Message } from "../../../core/trace.js";
import { type Json, jsonEqual, parseEmbeddedJson } from "../../../platform/json.js";
import { joinInputs, type TurnStart } from "../conversation.js";
import { textOf } from "../messages.js";
import { promptOf, replyOf } from "./content.js";
import { firstOf, type Span } from "./spans.js";

export interface PlacedCall {
  call: LlmCall;
  /** This is the outermost agent or chain span around the call. */
  agent: Span | undefined;
}

/** Lists the turns in a prompt, each with its answer if it got one. */
function turnsIn(prompt: readonly Message[]): Omit<TurnStart, "at">[] {
  const turns: { said: Json[]; output?: Json }[] = [];
  for (const { role, content = "" } of prompt) {
    const last = turns.at(-1);
    if (role === "assistant" && last) last.output = textOf(content);
    else if (role === "user" && last && last.output === undefined) last.said.push(content);
    else if (role === "user") turns.push({ said: [content] });
  }
  return turns.map(({ said, output }) => ({ input: joinInputs(said), output }));
}

/** Reads an agent span's input or output. JSON there is mostly a framework's state, so callers prefer the messages. */
function ownValue(agent: Span | undefined, key: string): { plain?: Json; structured?: Json } {
  const value = agent && firstOf(agent.attributes, key);
  const structured = typeof value === "string" ? parseEmbeddedJson(value) : value;
  return structured === undefined ? { plain: value } : { structured };
}

/**
 * The first call's prompt may hold earlier turns, whose calls are in other traces. After it, a new turn needs a new
 * user message and another run of the agent, since some agents hand their tools' results back as the user's words.
 */
export function turnStartsOf(placed: readonly PlacedCall[], firstAgent: Span | undefined): TurnStart[] {
  const [first] = placed;
  const prompt = first?.call.input_messages.length
    ? first.call.input_messages
    : promptOf(firstAgent ? [firstAgent] : []);
  const turnStarts: TurnStart[] = turnsIn(prompt).map((turn) => ({ ...turn, at: 0 }));
  const given = ownValue(firstAgent, "input.value");
  const input = given.plain ?? turnStarts.pop()?.input ?? given.structured ?? null;
  if (given.plain !== undefined) turnStarts.pop();
  turnStarts.push({ input, at: 0 });

  let thread = turnsIn(prompt);
  let agent = firstAgent;
  for (const [at, one] of placed.entries()) {
    const turns = one.agent && one.agent === agent ? [] : turnsIn(one.call.input_messages);
    if (at === 0 || turns.length <= thread.length || !continues(thread, turns)) continue;
    (turnStarts.at(-1) as TurnStart).output = answerOf(agent, placed[at - 1]?.call);
    turnStarts.push({ input: turns.at(-1)?.input ?? null, at });
    [thread, agent] = [turns, one.agent];
  }
  const last = placed.at(-1);
  (turnStarts.at(-1) as TurnStart).output = answerOf(last ? last.agent : firstAgent, last?.call);
  return turnStarts;
}

/** Tells whether the later turns continue the earlier ones by one more. */
export function continues(earlier: readonly { input: Json }[], later: readonly { input: Json }[]): boolean {
  return earlier.length > 0 && later.length > 1 && jsonEqual(earlier.at(-1)?.input, later.at(-2)?.input);
}

function answerOf(agent: Span | undefined, lastCall: LlmCall | undefined): Json | undefined {
  const { plain, structured } = ownValue(agent, "output.value");
  return plain ?? (lastCall?.output_text || textOf(replyOf(agent ? [agent] : []).at(-1)?.content) || structured);
}
