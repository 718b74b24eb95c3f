import * as v from "valibot";
import { HarnessError } from "../../platform/errors.js";
import { isObject } from "../../platform/json.js";

// The parts of a workflow's event that name a pull request. GitHub may send null for nearly any object.
const NUMBER = { number: v.number() };
const REPOSITORY = v.nullish(v.object({ id: v.optional(v.number()) }));
const ON_A_COMMENT = v.object({ issue: v.object({ ...NUMBER, pull_request: v.object({}) }) });
const ON_A_PULL_REQUEST = v.object({ pull_request: v.object(NUMBER) });
const RUN_PULL_REQUEST = v.object({ ...NUMBER, base: v.nullish(v.object({ repo: REPOSITORY })) });
const AFTER_A_RUN = v.object({
  repository: REPOSITORY,
  workflow_run: v.object({ pull_requests: v.array(RUN_PULL_REQUEST) }),
});
const HEAD = v.object({ repo: v.object({ full_name: v.string() }) });
const FROM_A_REPOSITORY = v.object({ pull_request: v.object({ head: HEAD }) });

/** A pull request, with the addresses and the token that reach it. */
export interface PullRequest {
  apiUrl: string;
  graphqlUrl: string;
  token: string;
  /** `owner/name`. */
  repository: string;
  number: number;
  /** The pull request comes from a fork or Dependabot, for which GitHub makes the token read-only. */
  isUntrusted: boolean;
}

/** The pull request that the flags or the workflow's event name. Undefined for another event, such as a push. */
export function findPullRequest(
  env: Readonly<Record<string, string | undefined>>,
  event: unknown,
  given: { repository?: string; number?: number },
): PullRequest | undefined {
  const number = given.number ?? numberIn(event);
  if (number === undefined && event === undefined) {
    throw new HarnessError("no pull request is named. Outside GitHub Actions, pass --pr NUMBER and --repo OWNER/NAME.");
  }
  if (number === undefined) return undefined;

  const repository = given.repository ?? env.GITHUB_REPOSITORY ?? "";
  if (!/^[\w-]+\/(?!\.\.?$)[\w.-]+$/.test(repository)) {
    throw new HarnessError(`'${repository}' is not a repository. Pass --repo OWNER/NAME, or set GITHUB_REPOSITORY.`);
  }
  const token = (env.GITHUB_TOKEN || env.GH_TOKEN)?.trim();
  if (!token) throw new HarnessError("there is no token. Set GITHUB_TOKEN to one that may write to pull requests.");

  const apiUrl = (env.GITHUB_API_URL || "https://api.github.com").replace(/\/+$/, "");
  if (!URL.canParse(apiUrl)) throw new HarnessError(`GITHUB_API_URL is '${apiUrl}'. Set it to a URL, or unset it.`);
  // Enterprise Server has /api/v3 beside /api/graphql.
  const graphqlUrl = env.GITHUB_GRAPHQL_URL || `${apiUrl.replace(/\/v3$/, "")}/graphql`;
  const isOwn =
    v.is(FROM_A_REPOSITORY, event) && event.pull_request.head.repo.full_name.toLowerCase() === repository.toLowerCase();
  const isFork = isObject(event) && "pull_request" in event && !isOwn;
  const isUntrusted =
    (isFork && env.GITHUB_EVENT_NAME !== "pull_request_target") || env.GITHUB_ACTOR === "dependabot[bot]";
  return { apiUrl, graphqlUrl, token, repository, number, isUntrusted };
}

function numberIn(event: unknown): number | undefined {
  if (v.is(ON_A_COMMENT, event)) return event.issue.number;
  if (v.is(ON_A_PULL_REQUEST, event)) return event.pull_request.number;
  if (!v.is(AFTER_A_RUN, event)) return undefined;
  // This list also has the pull requests that forks open to take in our branch, under the forks' own numbers.
  return event.workflow_run.pull_requests.find((pull) => pull.base?.repo?.id === event.repository?.id)?.number;
}
