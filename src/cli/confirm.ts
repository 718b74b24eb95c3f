import { createInterface } from "node:readline";
import { HarnessError } from "../platform/errors.js";
import { escapeTerminal } from "../report/escape/terminal.js";

/** Returns only if the user agrees. Where nobody can be asked, only `--yes` counts as agreement. */
export async function confirm(question: string, { yes }: { yes?: boolean }): Promise<void> {
  if (yes) return;
  const shown = escapeTerminal(question);
  if (!process.stdin.isTTY || !process.stderr.isTTY) {
    throw new HarnessError(`there is no terminal to ask: "${shown}" Nothing was run. Pass --yes to go ahead.`);
  }
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await new Promise<string>((resolve, reject) => {
    terminal.on("SIGINT", () => reject(Object.assign(new Error("interrupted"), { name: "AbortError" })));
    terminal.on("close", () => resolve(""));
    terminal.question(`${shown} [y/N] `, resolve);
  }).finally(() => terminal.close());
  if (!/^y(es)?$/i.test(answer.trim())) throw new HarnessError("not confirmed, so nothing was run.");
}
