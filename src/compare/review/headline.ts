import { groupBy } from "../../platform/group-by.js";
import { plural } from "../../platform/text.js";
import type { Edit, ProblemGroup, Review } from "./types.js";

const EDITS: Record<Edit["kind"], string> = {
  prompt: "prompt edit",
  tool: "tool edit",
  model: "model change",
  parameter: "parameter change",
  skill: "skill edit",
  instructions: "instruction edit",
  setting: "setting edit",
  input: "input edit",
};

const PROBLEMS: Record<ProblemGroup["kind"], [one: string, several: string]> = {
  held: ["had a write held back", "had a write held back"],
  crash: ["crashed", "crashed"],
  miss: ["misses its recording", "miss their recording"],
  outage: ["could not be run", "could not be run"],
  grader: ["could not be graded", "could not be graded"],
  error: ["has no verdict", "have no verdict"],
};

/** Such as "1 prompt edit · 2 cases act differently · 50 act the same". Only the first count of cases names them. */
export function reviewHeadline({
  counts,
  edits,
  problems,
  failures,
}: Pick<Review, "counts" | "edits" | "problems" | "failures">): string {
  const causes = Object.entries(EDITS).flatMap(([kind, noun]) => {
    const count = edits.filter((edit) => edit.kind === kind).length;
    return count > 0 ? plural(count, noun) : [];
  });
  const troubles = Array.from(
    groupBy(problems, ({ kind }) => kind),
    ([kind, groups]): [number, string, string] => [
      groups.reduce((sum, { cases }) => sum + cases.length, 0),
      ...PROBLEMS[kind],
    ],
  );
  const isAllSame = counts.act_the_same === counts.cases && counts.cases > 1;
  if (isAllSame && counts.failed + problems.length === 0 && causes.length + counts.reworded > 0)
    return [
      `Same actions in all ${counts.cases} cases`,
      ...causes,
      ...(counts.reworded > 0 ? [`${counts.reworded} reworded`] : []),
    ].join(" · ");
  const effects: [number, string, string][] = [
    [counts.failed, "fails an assertion", "fail an assertion"],
    ...troubles,
    [counts.act_differently, "acts differently", "act differently"],
    [counts.act_the_same, "acts the same", "act the same"],
    [counts.act_differently > 0 ? 0 : counts.reworded, "is reworded", "are reworded"],
    [counts.added, "is new", "are new"],
    [counts.removed, "was removed", "were removed"],
  ];
  const parts = effects
    .filter(([count]) => count > 0)
    .map(([count, one, several], at) => `${at === 0 ? plural(count, "case") : count} ${count === 1 ? one : several}`);
  const isQuiet = causes.length + failures.length === 0 && parts.length === Number(counts.act_the_same > 0);
  return isQuiet ? "" : [...causes, ...parts].join(" · ");
}
