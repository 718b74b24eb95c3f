import { ToolError } from "../core/errors.js";
import { GitHubError, type Patience, request, withRetries } from "./api.js";
import type { PullRequest } from "./pull-request.js";

/** The most characters that GitHub takes in a comment. */
export const MAX_COMMENT_LENGTH = 65_536;

type Comment = { id: number; body?: string; html_url?: string; user?: { login: string } | null };

export interface Posted {
  action: "created" | "updated" | "unchanged";
  url: string;
}

/** Makes `body` the text of our one comment that starts with `marker`. */
export function upsertComment(pull: PullRequest, marker: string, body: string, patience: Patience): Promise<Posted> {
  // A retry starts from the search, since a POST whose answer was lost may have gone through.
  return withRetries(async () => {
    const comment = await findComment(pull, marker);
    if (comment?.body?.trim() === body.trim()) return { action: "unchanged", url: comment.html_url ?? "" };
    try {
      if (comment) return { action: "updated", url: await write(pull, "PATCH", `comments/${comment.id}`, body) };
    } catch (error) {
      const wasDeleted = error instanceof GitHubError && error.status === 404;
      if (!wasDeleted) throw error;
    }
    return { action: "created", url: await write(pull, "POST", `${pull.number}/comments`, body) };
  }, patience);
}

function issuesUrl(pull: PullRequest, path: string): string {
  return `${pull.apiUrl}/repos/${pull.repository}/issues/${path}`;
}

async function write(pull: PullRequest, method: string, path: string, body: string): Promise<string> {
  const { data } = await request(pull.token, method, issuesUrl(pull, path), { body });
  return (data as Comment | null)?.html_url ?? "";
}

async function findComment(pull: PullRequest, marker: string): Promise<Comment | undefined> {
  let login: string | undefined;
  for (let page = 1; ; page++) {
    const url = issuesUrl(pull, `${pull.number}/comments?per_page=100&page=${page}`);
    const { data, headers } = await request(pull.token, "GET", url);
    if (!Array.isArray(data)) throw new ToolError(`${url} gave no list of comments. Check GITHUB_API_URL.`);
    for (const comment of data as Comment[]) {
      if (!comment.body?.startsWith(marker)) continue;
      // Anyone can write the marker, and the token may be allowed to edit their comment.
      login ??= await ownLogin(pull);
      if (comment.user?.login === login) return comment;
    }
    if (!headers.get("link")?.includes('rel="next"')) return undefined;
  }
}

/** REST's `/user` refuses a workflow's or an app's token. GraphQL names the holder of any kind. */
async function ownLogin(pull: PullRequest): Promise<string> {
  const { data } = await request(pull.token, "POST", pull.graphqlUrl, { query: "{ viewer { login } }" });
  const login = (data as { data?: { viewer?: { login?: string } } } | null)?.data?.viewer?.login;
  if (!login) throw new ToolError(`${pull.graphqlUrl} did not say whose token this is. Check GITHUB_GRAPHQL_URL.`);
  return login;
}
