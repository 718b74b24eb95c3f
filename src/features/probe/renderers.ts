import { ownCommand } from "../../platform/own-command.js";
import {
  type Content,
  command,
  type ListItem,
  list,
  notice,
  paragraph,
  type Span,
  section,
  table,
} from "../../report/document.js";
import { type DocumentRenderers, documentRenderers } from "../../report/document-renderers.js";
import { terminalDocument } from "../../report/terminal/document.js";
import type { TerminalStyle } from "../../report/terminal/style.js";
import { type ProbeOutcome, type ProbeResult, summarizeTools } from "./result.js";
import {
  baselineText,
  factsOf,
  frictionExtent,
  frictionTitle,
  improvementsOf,
  nameOf,
  scenarioTable,
  scoreOf,
  summaryOf,
  toolTable,
  troublesOf,
} from "./views/wording.js";

/** Saved results have no more than `results`. */
type Probed = Pick<ProbeOutcome, "results"> & Partial<ProbeOutcome>;

interface ProbeViewOptions extends TerminalStyle {
  /** In the terminal, show only the scenarios that need a look, and then the benchmark's tables. */
  tables?: boolean;
  /** The report ends by suggesting this command. */
  next?: { purpose: string; command: string };
}

const MAX_TERMINAL_POINTS = 10;
const MARKS: Record<string, Span> = { new: { text: "+", tone: "info" }, fail: { text: "!", tone: "warn" } };

/** Returns the renderers for probed scenarios. */
export function probeRenderers(probed: Probed, options: ProbeViewOptions): DocumentRenderers {
  const { results } = probed;
  const content = [
    table(toolTable(results)),
    table(scenarioTable(results)),
    runNotices(probed),
    results.map((result) => scenarioSection(result, { isBrief: false })),
  ];
  const json = {
    format_version: 1,
    tools: summarizeTools(results),
    results: results.map((result) => ({ ...result, summary: summaryOf(result), improvements: improvementsOf(result) })),
  };
  const renderers = documentRenderers({ title: "Agent experience", content, json }, options);
  return { ...renderers, terminal: () => terminalDocument(terminalContent(probed, options), options) };
}

/** A terminal shows the end of the output, so the tables and the verdicts come last. */
function terminalContent(probed: Probed, { tables, next }: ProbeViewOptions): Content {
  const { results } = probed;
  const needsAttention = (result: ProbeResult): boolean =>
    !result.success || troublesOf(result).length > 0 || result.friction.length > 0 || result.check?.regressed === true;
  const adviceErrors = new Set(results.flatMap((result) => result.advice_error ?? []));
  return [
    (tables ? results.filter(needsAttention) : results).map((result) => scenarioSection(result, { isBrief: true })),
    tables && [table(scenarioTable(results)), table(toolTable(results))],
    [...adviceErrors].map((error) => notice("warning:", "warn", error)),
    runNotices(probed),
    list(results.flatMap(baselineItem)),
    next && command(next.purpose, next.command),
  ];
}

function runNotices({ skipped = [], notes = [], problems = [] }: Probed): Content {
  return [
    skipped.map(({ name, reason }) => notice("skipped:", "warn", `${name}: ${reason}.`)),
    notes.map((note) => notice("note:", "info", note)),
    problems.map((problem) => notice("error:", "fault", problem)),
  ];
}

/** A brief section leaves out what the terminal says once at its end, and the rarer friction points. */
function scenarioSection(result: ProbeResult, { isBrief }: { isBrief: boolean }): Content {
  const { advice, advice_error: adviceError, friction, description, started_at } = result;
  const points = friction.slice(0, isBrief ? MAX_TERMINAL_POINTS : undefined).map(
    (point): ListItem => ({
      text: `${frictionTitle(point)} (${frictionExtent(point, result)})`,
      code: point.command,
      details: point.evidence ? [{ text: point.evidence, tone: "plain" }] : [],
    }),
  );
  const more = friction.length - points.length;
  const baseline = isBrief ? undefined : baselineText(result);
  const facts = [...factsOf(result), ...(baseline ? [["Baseline", baseline] as const] : [])];
  const figures: Content = facts.length > 0 && { kind: "facts", facts };
  const content: Content = [
    !isBrief && paragraph({ text: [description, started_at.slice(0, 10)].filter(Boolean).join(" · "), tone: "plain" }),
    paragraph(summaryOf(result)),
    troublesOf(result).map(({ label, reason }) => notice(`${label}:`, "bad", reason)),
    !isBrief && adviceError && notice("warning:", "warn", adviceError),
    !isBrief && figures,
    section("Friction points", [
      list(points),
      more > 0 && paragraph(`… and ${more} more, in '${ownCommand()} probe report'`),
    ]),
    section("Top improvements", list(improvementsOf(result), { ordered: true })),
    advice &&
      section(`Advice from ${advice.judge} (template v${advice.template_version})`, [
        paragraph(advice.summary),
        list(advice.friction),
        list(advice.improvements, { ordered: true }),
      ]),
    isBrief && figures,
  ];
  const score = scoreOf(result);
  const badge = result.score === null ? score : { ...score, text: `AX score ${score.text}` };
  return section(nameOf(result), content, { badge, id: nameOf(result) });
}

function baselineItem(result: ProbeResult): ListItem[] {
  const text = baselineText(result);
  if (text === undefined) return [];
  const { check, written } = result;
  const isBad = check ? check.regressed || ["error", "skipped"].includes(check.outcome) : written === "kept";
  const mark: Span = isBad ? { text: "✗", tone: "bad" } : (MARKS[check?.outcome ?? ""] ?? { text: "✓", tone: "good" });
  const verdict = { text: `Baseline of ${nameOf(result)}: ${text}`, tone: mark.tone, strong: true };
  return [{ mark, text: verdict, details: check?.reasons }];
}
