import { readFileSync } from "node:fs";
import { parseJsonReply, quoteAsData, type Section } from "../../graders/judges/prompt.js";
import { HarnessError } from "../../platform/errors.js";
import type { Json } from "../../platform/json.js";
import { templatePath } from "../../platform/package-files.js";
import { truncate } from "../../platform/text.js";

/** Saved with each piece of advice. A change to the wording is a new file, under the next number. */
export const ADVICE_TEMPLATE_VERSION = 1;

const MAX_ITEMS = 5;
const MAX_LENGTH = 600;

export function advicePrompt(sections: readonly Section[]): string {
  const template = readFileSync(templatePath(`prompts/probe-advice.v${ADVICE_TEMPLATE_VERSION}.md`), "utf8");
  return template.replace("{{data}}", () => quoteAsData(sections));
}

/** `reply` must be masked already. */
export function readAdvice(
  reply: string,
  sections: readonly Section[],
): { summary: string; friction: string[]; improvements: string[] } {
  const shown = sections.map(([, text]) => text).join("\n");
  const { summary, friction = [], improvements } = parseJsonReply(reply, shown) ?? {};
  if (typeof summary !== "string" || !isTexts(friction) || !isTexts(improvements)) {
    const got = reply.trim() === "" ? "was empty" : `was ${JSON.stringify(truncate(reply.trim(), 200))}`;
    throw new HarnessError(`its reply must be JSON with a summary and improvements, and it ${got}.`);
  }
  const tidy = (text: string): string => truncate(text.replace(/\s+/g, " ").trim(), MAX_LENGTH);
  const list = (items: string[]): string[] => items.map(tidy).filter(Boolean).slice(0, MAX_ITEMS);
  return { summary: tidy(summary), friction: list(friction), improvements: list(improvements) };
}

function isTexts(value: Json | undefined): value is string[] {
  return Array.isArray(value) && value.every((item) => typeof item === "string");
}
