import { setTimeout as sleep } from "node:timers/promises";
import { seededRandom } from "../../../src/stats/random.js";
import { startScriptedModel } from "../../support/scripted-model.js";

/** A model and a `pause` whose delays depend on the last seed. */
export async function slowWorld(script) {
  let random = seededRandom(0);
  const delay = () => Math.floor(random() * 8);
  const model = await startScriptedModel((request) => ({ ...script(request), delayMs: delay() }));
  return { model, pause: () => sleep(delay()), seed: (seed) => void (random = seededRandom(seed)) };
}

/** Each conversation opens with the names of the tools to ask for. */
export function askingByName({ messages }) {
  const opening = messages.find(({ role }) => role === "user").content;
  if (messages.at(-1).role === "tool") return { text: `Done with ${opening}.` };
  return {
    toolCalls: opening.split(" ").map((name) => ({ id: `id_${name}`, name, arguments: { input: `${name}_job` } })),
  };
}

/** The steps of a trace in a line each, with their agents and parents. */
export function outline(trace) {
  const nameOf = (id) => {
    const [list, at] = id.split(".");
    return trace[list][at].name;
  };
  const line = (what, { agent, parent }) =>
    `${what}${agent ? ` by ${agent}` : ""}${parent ? ` in ${nameOf(parent)}` : ""}`;
  return {
    models: trace.llm_calls.map((call) => line(call.tool_calls.map(({ name }) => name).join("+") || "answer", call)),
    tools: trace.tool_calls.map((call) => line(call.name, call)),
    requests: (trace.http_calls ?? []).map((call) => line(new URL(call.url).pathname, call)),
    spans: (trace.spans ?? []).map((span) => line(span.name, { parent: span.parent })),
  };
}

/** A trace without its times. */
export function timeless(trace) {
  const times = ["latency_ms", "start_ms", "timestamp", "total_latency_ms"];
  return JSON.parse(JSON.stringify(trace, (key, value) => (times.includes(key) ? undefined : value)));
}

export const baselineOf = (trace) => ({ trace, format_version: 2, verdicts: [], judgements: [], unknown: {} });
