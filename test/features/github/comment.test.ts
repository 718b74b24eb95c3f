import fc from "fast-check";
import { expect, test } from "vitest";
import { upsertComment } from "../../../src/features/github/comment.js";
import { findPullRequest } from "../../../src/features/github/pull-request.js";
import { isHarnessError } from "../../../src/platform/errors.js";
import { damaged, damageTo, rounds } from "../../support/damage.js";
import { BOT, loopbackGitHub, TOKEN } from "../../support/github.js";

const MARKER = "<!-- agentprdiff -->";
const mutationsOf = (json) => damageTo(json).map((damage) => damaged(json, damage));

async function poster(api) {
  const github = await loopbackGitHub(api);
  const pull = findPullRequest({ ...github.env, GITHUB_TOKEN: TOKEN }, undefined, { number: 7 });
  return { github, post: () => upsertComment(pull, MARKER, `${MARKER}\nnew`, { maxWaitMs: 0, onWait() {} }) };
}

test("the next page is the one that GitHub's link asks for, at our own address, up to a limit", async () => {
  const link = '</elsewhere?before=a>; rel="prev", </elsewhere?after=b>; rel="next"';
  const { github, post } = await poster({ intercept: () => ({ headers: { link }, body: [] }) });
  await expect(post()).rejects.toThrow("over 100 pages");
  expect(github.requests[1].path).toBe(github.requests[0].path);
  expect(String(github.requests[1].query)).toBe("after=b");
});

test.each([
  [307, "created"],
  [301, "If acme/support has moved"],
])("a post that is redirected with %i is called made only if it was", async (status, said) => {
  const intercept = ({ path }, count) => (count === 2 ? { status, headers: { location: path } } : undefined);
  const { github, post } = await poster({ intercept });
  const { action, message } = await post().catch((error) => error);
  expect(action ?? message).toContain(said);
  expect(github.comments).toHaveLength(action ? 1 : 0);
});

test("any answer of the API gives a result or a message", async () => {
  const ours = { id: 1, body: MARKER, html_url: "url", user: { login: BOT } };
  const sound = [[ours], { data: { viewer: { login: BOT } } }, ours];
  const refusal = { message: "Validation Failed", errors: [{ message: "too long" }] };
  const header = fc.constantFrom("", "0", "-1", "1e999", "soon", '<>; rel="next"');
  const names = fc.constantFrom("link", "retry-after", "x-ratelimit-reset", "x-ratelimit-remaining", "date");
  const answers = sound.map((body, at) =>
    fc.record({
      at: fc.constant(at),
      status: fc.constantFrom(200, 200, 200, 403, 404, 422, 429, 502),
      headers: fc.dictionary(names, header),
      body: fc.oneof(mutationsOf(body), mutationsOf(refusal), fc.jsonValue()),
    }),
  );
  let script = [];
  const { post } = await poster({ intercept: () => script.shift() });
  await fc.assert(
    fc.asyncProperty(fc.oneof(...answers), async ({ at, ...answer }) => {
      script = sound.map((body) => ({ body })).with(at, answer);
      const result = await post().catch((error) => error);
      if (!isHarnessError(result)) expect(result).toEqual({ action: expect.any(String), url: expect.any(String) });
    }),
    rounds(150),
  );
});

const repo = { id: 1, full_name: "acme/support" };
const EVENTS = {
  pull_request: { pull_request: { number: 7, head: { repo } } },
  issue_comment: { issue: { number: 7, pull_request: { url: "url" } } },
  workflow_run: { repository: repo, workflow_run: { pull_requests: [{ number: 7, base: { repo } }] } },
};
const pullIn = (event) => findPullRequest({ GITHUB_REPOSITORY: repo.full_name, GITHUB_TOKEN: TOKEN }, event, {});

test.each(Object.entries(EVENTS))(
  "a %s event names its pull request, and a damaged one a number or none",
  (_, event) => {
    expect(pullIn(event)).toMatchObject({ number: 7, isUntrusted: false });
    fc.assert(
      fc.property(
        fc.oneof(mutationsOf(event), fc.jsonValue()),
        (other) => typeof (pullIn(other)?.number ?? 0) === "number",
      ),
      rounds(500),
    );
  },
);

test("a merge queue and a plain issue have no pull request, and that of a deleted fork is a fork's", () => {
  expect(pullIn({ merge_group: { head_ref: "refs/heads/gh-readonly-queue/main/pr-7-0a1b" } })).toBeUndefined();
  expect(pullIn({ issue: { number: 7 } })).toBeUndefined();
  expect(pullIn({ pull_request: { number: 7, head: { repo: null } } }).isUntrusted).toBe(true);
});
