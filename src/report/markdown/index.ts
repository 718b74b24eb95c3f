import { plural, truncate } from "../../platform/text.js";
import type { CaseView } from "../case-view.js";
import type { CheckView, ViewOptions } from "../check-view.js";
import { markdownText } from "../escape/markdown.js";
import type { Notice } from "../notices.js";
import { outline } from "../outline.js";
import { actionEntry, editEntry, failureEntries, problemEntry, reasonEntries } from "../review-entries.js";
import { hasTotals } from "../review-totals.js";
import { caseSection, caseTable, folded } from "./cases.js";
import { commentMarker } from "./marker.js";
import { entrySection, MARKS, totalsSection, wordingSection } from "./review.js";
import { fitting, fittingBlock, sizeOf } from "./room.js";

/** GitHub allows 65,536 characters in a comment. This leaves room for a key in the marker. */
const COMMENT_LIMIT = 65_000;

/** Nobody reads more sections than this, so later cases get a table row each. */
const MAX_SECTIONS = 20;
const MAX_SECTION_SIZE = 24_000;
const LEAST_SECTION_SIZE = 2000;
const ROW_SIZE = 200;
const CLOSING_SIZE = 300;

type MarkdownOptions = ViewOptions & { limit?: number };

/**
 * The pull request's comment, in at most `limit` bytes. The marker and the verdict always stay, and changed
 * actions are cut last.
 */
export function renderMarkdown(view: CheckView, { limit = COMMENT_LIMIT }: MarkdownOptions = {}): string {
  const { notices, worstFirst } = view;
  const parts = [`${commentMarker()}\n## ${MARKS[view.tone]} agentprdiff: ${markdownText(view.headline)}`];
  const closing: string[] = [];
  const room = (): number => limit - sizeOf(parts) - sizeOf(closing);
  const add = (part: string, to = parts): void => void (part && sizeOf([part]) <= room() && to.push(part));

  add(markdownText(truncate([view.countsText, ...view.facts].join(" · "), 600)));
  const pressing = notices.filter(({ tone }) => tone !== "plain");
  const minor = notices.filter(({ tone }) => tone === "plain");
  add(noticeList(pressing, room() / 4));
  add(noticeList(minor, room() / 10), closing);
  const steps = view.nextSteps.map(({ purpose, command }) => `# ${purpose}\n${command}`);
  if (steps.length > 0) add(fittingBlock(steps.join("\n"), room() / 10, "sh"), closing);

  // Each part takes its room in the order of its weight, and then stands in the order in which it is read.
  const taken: string[] = [];
  const take = (part: string): string =>
    part && sizeOf([part]) <= room() - sizeOf(taken) && taken.push(part) ? part : "";
  const left = (): number => room() - sizeOf(taken) - CLOSING_SIZE;
  const plan = outline(view);
  const notable = worstFirst.filter((one) => !one.isQuiet);
  const singles = notable.flatMap((one) => plan.single(one) ?? []);
  const { failures, problems } = plan.rest(singles);
  const hasFailures = singles.length + failures.length + problems.length > 0;

  // A section's diff is folded, so the actions stand here whether or not their cases have sections.
  const changed = view.review.actions.map((group) => actionEntry(group, plan.standing));
  const actions = take(entrySection("Changed actions", changed, left() * (hasFailures ? 0.6 : 0.9)));
  const failed = take(entrySection("Failed assertions", failureEntries({ failures }, false), left() / 3));
  const cutShort = take(
    entrySection(
      "Not compared",
      problems.map((group) => problemEntry(group)),
      left() / 3,
    ),
  );
  const sections = caseSections(singles, left() * (view.review.edits.length > 0 ? 0.8 : 1));
  taken.push(...sections.values());
  const review = plan.rest([...sections.keys()]);
  const edited = review.edits.map((edit) => editEntry(edit, review.counts.cases));
  const edits = take(entrySection("Edits", edited, Math.min(MAX_SECTION_SIZE, left() * 0.8)));
  const reasons = take(entrySection("Accepted, and why", reasonEntries(review), left() / 2));
  const flaky = take(entrySection("Flaky assertions", failureEntries({ failures }, true), left() / 2));
  const totals = take(hasTotals(view) ? totalsSection(review) : "");
  const wording = take(wordingSection(review, left() / 2));
  const sectionsOf = (arePressing: boolean): string[] =>
    [...sections].flatMap(([one, text]) => ((one.regressed || one.outcome === "error") === arePressing ? text : []));
  parts.push(
    ...[
      failed,
      cutShort,
      ...sectionsOf(true),
      actions,
      ...sectionsOf(false),
      edits,
      flaky,
      wording,
      reasons,
      totals,
    ].filter(Boolean),
  );

  add(
    caseTable(
      singles.filter((one) => !sections.has(one)),
      room(),
    ),
  );
  // The groups above may only count a case that fails the check, so here it has its name.
  const grouped = notable.filter(
    (one) =>
      (one.regressed || one.outcome === "error") && !plan.single(one) && (plan.actsTheSame(one) || !plan.effect(one)),
  );
  const rows = caseTable(grouped, Math.min(limit / 4, room() - CLOSING_SIZE));
  if (rows) add(folded(`${plural(grouped.length, "more case")} did not pass the check`, rows));
  const quiet = worstFirst.filter((one) => one.isQuiet);
  const passes = caseTable(quiet, Math.min(limit / 4, room() - CLOSING_SIZE));
  if (passes) add(folded(`${plural(quiet.length, "case")} passed`, passes));
  return `${[...parts, ...closing].join("\n\n")}\n`;
}

/** Sections for the leading cases, which leave up to half the room to the others' rows. */
function caseSections(cases: readonly CaseView[], room: number): Map<CaseView, string> {
  const leading = cases.filter(({ outcome }) => outcome !== "skipped").slice(0, MAX_SECTIONS);
  const share = room - Math.min((cases.length - leading.length) * ROW_SIZE, room / 2);
  const each = Math.min(MAX_SECTION_SIZE, Math.max(LEAST_SECTION_SIZE, share / leading.length - 2));
  const sections = fitting(leading, share, (one) => caseSection(one, each));
  return new Map(sections.map((section, at) => [leading[at] as CaseView, section]));
}

function noticeList(notices: readonly Notice[], room: number): string {
  const each = Math.max(600, room / notices.length - 100);
  const parts = fitting(notices, room, ({ tone, title, text }) => {
    const lead = `${MARKS[tone]} **${title}:**`;
    const isLong = text.includes("\n") || text.length > 400;
    return isLong ? `${lead}\n\n${fittingBlock(text, each)}` : `${lead} ${markdownText(text)}`;
  });
  if (parts.length < notices.length) parts.push(`… and ${notices.length - parts.length} more, in the HTML report.`);
  return parts.join("\n\n");
}
