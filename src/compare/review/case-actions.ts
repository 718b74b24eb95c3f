// Lists the actions of one case that changed, and says of each whether it writes and whether it lies within the noise.
import { allowedValues, type Baseline, type Noise } from "../../core/baseline.js";
import { toolOfRequest } from "../../core/timeline.js";
import { type Trace, toolSequenceOf } from "../../core/trace.js";
import { jsonEqual } from "../../platform/json.js";
import type { AlignedStep, TraceDiff, ValueChange } from "../diff-types.js";
import { valueChange } from "../diff-values.js";
import { endpointOf, requestName } from "../requests.js";
import { writeChanges, writeName } from "../write-changes.js";
import { isWithinNoise } from "../write-noise.js";
import { readRulesOf, writesOf } from "../writes.js";
import type { ComparedCase } from "./compared-case.js";
import type { ActionGroup } from "./types.js";

/** One changed action of one case. */
export interface Action extends Pick<ActionGroup, "kind" | "step" | "name" | "change" | "within_noise"> {
  label: string;
  /** The name that a request had before, which may hold another id. */
  oldName?: string;
  /** Calls of one family may be grouped. For a request, it is the address without its ids. */
  family: string;
  /** What was sent or, for a `result`, what came back. */
  values: ValueChange[];
  /** What came back, where what was sent changed too. */
  results: ValueChange[];
  /** Its place among the rows of the case's diff. */
  place: number;
  /** The place of the tool call that made this request. */
  toolPlace?: number;
  /** It says what changed, where no value does. */
  text?: string;
}

/** Both sides of a case as they are compared, and their diff. */
export type Comparison = { before: Trace; after: Trace; diff: TraceDiff };

type Sides = ComparedCase & { before: Baseline; after: NonNullable<ComparedCase["after"]> };

const isResult = ({ path }: ValueChange): boolean => /^(result|error|status)(\.|$)/.test(path);

export function changedActions(one: Sides, comparison: Comparison): Action[] {
  const { before, after, diff } = comparison;
  const { noise } = one.before;
  // A coding agent's commands differ on every run, so its actions are the files that it changed.
  const rows = before.coding && after.coding ? [] : diff.steps;
  const all = [...stepActions(rows, one, comparison), ...codingActions(diff)];
  const actions = one.isCutShort ? all.filter((action) => !isOfTheStop(action, one)) : all;
  const trusted = [...(one.before.allowances ?? []), ...one.ignore.map((path) => `ignore ${path}`)];
  const hasNoise = !one.isCutShort && (noise ?? one.after.noise) !== undefined;
  const found = hasNoise ? writeChanges(one.before, one.after, trusted) : [];
  const known = knownWrites(one);
  // The verdict may have seen more trials, so its words for a write come first.
  const isKnown = (text: string): boolean => known.some((other) => other.split(": ")[0] === text.split(": ")[0]);
  const beyondNoise = [...new Set([...known, ...found.flatMap(({ text }) => (isKnown(text) ? [] : text))])];
  const writes = actions.filter(({ kind }) => kind === "write");
  for (const action of writes)
    action.within_noise = hasNoise && noise !== undefined && !beyondNoise.some((text) => isChangeOf(text, action));
  const unseen = beyondNoise.filter((text) => !writes.some((action) => isChangeOf(text, action)));
  return [...actions, ...unseen.map((text) => actionOfOtherTrials(text, diff.steps.length))];
}

/** The changed writes that a verdict rests on. A review must show each, whichever trial it compares. */
export function knownWrites({ blocking, otherWrites = [] }: ComparedCase): string[] {
  return [...blocking.flatMap(({ kind, text }) => (kind === "write" ? text : [])), ...otherWrites];
}

/** The steps that a trial never reached, and the error that stopped it, are its problem and no changed action. */
function isOfTheStop({ change, kind, step, values }: Action, { problem }: Sides): boolean {
  const isError = kind === "result" && values.some(({ path }) => path === "error");
  return change === "removed" || (isError && (step === "model" || problem?.kind !== "crash"));
}

/** Whether the text of a changed write is about this action. */
export function isChangeOf(text: string, { name, oldName = name, step }: Action): boolean {
  return [name, oldName].some((one) => {
    const written = writeName(step === "file" ? `the file ${one}` : one);
    // A tool's name may follow its namespace.
    const isAbout = text.startsWith(`${written}: `) || text.split(": ", 1)[0]?.endsWith(`.${written}`);
    return isAbout || text.split(" now comes before ").includes(written);
  });
}

/** The compared trials may be alike, while other trials show that a write changed. */
function actionOfOtherTrials(whole: string, place: number): Action {
  const [, name = "writes", text = whole] = /^(.*?): (.*)$/s.exec(whole) ?? [];
  const step = /^[A-Z]+ /.test(name) ? "request" : "tool";
  return plainAction({ kind: "write", step, name, label: "other trials", place, text });
}

export function plainAction(
  fields: Partial<Action> & Pick<Action, "kind" | "step" | "name" | "label" | "place">,
): Action {
  return { change: "changed", family: fields.name, values: [], results: [], within_noise: false, ...fields };
}

