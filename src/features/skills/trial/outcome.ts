// Every command of skill trials ends in an outcome, which the terminal, a page and a pull request's comment each draw.
import { truncate } from "../../../platform/text.js";
import { blocksOf, type Content, type Tone } from "../../../report/document.js";
import { type DocumentRenderers, documentRenderers } from "../../../report/document-renderers.js";
import { markdownText } from "../../../report/escape/markdown.js";
import { markdownBlocks } from "../../../report/markdown/document.js";
import { commentMarker } from "../../../report/markdown/marker.js";
import { MARKS } from "../../../report/markdown/review.js";
import { sizeOf } from "../../../report/markdown/room.js";
import type { TerminalStyle } from "../../../report/terminal/style.js";

export interface Outcome {
  title: string;
  /** This is the verdict, in a few words. */
  headline: string;
  exitCode: number;
  /** Default: the tone of the exit code. */
  tone?: Tone;
  content: Content;
  json: object;
  /** The cost is null if a price is unknown. */
  costUsd: number | null;
  /** This replaces the page that the content would give. */
  html?(): string;
}

/** This leaves most of a comment to the report of `check`, which the action puts into the same one. */
const COMMENT_LIMIT = 30_000;
const LEFT_OUT = "Some parts were too long for a comment. The job's log has them.";

export function viewOf(outcome: Outcome, style: TerminalStyle): { renderers: DocumentRenderers; exitCode: number } {
  const renderers = documentRenderers(outcome, style);
  const markdown = (): string => renderComment(outcome);
  return { renderers: { ...renderers, markdown, html: outcome.html ?? renderers.html }, exitCode: outcome.exitCode };
}

/** The comment starts as that of `check` does. A block is whole or absent, so no fence is ever left open. */
function renderComment({ headline, exitCode, tone, content }: Outcome): string {
  const mark = MARKS[tone ?? (exitCode === 0 ? "good" : exitCode === 1 ? "bad" : "fault")];
  const parts = [`${commentMarker()}\n## ${mark} agentprdiff: ${markdownText(truncate(headline, 120))}`];
  const blocks = blocksOf(content).map((block) => markdownBlocks(block, 3));
  for (const block of blocks) if (sizeOf([...parts, block, LEFT_OUT]) <= COMMENT_LIMIT) parts.push(block);
  if (parts.length <= blocks.length) parts.push(LEFT_OUT);
  return `${parts.join("\n\n")}\n`;
}
