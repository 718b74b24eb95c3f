import { askGit } from "../../../platform/git/run.js";

/** Merge commits are left out. Paths start from the top of the repository. */
export interface Commit {
  hash: string;
  /** The first commit has no parent, nor has the oldest of a shallow clone. */
  parent: string | undefined;
  /** These files were added, changed or deleted. A renamed file is there under both names. */
  paths: string[];
}

const PAGE = 200;
const LOG = ["log", "--no-show-signature", "--no-color", "--encoding=UTF-8"];

async function log(repo: string, from: string, skip: number, count: number): Promise<Commit[]> {
  const range = [`--skip=${skip}`, `--max-count=${count}`, from, "--"];
  // No path starts with a slash, so one marks where a commit begins.
  const listing = ["--no-merges", "--no-renames", "--name-only", "-z", "--format=/%H %P"];
  const commits: Commit[] = [];
  for (const field of (await askGit(repo, [...LOG, ...listing, ...range])).split("\0")) {
    const text = field.replace(/^\n/, "");
    if (text.startsWith("/")) {
      const [hash = "", parent] = text.slice(1).trim().split(" ");
      commits.push({ hash, parent, paths: [] });
    } else if (text !== "") commits.at(-1)?.paths.push(text);
  }
  return commits;
}

/** Yields the history behind a commit, newest first. It reads only as far as the caller asks. */
export async function* historyOf(repo: string, head: string): AsyncGenerator<Commit> {
  for (let skip = 0; ; skip += PAGE) {
    const page = await log(repo, head, skip, PAGE);
    yield* page;
    if (page.length < PAGE) return;
  }
}

/** Trailers such as `Signed-off-by` are removed, since they name people and say nothing of the work. */
export async function commitMessage(repo: string, hash: string): Promise<string> {
  const message = await askGit(repo, [...LOG, "--max-count=1", "--format=%B", hash, "--"]);
  return message.replace(/^(?:[\w-]+-by|Change-Id): .*$/gim, "").trim();
}
