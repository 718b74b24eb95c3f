import { comparable } from "../compare/behaviour.js";
import { requestParts } from "../compare/requests.js";
import { type Baseline, fullName } from "../core/baseline.js";
import { timeline } from "../core/timeline.js";
import type { CodingRecord, HttpCall, LlmCall, Message, ToolCall, Trace } from "../core/trace.js";
import { asText, canonicalJson, isObject, type Json, jsonEqual } from "../platform/json.js";
import { stringifyJson } from "../platform/long-numbers.js";
import { escapeTerminal } from "./escape/terminal.js";

/**
 * A baseline as plain text for `git diff`: each message once, one line for each line of a prompt and for each value.
 * It has no ids, times, prices or step numbers, so that one change in behaviour is one change in the text.
 */
export function renderTranscript(baseline: Baseline): string {
  const trace = comparable(baseline.trace, []);
  const blocks = [
    [`case ${fullName(trace)}`],
    baseline.reason === undefined ? [] : block("accepted because", baseline.reason),
    block("input", trace.input),
    ...(trace.coding ? [codingSetup(trace.coding)] : []),
    ...conversation(trace),
    ...(trace.coding?.changes ?? []).map(({ status, path, old_path, patch, binary }) =>
      block(`file ${status}: ${old_path ? `${old_path} → ` : ""}${path}`, binary ? "(binary)" : patch.trimEnd()),
    ),
    trace.error === null ? block("output", trace.output) : block("error", trace.error),
    assertions(baseline),
    baseline.allowances ? block("allowances", baseline.allowances.join("\n")) : [],
    toolPaths(baseline),
  ];
  const text = blocks.filter((lines) => lines.length > 0).map((lines) => lines.join("\n"));
  return `${escapeTerminal(text.join("\n\n"))}\n`;
}

/** Text is indented under its heading, so that it can't be mistaken for a heading. */
function block(heading: string, value: Json | undefined): string[] {
  return [escapeTerminal(heading, { oneLine: true }), ...indented(linesOf(value))];
}

function indented(lines: string[]): string[] {
  return lines.map((line) => (line === "" ? "" : `    ${line}`));
}

function linesOf(value: Json | undefined): string[] {
  if (value === undefined || value === "") return [];
  return typeof value === "string" ? asText(value).split("\n") : leaves("", value);
}

/** `path: value`, with keys in order. */
function leaves(path: string, value: Json): string[] {
  if (typeof value === "string" && value.includes("\n")) return [`${path}:`, ...indented(value.split("\n"))];
  const entries = typeof value === "object" && value !== null ? Object.entries(value) : [];
  if (entries.length === 0) return [`${path && `${path}: `}${stringifyJson(value)}`];
  if (isObject(value)) entries.sort(([a], [b]) => (a < b ? -1 : 1));
  return entries.flatMap(([key, item]) => (item === undefined ? [] : leaves(path ? `${path}.${key}` : key, item)));
}

function conversation(trace: Trace): string[][] {
  const blocks: string[][] = [];
  // How often each message was printed ahead of the prompt that carries it.
  const printed = new Map<string, number>();
  const markPrinted = (role: string, content: Json | undefined, calls?: Message["tool_calls"]): void => {
    const key = keyOf({ role, content, tool_calls: calls });
    printed.set(key, (printed.get(key) ?? 0) + 1);
  };
  const turns = trace.turns ?? [];
  let [previous, turn, steps] = [undefined as LlmCall | undefined, 0, 0];
  const endTurns = (): void => {
    for (let ended = turns[turn]; ended && turn < turns.length - 1; ended = turns[turn]) {
      if (ended.llm_calls + ended.tool_calls > steps) return;
      const next = turns[++turn]?.input;
      if (ended.output !== previous?.output_text) blocks.push(block("agent answers", ended.output));
      markPrinted("user", next);
      blocks.push(block("user", next));
    }
  };
  markPrinted("user", trace.input);

  for (const step of timeline(trace)) {
    if (step.kind === "http") {
      blocks.push(step.tool === undefined ? requestLines(step.call) : indented(requestLines(step.call)));
      continue;
    }
    endTurns();
    steps++;
    if (step.kind === "tool") {
      markPrinted("tool", step.call.result);
      blocks.push(toolLines(step.call));
      continue;
    }
    const { call } = step;
    blocks.push(...setup(call, previous));
    for (const message of unprinted(call.input_messages, previous?.input_messages ?? [], printed)) {
      blocks.push([...block(message.role, message.content), ...asked(message.tool_calls)]);
    }
    markPrinted("assistant", call.output_text, call.tool_calls);
    blocks.push(reply(call, trace));
    previous = call;
  }
  endTurns();
  return blocks;
}

