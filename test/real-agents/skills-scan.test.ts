import { expect, test } from "vitest";
import { agentNamed, codingAgent } from "../../src/agents/coding/table.js";
import { bubblewrap } from "../../src/index.js";
import { folderOf, runTrial, scrubOwnEnv } from "../support/coding-trial.js";
import { markOf, ODD_SKILLS, oddSkillFiles, shownBy } from "../support/odd-skills.js";
import { project } from "../support/project.js";
import { AGENTS_PATH, REAL_AGENTS, scriptedAgentModel } from "./support.js";

test.each(Object.keys(REAL_AGENTS))("%s shows its model the odd skills that the scan says it does", async (name) => {
  const model = await scriptedAgentModel(["Done."]);
  scrubOwnEnv({ ...model.env, PATH: AGENTS_PATH });
  const agent = codingAgent(name, { model: REAL_AGENTS[name].model, sandbox: bubblewrap() });
  await runTrial(agent, { workspace: folderOf(oddSkillFiles(agentNamed(name).skillHome)) });
  const sent = JSON.stringify(model.requests.map(({ body }) => body));
  expect(Object.keys(ODD_SKILLS).filter((folder) => sent.includes(markOf(folder)))).toEqual(shownBy(name));
});

const described = (name) => `---\nname: ${name}\ndescription: MARK\n---\nThe body.\n`;
// Gemini CLI's subagents are left out, since it lists a project's only once the user has approved them.
const COMMON = {
  ...Object.fromEntries(
    ["AGENTS.md", "GEMINI.md", "CONTEXT.md", "deep/AGENTS.md", "deep/CLAUDE.md"].map((path) => [path, "MARK"]),
  ),
  "GEMINI.md": "MARK\n\n@./docs/gemini.md\n",
  "docs/gemini.md": "MARK",
  ".claude/rules/all.md": "MARK",
  ".claude/rules/some.md": "---\npaths: [src/**]\n---\nMARK",
  ".claude/commands/ship.md": described("ship"),
  ".claude/commands/manual.md": "---\ndescription: MARK\ndisable-model-invocation: true\n---\nThe body.",
  ".claude/agents/scout.md": described("scout"),
  ".gemini/commands/ship.toml": 'description = "MARK"\nprompt = "The body."\n',
  ".opencode/agents/scout.md": described("scout"),
  ".opencode/commands/ship.md": described("ship"),
  ".pi/prompts/ship.md": described("ship"),
  ".pi/APPEND_SYSTEM.md": "MARK",
};
const PROJECTS = {
  "AGENTS.md alone": COMMON,
  "a local file": { ...COMMON, "CLAUDE.local.md": "MARK" },
  "CLAUDE.md and an override": {
    ...COMMON,
    "CLAUDE.md": "MARK\n\n@docs/claude.md\n",
    "docs/claude.md": "MARK",
    "AGENTS.override.md": "MARK",
  },
};

test.each(Object.keys(REAL_AGENTS).flatMap((name) => Object.keys(PROJECTS).map((layout) => [name, layout])))(
  "%s, in a project with %s, shows its model the files that the scan counts in every request",
  async (name, layout) => {
    const paths = Object.keys(PROJECTS[layout]).sort();
    const mark = (path) => `Zebra${paths.indexOf(path)}x`;
    const files = Object.fromEntries(paths.map((path) => [path, PROJECTS[layout][path].replace("MARK", mark(path))]));
    const repo = project(files);
    repo.commit();
    const report = JSON.parse((await repo.run("skills scan --json")).stdout);
    const counted = report.files.filter(({ agents, tokens }) => agents.includes(name) && tokens.always > 0);

    const model = await scriptedAgentModel(["Done."]);
    scrubOwnEnv({ ...model.env, PATH: AGENTS_PATH });
    const agent = codingAgent(name, { model: REAL_AGENTS[name].model, sandbox: bubblewrap() });
    await runTrial(agent, { workspace: repo.dir });
    const sent = JSON.stringify(model.requests.map(({ body }) => body));
    expect(counted.map(({ path }) => path).sort()).toEqual(paths.filter((path) => sent.includes(mark(path))));
  },
);
