import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { folderOf, skillFile } from "./coding-trial.js";
import { project } from "./project.js";
import { ENDS, printing, says, standInAgent } from "./stand-in-agent.js";

export const GATE = "check --replay --base main";
export const SKILL = ".claude/skills/changelog/SKILL.md";
export const NOTE = `{ name: "note", input: "/changelog the login fix", expect: [commandPasses("sh verify.sh")] }`;
export const ASK = `{ name: "ask", input: "What is this?" }`;

/** The stand-in logs each prompt with the instructions that it was given, and adds a line when its skill is invoked. */
export async function recorded({
  cases = [NOTE, ASK],
  options = "",
  agentOptions = "",
  work = "echo '- login' >> CHANGELOG.md",
  files,
  env,
} = {}) {
  const log = `${folderOf({ starts: "" })}/starts`;
  const executable = standInAgent(`prompt=$(cat); echo "$prompt: $(cat AGENTS.md)" >> ${log}
    case "$prompt" in /changelog*) ${work};; esac\n${printing(says("Done."), ENDS)}`);
  const repo = project({
    "AGENTS.md": "Keep entries short.\n",
    "CHANGELOG.md": "# Changes\n",
    "verify.sh": "grep -q login CHANGELOG.md\n",
    [SKILL]: skillFile("changelog", "Add one line."),
    "suites/a.ts": `import { suite, claudeCode, commandPasses, local } from "agentprdiff";
      const agent = claudeCode({ sandbox: local(), executable: process.env.AGENT ?? "not-installed", ${agentOptions} });
      export const coding = suite({ name: "s", agent, workspace: { ref: "HEAD" }, cases: [${cases}], ${options} });
      export const plain = suite({ name: "p", agent: () => "hi", cases: [{ name: "plain", input: "hi" }] });`,
    ...files,
  });
  const live = { env: { AGENT: executable, ANTHROPIC_API_KEY: "the-users-key-0123456789", ...env } };
  const starts = () => {
    const lines = readFileSync(log, "utf8").split("\n").filter(Boolean).sort();
    folderOf({ starts: "" }, `${log}/..`);
    return lines;
  };
  repo.commit();
  const first = await repo.run("record", live);
  expect(first.code, first.all).toBe(0);
  repo.commit();
  repo.git("checkout", "-qb", "branch");
  starts();
  return { repo, live, starts };
}
