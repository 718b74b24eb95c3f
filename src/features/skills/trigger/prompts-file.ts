import * as v from "valibot";
import { HarnessError } from "../../../platform/errors.js";
import { isObject, type Json } from "../../../platform/json.js";
import { validate } from "../../../platform/schema.js";
import { truncate } from "../../../platform/text.js";
import { formatYaml, parseYamlFile } from "../../../platform/yaml.js";
import { strayList, strayListAdvice } from "../../../platform/yaml-losses.js";
import { fieldsOf, TEXTS, YAML_TEXT } from "../tasks/fields.js";

const LIST = v.optional(
  v.pipe(
    TEXTS,
    v.transform((texts) => [...new Set(texts.map((text) => text.trim()))]),
  ),
  [],
);
const PROMPTS = v.object({ should_trigger: LIST, should_not_trigger: LIST });
export type TriggerPrompts = v.InferOutput<typeof PROMPTS>;

/** Reads two named lists, or skill-creator's one list of `{ query, should_trigger }`. */
export function parsePrompts(text: string, file: string): TriggerPrompts {
  return promptsOf(parseYamlFile(text, file), file);
}

export function promptsOf(document: Json, source: string): TriggerPrompts {
  const fields = isObject(document) ? fieldsOf(document) : Array.isArray(document) ? byLabel(document, source) : {};
  const stray = Object.keys(fields).find((key) => /should|trigger/.test(key) && !/^should(?:_not)?_trigger$/.test(key));
  if (stray) throw new HarnessError(`${source} has the key '${stray}'. Write should_trigger or should_not_trigger.`);
  const prompts = validate(PROMPTS, fields, { place: source });
  if (prompts.should_trigger.length + prompts.should_not_trigger.length === 0) {
    throw new HarnessError(`${source} has no prompts. List them under 'should_trigger:' and 'should_not_trigger:'.`);
  }
  const other = strayList(fields, Object.keys(prompts));
  if (other)
    throw new HarnessError(`${source}: ${strayListAdvice(other, "'should_trigger' or 'should_not_trigger'")}.`);
  const unwanted = new Set(prompts.should_not_trigger);
  const both = prompts.should_trigger.find((prompt) => unwanted.has(prompt));
  if (both) throw new HarnessError(`${source} has '${truncate(both, 80)}' in both lists. Take it out of one.`);
  return prompts;
}

function byLabel(items: readonly Json[], source: string): Record<string, string[]> {
  const lists = { should_trigger: [] as string[], should_not_trigger: [] as string[] };
  for (const [at, item] of items.entries()) {
    const { query, prompt = query, should_trigger: given } = isObject(item) ? fieldsOf(item) : {};
    const label = typeof given === "string" ? given.toLowerCase() : "";
    if (prompt === undefined || (label !== "true" && label !== "false")) {
      throw new HarnessError(`${source}: item ${at + 1} needs a 'query', and 'should_trigger' as true or false.`);
    }
    lists[label === "true" ? "should_trigger" : "should_not_trigger"].push(
      validate(YAML_TEXT, prompt, { place: `${source}: item ${at + 1}` }),
    );
  }
  return lists;
}

export function formatPrompts(prompts: TriggerPrompts, model: string): string {
  const comment = `# Written and labelled by a model (${model.replace(/\s+/g, " ")}). Edit freely: later runs reuse them.`;
  return `${comment}\n${formatYaml(prompts)}`;
}
