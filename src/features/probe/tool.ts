// Finds the probed program, and tells a program that can't start from one that is hard to use.
import { delimiter, dirname, join } from "node:path";
import type { Workspace } from "../../core/agent.js";
import type { ToolCall } from "../../core/trace.js";
import { HarnessError } from "../../platform/errors.js";
import { ancestorsOf, folderHolding, isWithin } from "../../platform/paths.js";
import { findExecutable } from "../../platform/process/executable.js";
import { shellQuote, truncateUnscrubbed } from "../../platform/text.js";
import { outputsOfTool } from "./friction.js";

const PROJECT_BINS = [".venv/bin", "venv/bin", ".venv/Scripts", "venv/Scripts", "node_modules/.bin"];

/** A shell, a loader or an interpreter prints one of these before any code of the program has run. */
const CANNOT_START =
  /\bnot found$|\bcommand not found\b|bad interpreter|cannot execute|error while loading shared libraries|^env: .*No such file|No module named|PackageNotFoundError|^Fatal Python error|Cannot find (?:module|package)|is not recognized as/;

const HELP_TIMEOUT_MS = 30_000;

/** Returns a PATH that leads to the project's own install of a program, if the program is there and not on PATH. */
export function pathToProjectTool(program: string): { path: string; executable: string } | undefined {
  if (findExecutable(program)) return undefined;
  const top = folderHolding(".git", process.cwd()) ?? process.cwd();
  const folders = ancestorsOf(process.cwd())
    .filter((folder) => isWithin(top, folder))
    .reverse();
  const bins = folders.flatMap((folder) => PROJECT_BINS.map((bin) => join(folder, bin)));
  const executable = findExecutable(program, { ...process.env, PATH: bins.join(delimiter) });
  return executable ? { executable, path: [dirname(executable), process.env.PATH].join(delimiter) } : undefined;
}

/**
 * Throws if the tool can't start, since the run then says nothing of how well an agent copes with it. A compiler or a
 * test runner prints the same words about its input, so the tool is also asked for its help.
 */
export async function checkToolStarts(program: string, calls: ToolCall[], workspace: Workspace): Promise<void> {
  const causeIn = (lines: readonly string[]): string | undefined =>
    lines.find((line) => CANNOT_START.test(line.trim()));
  const outputs = outputsOfTool({ tool_calls: calls }, program);
  if (outputs.length === 0 || !outputs.every(causeIn)) return;
  const { exitCode, output } = await workspace.run(`${shellQuote(program)} --help`, { timeoutMs: HELP_TIMEOUT_MS });
  const cause = exitCode ? causeIn(output.split("\n")) : undefined;
  if (cause === undefined) return;
  throw new HarnessError(
    `${program} does not start in the sandbox: ${truncateUnscrubbed(cause.trim(), 300)}\n` +
      "Install it on PATH or in the scenario's setup, or show bubblewrap the folder that it needs with --readable.",
  );
}
