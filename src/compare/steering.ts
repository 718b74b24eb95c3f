import type { Trace } from "../core/trace.js";
import type { ReplayReport } from "../core/transport.js";
import { asText, type Json, jsonEqual } from "../platform/json.js";
import { joinWords, plural } from "../platform/text.js";
import { comparableBoth } from "./behaviour.js";
import { changedInputs, inputText } from "./changed-inputs.js";

const MAX_NAMED = 3;

type Change = { name: string; before: string | undefined; after: string | undefined };

/** Tells how what would steer a coding agent today differs from what steered its stored trial, if it does. */
export function changedSteering(stored: Trace, today: Trace, ignore: readonly string[]): ReplayReport["miss"] {
  const [before, after] = comparableBoth(stored, today, ignore);
  const [was = {}, is = {}] = [before, after].map(valuesOf);
  const shown = (value: Json | undefined): string | undefined => (value === undefined ? value : asText(value));
  const changes: Change[] = [
    ...changedInputs(before.coding, after.coding).map((pair) => ({
      name: pair.name,
      before: pair.before && inputText(pair.before),
      after: pair.after && inputText(pair.after),
    })),
    ...Object.keys({ ...was, ...is })
      .filter((name) => !jsonEqual(was[name], is[name]))
      .map((name) => ({ name, before: shown(was[name]), after: shown(is[name]) })),
  ];
  if (changes.length === 0) return undefined;
  const names = changes.map(({ name }) => name);
  const more = names.length > MAX_NAMED + 1 ? [plural(names.splice(MAX_NAMED).length, "more input")] : [];
  const textOf = (side: "before" | "after"): string =>
    changes.map((change) => [`[${change.name}]`, change[side] ?? []].flat().join("\n")).join("\n\n");
  const summary = `${joinWords([...names, ...more])} changed since it was recorded`;
  return { summary, recorded: textOf("before"), requested: textOf("after"), edit: true };
}

function valuesOf({ input, turns = [], simulated_user, coding }: Trace): Record<string, Json | undefined> {
  const named = (name: string): string => (/^(?:model|version|image|workspace)$/.test(name) ? name : `option ${name}`);
  return {
    "the prompt": input,
    ...Object.fromEntries(turns.slice(1).map((turn, at) => [`the prompt of turn ${at + 2}`, turn?.input])),
    "the simulated user": simulated_user,
    "the agent": coding?.agent,
    ...Object.fromEntries(Object.entries(coding?.options ?? {}).map(([name, value]) => [`the ${named(name)}`, value])),
  };
}
