import { readFileSync } from "node:fs";
import * as v from "valibot";
import { quoteAsData, type Section } from "../../graders/judges/prompt.js";
import { parseJsonReply } from "../../graders/judges/reply.js";
import { HarnessError } from "../../platform/errors.js";
import { templatePath } from "../../platform/package-files.js";
import { STRINGS, TEXT } from "../../platform/schema.js";
import { truncate } from "../../platform/text.js";

/** This version is saved with each piece of advice. A change to the wording is a new file, under the next number. */
export const ADVICE_TEMPLATE_VERSION = 1;

const ADVICE = v.object({ summary: TEXT, friction: v.optional(STRINGS, []), improvements: STRINGS });
const MAX_ITEMS = 5;
const MAX_LENGTH = 600;

export function advicePrompt(sections: readonly Section[]): string {
  const template = readFileSync(templatePath(`prompts/probe-advice.v${ADVICE_TEMPLATE_VERSION}.md`), "utf8");
  return template.replace("{{data}}", () => quoteAsData(sections));
}

/** `reply` must be masked already. */
export function readAdvice(reply: string, sections: readonly Section[]): v.InferOutput<typeof ADVICE> {
  const shown = sections.map(([, text]) => text).join("\n");
  const { success, output } = v.safeParse(ADVICE, parseJsonReply(reply, shown));
  if (!success) {
    const got = reply.trim() === "" ? "was empty" : `was ${JSON.stringify(truncate(reply.trim(), 200))}`;
    throw new HarnessError(`its reply must be JSON with a summary and improvements, and it ${got}.`);
  }
  const tidy = (text: string): string => truncate(text.replace(/\s+/g, " ").trim(), MAX_LENGTH);
  const list = (items: string[]): string[] => items.map(tidy).filter(Boolean).slice(0, MAX_ITEMS);
  return { summary: tidy(output.summary), friction: list(output.friction), improvements: list(output.improvements) };
}
