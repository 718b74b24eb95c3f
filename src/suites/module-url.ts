import { processWide } from "../platform/process-wide.js";

/** The address of a module that exports an object's members, on the thread that calls this. */
export function moduleUrlOf(name: string, members: object): string {
  processWide(name, () => members);
  const names = Object.keys(members).filter((member) => member !== "default");
  return `data:text/javascript,export const {${names.join()}} = globalThis[Symbol.for("agentprdiff.${name}")];`;
}
