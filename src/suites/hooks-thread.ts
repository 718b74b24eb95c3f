/** From these Node versions on, tsx runs its hooks on the main thread, and ours must run there too. */
export function tsxHooksRunOnMainThread(): boolean {
  const [major = 0, minor = 0, patch = 0] = process.versions.node.split(".").map(Number);
  const first: Record<number, number> = { 22: 22_003, 24: 11_001, 25: 1_000 };
  return major >= 26 || minor * 1000 + patch >= (first[major] ?? Number.POSITIVE_INFINITY);
}
