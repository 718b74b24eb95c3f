import { SKILL_FILE } from "../../../agents/coding/skill-file.js";
import { KNOWN_AGENTS } from "../../../agents/coding/table.js";
import { groupBy } from "../../../platform/group-by.js";
import type { Disk } from "./disk.js";
import type { FoundSkill } from "./find.js";
import { type Inspection, inspectSkill } from "./inspect.js";
import type { TokenCounter } from "./tokens.js";
import { applyWaivers, type Waivers } from "./waivers.js";

export interface ScannedSkill extends Inspection, Omit<FoundSkill, "contents"> {
  /** These agents look where the skill lies. The list is empty if it was found under a path that the user gave. */
  agents: string[];
}

export interface Duplicate {
  /** `copy` means the same files twice, and `name` means different skills with one name. */
  kind: "copy" | "name";
  name: string;
  skills: ScannedSkill[];
}

export interface AgentTax {
  agent: string;
  skills: number;
  always: number;
}

const DUPLICATES = {
  copy: { rule: "duplicate-skill", message: "is installed more than once; keep one copy, and link to it" },
  name: { rule: "duplicate-name", message: "shares its name with another skill, and agents differ on which wins" },
} as const;

export function scanSkills(
  disk: Disk,
  found: FoundSkill[],
  count: TokenCounter,
  waivers: Waivers | undefined,
): { skills: ScannedSkill[]; duplicates: Duplicate[] } {
  const skills = found.map(({ contents, ...place }): ScannedSkill => {
    const plugin = place.seenFrom[0]?.root.plugin;
    const agents = [...new Set(place.seenFrom.flatMap(({ root }) => root.agent ?? []))];
    const inspection = inspectSkill(disk, { folder: place.folder, contents, agents }, count);
    const name = plugin ? `${plugin}:${inspection.name}` : inspection.name;
    return { ...place, ...inspection, name, agents: agents.map((agent) => agent.name) };
  });
  const duplicates = findDuplicates(skills);
  for (const duplicate of duplicates) {
    for (const skill of duplicate.skills)
      skill.findings.push({ ...DUPLICATES[duplicate.kind], severity: "low", file: SKILL_FILE, line: 1 });
  }
  for (const skill of skills) skill.findings = applyWaivers(skill.findings, skill, waivers);
  return { skills, duplicates };
}

function findDuplicates(skills: ScannedSkill[]): Duplicate[] {
  const as = (kind: Duplicate["kind"]) => (group: ScannedSkill[]) => ({
    kind,
    name: group[0]?.name ?? "",
    skills: group,
  });
  const copies = [...groupBy(skills, ({ digest }) => digest).values()].filter((group) => group.length > 1);
  const sameName = [...groupBy(skills, ({ name }) => name.normalize("NFKC").toLowerCase()).values()].filter((group) =>
    group.some(({ digest }) => digest !== group[0]?.digest),
  );
  return [...sameName.map(as("name")), ...copies.map(as("copy"))];
}

/** Two skills compete only where one agent sees both. Duplicates are reported as such instead. */
export function canCompete(left: ScannedSkill, right: ScannedSkill): boolean {
  if (left.name === right.name || left.digest === right.digest) return false;
  return left.agents.length === 0 || left.agents.some((agent) => right.agents.includes(agent));
}

/** Counts what each agent puts in every request, after it has skipped and shadowed skills in its own way. */
export function taxByAgent(skills: ScannedSkill[]): AgentTax[] {
  return KNOWN_AGENTS.filter(({ name }) => skills.some(({ agents }) => agents.includes(name))).map((agent) => {
    const loaded = skills
      .flatMap(({ listings, seenFrom }) => {
        const listing = listings.find((one) => one.agent === agent.name);
        const seen = seenFrom.find(({ root }) => root.agent === agent);
        return seen && listing?.key !== undefined ? { ...listing, ...seen } : [];
      })
      .sort((left, right) => left.rank - right.rank);
    const winners = agent.skills.shadows
      ? Array.from(groupBy(loaded, ({ root, key }) => `${root.plugin}:${key}`).values(), ([first]) => first)
      : loaded;
    const listed = winners.filter(({ obstacle }) => obstacle === undefined);
    return { agent: agent.name, skills: listed.length, always: listed.reduce((sum, { tokens }) => sum + tokens, 0) };
  });
}
