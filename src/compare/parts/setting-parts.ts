// Finds the parts of an edit that lie outside the prompt: the model, each parameter and each tool definition.
import { haveSameSettings } from "../../core/field-order.js";
import type { LlmCall } from "../../core/trace.js";
import { fingerprint, isObject, type Json, type JsonObject, jsonEqual } from "../../platform/json.js";
import { stringOf } from "../../platform/json-fields.js";
import { stringifyJson } from "../../platform/long-numbers.js";
import { likeness, wordsOf } from "./similarity.js";
import type { Difference, Part } from "./types.js";

/** These name state that the provider keeps, of which a trace holds only that it is there. */
const PROVIDER_STATE =
  /^(previous_(response|interaction)_id|conversation|container|thread|context|continuation_?token)$/i;
/** A tool that is gone and a new one are one renamed tool if their definitions are this much alike. */
const RENAMED = 0.7;

export type Settings = Pick<LlmCall, "provider" | "model" | "api" | "parameters" | "tools">;

/** `steady` is `given` with a placeholder for each date and id. */
export type SettingsSide = { given: Settings; steady: Settings };

export const isSameProvider = (old: Settings, now: Settings): boolean =>
  old.provider === now.provider && old.api === now.api;

export const toolsOf = ({ tools }: Settings): JsonObject[] => (Array.isArray(tools) ? tools.filter(isObject) : []);

/** Another provider takes neither the old model nor its parameters, so only the tools are parts then. */
export function settingParts(old: SettingsSide, now: SettingsSide): Difference {
  const found: Difference = { parts: [], changes: [] };
  const add = (kind: Part["kind"], label: string, [before, after]: (Json | undefined)[], steady: unknown): string => {
    const id = fingerprint([label, steady]);
    found.parts.push({ id, kind, label, before, after });
    return id;
  };
  const both = <Value>(form: keyof SettingsSide, pick: (side: Settings, at: number) => Value): [Value, Value] => [
    pick(old[form], 0),
    pick(now[form], 1),
  ];

  if (isSameProvider(old.given, now.given)) {
    const models = both("given", ({ model }) => model);
    if (models[0] !== models[1])
      found.changes.push({
        kind: "model",
        id: add("model", "model", models, models),
        before: models[0],
        after: models[1],
      });
    for (const name of new Set(both("given", ({ parameters }) => Object.keys(parameters ?? {})).flat())) {
      const steady = both("steady", ({ parameters }) => parameters?.[name]);
      const given = both("given", ({ parameters }) => parameters?.[name]);
      if (PROVIDER_STATE.test(name) || isSameValue(steady) || isSameValue(given)) continue;
      const id = add("parameter", `parameter ${name}`, given, stringifyJson(steady));
      found.changes.push({ kind: "parameter", id, name, before: given[0], after: given[1] });
    }
  }

  const pairs = pairTools(...both("steady", toolsOf));
  for (const pair of pairs) {
    const [steady, given] = [
      both("steady", (side, at) => toolsOf(side)[pair[at] ?? -1]),
      both("given", (side, at) => toolsOf(side)[pair[at] ?? -1]),
    ];
    if (isSameValue(steady) || isSameValue(given)) continue;
    const id = add("tool", `tool ${stringOf((given[1] ?? given[0])?.name)}`, given, stringifyJson(steady));
    found.changes.push({ kind: "tool", id, at: pair[0] ?? 0, before: given[0], after: given[1] });
  }
  const kept = pairs.filter((pair) => !pair.includes(undefined)) as [number, number][];
  if (kept.some(([, place], at) => place < (kept[at - 1]?.[1] ?? 0))) {
    const names = both("given", (side) => toolsOf(side).map(({ name }) => stringOf(name)));
    found.changes.push({ kind: "order", id: add("tool", "the order of tools", names, names), before: names[0] });
  }
  return found;
}

/** The order of a schema's fields counts, since a model writes them in that order. */
function isSameValue([before = null, after = null]: (Json | undefined)[]): boolean {
  return (
    jsonEqual(before, after) && haveSameSettings({ parameters: { value: before } }, { parameters: { value: after } })
  );
}

/** Returns the indexes of each tool on both sides, in the baseline's order. */
function pairTools(before: JsonObject[], after: JsonObject[]): (number | undefined)[][] {
  const free = new Set(after.keys());
  const take = (fits: (tool: JsonObject) => boolean): number | undefined => {
    const found = [...free].find((at) => fits(after[at] as JsonObject));
    if (found !== undefined) free.delete(found);
    return found;
  };
  const words = ({ description = "", parameters }: JsonObject): Set<string> =>
    wordsOf(`${description} ${isObject(parameters) ? Object.keys(parameters.properties ?? {}) : ""}`);
  const byName = before.map(({ name }) => take((tool) => tool.name === name));
  const pairs = before.map((old, at) => [
    at,
    byName[at] ?? take((tool) => words(old).size > 0 && likeness(words(old), words(tool)) >= RENAMED),
  ]);
  return [...pairs, ...[...free].map((at) => [undefined, at])];
}
