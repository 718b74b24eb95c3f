import { HarnessError } from "../../platform/errors.js";
import { readText } from "../../platform/files.js";
import { type Json, tryParseJson } from "../../platform/json.js";
import { displayPath } from "../../platform/paths.js";
import { statOf } from "../../platform/stat.js";
import { commentMarker } from "../../report/markdown/marker.js";
import { GitHubError, type RetryOptions } from "./api.js";
import { MAX_COMMENT_LENGTH, upsertComment } from "./comment.js";
import { findPullRequest, type PullRequest } from "./pull-request.js";

export interface CommentOptions extends RetryOptions {
  key?: string;
  repository?: string;
  number?: number;
}

const MAX_KEY_LENGTH = 50;
/** A character takes 4 bytes at most, so a larger file need not be read. */
const MAX_FILE_BYTES = 4 * MAX_COMMENT_LENGTH;

/** Makes a Markdown file the text of our comment on a pull request, and says what it did. */
export async function comment(file: string, options: CommentOptions): Promise<string> {
  if (options.key && options.key.length > MAX_KEY_LENGTH) {
    throw new HarnessError(`--key takes at most ${MAX_KEY_LENGTH} characters. Choose a shorter one.`);
  }
  const marker = commentMarker(options.key);
  const body = readBody(file, marker);
  const pull = findPullRequest(process.env, readEvent(), options);
  if (!pull) return "no comment: this workflow run belongs to no pull request";
  try {
    const { action, url } = await upsertComment(pull, marker, body, options);
    return `comment ${action}: ${url}`;
  } catch (error) {
    if (!(error instanceof GitHubError)) throw error;
    if (error.status === 403 && pull.isUntrusted) {
      return "no comment: a fork's or Dependabot's pull request has a read-only token. See the job summary.";
    }
    throw new HarnessError(`${error.message}\n${adviceFor(error.status, pull)}`);
  }
}

function readBody(file: string, marker: string): string {
  const limit = `GitHub's limit of ${MAX_COMMENT_LENGTH} characters`;
  const tooLong = new HarnessError(`${displayPath(file)} is over ${limit}. Shorten it; --markdown-out's always fits.`);
  if ((statOf(file)?.size ?? 0) > MAX_FILE_BYTES) throw tooLong;
  const text = readText(file)?.replaceAll("\r\n", "\n").trim();
  if (!text) {
    const cause = text === undefined ? "does not exist" : "is empty";
    throw new HarnessError(`${displayPath(file)} ${cause}. Write it with 'agentprdiff check --markdown-out FILE'.`);
  }
  const plain = commentMarker();
  const body = text.startsWith(plain) ? marker + text.slice(plain.length) : `${marker}\n${text}`;
  if ([...body].length > MAX_COMMENT_LENGTH) throw tooLong;
  return body;
}

function readEvent(): Json | undefined {
  const path = process.env.GITHUB_EVENT_PATH;
  if (!path) return undefined;
  const event = tryParseJson(readText(path) ?? "");
  if (event !== undefined) return event;
  throw new HarnessError(
    `GITHUB_EVENT_PATH names ${path}, which is missing or not JSON. Unset it, and pass --pr NUMBER.`,
  );
}

function adviceFor(status: number, pull: PullRequest): string {
  if (status === 401) return "Set GITHUB_TOKEN to a token that is valid.";
  if (status === 403) return "Give the job 'permissions: pull-requests: write'.";
  return `Check that ${pull.repository}#${pull.number} exists, and that the token may write to it.`;
}
