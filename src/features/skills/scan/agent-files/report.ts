import { groupBy } from "../../../../platform/group-by.js";
import { displayPath, isWithin } from "../../../../platform/paths.js";
import { sumTax } from "../changes.js";
import type { AgentTax, ScannedSkill } from "../scan.js";
import type { ScanReport } from "../views/report.js";
import type { ScannedFile } from "./inspect.js";
import { AGENT_PLACES } from "./places.js";

export function reportFile(file: ScannedFile): ScanReport["files"][number] {
  const { kind, path, plugin, scope, alwaysByAgent, tokens, hooks, servers } = file;
  return {
    kind,
    path: displayPath(path),
    plugin: plugin?.name ?? null,
    scope: scope ?? null,
    agents: [...alwaysByAgent.keys()],
    tokens,
    hooks,
    mcp_servers: servers,
  };
}

/** A plugin's cost is that of its skills and its other files together. */
export function reportPlugins(files: readonly ScannedFile[], skills: readonly ScannedSkill[]): ScanReport["plugins"] {
  const byFolder = groupBy(
    files.filter(({ plugin }) => plugin),
    ({ folder }) => folder,
  );
  const innermost = (path: string): string | undefined =>
    [...byFolder.keys()]
      .filter((folder) => isWithin(folder, path))
      .sort((left, right) => right.length - left.length)[0];
  const skillsByFolder = groupBy(skills, ({ folder }) => innermost(folder));
  return Array.from(byFolder, ([folder, parts]) => {
    const own = skillsByFolder.get(folder) ?? [];
    const tokens = sumTax([...own, ...parts].map((part) => part.tokens));
    return { name: parts[0].name, path: displayPath(folder), skills: own.length, files: parts.length, tokens };
  });
}

/** Adds to each agent's tax for its skills what its other files put into every request. */
export function withFileTax(taxes: readonly AgentTax[], files: readonly ScannedFile[]): ScanReport["agents"] {
  return AGENT_PLACES.flatMap(({ agent }) => {
    const files_always = files.reduce((sum, { alwaysByAgent }) => sum + (alwaysByAgent.get(agent) ?? 0), 0);
    const tax = taxes.find((one) => one.agent === agent);
    return tax || files_always > 0 ? { agent, skills: 0, always: 0, ...tax, files_always } : [];
  });
}
