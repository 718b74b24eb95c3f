import { expect, test } from "vitest";
import { AGENT_SPECS } from "../../../../src/agents/coding/table.js";
import { refuseUnreadFile } from "../../../../src/features/skills/ab/unread-file.js";
import { folderOf } from "../../../support/coding-trial.js";

function trying(agent, files) {
  const spec = AGENT_SPECS.find(({ name }) => name === agent);
  return () => refuseUnreadFile({ kind: "file", name: "AGENTS.md", path: "new.md" }, spec, folderOf(files));
}

test("an AGENTS.md is tried only with an agent that will read it", () => {
  expect(trying("claude-code", { "CLAUDE.md": "Be brief." })).toThrow("Write --file CLAUDE.md=new.md");
  expect(trying("gemini", {})).toThrow("Write --file GEMINI.md=new.md");
  expect(trying("claude-code", { "CLAUDE.md": "@AGENTS.md" })).not.toThrow();
  expect(trying("claude-code", {})).not.toThrow();
  expect(trying("codex", { "CLAUDE.md": "Be brief." })).not.toThrow();
});
