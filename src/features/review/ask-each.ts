import { createInterface } from "node:readline";
import type { Candidate } from "../../engine/accept/candidates.js";
import { renderCase } from "../../report/terminal/index.js";
import { terminalStyle } from "../../report/terminal/style.js";

const QUESTION = "Accept? [y]es, [n]o, [a]ll the rest, [q]uit: ";

/** Shows each case and asks. One is yielded as soon as it is chosen, so that quitting keeps the earlier answers. */
export async function* askAboutEach(candidates: readonly Candidate[]): AsyncGenerator<Candidate> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr, prompt: QUESTION });
  const lines = terminal[Symbol.asyncIterator]();
  let isOpen = true;
  terminal.on("SIGINT", () => process.exit(130)).on("close", () => (isOpen = false));
  const ask = async (): Promise<string> => {
    for (;;) {
      if (isOpen) terminal.prompt();
      const line = await lines.next();
      const answer = line.done ? "q" : line.value.trim().toLowerCase().slice(0, 1);
      if (["y", "n", "a", "q"].includes(answer)) return answer;
    }
  };
  try {
    for (const [at, candidate] of candidates.entries()) {
      const panel = await renderCase(candidate.verdict, terminalStyle(process.stdout));
      process.stdout.write(`\n${at + 1} of ${candidates.length}\n${panel}\n`);
      const answer = await ask();
      if (answer === "y" || answer === "a") yield { ...candidate, isShown: true };
      if (answer === "a") yield* candidates.slice(at + 1);
      if (answer === "a" || answer === "q") return;
    }
  } finally {
    terminal.close();
  }
}
