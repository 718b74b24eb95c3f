// Tells the edits in one case's diff from the texts that changed only because something earlier did.
import { asText, canonicalJson } from "../../platform/json.js";
import type { AlignedStep, DiffLine, Hunk, InputChange, TextChange, ValueChange } from "../diff-types.js";
import { ChangedValues } from "./carried.js";
import type { Action, Comparison } from "./case-actions.js";
import type { Quotes } from "./quoted-text.js";
import type { Edit } from "./types.js";

/** A changed value, or one hunk of a changed text. */
export interface EditPart extends Pick<Edit, "kind" | "label" | "value"> {
  hunk?: Hunk;
  bounded?: boolean;
  /** It may be what a user said to a changed reply, so it is an edit only if other cases have it too. */
  isDoubtful?: boolean;
  /** What changed, without what stands around it, which may differ from case to case. */
  words: string;
}

const INPUT_EDITS: Record<InputChange["kind"], Edit["kind"]> = {
  description: "skill",
  skill: "skill",
  instructions: "instructions",
  document: "instructions",
  command: "instructions",
  subagent: "instructions",
  hook: "setting",
  plugin: "setting",
  settings: "setting",
};

const textOf = ({ lines }: Hunk, kind: DiffLine["kind"], onlyChanged = false): string =>
  lines
    .filter((line) => line.kind === kind)
    .map(({ spans }) =>
      spans.flatMap(({ text, changed }) => (changed || !onlyChanged ? text : [])).join(onlyChanged ? " " : ""),
    )
    .join("\n");

const changedWords = (hunk: Hunk): string => `${textOf(hunk, "removed", true)}\n→\n${textOf(hunk, "added", true)}`;

function textParts(kind: Edit["kind"], { label, diff }: TextChange): EditPart[] {
  return diff.hunks.map((hunk) => ({ kind, label, hunk, bounded: diff.bounded, words: changedWords(hunk) }));
}

function valuePart(kind: Edit["kind"], label: string, { path, before, after }: ValueChange): EditPart {
  const value = { path, ...(before !== undefined && { before }), ...(after !== undefined && { after }) };
  return { kind, label, value, words: canonicalJson(value) };
}

export function editsOf({ before, after, diff }: Comparison, actions: readonly Action[], quotes?: Quotes): EditPart[] {
  const isSimulated = before.simulated_user !== undefined && after.simulated_user !== undefined;
  const inputs = [
    ...(diff.input ? [{ label: "input", diff: diff.input }] : []),
    ...(diff.texts ?? []).filter(({ label }) => /^turn \d+ input$/.test(label)),
  ].flatMap((change) => textParts("input", change));
  const parts = [
    ...(isSimulated ? [] : inputs),
    ...diff.values.flatMap(setupPart),
    ...(diff.inputs ?? []).flatMap((change) => textParts(INPUT_EDITS[change.kind], change)),
  ];

  // Prompts quote the input, earlier replies and earlier results.
  const quoted = new Set(inputs.map(({ words }) => words));
  const changed = new ChangedValues();
  const actionsAt = new Map(actions.map((action) => [action.place, action]));
  let hasDiverged = isSimulated && diff.input !== undefined;
  const isEcho = (hunk: Hunk, words: string): boolean =>
    quoted.has(words) || (hasDiverged && changed.isQuotedBy(textOf(hunk, "removed"), textOf(hunk, "added") || " "));

  for (const [place, row] of diff.steps.entries()) {
    if (row.kind === "llm" && !(hasDiverged && isOfAnotherAgent(row))) {
      parts.push(...row.values.flatMap(settingPart));
      for (const text of row.texts) {
        if (text.label === "reply" || (hasDiverged && isConversation(text, isSimulated))) continue;
        const isTool = text.label.startsWith("tool definition ");
        const isDoubtful = hasDiverged && Number(/^message (\d+) \(user\)$/.exec(text.label)?.[1]) > 2;
        const hunks = text.diff.hunks.flatMap((hunk) =>
          isTool || !quotes ? hunk : (quotes.without(hunk, place) ?? []),
        );
        const own = textParts(isTool ? "tool" : "prompt", { ...text, diff: { ...text.diff, hunks } }).map((part) => ({
          ...part,
          isDoubtful,
        }));
        parts.push(...own.filter(({ hunk, words }) => isTool || !isEcho(hunk as Hunk, words)));
      }
    }
    const action = actionsAt.get(place);
    if (action) changed.add([...action.values, ...action.results]);
    const replies = row.texts.flatMap(({ label, diff }) => (label === "reply" ? diff.hunks : []));
    for (const hunk of replies) {
      quoted.add(changedWords(hunk));
      changed.add([
        { path: "reply", before: textOf(hunk, "removed").split("\n"), after: textOf(hunk, "added").split("\n") },
      ]);
    }
    hasDiverged ||= action !== undefined || replies.length > 0;
  }
  return parts;
}

const isWhollyNew = ({ diff }: TextChange): boolean =>
  diff.hunks.every(({ lines }) =>
    lines.every(({ spans, kind }) => kind !== "same" && spans.every(({ changed }) => changed)),
  );

/** Once a case has taken another way, it may reach an agent whose prompt and tools were always different. */
function isOfAnotherAgent({ values, texts, status }: AlignedStep): boolean {
  const isUnpaired = status === "added" || status === "removed";
  const isOneSided = ({ diff }: TextChange): boolean =>
    new Set(diff.hunks.flatMap(({ lines }) => lines.map(({ kind }) => kind))).size === 1;
  return (
    values.some(({ path }) => path === "agent") ||
    texts.some(
      (text) =>
        text.label === "system prompt" &&
        isWhollyNew(text) &&
        (isUnpaired || isOneSided(text) || texts.some(({ label }) => label.startsWith("tool definition "))),
    )
  );
}

/** After the first difference, replies and results differ in every later prompt, and messages come and go. */
function isConversation(text: TextChange, isSimulated: boolean): boolean {
  const role = /^message \d+ \((.*)\)$/.exec(text.label)?.[1];
  if (role === undefined || role === "system" || role === "developer") return false;
  return role !== "user" || isSimulated || isWhollyNew(text);
}

function settingPart(change: ValueChange): EditPart[] {
  const { path } = change;
  if (path === "model" || path === "provider") return [valuePart("model", path, change)];
  if (path.startsWith("parameters")) return [valuePart("parameter", path, change)];
  if (path === "tools") return [valuePart("tool", "the order of tools", change)];
  return /^place of (system|message \d+ \((system|developer))/.test(path) ? [valuePart("prompt", path, change)] : [];
}

function setupPart(change: ValueChange): EditPart[] {
  const [, part, name] =
    /^coding\.(model|agent|agent_version|options|skills_installed)(?:\.(.*))?$/s.exec(change.path) ?? [];
  if (part === "skills_installed") return [valuePart("skill", `skill ${name}`, change)];
  if (part === "options")
    return [name === "model" ? valuePart("model", name, change) : valuePart("setting", `option ${name}`, change)];
  if (part) return [valuePart("model", part.replace("_", " "), change)];
  return change.path === "simulated_user" ? [valuePart("input", "simulated user", change)] : [];
}

/** What a case was given before the edit. A name or an id in it is the case's own, and no part of an edit. */
export function ownText({ input, llm_calls: [first] }: Comparison["before"]): string {
  return [input, ...(first?.input_messages ?? []).map(({ content }) => content)].map(asText).join("\n");
}
