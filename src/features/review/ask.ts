import { createInterface } from "node:readline";
import { fullName } from "../../core/baseline.js";
import { openChanges } from "../../core/run.js";
import type { Candidate } from "../../engine/accept/candidates.js";
import { undrawnChanges } from "../../engine/accept/undrawn-changes.js";
import { plural } from "../../platform/text.js";
import { changeLines } from "../../report/blocking-changes.js";
import { renderCase } from "../../report/terminal/index.js";
import { finish, paragraphs, titled, wrap } from "../../report/terminal/layout.js";
import { reviewLines } from "../../report/terminal/review.js";
import { type TerminalStyle, terminalStyle } from "../../report/terminal/style.js";
import { type Group, groupCandidates, reviewOf } from "./groups.js";

function questionAbout(count: number): { prompt: string; answers: string[] } {
  const rest = "[a]ll the rest, [q]uit: ";
  return count === 1
    ? { prompt: `Accept? [y]es, [n]o, ${rest}`, answers: [..."ynaq"] }
    : { prompt: `Accept these ${count}? [y]es, [n]o, [e]ach on its own, ${rest}`, answers: [..."yneaq"] };
}

/** A lone case gets its panel, and a group gets its review with nothing left out. */
async function describe({ candidates }: Group, style: TerminalStyle): Promise<string> {
  const runs = candidates.map(({ verdict }) => verdict.run);
  const open = changeLines(
    candidates.map(({ verdict }) => ({
      ...verdict.run,
      blocking_changes: [...new Set([...openChanges(verdict.run), ...undrawnChanges(verdict)])],
    })),
  );
  const rows = (text: string): string[] => wrap(text, style.width - 2, text.length);
  const needsReason = titled(style, "With --reason, this also accepts", open.flatMap(rows));
  if (candidates.length === 1)
    return (
      (await renderCase(candidates[0].verdict, style)) + (open.length > 0 ? finish(style, ["", ...needsReason]) : "")
    );
  const names = titled(style, plural(runs.length, "case"), rows(runs.map(fullName).join(", ")));
  return finish(style, paragraphs([names, reviewLines(reviewOf(candidates), { ...style, full: true }), needsReason]));
}

/** Shows each group and asks. A case is yielded as soon as it is chosen, so that quitting keeps the earlier answers. */
export async function* askAboutGroups(candidates: readonly Candidate[]): AsyncGenerator<Candidate> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const lines = terminal[Symbol.asyncIterator]();
  let isOpen = true;
  terminal.on("SIGINT", () => process.exit(130)).on("close", () => (isOpen = false));
  const ask = async ({ prompt, answers }: ReturnType<typeof questionAbout>): Promise<string> => {
    terminal.setPrompt(prompt);
    for (;;) {
      if (isOpen) terminal.prompt();
      const line = await lines.next();
      const answer = line.done ? "q" : line.value.trim().toLowerCase().slice(0, 1);
      if (answers.includes(answer)) return answer;
    }
  };
  try {
    const groups = groupCandidates(candidates);
    for (let at = 0; at < groups.length; at++) {
      const group = groups[at] as Group;
      const { candidates: alike, hasEffects } = group;
      process.stdout.write(
        `\n${at + 1} of ${groups.length}\n${await describe(group, terminalStyle(process.stdout))}\n`,
      );
      const answer = await ask(questionAbout(alike.length));
      // A group with no effects has shown no write, so it must not accept one that the branch made earlier.
      const isShown = hasEffects || alike.length === 1;
      if (answer === "y" || answer === "a") yield* alike.map((one) => ({ ...one, isShown }));
      if (answer === "e") groups.splice(at--, 1, ...alike.map((one): Group => ({ candidates: [one], hasEffects })));
      if (answer === "a") yield* groups.slice(at + 1).flatMap((later) => later.candidates);
      if (answer === "a" || answer === "q") return;
    }
  } finally {
    terminal.close();
  }
}