function stepActions(rows: readonly AlignedStep[], one: Sides, { before, after }: Comparison): Action[] {
  if (rows.every(({ kind, status, values }) => (kind === "llm" ? values.length === 0 : status === "same"))) return [];
  const { noise, allowances } = one.before;
  // Reads are told from the traces as they were stored, since a comparable one no longer has a server's marks.
  const rules = readRulesOf([one.before.trace], [one.after.trace], allowedValues(allowances, "reads"));
  const [oldWrites, newWrites] = [before, after].map(
    (trace) => new Map(Array.from(writesOf(trace, rules), ([key, { step }]) => [step, key])),
  );
  const toolPlaces = new Map<string, number>();
  for (const [place, row] of rows.entries())
    if (row.kind === "tool") toolPlaces.set(`before ${row.before}`, place).set(`after ${row.after}`, place);

  return rows.flatMap((row, place): Action[] => {
    if (row.kind === "llm") return modelActions(row, place);
    if (row.status === "same") return [];
    const [side, trace] = row.after === undefined ? (["before", before] as const) : (["after", after] as const);
    const request = row.kind === "http" ? trace.http_calls?.[row[side] as number] : undefined;
    const write = oldWrites?.get(`${row.kind} ${row.before}`) ?? newWrites?.get(`${row.kind} ${row.after}`);
    const [sent, results] = [row.values.filter((value) => !isResult(value)), row.values.filter(isResult)];
    const isOnlyResult = row.status === "changed" && sent.length === 0 && results.length > 0;
    const varied = write === undefined ? undefined : noise?.varied_writes?.[write]?.fields;
    const steady = sent.filter(
      ({ path, after }) => !isWithinNoise(varied?.[path.replace(/^arguments/, "body")], after),
    );
    const action = plainAction({
      kind: isOnlyResult ? "result" : write === undefined ? "read" : "write",
      step: request ? "request" : "tool",
      name: row.name,
      oldName: request && requestName(before.http_calls?.[row.before ?? -1] ?? request),
      change: row.status,
      label: row.label,
      family: request ? endpointOf(request) : row.name,
      values: isOnlyResult ? results : steady.length > 0 ? steady : sent,
      results: isOnlyResult ? [] : [...results, ...loneResult(row, trace)],
      place,
      toolPlace: request && toolPlaces.get(`${side} ${toolOfRequest(request, trace)}`),
    });
    action.within_noise = noise !== undefined && action.kind !== "write" && variedBefore(action, noise, after);
    return [action];
  });
}

/** A call that only one side made brought in, or took away, all that it returned. */
function loneResult({ kind, status, before, after }: AlignedStep, { tool_calls }: Trace): ValueChange[] {
  if (kind !== "tool" || (status !== "added" && status !== "removed")) return [];
  return [valueChange("result", tool_calls[before ?? -1]?.result, tool_calls[after ?? -1]?.result)];
}

function variedBefore({ kind, step, change }: Action, { varied, paths }: Noise, trace: Trace): boolean {
  const tools = toolSequenceOf(trace);
  // If some path occurred only once, the recorded trials were too few to have shown every path.
  const isKnownPath = paths.length > 1 && paths.some((path) => path.trials === 1 || jsonEqual(path.tools, tools));
  if (step === "request") return varied.includes("requests") || (change !== "changed" && isKnownPath);
  return change === "changed" ? varied.includes(kind === "result" ? "results" : "arguments") : isKnownPath;
}

/** A model may ask for a tool that is never run, have its provider run one, or fail. */
function modelActions({ values, label }: AlignedStep, place: number): Action[] {
  const parts = [
    ["tool_calls", "write", "a tool call that was not run"],
    ["provider_tools", "read", "the provider's own tools"],
    ["error", "result", "a model call"],
  ] as const;
  return parts.flatMap(([part, kind, name]) => {
    const own = values.filter(({ path }) => path.split(".")[0] === part);
    return own.length > 0 ? plainAction({ kind, step: "model", name, label, place, values: own }) : [];
  });
}

function codingActions({ values, steps }: TraceDiff): Action[] {
  const place = steps.length;
  const files = values.flatMap(({ path, before, after }) => {
    if (!path.startsWith("coding.changes.")) return [];
    const name = path.slice("coding.changes.".length);
    const text = after === undefined ? `is no longer ${before}` : `is now ${after}${before ? `, was ${before}` : ""}`;
    const change = before === undefined ? "added" : after === undefined ? "removed" : "changed";
    const fields = { name, label: "files", place, change, text } as const;
    return plainAction({ kind: "write", step: "file", values: [valueChange("status", before, after)], ...fields });
  });
  const used = values.filter(({ path }) => path.startsWith("coding.skills_used"));
  if (used.length === 0) return files;
  const skills = used.map((one) => ({ ...one, path: "skill" }));
  return [
    ...files,
    plainAction({ kind: "read", step: "tool", name: "skills used", label: "skills", place, values: skills }),
  ];
}
