import { HarnessError } from "../../platform/errors.js";
import type { Json } from "../../platform/json.js";
import { fieldAt, listAt, numberAt, textAt } from "./fields.js";

/** A pull request, and the way to it. */
export interface PullRequest {
  apiUrl: string;
  graphqlUrl: string;
  token: string;
  /** `owner/name`. */
  repository: string;
  number: number;
  /** It is a fork's or Dependabot's, for which GitHub makes the token read-only. */
  isUntrusted: boolean;
}

/** The pull request that the flags or the workflow's event name. Undefined for another event, such as a push. */
export function findPullRequest(
  env: Readonly<Record<string, string | undefined>>,
  event: Json | undefined,
  given: { repository?: string; number?: number },
): PullRequest | undefined {
  const number = given.number ?? numberIn(event);
  if (number === undefined && event === undefined) {
    throw new HarnessError("no pull request is named. Outside GitHub Actions, pass --pr NUMBER and --repo OWNER/NAME.");
  }
  if (number === undefined) return undefined;

  const repository = given.repository ?? env.GITHUB_REPOSITORY ?? "";
  if (!/^[\w-]+\/(?!\.\.?$)[\w.-]+$/.test(repository)) {
    throw new HarnessError(`'${repository}' is no repository. Pass --repo OWNER/NAME, or set GITHUB_REPOSITORY.`);
  }
  const token = (env.GITHUB_TOKEN || env.GH_TOKEN)?.trim();
  if (!token) throw new HarnessError("there is no token. Set GITHUB_TOKEN to one that may write to pull requests.");

  const apiUrl = (env.GITHUB_API_URL || "https://api.github.com").replace(/\/+$/, "");
  if (!URL.canParse(apiUrl)) throw new HarnessError(`GITHUB_API_URL is '${apiUrl}'. Set it to a URL, or unset it.`);
  // Enterprise Server has /api/v3 beside /api/graphql.
  const graphqlUrl = env.GITHUB_GRAPHQL_URL || `${apiUrl.replace(/\/v3$/, "")}/graphql`;
  const isFork =
    fieldAt(event, "pull_request") !== undefined &&
    textAt(event, "pull_request.head.repo.full_name")?.toLowerCase() !== repository.toLowerCase();
  const isUntrusted =
    (isFork && env.GITHUB_EVENT_NAME !== "pull_request_target") || env.GITHUB_ACTOR === "dependabot[bot]";
  return { apiUrl, graphqlUrl, token, repository, number, isUntrusted };
}

function numberIn(event: Json | undefined): number | undefined {
  if (fieldAt(event, "issue.pull_request")) return numberAt(event, "issue.number");
  // This list also has the pull requests that forks open to take in our branch, under the forks' own numbers.
  const afterRun = listAt(event, "workflow_run.pull_requests").find(
    (pull) => numberAt(pull, "base.repo.id") === numberAt(event, "repository.id"),
  );
  return numberAt(event, "pull_request.number") ?? numberAt(afterRun, "number");
}
