/** The address of a module that exports an object's members, on the thread that calls this. */
export function moduleUrlOf(name: string, members: object): string {
  const key = `agentprdiff.${name}`;
  (globalThis as Record<symbol, unknown>)[Symbol.for(key)] ??= members;
  const names = Object.keys(members).filter((member) => member !== "default");
  return `data:text/javascript,export const {${names.join()}} = globalThis[Symbol.for("${key}")];`;
}
