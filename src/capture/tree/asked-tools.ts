// Where no async context names the tool that made a step, the conversation and the tool's arguments may.
import { areParallel } from "../../core/branches.js";
import type { RequestedToolCall } from "../../core/trace.js";
import { isObject } from "../../platform/json.js";
import { leavesOf } from "../../redact/trace-content.js";
import { userText } from "./conversations.js";
import { type Asked, type ModelStep, type Order, type Step, scopesFrom, toolAround } from "./step.js";

const requestOf = ({ by, at }: Asked): RequestedToolCall => by.call.tool_calls[at] as RequestedToolCall;

const toolsOf = (by: ModelStep): Asked[] => by.call.tool_calls.map((_, at) => ({ by, at }));

/** Maps each of one turn's steps to the tool call that it ran for, of those that a model was waiting for. */
export function askedToolsOf({ steps, branches }: Order, previous: Map<ModelStep, ModelStep>): Map<Step, Asked> {
  const found = new Map<Step, Asked>();
  const answered = new Set(previous.values());
  /** The model calls that wait for their tools. */
  let open: ModelStep[] = [];
  /** The tool calls that gave a subagent its prompt, which may start after they have returned. */
  const tasks: Asked[] = [];
  for (const step of steps) {
    const waiting = (): ModelStep[] => open.filter((by) => !areParallel(branches.get(by), branches.get(step)));
    if (step.kind !== "llm") {
      const tool = step.kind === "span" ? undefined : toolOfStep(step, waiting());
      if (tool) found.set(step, tool);
      continue;
    }
    const before = previous.get(step);
    const askers = before ? [] : waiting().filter((by) => answered.has(by));
    const tool = before ? found.get(before) : (taskOf(step, tasks) ?? toolOfStep(step, askers));
    if (tool) found.set(step, tool);
    open = open.filter((by) => by !== before && (answered.has(by) || tool !== undefined));
    if (step.call.tool_calls.length > 0) open.push(step);
    tasks.push(...toolsOf(step).filter((one) => promptIn(one) !== undefined));
  }
  return found;
}

function toolOfStep(step: Step & { kind: "llm" | "tool" | "http" }, askers: ModelStep[]): Asked | undefined {
  const scope = toolAround(step.scope);
  const isInside = (by: ModelStep): boolean => !scope || [...scopesFrom(by.scope)].includes(scope);
  const inner = askers.filter(isInside);
  // An instrumented tool that a model asked for is not under itself, and any other runs for the agent's own code.
  if (step.kind === "tool" || inner.length === 0) return undefined;
  // In process, the latest model call is the innermost. Another process may interleave several conversations.
  const candidates = (step.position ? inner.slice(-1) : inner).flatMap(toolsOf);
  if (candidates.length === 1 && (step.position || step.kind === "http")) return candidates[0];
  if (step.kind === "llm") return bestMatch(candidates, userText(step.call), step.position ? "" : undefined);
  return bestMatch(candidates, [step.call.url, ...leavesOf(step.call.body)].join("\n"), step.call.url);
}

/** Another process's side calls share short words with a tool by chance, so they need an argument of this length. */
const TELLING_LENGTH = 12;

/** The tool with the most of its arguments in `text`, if one has more than the others. A name in `address` settles a tie. */
function bestMatch(candidates: Asked[], text: string, address: string | undefined): Asked | undefined {
  const shortest = address === undefined ? TELLING_LENGTH : 1;
  const scores = candidates.map((tool) => {
    const { name, arguments: args } = requestOf(tool);
    const values = leavesOf(args).filter((value) => value.length >= shortest && text.includes(value));
    const words = name.toLowerCase().split(/[^a-z]+/);
    const named = words.filter((word) => word.length > 2 && address?.toLowerCase().includes(word));
    return values.reduce((sum, value) => sum + value.length, named.length / (words.length + 1));
  });
  const best = Math.max(...scores);
  return best > 0 && scores.indexOf(best) === scores.lastIndexOf(best) ? candidates[scores.indexOf(best)] : undefined;
}

function promptIn(tool: Asked): string | undefined {
  const { arguments: args } = requestOf(tool);
  return isObject(args) && "subagent_type" in args && typeof args.prompt === "string" ? args.prompt : undefined;
}

/** Claude's Task tool starts a conversation with its `prompt`. Tasks with the same prompt take one each. */
function taskOf(step: ModelStep, tasks: Asked[]): Asked | undefined {
  if (tasks.length === 0) return undefined;
  const text = userText(step.call).trim();
  const at = tasks.findIndex((task) => text.endsWith((promptIn(task) as string).trim()));
  return at < 0 ? undefined : tasks.splice(at, 1)[0];
}
