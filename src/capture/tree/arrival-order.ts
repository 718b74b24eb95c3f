import { canonicalJson } from "../../platform/json.js";
import type { Asked, ModelStep, Order, Step } from "./step.js";

type Key = number[];

/**
 * Orders one turn's steps where another process made the model calls. They stay as they arrived, except that a
 * subagent follows the call that asked for it, and conversations that overlapped become branches, sorted by prompt.
 */
export function inArrivalOrder(
  arrived: readonly Step[],
  previous: Map<ModelStep, ModelStep>,
  tools: Map<Step, Asked>,
  newFork: () => number,
): Order {
  const models = arrived.filter((step) => step.kind === "llm");
  const openers = new Map<ModelStep, ModelStep>();
  for (const step of models) openers.set(step, openers.get(tools.get(step)?.by ?? previous.get(step) ?? step) ?? step);
  const raced = racesAmong(models, openers);

  const keys = new Map<Step, Key>();
  const labels = new Map<Step, string | undefined>();
  const forks = new Map<unknown, number>();
  const label = (outer: string | undefined, fork: unknown, branch: number): string => {
    if (!forks.has(fork)) forks.set(fork, newFork());
    return `${outer ? `${outer}/` : ""}${forks.get(fork)}.${branch + 1}`;
  };
  let last: ModelStep | undefined;
  for (const step of arrived) {
    const tool = tools.get(step);
    const opener = step.kind === "llm" ? openers.get(step) : undefined;
    const race = opener && raced.get(opener);
    if (tool) {
      keys.set(step, [...(keys.get(tool.by) ?? []), tool.at, step.clock]);
      const outer = labels.get(tool.by);
      labels.set(step, tool.by.call.tool_calls.length > 1 ? label(outer, tool.by, tool.at) : outer);
    } else if (race) {
      keys.set(step, [race.clock, race.openers.indexOf(opener), step.clock]);
      labels.set(step, label(undefined, race, race.openers.indexOf(opener)));
    } else if (step.kind === "llm" || !last) keys.set(step, [step.clock]);
    else {
      keys.set(step, [...(keys.get(last) ?? []), Number.MAX_SAFE_INTEGER, step.clock]);
      labels.set(step, labels.get(last));
    }
    if (step.kind === "llm") last = step;
  }
  const steps = arrived.toSorted((a, b) => compareKeys(keys.get(a) ?? [], keys.get(b) ?? []));
  const branches = new Map([...labels].filter((entry): entry is [Step, string] => entry[1] !== undefined));
  return { steps, branches };
}

type Race = { clock: number; until: number; openers: ModelStep[] };

/** Maps the first call of each conversation that overlapped another, or began while those went on, to their race. */
function racesAmong(models: ModelStep[], openers: Map<ModelStep, ModelStep>): Map<ModelStep, Race> {
  const ends = new Map(models.map((step) => [openers.get(step), step.clock]));
  /** For each conversation that overlapped another, this is when the last of them made its last call. */
  const busyUntil = new Map<ModelStep | undefined, number>();
  for (const step of models) {
    const own = openers.get(step);
    for (const other of step.rivals.map((rival) => openers.get(rival))) {
      if (other && other !== own)
        busyUntil.set(own, Math.max(busyUntil.get(own) ?? 0, ends.get(own) ?? 0, ends.get(other) ?? 0));
    }
  }
  const races: Race[] = [];
  for (const opener of new Set(openers.values())) {
    const until = busyUntil.get(opener) ?? 0;
    const race = races.at(-1);
    if (race && opener.clock <= race.until) {
      race.openers.push(opener);
      race.until = Math.max(race.until, until);
    } else if (until > 0) races.push({ clock: opener.clock, until, openers: [opener] });
  }
  for (const race of races) {
    const texts = new Map(race.openers.map((one) => [one, canonicalJson(one.call.input_messages)]));
    race.openers.sort((a, b) => compareKeys([texts.get(a) ?? ""], [texts.get(b) ?? ""]));
  }
  return new Map(races.flatMap((race) => race.openers.map((opener) => [opener, race] as const)));
}

function compareKeys<Part extends number | string>(left: Part[], right: Part[]): number {
  const at = left.findIndex((part, index) => part !== right[index]);
  if (at < 0 || at >= right.length) return left.length - right.length;
  return (left[at] as Part) < (right[at] as Part) ? -1 : 1;
}
