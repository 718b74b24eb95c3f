import type { Skill } from "../../../agents/coding/skill-file.js";
import { Throttle } from "../../../engine/throttle.js";
import type { Model } from "../../../graders/judges/model.js";
import { quoteAsData } from "../../../graders/judges/prompt.js";
import { parseJsonReply } from "../../../graders/judges/reply.js";
import { HarnessError, ignoreHarnessError } from "../../../platform/errors.js";
import { truncate } from "../../../platform/text.js";
import { promptsOf, type TriggerPrompts } from "./prompts-file.js";

/** This many characters tell what a skill really does, which its description may not. */
const SHOWN_BODY = 6000;

function requestFor({ name, description, body }: Skill, count: number): string {
  return [
    "A coding agent sees a skill's name and description, and decides for each request whether to load the skill. " +
      "Write requests that test this decision for the skill below.",
    `"should_trigger": ${count} requests that the skill is meant for. Vary their length, tone and words. ` +
      "Don't name the skill, and don't copy phrases from its description.",
    `"should_not_trigger": ${count} near misses. Each shares a subject or words with the skill, ` +
      "but asks for something that it is clearly not meant for.",
    "Write each as a user would type it, with concrete details. It must make sense by itself, in an empty folder.",
    quoteAsData([
      ["name", name],
      ["description", description],
      ["body", truncate(body, SHOWN_BODY)],
    ]),
    'Answer with one JSON object and nothing else: {"should_trigger": ["…"], "should_not_trigger": ["…"]}',
  ].join("\n\n");
}

/** Asks a model for up to `count` prompts of each kind. */
export async function generatePrompts(
  skill: Skill,
  count: number,
  model: Model,
  signal: AbortSignal = new AbortController().signal,
): Promise<{ prompts: TriggerPrompts; costUsd: number | null }> {
  const fetch = new Throttle(undefined).fetcher(signal);
  const { text, costUsd } = await model.complete(requestFor(skill, count), { fetch, signal });
  const written = ignoreHarnessError(() => promptsOf(parseJsonReply(text) ?? {}, "its reply"));
  const { should_trigger: wanted = [], should_not_trigger: unwanted = [] } = written ?? {};
  const prompts = { should_trigger: wanted.slice(0, count), should_not_trigger: unwanted.slice(0, count) };
  if (wanted.length > 0 && unwanted.length > 0) return { prompts, costUsd };
  throw new HarnessError(
    `${model.name} did not answer with two lists of prompts, but with: ${truncate(text.trim(), 200)}\n` +
      "Try again, choose another model with --prompt-model, or write your own for --prompts.",
  );
}
