import { HarnessError } from "../../../platform/errors.js";
import { isObject, type Json } from "../../../platform/json.js";
import { truncate } from "../../../platform/text.js";
import { formatYaml, parseYamlFile } from "../../../platform/yaml.js";
import { fieldsOf, textOf, textsOf } from "../tasks/fields.js";

export interface TriggerPrompts {
  should_trigger: string[];
  should_not_trigger: string[];
}

/** Two lists by name, or skill-creator's one list of `{ query, should_trigger }`. */
export function parsePrompts(text: string, file: string): TriggerPrompts {
  return promptsOf(parseYamlFile(text, file), file);
}

export function promptsOf(document: Json, source: string): TriggerPrompts {
  const fields = isObject(document) ? fieldsOf(document) : Array.isArray(document) ? byLabel(document, source) : {};
  const stray = Object.keys(fields).find((key) => /should|trigger/.test(key) && !/^should(?:_not)?_trigger$/.test(key));
  if (stray) throw new HarnessError(`${source} has the key '${stray}'. Write should_trigger or should_not_trigger.`);
  const list = (key: keyof TriggerPrompts): string[] => [
    ...new Set(textsOf(fields[key], `${source}: '${key}'`).map((prompt) => prompt.trim())),
  ];
  const prompts = { should_trigger: list("should_trigger"), should_not_trigger: list("should_not_trigger") };
  if (prompts.should_trigger.length + prompts.should_not_trigger.length === 0) {
    throw new HarnessError(`${source} has no prompts. List them under 'should_trigger:' and 'should_not_trigger:'.`);
  }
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
    lists[label === "true" ? "should_trigger" : "should_not_trigger"].push(textOf(prompt, `${source}: item ${at + 1}`));
  }
  return lists;
}

export function formatPrompts(prompts: TriggerPrompts, model: string): string {
  const comment = `# Written and labelled by a model (${model.replace(/\s+/g, " ")}). Edit freely: later runs reuse them.`;
  return `${comment}\n${formatYaml(prompts)}`;
}
