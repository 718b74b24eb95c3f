import { join } from "node:path";
import { folderOf } from "./coding-trial.js";
import { CHECKOUT } from "./project.js";

const SAVED = join(CHECKOUT, "test/fixtures/agent-streams");
const LOGS = { codex: ".codex/sessions/1/rollout-1.jsonl", gemini: ".gemini/tmp/w/chats/session-1.jsonl" };

/** A program for the option `executable`, which tells its version and else runs these shell commands. */
export function standInAgent(commands) {
  const script = `#!/bin/sh\nif [ "$1" = --version ]; then echo "stand-in 1.2.3"; exit; fi\n${commands}\n`;
  return join(folderOf({ agent: script }), "agent");
}

/** Shell commands that play what a real agent printed and logged, as if in this workspace. */
export function playing(agent, scenario) {
  const play = (file) => `sed "s|/workspace|$PWD|g" '${join(SAVED, agent, file)}'`;
  const log = scenario === "work" && LOGS[agent];
  const logging = log ? `mkdir -p "$(dirname ~/${log})"; ${play("work.log.jsonl")} > ~/${log}\n` : "";
  return logging + play(`${scenario}.jsonl`);
}

/** A shell command that prints these events. `$NAME` in their strings is expanded. */
export function printing(...events) {
  return `cat <<END\n${events.map((event) => JSON.stringify(event)).join("\n")}\nEND`;
}

/** Claude Code's events for a model call that says something, and for the end of its run. */
export const says = (text, id = "m") => ({
  type: "assistant",
  message: {
    id,
    model: "claude-haiku-4-5",
    content: [{ type: "text", text }],
    usage: { input_tokens: 9, output_tokens: 1 },
  },
});
export const ENDS = { type: "result", subtype: "success" };
