import { callTimeline } from "../core/timeline.js";
import type { ToolCall, Trace } from "../core/trace.js";
import { truncate } from "../platform/text.js";
import { describeCodingChange } from "./diff-coding.js";
import type { AlignedStep, TextChange, TraceDiff, ValueChange } from "./diff-types.js";
import { describeRequestChange, describeValueChange, locateTextChange, previewValue } from "./diff-wording.js";

/** A difference in a turn, and how many calls of the newer trace came before it. */
export type TurnChange = TextChange & { llm_calls: number; tool_calls: number };

type Parts = Omit<TraceDiff, "first_divergence">;

/** The earliest difference in time, in one line. */
export function firstDivergence(diff: Parts, turns: TurnChange[], before: Trace, after: Trace): string | undefined {
  if (diff.input) return locateTextChange("input", diff.input);
  const [edited] = diff.inputs ?? [];
  if (edited)
    return edited.state === "edited"
      ? locateTextChange(edited.label, edited.diff)
      : `${edited.label} was ${edited.state}`;
  const setup = diff.values.find(({ path }) => /^coding\.(model|agent|options|skills_installed|changes)/.test(path));
  if (setup) return describeCodingChange(setup);

  const [turn] = turns;
  const error = diff.values.find(({ path }) => path === "error");
  const passed = { llm: 0, tool: 0 };
  for (const [at, row] of diff.steps.entries()) {
    if (row.kind === "http") {
      if (row.status === "same" || (row.status === "removed" && error?.after !== undefined)) continue;
      return inRequest(row);
    }
    if (turn && passed.llm >= turn.llm_calls && passed.tool >= turn.tool_calls) break;
    const hasEnded = passed.llm === after.llm_calls.length && passed.tool === after.tool_calls.length;
    // The steps that a crash cut off are missing because of it, so the crash is named instead.
    if (hasEnded && error?.after !== undefined) break;
    const found =
      row.kind === "llm"
        ? inModelCall(row, diff.steps[at + 1])
        : inToolCall(row, passed.tool, diff.steps, before, after);
    if (found) return inRequestBehind(row, diff.steps.slice(at + 1)) ?? found;
    if (row.after !== undefined) passed[row.kind]++;
  }
  if (turn) return locateTextChange(turn.label, turn.diff);
  if (error) return describeErrorChange(error);
  if (diff.output) return locateTextChange("output", diff.output);
  const [text] = diff.texts ?? [];
  if (text) return locateTextChange(text.label, text.diff);
  const [value] = diff.values;
  if (value) return describeValue(value);
  const row = diff.steps.find(({ status }) => status !== "same");
  return row && `${row.label}: ${row.status}`;
}

function describeValue(change: ValueChange): string {
  return `\`${change.path}\` ${describeValueChange(change)}`;
}

function describeErrorChange({ before, after }: ValueChange): string {
  const line = (error: unknown): string => truncate(String(error).split("\n")[0] ?? "", 120);
  return after === undefined ? `no longer fails with ${line(before)}` : `fails with ${line(after)}`;
}

function inRequest({ name, status, values: [change] }: AlignedStep): string {
  return describeRequestChange(name, status === "changed" && change ? change : status);
}

/** A tool's requests are listed after it, but were made before it gave its result. */
function inRequestBehind(row: AlignedStep, later: AlignedStep[]): string | undefined {
  if (row.kind !== "tool" || row.status !== "changed" || row.values[0]?.path.startsWith("arguments")) return undefined;
  const endOf = (isEnd: (other: AlignedStep) => boolean): number =>
    (later.findIndex(isEnd) + 1 || later.length + 1) - 1;
  const [ownEnd, turnEnd] = [endOf(({ kind }) => kind !== "http"), endOf(({ kind }) => kind === "llm")];
  const request = later
    .slice(0, turnEnd)
    .find(({ kind, status, tool }, at) => kind === "http" && status !== "same" && (at < ownEnd || tool === undefined));
  return request && inRequest(request);
}

function inModelCall(row: AlignedStep, next: AlignedStep | undefined): string | undefined {
  const isPaired = row.status !== "added" && row.status !== "removed";
  const setting = row.values.find(({ path }) => !/^(tool_calls|provider_tools|error)/.test(path));
  if (setting?.path === "model") return `${row.label}: model ${setting.before} → ${setting.after}`;
  if (setting) return `${row.label}: ${describeValue({ ...setting, path: setting.path.replace(/^parameters\./, "") })}`;
  const text = row.texts.find(({ label }) => isPaired || label !== "reply");
  if (text) return `${row.label}: ${locateTextChange(text.label, text.diff)}`;
  const [value] = row.values;
  if (value?.path === "error") return `${row.label}: ${describeErrorChange(value)}`;
  if (value) return `${row.label}: ${describeValue(value)}`;
  // If a model call was added or removed along with a tool call, the tool's name says more.
  if (isPaired || (next?.kind === "tool" && next.status !== "same" && next.status !== "changed")) return undefined;
  return `${row.label}: model call ${row.status}`;
}

/** All `count` tool calls before this row were the same on both sides. */
function inToolCall(
  row: AlignedStep,
  count: number,
  rows: AlignedStep[],
  before: Trace,
  after: Trace,
): string | undefined {
  const moved = row.values.find(({ path }) => path === "agent");
  if (moved) return `${row.label}: \`${row.name}\` called by ${agentName(moved.after)}, not ${agentName(moved.before)}`;
  if (row.before === count && row.after === count) {
    const [change] = row.values;
    return change && `${row.label}: ${describeToolChange(row.name, change)}`;
  }
  const [was, is] = (["before", "after"] as const).map((side) =>
    rows.find((other) => other.kind === "tool" && other[side] === count),
  );
  const [old, now] = [before.tool_calls[count], after.tool_calls[count]];
  const name = (call: ToolCall | undefined): string =>
    old?.name === now?.name ? `\`${call?.name}(${previewValue(call?.arguments ?? {}, 48)})\`` : `\`${call?.name}\``;
  const place = callTimeline(after).findIndex((step) => step.call === now) + 1;
  const isReplaced = was?.status === "removed" && is?.status === "added" && was.label === `step ${place}`;
  if (isReplaced) return `${is.label}: ${name(now)} called in place of ${name(old)}`;
  if (was?.status === "removed" && row.status !== "added") return `${was.label}: call to ${name(old)} removed`;
  if (is?.status === "added") return `${is.label}: call to ${name(now)} added`;
  return `step ${place}: ${name(now)} moved before ${name(old)}`;
}

function agentName(agent: unknown): string {
  return agent === undefined ? "the main agent" : `\`${agent}\``;
}

function describeToolChange(tool: string, change: ValueChange): string {
  const [, part, inner = ""] = /^(\w+)\.?(.*)$/s.exec(change.path) ?? [];
  if (part === "error") return `\`${tool}\` ${describeErrorChange(change)}`;
  const subject =
    part === "arguments" && inner ? `\`${tool}.${inner}\`` : `\`${tool}\` ${part}${inner && ` \`${inner}\``}`;
  return `${subject} ${describeValueChange(change)}`;
}
