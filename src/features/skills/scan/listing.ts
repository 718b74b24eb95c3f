import { basename } from "node:path";
import { type Skill, scalarText } from "../../../agents/coding/skill-file.js";
import { AGENTS, type AgentName } from "./locations.js";

/** Where a skill keeps its settings for Codex. */
export const CODEX_SETTINGS_FILE = "agents/openai.yaml";

/** What an agent makes of a skill. */
export interface Listing {
  /** Of two skills with one key, most agents keep the first. None if the skill is not loaded at all. */
  key: string | undefined;
  /** What its model is shown in every request. */
  text: string;
  /** Why it is shown nothing, to follow "it". */
  obstacle: string | undefined;
}

type Obstacle = [agents: readonly AgentName[], applies: (skill: Skill, codexSettings: string) => boolean, why: string];

const NOT_LOADED: Obstacle[] = [
  [AGENTS.filter((agent) => agent !== "claude-code"), ({ description }) => description === "", "has no description"],
  [["gemini", "opencode"], ({ fields }) => scalarText(fields.name) === "", "has no name"],
  [["codex"], ({ name }) => [...name].length > 64, "has a name of over 64 characters"],
  [["codex"], ({ hasBom }) => hasBom, "starts with a byte order mark"],
  [["pi"], ({ unquoted }) => unquoted.length > 0, "has a value that needs quotes"],
  [["opencode"], ({ unquoted }) => unquoted.some(({ hasColon }) => !hasColon), "has a value that needs quotes"],
];

const HIDDEN: Obstacle[] = [
  [
    ["claude-code", "cursor", "pi"],
    ({ fields }) => scalarText(fields["disable-model-invocation"]).toLowerCase() === "true",
    "sets disable-model-invocation",
  ],
  [["claude-code", "cursor"], ({ fields }) => fields.paths != null, "sets paths, and so waits for a file that matches"],
  [["cursor"], ({ fields }) => fields.globs != null, "sets globs, and so waits for a file that matches"],
  [
    ["codex"],
    (_, settings) => /^[^#\n]{0,80}\ballow_implicit_invocation: *false\b/m.test(settings),
    `switches off allow_implicit_invocation in ${CODEX_SETTINGS_FILE}`,
  ],
];

const CLAUDE_CODE_CHARACTERS = 1536;

/** test/real-agents/skills-scan.test.ts holds these rules to the agents themselves. */
export function listingOf(agent: AgentName, skill: Skill, codexSettings: string): Listing {
  const first = (obstacles: Obstacle[]): string | undefined =>
    obstacles.find(([agents, applies]) => agents.includes(agent) && applies(skill, codexSettings))?.[2];
  const unloaded = first(NOT_LOADED);
  const key = agent === "claude-code" ? basename(skill.folder) : skill.name;
  return { key: unloaded ? undefined : key, text: textOf(agent, key, skill), obstacle: unloaded ?? first(HIDDEN) };
}

function textOf(agent: AgentName, key: string, { description, fields, body }: Skill): string {
  // By default Codex shows its model the names only.
  if (agent === "codex") return key;
  if (agent !== "claude-code") return `${key}: ${description}`;
  const parts = [description || /\S.*/.exec(body)?.[0], scalarText(fields.when_to_use)];
  return `${key}: ${parts.filter(Boolean).join(" - ").slice(0, CLAUDE_CODE_CHARACTERS)}`;
}
