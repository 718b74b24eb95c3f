import { type CaseName, fullName } from "../core/baseline.js";
import type { Removal, Run } from "../core/run.js";
import { canonicalJson, toJsonValue } from "../platform/json.js";

const distinct = <Item>(items: Item[]): Item[] => [
  ...new Map(items.map((item) => [canonicalJson(toJsonValue(item)), item])).values(),
];

/** Makes one run of the parts that a test runner's workers saved. The order in which they ended leaves no mark. */
export function withParts(header: Run, parts: readonly Run[]): Run {
  const sortKey = ({ cases: [first] }: Run): string => (first ? `${first.test?.file}\0${fullName(first)}` : "");
  const sorted = parts.toSorted((a, b) => (sortKey(a) < sortKey(b) ? -1 : 1));
  // Each case is judged again under the settings of its own part, as its test was.
  const all = sorted.flatMap(({ cases, settings }) => cases.map((one) => ({ ...one, shard_settings: settings })));
  const byName = new Map(all.map((one) => [fullName(one), one]));
  const formerNames = new Set(all.flatMap(({ renamed_from }) => (renamed_from ? fullName(renamed_from) : [])));
  const isGone = (name: CaseName): boolean => !byName.has(fullName(name)) && !formerNames.has(fullName(name));
  // Each part lists the changed baselines of all the cases that it left out, and most of those ran in another.
  const isUnreported = (one: Removal): boolean =>
    (one.change ?? one.test_file) === undefined || !byName.has(fullName(one));
  const start = Math.min(...parts.map(({ started_at }) => Date.parse(started_at)));
  const end = Math.max(...parts.map(({ started_at, duration_ms }) => Date.parse(started_at) + duration_ms));
  return {
    ...header,
    started_at: new Date(start).toISOString(),
    duration_ms: end - start,
    settings: { ...header.settings, recorded_counts: sorted.flatMap(({ settings }) => settings.recorded_counts) },
    cases: [...byName.values()].map((one, position) => ({ ...one, position })),
    stopped: sorted.find(({ stopped }) => stopped)?.stopped,
    problems: distinct(sorted.flatMap(({ problems }) => problems)),
    obsolete: distinct(sorted.flatMap(({ obsolete }) => obsolete)).filter(isGone),
    removed: distinct(sorted.flatMap(({ removed }) => removed)).filter(isUnreported),
    history: undefined,
  };
}
