// Finds each edit once, however many cases it reached.
import { groupBy } from "../../platform/group-by.js";
import { fingerprint } from "../../platform/json.js";
import { plural } from "../../platform/text.js";
import type { Hunk } from "../diff-types.js";
import { describeValueChange } from "../diff-wording.js";
import { oneLine } from "./action-text.js";
import { type EditPart, ownText } from "./case-edits.js";
import type { CaseFindings } from "./case-findings.js";
import { byText } from "./order.js";
import type { Edit } from "./types.js";

/** A word that a template may have filled in: a name, a number, a date, an id or an address. */
const FILLED_IN = /(?<![\p{L}\p{N}_@.-])(?:\p{Lu}|[\p{L}_.-]{0,64}[\p{N}@])(?:[\p{L}\p{N}_@]|[.-](?=[\p{L}\p{N}]))*/gu;

type Seen = { part: EditPart; of: CaseFindings };
type Alike = { key: string; seen: [Seen, ...Seen[]]; cases: string[] };

/** `idOf` gives the id of the edit that each part belongs to. */
export function groupEdits(findings: readonly CaseFindings[]): { edits: Edit[]; idOf: Map<EditPart, string> } {
  const all = findings.flatMap((of) => of.edits.map((part) => ({ part, of })));
  const shapes = groupBy(
    all,
    ({ part }) => `${subjectOf(part)}\n${part.hunk ? part.words.replace(FILLED_IN, "*") : part.words}`,
  );
  const alike = [...shapes]
    .flatMap(([shape, seen]) => withoutOwnValues(shape, seen))
    .filter(({ cases, seen }) => cases.length > 1 || seen.some(({ part }) => !part.isDoubtful));
  // The hunks of one text that reached the same cases are one edit.
  const merged = groupBy(alike, ({ key, seen: [{ part }], cases }) =>
    part.hunk ? `${subjectOf(part)}\n${fingerprint(cases)}` : key,
  );
  const idOf = new Map<EditPart, string>();
  const edits = Array.from(merged.values(), (hunks) => {
    const edit = editOf(hunks);
    for (const { seen } of hunks) for (const { part } of seen) idOf.set(part, edit.id);
    return edit;
  });
  return {
    edits: edits.sort((a, b) => b.cases.length - a.cases.length || byText(a.title + a.id, b.title + b.id)),
    idOf,
  };
}

/** The same message may stand at another place in each case's prompt. */
function subjectOf({ kind, label }: EditPart): string {
  return `${kind} ${label.replace(/^(message|turn) \d+/, "$1")}`;
}

/** Parts of one shape are one edit if they differ only in values that each case already had, such as its user's name. */
function withoutOwnValues(shape: string, seen: [Seen, ...Seen[]]): Alike[] {
  const valuesOf = ({ part }: Seen): string[] => (part.hunk && part.words.match(FILLED_IN)) || [];
  const first = valuesOf(seen[0]);
  const varying = new Set<number>();
  for (const one of seen) for (const [at, value] of valuesOf(one).entries()) if (value !== first[at]) varying.add(at);
  const keyOf = (one: Seen): string => {
    const { before } = one.of.compared;
    const own = varying.size > 0 && before && one.part.kind !== "input" ? ownText(before.trace) : "";
    return valuesOf(one)
      .map((value, at) => (varying.has(at) && own.includes(value) ? "*" : value))
      .join(" ");
  };
  return Array.from(groupBy(seen, keyOf), ([values, same]) => ({
    key: `${shape}\n${values}`,
    seen: same,
    cases: [...new Set(same.map(({ of }) => of.name))],
  }));
}

function editOf(alike: [Alike, ...Alike[]]): Edit {
  const parts = alike.map(({ seen }) => seen[0].part);
  const [{ cases, seen }] = alike;
  const { kind, label, value } = seen[0].part;
  const id = fingerprint(alike.map(({ key }) => key).sort());
  const name = oneLine(label, 120);
  if (value) {
    const state = value.before === undefined ? "added" : value.after === undefined ? "removed" : "changed";
    // A skill and a simulated user are known by a hash, which tells a reader nothing.
    const title = `${name} ${kind === "skill" || kind === "input" ? state : describeValueChange(value)}`;
    return { id, kind, label, title, value, cases };
  }
  // The same words may have changed at several places of the first case's text.
  const hunks = alike
    .flatMap(({ seen }) => seen.filter(({ of, part }) => of.name === cases[0] && part.label === seen[0].part.label))
    .map(({ part }) => part.hunk as Hunk)
    .sort((a, b) => a.after_line - b.after_line);
  const diff = { hunks, bounded: parts.some(({ bounded }) => bounded) };
  return { id, kind, label, title: `${name}: ${describeLines(hunks)}`, diff, cases };
}

function describeLines(hunks: readonly Hunk[]): string {
  const lines = hunks.flatMap((hunk) => hunk.lines);
  const [added = 0, removed = 0] = ["added", "removed"].map(
    (kind) => lines.filter((line) => line.kind === kind).length,
  );
  return `${plural(Math.max(added, removed), "line")} ${removed === 0 ? "added" : added === 0 ? "removed" : "changed"}`;
}
