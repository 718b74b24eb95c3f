import { ToolError } from "../core/errors.js";
import type { Json } from "../core/json.js";

/** A pull request, and the way to it. */
export interface PullRequest {
  apiUrl: string;
  graphqlUrl: string;
  token: string;
  /** `owner/name`. */
  repository: string;
  number: number;
  /** It comes from a fork or from Dependabot, whose token GitHub makes read-only. */
  isUntrusted: boolean;
}

/** The parts of a workflow's event that we read. */
type WorkflowEvent = {
  pull_request?: { number?: number; head?: { repo?: { full_name?: string } | null } };
  issue?: { number?: number; pull_request?: object };
  workflow_run?: { pull_requests?: { number?: number; base?: { repo?: { id?: number } } }[] };
  repository?: { id?: number };
} | null;

/** The pull request that the flags or the workflow's event name. Undefined for another event, such as a push. */
export function findPullRequest(
  env: Readonly<Record<string, string | undefined>>,
  eventJson: Json | undefined,
  given: { repository?: string; number?: number },
): PullRequest | undefined {
  const event = eventJson as WorkflowEvent | undefined;
  const number =
    given.number ??
    event?.pull_request?.number ??
    (event?.issue?.pull_request && event.issue.number) ??
    // This list also has the pull requests that forks open to take in our branch, under the forks' own numbers.
    event?.workflow_run?.pull_requests?.find(({ base }) => base?.repo?.id === event.repository?.id)?.number;
  if (number === undefined && event === undefined) {
    throw new ToolError("no pull request is named. Outside GitHub Actions, pass --pr NUMBER and --repo OWNER/NAME.");
  }
  if (number === undefined) return undefined;

  const repository = given.repository ?? env.GITHUB_REPOSITORY ?? "";
  if (!/^[\w-]+\/(?!\.\.?$)[\w.-]+$/.test(repository)) {
    throw new ToolError(`'${repository}' is no repository. Pass --repo OWNER/NAME, or set GITHUB_REPOSITORY.`);
  }
  const token = (env.GITHUB_TOKEN || env.GH_TOKEN)?.trim();
  if (!token) throw new ToolError("there is no token. Set GITHUB_TOKEN to one that may write to pull requests.");

  const apiUrl = (env.GITHUB_API_URL || "https://api.github.com").replace(/\/+$/, "");
  if (!URL.canParse(apiUrl)) throw new ToolError(`GITHUB_API_URL is '${apiUrl}'. Set it to a URL, or unset it.`);
  // Enterprise Server has /api/v3 beside /api/graphql.
  const graphqlUrl = env.GITHUB_GRAPHQL_URL || `${apiUrl.replace(/\/v3$/, "")}/graphql`;
  const head = event?.pull_request?.head;
  const isFork = head !== undefined && head.repo?.full_name?.toLowerCase() !== repository.toLowerCase();
  const isUntrusted = isFork || env.GITHUB_ACTOR === "dependabot[bot]";
  return { apiUrl, graphqlUrl, token, repository, number, isUntrusted };
}
