/**
 * Tells whether two steps ran side by side, so that neither comes first. A step's `branch` is such as `1.2/3.1`: branch 2
 * of fork 1, and within it branch 1 of fork 3.
 */
export function areParallel(left: string | undefined, right: string | undefined): boolean {
  if (typeof left !== "string" || typeof right !== "string") return false;
  const [ours, theirs] = [left.split("/"), right.split("/")];
  const at = ours.findIndex((part, index) => part !== theirs[index]);
  return at >= 0 && forkOf(ours[at]) === forkOf(theirs[at]);
}

/** The outermost fork that a step is in. */
export function forkOf(branch: string | undefined): string | undefined {
  return branch?.split(".", 1)[0];
}
