import { sep } from "node:path";

const INSTALLED = /^(.*?)[\\/]node_modules[\\/](?:.*[\\/])?agentprdiff(?:[\\/]|$)/;

/** What the user types to start this tool, for the commands that it suggests. A project's install is not on PATH. */
export function ownCommand(script: string = process.argv[1] ?? "", cwd: string = process.cwd()): string {
  const owner = INSTALLED.exec(script)?.[1];
  const needsNpx = owner !== undefined && (`${cwd}${sep}`.startsWith(`${owner}${sep}`) || /[\\/]_npx[\\/]/.test(owner));
  return needsNpx ? "npx agentprdiff" : "agentprdiff";
}
