import type { AgentAdapter } from "../core/agent.js";
import { HarnessError } from "../platform/errors.js";
import { NOT_EMPTY, OBJECT, readOptions } from "../platform/schema.js";
import type { CommandOptions } from "./command-session.js";

const EXAMPLE = 'command(["python3", "agent.py"])';

/**
 * Runs a program as the agent. The input goes to stdin, and stdout is the output. It starts anew for each turn.
 * For a program that takes its input as an argument, give a function that makes the list from the input's text.
 */
export function command(
  argv: readonly string[] | ((input: string) => readonly string[]),
  options: CommandOptions = {},
): AgentAdapter {
  if (typeof argv !== "function") checkArgv(argv);
  readOptions("command", { cwd: NOT_EMPTY, env: OBJECT }, options, { hideValues: true });
  const argvFor = (input: string): readonly string[] => (typeof argv === "function" ? checkArgv(argv(input)) : argv);
  return {
    kind: "command",
    replayable: true,
    open: async (context) => (await import("./command-session.js")).openCommand(argvFor, options, context),
  };
}

function checkArgv(argv: readonly string[]): readonly string[] {
  if (Array.isArray(argv) && argv[0] && argv.every((word) => typeof word === "string")) return argv;
  throw new HarnessError(`command needs a list of the program and its arguments, since no shell runs: ${EXAMPLE}`);
}
