import { shellQuote } from "../platform/text.js";
import type { CaseRun } from "./run.js";

/** The command that records these cases through their test runner. There is none unless tests ran them all. */
export function recordTestsCommand(
  cases: readonly CaseRun[],
  { reuses, sendsWrites }: { reuses: boolean; sendsWrites: boolean },
): string | undefined {
  const tests = cases.flatMap(({ test }) => test ?? []);
  if (!tests[0] || tests.length < cases.length) return undefined;
  // Vitest 4 matches `-t` against names that are joined by a space, and Vitest 5 against the names as it shows them.
  const patternOf = (name: string): string => name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replaceAll(" > ", " (> )?");
  const names = new Set(tests.map(({ name }) => patternOf(name)));
  const words = [...new Set(tests.map(({ file }) => file)), "-t", `^(${[...names].join("|")})$`];
  return [
    ...(reuses ? ["AGENTPRDIFF_REPLAY=1"] : []),
    ...(sendsWrites ? ["AGENTPRDIFF_ALLOW_WRITES=1"] : []),
    tests[0].runner === "vitest" ? "npx vitest run" : "npx jest",
    ...words.map(shellQuote),
    // Vitest would take a word after this flag as its value.
    "-u",
  ].join(" ");
}
