import * as v from "valibot";
import { HarnessError } from "../../platform/errors.js";
import { GitHubError, type RetryOptions, request, withRetries } from "./api.js";
import type { PullRequest } from "./pull-request.js";

/** The most characters that GitHub takes in a comment. */
export const MAX_COMMENT_LENGTH = 65_536;

const PAGE_SIZE = 100;
const MAX_PAGES = 100;

const COMMENT = v.object({
  id: v.number(),
  body: v.fallback(v.string(), ""),
  html_url: v.fallback(v.string(), ""),
  /** The user is null for a deleted account. */
  user: v.fallback(v.nullable(v.object({ login: v.string() })), null),
});
type Comment = v.InferOutput<typeof COMMENT>;

const VIEWER = v.object({ data: v.object({ viewer: v.object({ login: v.pipe(v.string(), v.nonEmpty()) }) }) });

export interface Posted {
  action: "created" | "updated" | "unchanged";
  url: string;
}

/** Makes `body` the text of our one comment that starts with `marker`. */
export function upsertComment(pull: PullRequest, marker: string, body: string, retries: RetryOptions): Promise<Posted> {
  // A retry starts from the search, since a POST whose answer was lost may have gone through.
  return withRetries(async () => {
    const comment = await findComment(pull, marker);
    if (comment?.body.trim() === body.trim()) return { action: "unchanged", url: comment.html_url };
    try {
      if (comment) return { action: "updated", url: await write(pull, "PATCH", `comments/${comment.id}`, body) };
    } catch (error) {
      const wasDeleted = error instanceof GitHubError && error.status === 404;
      if (!wasDeleted) throw error;
    }
    return { action: "created", url: await write(pull, "POST", `${pull.number}/comments`, body) };
  }, retries);
}

function issuesUrl(pull: PullRequest, path: string): string {
  return `${pull.apiUrl}/repos/${pull.repository}/issues/${path}`;
}

async function write(pull: PullRequest, method: string, path: string, body: string): Promise<string> {
  const { data } = await request(pull.token, method, issuesUrl(pull, path), { body });
  const { success, output } = v.safeParse(COMMENT, data);
  if (success) return output.html_url;
  // After a 301 or 302, fetch sends a POST again as a GET, which succeeds and writes nothing.
  throw new HarnessError(
    `GitHub's answer holds no comment. If ${pull.repository} has moved, give its new name to --repo.`,
  );
}

async function findComment(pull: PullRequest, marker: string): Promise<Comment | undefined> {
  const url = issuesUrl(pull, `${pull.number}/comments`);
  let login: string | undefined;
  let query: string | undefined = `?per_page=${PAGE_SIZE}`;
  for (let pages = 0; query !== undefined; pages++) {
    if (pages === MAX_PAGES) {
      throw new HarnessError(
        `${url} has over ${MAX_PAGES} pages of comments, which is the limit. Open a new pull request.`,
      );
    }
    const { data, headers } = await request(pull.token, "GET", url + query);
    if (!Array.isArray(data)) throw new HarnessError(`${url} gave no list of comments. Check GITHUB_API_URL.`);
    for (const item of data) {
      const { success, output: comment } = v.safeParse(COMMENT, item);
      if (!success || !comment.body.startsWith(marker)) continue;
      // Anyone can write the marker, and the token may be allowed to edit their comment.
      login ??= await ownLogin(pull);
      if (comment.user?.login === login) return comment;
    }
    query = nextQuery(headers);
  }
  return undefined;
}

/** Takes only the query of GitHub's link to the next page, so that the token goes to no other address. */
function nextQuery(headers: Headers): string | undefined {
  return /(\?[^<>?]*)>; *rel="next"/.exec(headers.get("link") ?? "")?.[1];
}

/** REST's `/user` refuses a workflow's or an app's token. GraphQL names the holder of any kind. */
async function ownLogin(pull: PullRequest): Promise<string> {
  const { data } = await request(pull.token, "POST", pull.graphqlUrl, { query: "{ viewer { login } }" });
  if (v.is(VIEWER, data)) return data.data.viewer.login;
  throw new HarnessError(`${pull.graphqlUrl} did not say whose token this is. Check GITHUB_GRAPHQL_URL.`);
}