function keyOf({ role, content, tool_calls }: Message): string {
  return canonicalJson([role, content ?? "", tool_calls ?? []]);
}

/** A message appended to the last prompt is printed even if it repeats one. In a rebuilt prompt, only new text is. */
function unprinted(prompt: Message[], previous: Message[], printed: Map<string, number>): Message[] {
  const grew = previous.every((message, at) => jsonEqual(message, prompt[at]));
  return prompt.slice(grew ? previous.length : 0).filter((message) => {
    const key = keyOf(message);
    const count = printed.get(key);
    printed.set(key, Math.max(0, (count ?? 0) - 1));
    return count === undefined || (grew && count === 0);
  });
}

/** The model, its settings and its tools, where they differ from the last call's. */
function setup(call: LlmCall, previous: LlmCall | undefined): string[][] {
  const isSame = call.model === previous?.model && jsonEqual(call.parameters, previous.parameters);
  const tools = jsonEqual(call.tools, previous?.tools) ? [] : (call.tools ?? []);
  const known = new Set(tools.length > 0 ? previous?.tools?.map(canonicalJson) : []);
  const isWithdrawn = previous?.tools?.some((old) => !call.tools?.some((tool) => tool.name === old.name));
  return [
    isSame ? [] : block(`model ${call.model}`, call.parameters),
    isWithdrawn ? block("tools offered", call.tools?.map((tool) => tool.name).join("\n") ?? "(none)") : [],
    ...tools
      .filter((tool) => !known.has(canonicalJson(tool)))
      .map(({ name, ...rest }) => block(`tool definition ${name}`, rest)),
  ];
}

function reply(call: LlmCall, trace: Trace): string[] {
  const isOutput = call === trace.llm_calls.at(-1) && call.output_text === trace.output;
  const neverRun = call.tool_calls.filter(({ name }) => !trace.tool_calls.some((ran) => ran.name === name));
  const lines = [
    ...(isOutput ? [] : indented(linesOf(call.output_text))),
    ...asked(neverRun),
    ...indented((call.provider_tools ?? []).map((name) => `[the provider runs ${name}]`)),
    ...indented(call.error === undefined ? [] : linesOf(`[fails with ${call.error}]`)),
  ];
  return lines.length > 0 ? ["assistant", ...lines] : [];
}

function asked(calls: Message["tool_calls"] = []): string[] {
  return indented(calls.map((call) => `[calls ${call.name} ${canonicalJson(call.arguments)}]`));
}

function toolLines({ name, arguments: args, result, error }: ToolCall): string[] {
  const outcome = [
    ...(error === null ? [] : block("  fails", error)),
    ...(result === null ? [] : block("  returns", result)),
  ];
  return [...block(`tool ${name}`, jsonEqual(args, {}) ? undefined : args), ...outcome];
}

function requestLines(call: HttpCall): string[] {
  const { address, query, body } = requestParts(call);
  return [
    ...block(`request ${call.method} ${address}`, body ?? undefined),
    ...(Object.keys(query).length > 0 ? block("  query", query) : []),
    ...(call.error === undefined ? [] : block("  fails", call.error)),
    ...(call.status === null ? [] : [`  status ${call.status}`]),
  ];
}

function codingSetup({ agent, agent_version, model, skills_installed, skills_used }: CodingRecord): string[] {
  const lines = [
    `model ${model}`,
    ...skills_installed.map(({ name, sha256 }) => `skill installed: ${name} ${sha256.slice(0, 12)}`),
    ...skills_used.map((name) => `skill used: ${name}`),
  ];
  return block(`agent ${agent} ${agent_version}`, lines.join("\n"));
}

function assertions({ verdicts, noise }: Baseline): string[] {
  const lines = verdicts.map(({ id, name, passed }) => {
    const count = noise?.assertions[id];
    return `${passed === null ? "not measured" : passed ? "pass" : "fail"} ${name}${count ? ` (${count.passed}/${count.trials})` : ""}`;
  });
  const heading = noise ? `assertions (${noise.passed}/${noise.trials} trials passed)` : "assertions";
  return lines.length > 0 || noise ? block(heading, lines.join("\n")) : [];
}

function toolPaths({ noise }: Baseline): string[] {
  const lines = (noise?.paths ?? []).map(
    ({ tools, passed, trials }) => `${tools.join(" → ") || "(no tools)"} (${passed}/${trials})`,
  );
  return lines.length > 1 ? block("tool paths", lines.toSorted().join("\n")) : [];
}
