import { expect, test } from "vitest";
import { skillFile } from "../support/coding-trial.js";
import { project } from "../support/project.js";
import { REAL_AGENTS, scriptedAgentModel } from "./support.js";

const AGENTS = { "claude-code": ["claudeCode", ".claude/skills"], codex: ["codex", ".agents/skills"] };
/** This has git and bubblewrap, and no agent. */
const KEYLESS = { env: { PATH: "/usr/bin:/bin" } };
const GATE = "check --replay --base main";

const suiteOf = (factory, skills, model, cases) => `
import { bubblewrap, ${factory}, commandPasses, fileChanged, skillUsed, suite } from "agentprdiff";
export const changelog = suite({
  name: "changelog",
  agent: ${factory}({ model: "${model}", sandbox: bubblewrap() }),
  workspace: { ref: "HEAD" },
  skillsFrom: ["../${skills}"],
  cases: [${cases}],
});`;
const entry = (name) => `{ name: "${name}", input: "Note the login fix in the changelog (${name})",
  expect: [skillUsed("changelog"), fileChanged("CHANGELOG.md"), commandPasses("grep -q login CHANGELOG.md")] }`;
const question = (name) => `{ name: "${name}", input: "What is this project? (${name})" }`;

async function recorded(agent, cases) {
  const [[factory, skills], { model, skill, shell }] = [AGENTS[agent], REAL_AGENTS[agent]];
  const work = [skill("changelog"), shell("echo '- Fixed the login.' >> CHANGELOG.md"), "Noted."];
  const server = await scriptedAgentModel(({ messages }) =>
    JSON.stringify(messages).includes("Note the login fix") ? work : ["A shop."],
  );
  const repo = project({
    "AGENTS.md": "Keep entries short.\n",
    "CHANGELOG.md": "# Changes\n",
    [`${skills}/changelog/SKILL.md`]: skillFile("changelog", "Add one line to CHANGELOG.md."),
    "suites/changelog.ts": suiteOf(factory, skills, model, cases),
  });
  repo.commit();
  const live = { env: server.env };
  const first = await repo.run("record", live);
  expect(first.code, first.all).toBe(0);
  repo.commit();
  repo.git("checkout", "-qb", "branch");
  server.requests.length = 0;
  return { repo, live, server, skillPath: `${skills}/changelog/SKILL.md` };
}

for (const agent of Object.keys(AGENTS)) {
  test(`${agent}: a keyless check passes an unrelated branch, and fails an edit until it is recorded`, async () => {
    const { repo, live, server, skillPath } = await recorded(agent, [entry("entry")]);
    repo.write({ "shop.js": "export {};\n" });
    repo.commit();
    const unrelated = await repo.report(GATE, KEYLESS);
    expect([unrelated.code, unrelated.outcomes], unrelated.all).toEqual([0, { entry: "pass" }]);
    expect(unrelated.all).toContain("did not run");

    for (const [file, line] of [
      ["AGENTS.md", "Write in French."],
      [skillPath, "Never mention logins."],
    ]) {
      repo.write({ [file]: `${repo.read(file)}${line}\n` });
      const edited = await repo.run(GATE, KEYLESS);
      expect(edited.code, edited.all).toBe(1);
      expect(edited.all).toContain(file);
      expect(edited.all).toMatch(new RegExp(`\\+ ?${line}`));
      expect(server.requests).toEqual([]);

      const again = await repo.run(["record", "--replay-or-live", "--reason", line], live);
      expect(again.code, again.all).toBe(0);
      // The edit was not committed yet.
      expect(JSON.stringify(server.requests.splice(0).at(-1).body)).toContain(line);
      repo.commit();
      const accepted = await repo.run(GATE, KEYLESS);
      expect(accepted.code, accepted.all).toBe(0);
      expect(accepted.all).toMatch(new RegExp(`\\+ ?${line}`));
    }
  });

  test(`${agent}: of 10 cases, an edit to a skill's body runs only those that loaded it`, async () => {
    const questions = Array.from({ length: 8 }, (_, at) => question(`q${at}`));
    const { repo, live, server, skillPath } = await recorded(agent, [entry("e0"), entry("e1"), ...questions]);
    repo.write({ [skillPath]: `${repo.read(skillPath)}End it with a full stop.\n` });
    const { code, all } = await repo.run("record --replay-or-live --reason stops", live);
    expect(code, all).toBe(0);
    const ran = server.requests.map(({ messages }) => /\(([eq]\d)\)/.exec(JSON.stringify(messages))?.[1]);
    expect([...new Set(ran)].sort()).toEqual(["e0", "e1"]);
    expect(repo.status().match(/\w+\.json/g)).toEqual(["e0.json", "e1.json"]);
    expect((await repo.run(GATE, KEYLESS)).code).toBe(0);
  });
}
