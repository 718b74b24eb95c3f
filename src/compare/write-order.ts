// The order of writes counts where the code decides it, and never where timing does.
import { areParallel } from "../core/branches.js";
import type { HttpCall } from "../core/trace.js";
import { groupBy } from "../platform/group-by.js";

type Placed = { at: number; call: HttpCall };

/** `partners` maps each request to the one that it was. `endpointOf` names a request without its ids. */
export function reorderedWrites<One extends Placed>(
  partners: ReadonlyMap<One, One>,
  endpointOf: (call: HttpCall) => string,
): One[] {
  const writes = [...partners].filter((pair) =>
    pair.every(({ call }) => !call.read && !call.by_arrival && call.method !== "MCP"),
  );
  return writes.length < 2 ? [] : [...swapped(writes, endpointOf), ...madeParallel(writes)];
}

/** The writes that sequential code now sends ahead of one that they used to follow, as in shipping before charging. */
function swapped<One extends Placed>(writes: [One, One][], endpointOf: (call: HttpCall) => string): One[] {
  // A loop may send a list's items in the order in which they came in. Of two updates to one thing, the last wins.
  const areInterchangeable = (one: HttpCall, other: HttpCall): boolean =>
    endpointOf(one) === endpointOf(other) && (one.method === "POST" || one.url !== other.url);
  const overtakes = ([is, was]: [One, One], [other, otherWas]: [One, One]): boolean =>
    other.at > is.at &&
    otherWas.at < was.at &&
    !areParallel(is.call.branch, other.call.branch) &&
    !areParallel(was.call.branch, otherWas.call.branch) &&
    !areInterchangeable(is.call, other.call);
  const inOrder = writes.toSorted(([a], [b]) => a.at - b.at);
  const groups = groupBy(inOrder, (pair) => pair.map(({ call }) => `${call.llm_call} ${call.parent}`).join());
  return [...groups.values()].flatMap((group) => {
    if (group.every(([, was], at) => was.at >= (group[at - 1]?.[1].at ?? 0))) return [];
    return group.filter((one) => group.some((other) => overtakes(one, other))).map(([is]) => is);
  });
}

/**
 * The writes that now go out beside one that they used to wait for. In a pool of workers, timing decides which waits
 * for which. So the writes of the trace, of a model's turn or of a tool count only if they all went in turn.
 */
function madeParallel<One extends Placed>(writes: [One, One][]): One[] {
  if (!writes.some(([is]) => is.call.branch)) return [];
  const inOrder = writes.toSorted(([, a], [, b]) => a.at - b.at);
  const groups = [
    inOrder,
    ...groupBy(inOrder, ([, { call }]) => call.llm_call).values(),
    ...groupBy(inOrder, ([, { call }]) => `${call.llm_call} ${call.parent}`).values(),
  ];
  return groups.flatMap((group) => {
    const branch = group[0]?.[1].call.branch;
    if (!group.slice(1).every(([, { call }]) => call.waited && call.branch === branch)) return [];
    return group.slice(1).flatMap(([is], at) => {
      const [before] = group[at] as [One, One];
      const later = is.at > before.at ? is : before;
      return areParallel(before.call.branch, is.call.branch) && !later.call.waited ? is : [];
    });
  });
}
