import { networkInterfaces } from "node:os";
import { startScriptedModel } from "../support/scripted-model.js";

const BIN = process.env.AGENTPRDIFF_AGENTS_BIN;
if (!BIN || Object.keys(networkInterfaces()).some((name) => name !== "lo")) {
  throw new Error("Real agents run only with no network but loopback. Start these tests with: npm run test:agents");
}

/** Has the five pinned agents and their Node, and the system's programs. Name a sandbox: the default tries Podman. */
export const AGENTS_PATH = `${BIN}:/usr/bin:/bin`;

const call = (name, args) => ({ name, arguments: args });
const patch = (body) => call("apply_patch", `*** Begin Patch\n${body}\n*** End Patch\n`);
const marked = (mark, text) => text.trimEnd().replace(/^/gm, mark);

/** For each agent, a model that it works with, and the tool calls by which that model does the common things. */
export const REAL_AGENTS = {
  "claude-code": {
    model: "haiku",
    skill: (name) => call("Skill", { skill: name }),
    shell: (command) => call("Bash", { command }),
    read: (path) => call("Read", { file_path: path }),
    edit: (path, from, to) => call("Edit", { file_path: path, old_string: from, new_string: to }),
    write: (path, content) => call("Write", { file_path: path, content }),
  },
  codex: {
    model: "gpt-5.5",
    skill: (name) => call("exec_command", { cmd: `cat .agents/skills/${name}/SKILL.md` }),
    shell: (cmd) => call("exec_command", { cmd }),
    read: (path) => call("exec_command", { cmd: `cat ${path}` }),
    edit: (path, from, to) => patch(`*** Update File: ${path}\n@@\n${marked("-", from)}\n${marked("+", to)}`),
    write: (path, content) => patch(`*** Add File: ${path}\n${marked("+", content)}`),
  },
  pi: {
    model: "gpt-4o-mini",
    skill: (name) => call("read", { path: `.pi/skills/${name}/SKILL.md` }),
    shell: (command) => call("bash", { command }),
    read: (path) => call("read", { path }),
    edit: (path, oldText, newText) => call("edit", { path, edits: [{ oldText, newText }] }),
    write: (path, content) => call("write", { path, content }),
  },
  gemini: {
    model: "gemini-2.5-flash",
    skill: (name) => call("activate_skill", { name }),
    shell: (command) => call("run_shell_command", { command }),
    read: (path) => call("read_file", { file_path: path }),
    edit: (path, from, to) =>
      call("replace", { file_path: path, instruction: "Edit.", old_string: from, new_string: to }),
    write: (path, content) => call("write_file", { file_path: path, content }),
  },
  opencode: {
    model: "gpt-4o-mini",
    skill: (name) => call("skill", { name }),
    shell: (command) => call("bash", { command, description: "Run a command" }),
    read: (filePath) => call("read", { filePath }),
    edit: (filePath, oldString, newString) => call("edit", { filePath, oldString, newString }),
    write: (filePath, content) => call("write", { filePath, content }),
  },
};

/**
 * A model that plays steps: a tool call of `REAL_AGENTS`, a text, or a whole reply of `startScriptedModel`. `script` is
 * a list, or a function from the request to one. The step follows from the tool results in the request, so any number
 * of trials can share one model. `env` has all that an agent, or the CLI around it, needs to find the model.
 */
export async function scriptedAgentModel(script) {
  const model = await startScriptedModel((request) => {
    const steps = typeof script === "function" ? script(request) : script;
    const at = request.messages.filter((message) => message.role === "tool").length;
    const step = steps[Math.min(at, steps.length - 1)];
    const reply = typeof step === "string" ? { text: step } : step.name ? { toolCalls: [step] } : step;
    return { usage: { prompt: 1000 * (at + 1), cached: 100 * (at + 1), completion: 10 * (at + 1) }, ...reply };
  });
  return { ...model, env: { ...model.env, PATH: AGENTS_PATH } };
}
