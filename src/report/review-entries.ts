// Words a review as lists of entries, which the terminal and Markdown each draw.
import type { TextDiff } from "../compare/diff-types.js";
import type {
  ActionCase,
  ActionGroup,
  Edit,
  FailureGroup,
  ProblemGroup,
  Review,
  Wording,
} from "../compare/review/types.js";
import { groupBy } from "../platform/group-by.js";
import { plural, truncate } from "../platform/text.js";
import { laterWriteLines, valueLines, wholeLines } from "./action-lines.js";
import type { Tone } from "./document.js";

/** One group of cases that changed alike. All of it is plain text. */
export interface Entry {
  tone: Tone;
  title: string;
  /** What stands after the title, such as "a write, in 2 cases". */
  aside: string;
  cases: readonly string[];
  lines: EntryLine[];
  diff?: TextDiff;
}

/** The cases that a line is about, if not all, and then what it says. */
export interface EntryLine {
  names?: string[];
  text: string;
  tone?: Tone;
}

/** What a check holds against a case's changed actions. A bare review has no verdicts. */
export type Standing = (name: string, group: ActionGroup) => EntryLine | undefined;

/** Cases that say the same share a line. A group lists this many lines, unless it must be shown whole. */
const MAX_VARIANTS = 6;
const MAX_NAMES = 8;
const MAX_FOLLOWERS = 2;
const MESSAGE_LENGTH = 400;

const KINDS: Record<ActionGroup["kind"], string> = { write: "a write", read: "a read", result: "a result" };

/** The first of these names, and then a count of the others. */
export function someNames(names: readonly string[], most = MAX_NAMES): string[] {
  return names.length > most + 1 ? [...names.slice(0, most), `and ${names.length - most} more`] : [...names];
}

function variantLines<Case extends { name: string }>(
  cases: readonly Case[],
  linesOf: (one: Case) => EntryLine[],
  isWhole: boolean,
): EntryLine[] {
  const variants = [...groupBy(cases, (one) => JSON.stringify(linesOf(one))).values()];
  // Where some must be left out, the odd one is the likeliest to matter.
  if (variants.length > MAX_VARIANTS) variants.sort((a, b) => a.length - b.length);
  const shown = isWhole ? variants : variants.slice(0, MAX_VARIANTS);
  const rest = variants.slice(shown.length).flatMap((alike) => alike.map(({ name }) => name));
  const lines = shown.flatMap((alike) => {
    const [first = { text: "" }, ...others] = linesOf(alike[0]);
    const names = alike.map(({ name }) => name);
    return [{ ...first, names: isWhole ? names : someNames(names) }, ...others];
  });
  return rest.length > 0
    ? [...lines, { names: someNames(rest), text: "in other ways, which the HTML report shows", tone: "plain" }]
    : lines;
}

const accepted = (reason: string | undefined): EntryLine[] =>
  reason === undefined ? [] : [{ text: `Accepted: ${reason}`, tone: "good" }];

export function failureEntry({ name, known, warning, flaky, cases }: FailureGroup, isWhole = false): Entry {
  const state = warning ? "warns" : known ? "still fails" : "now fails";
  const isSettled = warning || flaky || cases.every(({ reason }) => reason !== undefined);
  return {
    tone: isSettled ? "warn" : "bad",
    title: name,
    aside: flaky ? `fails in ${plural(cases.length, "flaky case")}` : `${state} in ${plural(cases.length, "case")}`,
    cases: cases.map((one) => one.name),
    lines: variantLines(
      cases,
      ({ message, reason }) => [{ text: truncate(message, MESSAGE_LENGTH) }, ...accepted(reason)],
      isWhole,
    ),
  };
}

/** Flaky assertions have a section of their own, so that they don't push what an edit did off the first screen. */
export function failureEntries({ failures }: Pick<Review, "failures">, areFlaky: boolean, isWhole = false): Entry[] {
  return failures.flatMap((group) => (group.flaky === areFlaky ? failureEntry(group, isWhole) : []));
}

