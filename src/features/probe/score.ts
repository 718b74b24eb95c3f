import type { Trace } from "../../core/trace.js";
import { mean } from "../../stats/index.js";

export type Score = "A" | "B" | "C" | "D" | "F";

/** Each score needs at least this percentage of successes, and at most this many turns. */
const LEVELS = [
  { score: "A", percent: 100, turns: 5 },
  { score: "B", percent: 80, turns: 12 },
  { score: "C", percent: 60, turns: 18 },
  { score: "D", percent: 40, turns: Number.POSITIVE_INFINITY },
] as const;

/** Scores runs by their successes and mean turns. Returns null if none could be scored. */
export function scoreOf(runs: readonly { success: boolean | null; turns: number }[]): Score | null {
  const scored = runs.filter(({ success }) => success !== null);
  if (scored.length === 0) return null;
  const successes = scored.filter(({ success }) => success).length;
  const meanTurns = mean(scored.map(({ turns }) => turns));
  const level = LEVELS.find(({ percent, turns }) => 100 * successes >= percent * scored.length && meanTurns <= turns);
  return level?.score ?? "F";
}

/** Ends every scenario's prompt, so that the agent's claim need not be guessed from its prose. */
export const CLAIM_REQUEST =
  "Nobody can answer questions. End your last message with the line RESULT: success if you did the whole task, " +
  "or RESULT: failure if not.";

const CLAIM = /\bRESULT[*_`]*:[\s*_`]*(success|failure)[\s*_`.!]*$/gim;
const ADMISSION =
  /\bI(?: (?:could ?not|couldn['’]t|cannot|can['’]t|failed|gave up|give up)|(?: was| am|['’]m) (?:unable|not able)| wasn['’]t able)\b/i;

/** Reads what the agent says of its own work. With no RESULT line, it claims success unless it admits failure. */
export function claimOf({ output, coding }: Pick<Trace, "output" | "coding">): "success" | "failure" | null {
  if (coding?.incomplete || typeof output !== "string" || output.trim() === "") return null;
  const stated = [...output.matchAll(CLAIM)].at(-1)?.[1]?.toLowerCase();
  return stated === "failure" || (stated === undefined && ADMISSION.test(output)) ? "failure" : "success";
}
