// A framework's instrumentation and its SDK's may each give one model call a span, with neither above the other.

import { jsonEqual } from "../../../platform/json.js";
import { stringOf } from "../../../platform/json-fields.js";
import { textOf } from "../messages.js";
import { replyOf } from "./content.js";
import { firstOf, numberOf, type Span } from "./spans.js";
import { type CallSpans, COMPLETION_TOKENS, PROMPT_TOKENS } from "./tree.js";

/** The inner span may stick out by this many nanoseconds, since each instrumentation reads the clock its own way. */
const SLACK = 20_000_000n;

interface Sighting {
  call: CallSpans;
  span: Span;
  /** Parallel calls from one instrumentation have the same attributes, however alike they are otherwise. */
  keys: string;
  model: string;
  /** These are the token counts and the reply, each undefined where the span lacks it. */
  facts: unknown[];
}

function sightingOf(call: CallSpans): Sighting {
  const { span } = call.node;
  const { attributes } = span;
  const reply = replyOf(call.layers);
  const said = reply.map(({ content }) => textOf(content)).join("");
  const asked = reply.flatMap(({ tool_calls = [] }) => tool_calls.map((one) => [one.name, one.arguments]));
  return {
    call,
    span,
    keys: [...attributes.keys()].sort().join(),
    model: stringOf(firstOf(attributes, "gen_ai.request.model", "gen_ai.response.model", "llm.model_name")),
    facts: [
      ...[PROMPT_TOKENS, COMPLETION_TOKENS].map((keys) => numberOf(firstOf(attributes, ...keys))),
      said || asked.length > 0 ? [said, asked] : undefined,
    ],
  };
}

function areTwins(a: Sighting, b: Sighting): boolean {
  const [one, other] = [a.span, b.span];
  const areTwoSources =
    one.scope && other.scope ? one.scope !== other.scope : one.name !== other.name && a.keys !== b.keys;
  if (!areTwoSources || other.end > one.end + SLACK) return false;
  if (!a.model.includes(b.model) && !b.model.includes(a.model)) return false;
  const shared = a.facts.flatMap((fact, at) => (fact === undefined || b.facts[at] === undefined ? [] : [at]));
  if (shared.length === 0) return one.error !== undefined && other.error !== undefined;
  return shared.every((at) => jsonEqual(a.facts[at], b.facts[at]));
}

/** Makes one call of each such pair. `calls` are in the order of their starts, so the framework's span comes first. */
export function mergeTwins(calls: readonly CallSpans[]): CallSpans[] {
  const sightings = new Map<CallSpans, Sighting>();
  const seen = (call: CallSpans): Sighting =>
    sightings.get(call) ?? (sightings.set(call, sightingOf(call)).get(call) as Sighting);
  let running: CallSpans[] = [];
  return calls.filter((call) => {
    running = running.filter(({ node }) => node.span.end > call.node.span.start);
    const outer = running.find((one) => areTwins(seen(one), seen(call)));
    running = outer ? running.filter((one) => one !== outer) : [...running, call];
    if (!outer) return true;
    // The SDK's span is nearer to what was sent, and the framework's has the call's place in the tree.
    outer.layers.unshift(...call.layers);
    outer.usage = call.usage ?? outer.usage;
    return false;
  });
}
