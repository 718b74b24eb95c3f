import { relative } from "node:path";
import { expect, test } from "vitest";
import { AGENT_SPECS } from "../../../../src/agents/coding/table.js";
import { realDisk } from "../../../../src/features/skills/scan/disk.js";
import { findSkills } from "../../../../src/features/skills/scan/find.js";
import { agentLocations } from "../../../../src/features/skills/scan/locations.js";
import { scanSkills, taxByAgent } from "../../../../src/features/skills/scan/scan.js";
import { oddSkillFiles, shownBy } from "../../../support/odd-skills.js";
import { project } from "../../../support/project.js";

/** A character counts as a token. */
function scan(repo, agent, env = {}) {
  const roots = agentLocations({ cwd: repo.dir, home: repo.home, env }, () => {});
  const found = findSkills(
    realDisk(),
    roots.filter((root) => root.agent.name === agent && root.folder.startsWith(repo.path(".."))),
    () => {},
  );
  return scanSkills(realDisk(), found, (text) => text.length, undefined).skills;
}

test.each(AGENT_SPECS.map((spec) => [spec.name, spec]))(
  "%s is taxed for the odd skills that it really lists",
  (agent, { skillHome }) => {
    const repo = project(oddSkillFiles(skillHome));
    const listed = scan(repo, agent)
      .filter(({ listings }) => listings[0].obstacle === undefined)
      .map(({ folder }) => relative(repo.path(skillHome), folder).replaceAll("\\", "/"));
    expect(listed.sort()).toEqual(shownBy(agent).sort());
  },
);

test("Claude Code tells skills apart by their folders, adds when_to_use, and cuts a long entry", () => {
  const skill = (name, fields) => `---\nname: ${name}\n${fields}\n---\n`;
  const repo = project({
    "../home/.claude/skills/a/SKILL.md": skill("x", "description: Mine\nwhen_to_use: Often"),
    ".claude/skills/a/SKILL.md": skill("y", "description: Shadowed"),
    ".claude/skills/b/SKILL.md": skill("x", `description: ${"q".repeat(2000)}`),
  });
  expect(taxByAgent(scan(repo, "claude-code"))).toEqual([
    { agent: "claude-code", skills: 2, always: "a: Mine - Often".length + "b: ".length + 1536 },
  ]);
});

test("Codex's own skills and a moved OpenCode folder are found", () => {
  const text = "---\nname: a\ndescription: b\n---\n";
  const repo = project({ "../home/.codex/skills/.system/a/SKILL.md": text, "moved/skills/a/SKILL.md": text });
  expect(scan(repo, "codex")).toHaveLength(1);
  expect(scan(repo, "opencode", { OPENCODE_CONFIG_DIR: repo.path("moved") })).toHaveLength(1);
});

test("Cursor is not taxed for a skill that waits for a file, under either name of the field", () => {
  const skill = (name, more) => [
    `.cursor/skills/team/${name}/SKILL.md`,
    `---\nname: ${name}\ndescription: d\n${more}\n---\n`,
  ];
  const repo = project(Object.fromEntries([skill("a", ""), skill("b", "paths: src/*"), skill("c", "globs: src/*")]));
  expect(taxByAgent(scan(repo, "cursor"))).toEqual([{ agent: "cursor", skills: 1, always: "a: d".length }]);
});
