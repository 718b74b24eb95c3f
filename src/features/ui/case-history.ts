// A case's outcomes in the saved runs, and the commits that changed its baseline.
import type { Figures } from "../../compare/baselines.js";
import type { Review } from "../../compare/review/types.js";
import { type CaseName, fullName } from "../../core/baseline.js";
import { catchHarnessError, isHarnessError } from "../../platform/errors.js";
import type { Commit } from "../../platform/git/commit.js";
import { formatUsd, plural } from "../../platform/text.js";
import type { CaseHistory, HistoryCommit } from "./api-types.js";
import { type Project, printedJson } from "./project.js";
import type { RunSummaries } from "./run-summaries.js";
import { listedRuns } from "./saved-runs.js";

const MOST_COMMITS = 100;
/** Reading a run of many cases takes seconds, in which the server answers nothing else. */
const READING_MS = 500;

/** This is what is used of `history --json`. */
interface PrintedHistory {
  commits: PrintedCommit[];
  omitted: number;
  shallow: boolean;
}

interface PrintedCommit extends Omit<Commit, "hash"> {
  commit: string;
  changes: { status: string; reason: string | null }[];
  review: Review;
  totals: Figures | null;
}

export async function caseHistory(
  { root, cli }: Project,
  summaries: RunSummaries,
  name: CaseName,
  readingMs: number = READING_MS,
): Promise<CaseHistory> {
  const printing = cli(["history", "--json", `--limit=${MOST_COMMITS}`, "--", name.suite_name, name.case_name]);
  const runs: CaseHistory["runs"] = [];
  const deadline = performance.now() + readingMs;
  let [unread, isOutOfTime] = [0, false];
  for (const { id } of listedRuns(root)) {
    const isNew = !summaries.has(id);
    if (isNew && isOutOfTime) {
      unread++;
      continue;
    }
    const summary = await summaries.of(id).catch((error: unknown) => {
      // The list of runs says what is wrong with this one.
      if (!isHarnessError(error)) throw error;
    });
    // Each answer reads at least one more run.
    isOutOfTime ||= isNew && summary !== undefined && performance.now() >= deadline;
    const row = summary?.cases.get(fullName(name));
    if (row) runs.push(row);
  }
  const printed = await printing;
  const history = catchHarnessError(() => printedJson<PrintedHistory>(printed));
  if (isHarnessError(history)) return { runs, unread, commits: [], note: history.message };
  const older = history.omitted > 0 ? `${plural(history.omitted, "older commit")} not shown.` : undefined;
  const note = history.shallow ? "This clone is shallow, so older commits are missing." : older;
  return { runs, unread, commits: history.commits.map(commitRow), note };
}

function commitRow({
  commit,
  parents,
  date,
  author,
  subject,
  changes: [one],
  review,
  totals,
}: PrintedCommit): HistoryCommit {
  const { cost_usd = null, tokens = null, steps = null } = totals ?? {};
  const figures = [
    cost_usd !== null && formatUsd(cost_usd),
    tokens !== null && plural(Math.round(tokens), "token"),
    steps !== null && plural(Math.round(steps), "step"),
  ];
  return {
    hash: commit,
    parent: parents[0],
    date,
    author,
    subject,
    change: review.cases[0]?.summary ?? (one?.status === "changed" ? "the same behaviour" : (one?.status ?? "a merge")),
    reason: one?.reason ?? undefined,
    figures: figures.filter(Boolean).join(" · "),
  };
}
