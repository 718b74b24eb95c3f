import { asText, isObject, type Json, jsonEqual, MAX_DEPTH, nestsDeeperThan, tryParseJson } from "../platform/json.js";
import { type LlmCall, type Message, type RequestedToolCall, type ToolCall, toolCall } from "./trace.js";

/** A requested tool call whose arguments may have come as JSON text. */
export function requestedToolCall(id: string | null, name: string, given: Json | undefined): RequestedToolCall {
  if (typeof given !== "string") return { id, name, arguments: given ?? {} };
  const parsed = given.trim() === "" ? {} : nestsDeeperThan(given, MAX_DEPTH) ? undefined : tryParseJson(given);
  if (parsed === undefined) return { id, name, arguments: given, invalid_arguments: true };
  return { id, name, arguments: parsed };
}

type Pending = { asked: RequestedToolCall; call: ToolCall };

/**
 * The tool calls that a conversation shows: each one that a model asked for, in that order, with the result that a
 * later prompt carried. `closing` holds messages that no model saw, such as the end of an imported conversation.
 */
export function toolCallsCarriedBy(calls: readonly LlmCall[], closing: readonly Message[] = []): ToolCall[] {
  const found: ToolCall[] = [];
  const pending: Pending[] = [];
  const earlierPrompts: (readonly Message[])[] = [];
  const readResults = (prompt: readonly Message[]): void => {
    if (pending.length > 0) {
      for (const message of unseenResults(prompt, earlierPrompts, pending)) attachResult(pending, message);
    }
    earlierPrompts.push(prompt);
  };
  calls.forEach((call, index) => {
    readResults(call.input_messages);
    for (const asked of call.tool_calls) {
      const { name, invalid_arguments, namespace } = asked;
      const made = toolCall({ name, arguments: asked.arguments, invalid_arguments, namespace, llm_call: index });
      found.push(made);
      pending.push({ asked, call: made });
    }
  });
  for (const message of closing) if (message.role === "tool") attachResult(pending, message);
  return found;
}

/** Ids repeat in real conversations, so a result that an earlier prompt already carried must not answer a new call. */
function unseenResults(prompt: readonly Message[], earlier: (readonly Message[])[], pending: Pending[]): Message[] {
  const previous = earlier.at(-1) ?? [];
  let shared = 0;
  while (shared < previous.length && jsonEqual(prompt[shared], previous[shared])) shared++;
  const fresh = prompt.slice(shared);
  const lastRequest = fresh.findLastIndex((message) =>
    message.tool_calls?.some((echo) => pending.some(({ asked }) => asked.name === echo.name)),
  );
  return fresh.slice(lastRequest + 1).filter((message) => message.role === "tool");
}

function attachResult(pending: Pending[], message: Message): void {
  const id = message.tool_call_id;
  const fits = ({ asked }: Pending): boolean =>
    id !== undefined && asked.id !== null ? asked.id === id : message.name === undefined || asked.name === message.name;
  // The result belongs to the nearest model call before it, and there to the first tool call that fits.
  const nearest = pending.findLast(fits)?.call.llm_call;
  const at = pending.findIndex((entry) => entry.call.llm_call === nearest && fits(entry));
  const [match] = at < 0 ? [] : pending.splice(at, 1);
  if (!match) return;
  match.call.result = message.content ?? null;
  const error = message.is_error ? `ToolError: ${asText(message.content)}` : errorInResult(match.call.result);
  if (error !== undefined) match.call.error = error;
}

/** OpenAI's formats have no flag for a failed tool, so frameworks tell the model in fixed words. */
const ERROR_WORDINGS = [
  // OpenAI Agents
  /^An error occurred while (?:running the tool|parsing tool arguments)\.(?: Please try again|$)/,
  /^Tool '[^'\n]+' timed out after [\d.]+(?:ms| seconds)\.$/,
  // LangGraph and LangChain
  /\n Please fix (?:your mistakes|the error and try again)\.$/,
  /^Error: \S+ is not a valid tool, try one of \[/,
  /^Tool '[^'\n]+' failed after \d+ attempts? with /,
  // Pydantic AI
  /\n\nFix the errors and try again\.$/,
  // The AI SDK, for a call that it could not start
  /^(?:Invalid input for tool \S+: |Model tried to call unavailable tool ')/,
];

/** Returns the error that a tool's result stands for, if a framework has caught it and put it into words. */
export function errorInResult(result: Json): string | undefined {
  const [part] = Array.isArray(result) && result.length === 1 ? result : [result];
  const text = isObject(part) && part.type === "text" ? part.text : part;
  if (typeof text !== "string" || !ERROR_WORDINGS.some((wording) => wording.test(text))) return undefined;
  return `ToolError: ${text}`;
}

/** A framework reported that this call threw. The id is the framework's own where the provider gave none. */
export type ToolFailure = RequestedToolCall & { error: string };

/** Sets the errors of `made`, which `toolCallsCarriedBy` found in `calls`. */
export function markFailures(made: ToolCall[], calls: readonly LlmCall[], failures: readonly ToolFailure[]): void {
  if (failures.length === 0) return;
  const ids = calls.flatMap((call) => call.tool_calls.map(({ id }) => id));
  const marked = new Set<ToolCall>();
  for (const { id, name, arguments: args, error } of failures) {
    const named = made.filter(
      (call, at) => call.name === name && !marked.has(call) && [id, null].includes(ids[at] ?? null),
    );
    // Ids may repeat or be missing. The call that failed is then the one whose result is the error's message.
    const match =
      named.find((call) => typeof call.result === "string" && error.endsWith(`: ${call.result}`)) ??
      named.findLast((call) => jsonEqual(call.arguments, args)) ??
      named.at(-1);
    if (!match) continue;
    marked.add(match);
    match.error = error;
  }
}
