import { ownCommand } from "../platform/own-command.js";
import { shellQuote } from "../platform/text.js";

export const DEFAULT_ROOT = ".agentprdiff";
export const SOME_REASON = ["--reason", "why this is right"];

/** A command line of ours, quoted for a POSIX shell. */
export function commandLine(words: readonly string[], root: string | undefined): string {
  const rootFlag = root === undefined || root === DEFAULT_ROOT ? [] : ["--root", root];
  return [ownCommand(), ...[...words, ...rootFlag].map(shellQuote)].join(" ");
}

export function caseFlags(names: readonly string[]): string[] {
  return names.flatMap((name) => (name.startsWith("-") ? [`--case=${name}`] : ["--case", name]));
}