/** Held writes are shown whole, since the report ends with the command that sends them. */
export function problemEntry({ kind, title, cases, diff }: ProblemGroup, isWhole = false): Entry {
  const said = (message: string): string => (title.includes(message) ? "" : truncate(message, MESSAGE_LENGTH));
  return {
    tone: kind === "crash" || kind === "miss" || kind === "held" ? "bad" : "fault",
    title,
    aside: `in ${plural(cases.length, "case")}`,
    cases: cases.map(({ name }) => name),
    lines: variantLines(cases, ({ message }) => [{ text: said(message) }], isWhole || kind === "held"),
    diff,
  };
}

/** A group that fails the check is shown whole, since the report ends with the command that accepts it. */
export function actionEntry(group: ActionGroup, standing?: Standing, isWhole = false): Entry {
  const { kind, title, uniform, within_noise, cases } = group;
  const standings = new Map(cases.map(({ name, reason }) => [name, standing?.(name, group) ?? accepted(reason)[0]]));
  const blocks = [...standings.values()].some((line) => line?.tone === "bad");
  const linesOf = (one: ActionCase): EntryLine[] => {
    const verdict = standings.get(one.name);
    const details = isWhole ? wholeLines(one) : [...valueLines(one), ...(blocks ? laterWriteLines(one) : [])];
    return [{ text: uniform ? "" : one.text }, ...details.map((text) => ({ text })), ...(verdict ? [verdict] : [])];
  };
  return {
    tone: blocks ? "bad" : within_noise ? "plain" : "warn",
    title,
    aside: `${KINDS[kind]}, in ${plural(cases.length, "case")}${within_noise ? ", within the recorded noise" : ""}`,
    cases: cases.map(({ name }) => name),
    lines: [...variantLines(cases, linesOf, isWhole || blocks), ...followerLines(cases, isWhole || blocks)],
  };
}

/** Writes come first, so that a result never takes their place. With `areWritesTold`, each case has named its own. */
function followerLines(cases: readonly ActionCase[], areWritesTold: boolean): EntryLine[] {
  const all = cases.flatMap(({ follows }) => follows);
  const textsOf = (areWrites: boolean): string[] => [
    ...new Set(all.flatMap(({ text, written }) => ((written !== undefined) === areWrites ? text : []))),
  ];
  const writes = areWritesTold ? [] : textsOf(true);
  const texts = [...writes, ...textsOf(false)];
  const among = writes.length > MAX_FOLLOWERS ? `, with ${plural(writes.length - MAX_FOLLOWERS, "write")}` : "";
  const more = texts.length > MAX_FOLLOWERS ? [`and ${texts.length - MAX_FOLLOWERS} more${among}`] : [];
  const text = `Following from it: ${[...texts.slice(0, MAX_FOLLOWERS), ...more].join("; ")}`;
  return texts.length > 0 ? [{ text, tone: "plain" }] : [];
}

/** `total` is the number of cases in the review. */
export function editEntry({ title, diff, cases }: Edit, total: number): Entry {
  const isAll = cases.length === total && total > 1;
  const aside = `reached ${isAll ? "all " : ""}${plural(cases.length, "case")}`;
  const lines = isAll || cases.length > MAX_NAMES ? [] : [{ names: cases, text: "" }];
  return { tone: "info", title, aside, cases, lines, diff };
}

export function describeWording({ cases, within_noise }: Wording): string {
  const noise = within_noise === cases.length ? "all" : within_noise;
  const varied = within_noise > 0 ? `; ${noise} varied like this when recorded too` : "";
  return `${plural(cases.length, "case")} only reworded${varied}`;
}

/** The first changed lines of a diff, with no context. */
export function excerpt({ hunks: [hunk] }: TextDiff): TextDiff {
  const lines = ["removed", "added"].flatMap((kind) => hunk?.lines.find((line) => line.kind === kind) ?? []);
  return { hunks: hunk ? [{ ...hunk, lines }] : [], bounded: false };
}

/** One entry for each reason that cases were accepted with. */
export function reasonEntries({ cases }: Review): Entry[] {
  const accepted = cases.filter(({ reason }) => reason !== undefined);
  return [...groupBy(accepted, ({ reason }) => reason as string)].map(([reason, alike]) => {
    const names = alike.map(({ name }) => name);
    const lines = names.length > MAX_NAMES ? [] : [{ names, text: "" }];
    return { tone: "good", title: reason, aside: `for ${plural(names.length, "case")}`, cases: names, lines };
  });
}
