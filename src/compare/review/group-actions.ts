// Puts the cases whose actions changed alike into one group.
import { groupBy } from "../../platform/group-by.js";
import { canonicalJson, fingerprint } from "../../platform/json.js";
import type { ValueChange } from "../diff-types.js";
import { describeAction, describeKind, describeValues, fieldName, isReworded, listed, oneLine } from "./action-text.js";
import { type Action, isChangeOf } from "./case-actions.js";
import type { CaseFindings } from "./case-findings.js";
import type { Root } from "./fold.js";
import { byText } from "./order.js";
import type { ActionCase, ActionGroup } from "./types.js";

const KINDS: ActionGroup["kind"][] = ["write", "read", "result"];

type Member = { key: string; first: Root; roots: Root[]; entry: ActionCase };

export function groupActions(findings: readonly CaseFindings[]): ActionGroup[] {
  const members = findings.flatMap((one) =>
    Array.from(
      groupBy(one.actions, keyOf),
      ([key, roots]): Member => ({ key, first: roots[0], roots, entry: entryOf(one, roots) }),
    ),
  );
  const groups = Array.from(
    groupBy(members, ({ key }) => key),
    ([key, alike]) => ({ group: groupOf(key, alike), isWording: isOnlyReworded(alike[0].first.action) }),
  );
  const rank = ({ group, isWording }: (typeof groups)[number]): number =>
    (group.within_noise ? 10 : 0) + 2 * KINDS.indexOf(group.kind) + Number(isWording);
  return groups
    .sort(
      (a, b) =>
        rank(a) - rank(b) ||
        a.group.cases.length - b.group.cases.length ||
        byText(a.group.title + a.group.id, b.group.title + b.group.id),
    )
    .map(({ group }) => group);
}

function isOnlyReworded({ change, values }: Action): boolean {
  return change === "changed" && values.length > 0 && values.every(isReworded);
}

/** The values that make the change what it is. Free text beside them differs in every case. */
function firmValues(action: Action): ValueChange[] {
  if (action.change === "added" || action.change === "removed") return [];
  return isOnlyReworded(action) ? action.values : action.values.filter((one) => !isReworded(one));
}

const anyIndex = (path: string): string => path.replace(/\.\d+(?=\.|$)/g, ".*");

/**
 * Two changes are alike if the same field became the same word, moved the same way as a number, or took some other
 * text. So one amount that grew a hundredfold is not lost among forty that grew a little.
 */
function movement({ before, after }: ValueChange): string {
  if (before === undefined || after === undefined) return before === undefined ? "added" : "removed";
  if (typeof before === "number" && typeof after === "number") {
    const isFar = Math.abs(after) >= 10 * Math.abs(before) || Math.abs(before) >= 10 * Math.abs(after);
    return `${isFar && before !== 0 && after !== 0 ? "far " : ""}${after > before ? "up" : "down"}`;
  }
  const isWord =
    typeof after === "string" ? /^[A-Za-z_-]{0,32}$/.test(after) : after === null || typeof after === "boolean";
  return isWord ? canonicalJson(after) : typeof after;
}

/** The writes of other tools that carry the change. Accepting the group accepts them too. */
function laterWrites({ followers }: Root): string[] {
  const writes = followers.filter(({ kind, toolPlace }) => kind === "write" && toolPlace === undefined);
  return [...new Set(writes.map(({ family }) => oneLine(family, 80)))].sort();
}

function keyOf(root: Root): string {
  const { kind, step, family, change, within_noise, text } = root.action;
  const isFailure = ({ path }: ValueChange): boolean => path === "error" || path === "status";
  // What a call returns differs in countless ways, of which only a failure is worth a group of its own.
  const values = kind === "result" ? root.action.values.filter(isFailure) : firmValues(root.action);
  const fields = [...new Set(values.map((one) => `${anyIndex(one.path)} ${movement(one)}`))].sort();
  return JSON.stringify([
    kind,
    step,
    family,
    change,
    within_noise,
    fields,
    laterWrites(root),
    text?.replace(/\d+/g, "0"),
  ]);
}

function entryOf({ name, compared }: CaseFindings, roots: [Root, ...Root[]]): ActionCase {
  const [{ action }] = roots;
  const texts = Array.from(
    groupBy(roots, (root) => describeAction(root.action)),
    ([text, same]) => (same.length > 1 ? `${text} (${same.length} times)` : text),
  );
  const later = laterWrites(roots[0]);
  const follows = roots.flatMap((root) => [
    ...(root.action.change === "changed" && root.action.results.length > 0
      ? [
          {
            label: root.action.label,
            text: `${oneLine(root.action.name, 120)}: ${describeValues(root.action.results)}`,
          },
        ]
      : []),
    ...root.followers.map((one) => ({
      label: one.label,
      text: `${oneLine(one.name, 120)}: ${describeAction(one)}`,
      ...(one.kind === "write" && { written: one.values }),
    })),
  ]);
  // A reason alone doesn't cover a write.
  const own = [action, ...roots.flatMap(({ followers }) => followers.filter(({ kind }) => kind === "write"))];
  const writes = compared.blocking.filter(
    ({ kind, text }) => kind === "write" && own.some((one) => isChangeOf(text, one)),
  );
  const reason =
    action.kind !== "write" ? compared.reason : writes.every((one) => one.reason) ? writes[0]?.reason : undefined;
  return {
    name,
    label: action.label,
    text: listed(texts, "; ") + (later.length > 0 ? `, which carries into ${listed(later)}` : ""),
    values: roots.flatMap((root) => root.action.values),
    follows,
    ...(reason !== undefined && { reason }),
  };
}

function groupOf(key: string, members: [Member, ...Member[]]): ActionGroup {
  const [{ first, entry }] = members;
  const { kind, step, change, within_noise, family } = first.action;
  const cases = members.map((member) => member.entry);
  const name = members.every((member) => member.first.action.name === first.action.name) ? first.action.name : family;
  const shared = describeAction(first.action);
  const isShared = members.every(({ roots }) => roots.every(({ action }) => describeAction(action) === shared));
  const uniform = isShared && cases.every(({ text }) => text === entry.text);
  const summary = uniform ? entry.text : isShared ? shared : describeWithoutValues(first.action);
  const isAccepted = entry.reason !== undefined && cases.every(({ reason }) => reason === entry.reason);
  return {
    id: fingerprint(key),
    kind,
    step,
    name,
    change,
    title: `${oneLine(name, 120)}: ${summary}`,
    uniform,
    within_noise,
    ...(isAccepted && { reason: entry.reason }),
    cases,
  };
}

function describeWithoutValues(action: Action): string {
  if (action.kind === "result") return "returns something else";
  const fields = [...new Set(firmValues(action).map(({ path }) => fieldName(anyIndex(path))))];
  if (action.change !== "changed" || fields.length === 0) return describeKind(action);
  return `${listed(fields)} ${isOnlyReworded(action) ? "reworded" : "changed"}`;
}
