import { execFileSync } from "node:child_process";
import { dirname } from "node:path";
import { accept, reject } from "../../src/features/ui/decide.js";
import { runPages } from "../../src/features/ui/run-page.js";
import { scrubbedEnv } from "./project.js";
import { madeUpConversations, pullRequestInProcess, REBOOKED_UNLIKE } from "./pull-request.js";

/** The first two book another cabin, each with another tool. The third only has the new prompt. */
export const [MOVED, BOOKED, SAME] = ["06", "10", "22"].map((number) => `airline/task-${number}-trial-0`);

/** The pull request in this process, with its old baselines committed on `main`. */
export async function committedPullRequest() {
  const pr = await pullRequestInProcess(madeUpConversations(3), { rebooked: REBOOKED_UNLIKE });
  const cwd = dirname(pr.root);
  const git = (...args) => execFileSync("git", args, { cwd, env: scrubbedEnv(cwd), encoding: "utf8" });
  const commit = () => git("add", "-A") + git("commit", "-qm", "Record");
  git("init", "-qb", "main");
  commit();
  const runPage = runPages(pr.root);
  /** Draws a run's page, and decides as that page would. */
  const open = async ({ run }) => {
    const { stamp, cases } = await runPage(run.id);
    const decision = (names) => ({ run: run.id, stamp, cases: cases.filter(({ name }) => names.includes(name)) });
    return {
      cases,
      states: cases.map(({ state }) => state),
      accept: (names, reason = "Boards first") => accept(pr.root, decision(names), { reason }),
      reject: (names) => reject(pr.root, decision(names)),
    };
  };
  /** The cases whose baseline or recording differs from the last commit's. */
  const changed = () => [...new Set(git("status", "--porcelain").match(/airline\/task[\w-]+/g))];
  return { ...pr, git, commit, open, changed };
}
