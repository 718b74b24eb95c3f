import { basename } from "node:path";
import { SKILL_FILE, type Skill } from "../../../agents/coding/skill-file.js";
import { OBSTACLES, type Obstacle } from "../../../agents/coding/skill-rules.js";
import { AGENT_SPECS, titlesOf } from "../../../agents/coding/table.js";
import { isObject } from "../../../platform/json.js";
import { truncate } from "../../../platform/text.js";
import type { Finding, Rule, Severity } from "./findings.js";

const SPECIFIED_KEYS = ["name", "description", "license", "compatibility", "metadata", "allowed-tools"];
const MAX = { name: 64, description: 1024, compatibility: 500, lines: 500, tokens: 5000 };

type Problem = [rule: Rule, severity: Severity, line: number, message: string];

const lengthOf = (text: string): number => [...text].length;

/** Names the agents that don't load a skill with this obstacle: "OpenCode and Pi skip it". */
function whoSkips(obstacle: Obstacle): string {
  const agents = AGENT_SPECS.filter(({ skills }) => skills.notLoaded?.includes(obstacle));
  return `${titlesOf(agents.sort((a, b) => (a.title < b.title ? -1 : 1)))} skip${agents.length === 1 ? "s" : ""} it`;
}

/** Finds the line of SKILL.md that holds a top-level key. */
export function lineOfKey(skill: Skill, key: string): number {
  return (skill.frontMatter ?? "").split("\n").findIndex((line) => line.startsWith(`${key}:`)) + 2;
}

function* checkSyntax(skill: Skill): Generator<Problem> {
  if (skill.hasBom)
    yield ["bom", "note", 1, `starts with a byte order mark, so ${whoSkips(OBSTACLES.bom)}; save it without one`];
  for (const { line, hasColon } of skill.unquoted) {
    const cause = hasColon
      ? `has an unquoted colon: most agents load it, and ${whoSkips(OBSTACLES.unquotedColon)}`
      : `has a value that is not YAML as it stands: ${whoSkips(OBSTACLES.unquotedOther)}`;
    yield ["unquoted-value", "note", line, `${cause}; quote the value`];
  }
  for (const { line, message } of skill.losses)
    yield ["unquoted-value", "low", line, `has a value that agents don't get whole: ${message}; quote the value`];
  if (skill.error) {
    yield [
      "front-matter",
      "medium",
      skill.error.line,
      `has unreadable front matter: ${truncate(skill.error.message, 200)}`,
    ];
  } else if (skill.frontMatter === undefined) {
    const advice = skill.body.includes("\0")
      ? "save it as UTF-8"
      : "start it with name and description between two '---' lines";
    yield ["front-matter", "medium", 1, `has no front matter; ${advice}`];
  }
}

function* checkName(skill: Skill): Generator<Problem> {
  const problem = (message: string): Problem => ["name", "low", lineOfKey(skill, "name"), message];
  const given = skill.fields.name;
  const folder = basename(skill.folder);
  if (given === undefined || typeof given === "object" || given === "") {
    return yield problem(`has no name, so ${whoSkips(OBSTACLES.noName)}; add 'name: ${folder}'`);
  }
  const name = skill.name.normalize("NFKC");
  const shown = truncate(name, 80);
  if (lengthOf(name) > MAX.name) {
    yield problem(
      `has a name of ${lengthOf(name)} characters, so ${whoSkips(OBSTACLES.longName)}; the limit is ${MAX.name}`,
    );
  }
  if (name !== name.toLowerCase() || /[^\p{L}\p{N}-]|^-|-$|--/u.test(name)) {
    yield problem(`is named '${shown}'; use lowercase letters, digits and single inner hyphens`);
  }
  if (name !== folder.normalize("NFKC"))
    yield problem(`is named '${shown}' in a folder '${folder}'; make them the same`);
}

function* checkDescription(skill: Skill): Generator<Problem> {
  const line = lineOfKey(skill, "description");
  const length = lengthOf(skill.description);
  if (length === 0) {
    yield ["description", "medium", line, `has no description as text, so ${whoSkips(OBSTACLES.noDescription)}`];
  } else if (length > MAX.description) {
    yield ["description", "low", line, `has a description of ${length} characters; the limit is ${MAX.description}`];
  }
}

function* checkOtherKeys(skill: Skill): Generator<Problem> {
  const wrong = (key: string, should: string): Problem => [
    "optional-field",
    "low",
    lineOfKey(skill, key),
    `'${key}' must ${should}`,
  ];
  const { compatibility, metadata, license, "allowed-tools": tools } = skill.fields;
  if (compatibility != null && (typeof compatibility !== "string" || lengthOf(compatibility) > MAX.compatibility)) {
    yield wrong("compatibility", `be text of at most ${MAX.compatibility} characters`);
  }
  if (
    metadata != null &&
    !(isObject(metadata) && Object.values(metadata).every((value) => typeof value === "string"))
  ) {
    yield wrong("metadata", "map text to text, with no list or map in it");
  }
  if (license != null && typeof license !== "string") yield wrong("license", "be text");
  if (tools != null && ![tools].flat().every((tool) => typeof tool === "string"))
    yield wrong("allowed-tools", "name tools");
  const unknown = Object.keys(skill.fields).filter((key) => !SPECIFIED_KEYS.includes(key));
  if (unknown[0] === undefined) return;
  const message = `has keys that only some agents read: ${truncate(unknown.join(", "), 200)}`;
  yield ["unknown-key", "note", lineOfKey(skill, unknown[0]), message];
}

function* checkSize(skill: Skill, bodyTokens: number): Generator<Problem> {
  const lines = skill.bodyLine - 1 + skill.body.trimEnd().split("\n").length;
  if (lines <= MAX.lines && bodyTokens <= MAX.tokens) return;
  const advice = `the advice is under ${MAX.lines} and ${MAX.tokens}, with the rest in references/`;
  yield ["long-body", "note", skill.bodyLine, `has ${lines} lines and about ${bodyTokens} tokens; ${advice}`];
}

/** Lists where a SKILL.md departs from the Agent Skills specification. */
export function lintSkill(skill: Skill, bodyTokens: number): Finding[] {
  const hasFields = skill.frontMatter !== undefined && !skill.error;
  const problems = [
    ...checkSyntax(skill),
    ...(hasFields ? [...checkName(skill), ...checkDescription(skill), ...checkOtherKeys(skill)] : []),
    ...checkSize(skill, bodyTokens),
  ];
  return problems.map(([rule, severity, line, message]) => ({ rule, severity, file: SKILL_FILE, line, message }));
}
