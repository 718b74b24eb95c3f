import type { AgentAdapter } from "../core/agent.js";
import { HarnessError } from "../platform/errors.js";
import { NOT_EMPTY, OBJECT, readOptions } from "../platform/schema.js";
import type { CommandOptions } from "./command-session.js";

const EXAMPLE = 'command(["python3", "agent.py"])';

/** Runs a program as the agent. The input goes to stdin, and stdout is the output. It starts anew for each turn. */
export function command(argv: readonly string[], options: CommandOptions = {}): AgentAdapter {
  if (!Array.isArray(argv) || !argv[0] || argv.some((word) => typeof word !== "string")) {
    throw new HarnessError(`command needs a list of the program and its arguments, since no shell runs: ${EXAMPLE}`);
  }
  readOptions("command", { cwd: NOT_EMPTY, env: OBJECT }, options, { hideValues: true });
  return {
    kind: "command",
    replayable: true,
    open: async (context) => (await import("./command-session.js")).openCommand(argv, options, context),
  };
}
