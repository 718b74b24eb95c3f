import { sep } from "node:path";
import { fileURLToPath } from "node:url";

const INSTALLED = /^(.*?)[\\/]node_modules[\\/](?:.*[\\/])?agentprdiff(?:[\\/]|$)/;
const IN_A_CLONE = /^(.*)[\\/]dist[\\/]bin\.cjs$/;

/** Returns how the user starts agentprdiff, for suggested commands. A project's install is not on PATH. */
export function ownCommand(
  script: string = process.argv[1] ?? "",
  cwd: string = process.cwd(),
  library: string = fileURLToPath(import.meta.url),
): string {
  // Plug'n'Play has no node_modules, where npx would look before it downloads a package of that name.
  if (/[\\/]\.yarn[\\/]unplugged[\\/]/.test(library)) return "yarn agentprdiff";
  // Under `check()`, the script is a test runner or the user's own.
  const owner = (INSTALLED.exec(script) ?? INSTALLED.exec(library) ?? IN_A_CLONE.exec(script))?.[1];
  const needsNpx = owner !== undefined && (`${cwd}${sep}`.startsWith(`${owner}${sep}`) || /[\\/]_npx[\\/]/.test(owner));
  return needsNpx ? "npx agentprdiff" : "agentprdiff";
}
