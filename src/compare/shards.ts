import { type CaseName, fullName } from "../core/baseline.js";
import type { Run, RunSettings } from "../core/run.js";
import { HarnessError } from "../platform/errors.js";
import { jsonEqual } from "../platform/json.js";

export type Shard = { index: number; count: number };

const MAX_SHARDS = 1000;

export function parseShard(text: string): Shard {
  const [index = 0, count = 0] = /^(\d+)\/(\d+)$/.exec(text.trim())?.slice(1).map(Number) ?? [];
  if (count > MAX_SHARDS) throw new HarnessError(`--shard takes at most ${MAX_SHARDS} shards, not '${text}'`);
  if (index >= 1 && index <= count) return { index, count };
  throw new HarnessError(`--shard takes i/n with i from 1 to n, such as 2/4, not '${text}'`);
}

/**
 * Assigns cases to shards by name, so that every machine splits them the same way, whatever order it found the
 * files in.
 */
export function shardOf<Item>(
  items: readonly Item[],
  nameOf: (item: Item) => CaseName,
  { index, count }: Shard,
): Item[] {
  const names = new Map(items.map((item) => [item, fullName(nameOf(item))]));
  const sorted = items.toSorted((a, b) => ((names.get(a) as string) < (names.get(b) as string) ? -1 : 1));
  const mine = new Set(sorted.filter((_, at) => at % count === index - 1));
  return items.filter((item) => mine.has(item));
}

/** Merges shards into the run that one machine would have made. It throws unless each shard of one check is there once. */
export function mergeShards(runs: readonly Run[]): Run {
  const [first] = runs;
  if (!first) throw new HarnessError("there is no run to report on.");
  const { shard, ...settings } = first.settings;
  if (runs.length === 1 && !shard) return first;
  const again = "Run every shard again, from one commit and with the same flags.";
  const byIndex = new Map<number, Run>();
  for (const run of runs) {
    const { shard: own, ...ownSettings } = run.settings;
    if (!own || !shard)
      throw new HarnessError(`run ${(own ? first : run).id} is no shard, so it can't be merged. Report on it alone.`);
    if (run.commit !== first.commit) {
      throw new HarnessError(
        `run ${run.id} is from commit ${run.commit}, and run ${first.id} from ${first.commit}. ${again}`,
      );
    }
    if (own.count !== shard.count || own.cases !== shard.cases || !areAlike(ownSettings, settings)) {
      throw new HarnessError(`runs ${first.id} and ${run.id} were made with other flags, cases or baselines. ${again}`);
    }
    const twin = byIndex.get(own.index);
    if (twin)
      throw new HarnessError(
        `shard ${own.index}/${own.count} is there twice: ${twin.id} and ${run.id}. Leave one out.`,
      );
    byIndex.set(own.index, run);
  }
  const count = Math.min(shard?.count ?? 0, MAX_SHARDS);
  const missing = Array.from({ length: count }, (_, at) => at + 1).filter((index) => !byIndex.has(index));
  if (missing.length > 0) {
    throw new HarnessError(
      `shard ${missing.map((index) => `${index}/${count}`).join(", ")} is missing. Give report the run of every shard.`,
    );
  }
  const { shard: _, ...leading } = (byIndex.get(1) as Run).settings;
  const cases = runs
    .flatMap(({ cases, settings: { shard: _, ...own } }) =>
      jsonEqual(own, leading) ? cases : cases.map((one) => ({ ...one, shard_settings: own })),
    )
    .sort((a, b) => a.position - b.position);
  if (new Set(cases.map(fullName)).size !== shard?.cases)
    throw new HarnessError(`the shards ran other selections of cases. ${again}`);
  const stops = runs.flatMap((run) => run.stopped ?? []);
  return {
    ...first,
    id: runs.map((run) => run.id).join("+"),
    started_at: runs.map((run) => run.started_at).sort()[0] as string,
    duration_ms: Math.max(...runs.map((run) => run.duration_ms)),
    settings: leading,
    history: mergedHistory(runs),
    cases,
    stopped: stops.find(({ cause }) => cause !== "bail") ?? stops[0],
    problems: [...new Set(runs.flatMap((run) => run.problems))],
  };
}

/** A shard that starts later may read a longer history, if only by its siblings' runs, and so set other levels. */
function areAlike(one: RunSettings, other: RunSettings): boolean {
  const flagsOf = ({ strict, replay, model, base }: RunSettings): object => ({ strict, replay, model, base });
  return one.has_history || other.has_history ? jsonEqual(flagsOf(one), flagsOf(other)) : jsonEqual(one, other);
}

function mergedHistory(runs: readonly Run[]): Run["history"] {
  const all = runs.flatMap(({ history }) => history ?? []);
  if (all.length === 0) return undefined;
  const total = (count: "added" | "edited"): number => all.reduce((sum, one) => sum + (one[count] ?? 0), 0);
  const { left_out } = all.find((one) => one.left_out !== undefined) ?? {};
  const problems = [...new Set(all.flatMap((one) => one.problems))];
  return {
    problems,
    left_out: total("added") > 0 ? undefined : left_out,
    added: total("added"),
    edited: total("edited"),
  };
}
