import { fullName } from "../../core/baseline.js";
import { formatDuration, formatUsd, plural } from "../../platform/text.js";
import { removalLines } from "../blocking-changes.js";
import { type CheckView, describeSuiteTest, recordNotices } from "../check-view.js";
import { notice, paragraph, section } from "../document.js";
import { evidenceNotices } from "../evidence.js";
import { countSpans } from "../wording.js";
import { documentLines } from "./document.js";
import { clip, commandText, indent, labelled, pack, paragraphs, widthOf } from "./layout.js";
import { inksOf, paint, paintSpan, type TerminalStyle } from "./style.js";

const MAX_OBSOLETE = 10;

/** What concerns the whole run. It ends with the counts and the next command to type. */
export function summaryLines(view: CheckView, style: TerminalStyle & { problems?: boolean }): string[] {
  const { run, suite_test: test, notes, tone } = view;
  const unlisted = run.obsolete.length - MAX_OBSOLETE;
  const content = [
    section(
      `Removed or changed since ${run.settings.base?.ref ?? "the base"}`,
      removalLines(run.removed).map(paragraph),
    ),
    recordNotices(run).map(({ title, text }) => section(title, text.split("\n").map(paragraph))),
    section(`${plural(run.obsolete.length, "obsolete baseline")}, with no case in the suite`, [
      run.obsolete.slice(0, MAX_OBSOLETE).map(fullName).map(paragraph),
      unlisted > 0 && paragraph(`… and ${unlisted} more`),
    ]),
    test && paragraph({ text: describeSuiteTest(test, run), tone: test.regressed ? "bad" : "plain" }),
    evidenceNotices(run).map(({ tone, title, text }) =>
      notice(`${title.toLowerCase()}:`, tone === "plain" ? "info" : tone, text),
    ),
    notes.map((note) => notice("note:", "info", note)),
    style.problems !== false && run.problems.map((problem) => notice("error:", "fault", problem)),
    run.stopped && notice("stopped:", "warn", run.stopped.message),
  ];
  const mark = tone === "good" ? "✓" : tone === "warn" ? "~" : "✗";
  const [ink = "bold"] = inksOf({ tone });
  return paragraphs([
    ...content.map((part) => documentLines(part, style)),
    [...labelled(style, mark, ink, view.headline, ink, "bold"), ...countLines(view, style)],
    nextStepLines(view, style),
  ]);
}

function countLines({ run, cases, trials, costs: { agent_usd: cost } }: CheckView, style: TerminalStyle): string[] {
  if (cases.length === 0) return [];
  const { base, shard } = run.settings;
  const facts = [
    trials > cases.length && plural(trials, "trial"),
    formatDuration(run.duration_ms),
    cost !== 0 && (cost === null ? "cost unknown" : formatUsd(cost)),
    base && `against ${base.ref} (${base.commit.slice(0, 7)})`,
    shard && `shard ${shard.index}/${shard.count}`,
  ].flatMap((text) => (text ? paint(style, clip(text, style.width - 2), "dim") : []));
  const counts = countSpans(cases.map((one) => one.displayOutcome)).map((span) => paintSpan(style, span));
  return indent(pack([...counts, ...facts], style.width - 2), 2);
}

function nextStepLines({ nextSteps }: CheckView, style: TerminalStyle): string[] {
  const column = Math.max(0, ...nextSteps.map(({ purpose }) => purpose.length + 2));
  const fits = nextSteps.every(({ command }) => column + widthOf(command) <= style.width);
  return nextSteps.flatMap(({ purpose, command }) => {
    const typed = commandText(command, style);
    return fits ? [`${purpose}:`.padEnd(column) + typed] : [`${purpose}:`, `  ${typed}`];
  });
}
