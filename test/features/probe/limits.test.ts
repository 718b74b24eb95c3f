import { expect, test } from "vitest";
import { agentNamed } from "../../../src/agents/coding/table.js";
import { limitsFor } from "../../../src/features/probe/limits.js";

function limits(agent, more = {}) {
  const notes: string[] = [];
  const scenario = { tool: "git", name: "a", permission_mode: "default", allowed_tools: ["Bash(git *)"], ...more };
  return { ...limitsFor(agentNamed(agent), scenario, (text) => notes.push(text)), notes };
}
const KEPT = { permissionMode: "default", allowedTools: ["Bash(git *)"], notes: [] };

test("an agent runs a scenario without the limits that it lacks, and says so", () => {
  expect(limits("claude-code")).toEqual(KEPT);
  for (const agent of ["codex", "pi"]) {
    const notes = ["permission_mode: default", "allowed_tools"].map((name) =>
      expect.stringContaining(`without its ${name}`),
    );
    expect(limits(agent)).toEqual({ notes });
  }
});

test("the limits of a scenario that acts on an account are never dropped", () => {
  expect(limits("codex", { acts_on: "your cluster" })).toEqual(KEPT);
});
