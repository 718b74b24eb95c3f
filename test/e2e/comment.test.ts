import { truncateSync } from "node:fs";
import { expect, test } from "vitest";
import { BOT, loopbackGitHub, pullRequestEvent, READ_ONLY, TOKEN } from "../support/github.js";
import { project } from "../support/project.js";

const MARKER = "<!-- agentprdiff -->";

async function workflow(api = {}, event = pullRequestEvent()) {
  const github = await loopbackGitHub(api);
  const env = { ...github.env, GITHUB_TOKEN: TOKEN, GITHUB_EVENT_PATH: "event.json" };
  const repo = project({ "report.md": `${MARKER}\n## Passed\n`, "event.json": event }, { env });
  return { github, repo, bodies: () => github.comments.map((comment) => comment.body) };
}

test("one comment is created, left alone while it is the same, and updated; a key keeps another", async () => {
  const { repo, github, bodies } = await workflow();
  expect((await repo.run("comment report.md")).stdout).toMatch(/^comment created: .*issuecomment-1\n$/);
  repo.write({ "report.md": `\ufeff${MARKER}\r\n## Passed\r\n\r\n` });
  expect((await repo.run("comment report.md")).stdout).toContain("comment unchanged");
  expect(github.requests.filter(({ method }) => method === "PATCH")).toEqual([]);

  await repo.run(["comment", "report.md", "--key", "node --> 20"]);
  repo.write({ "report.md": "## Failed" });
  expect((await repo.run("comment report.md")).stdout).toContain("comment updated");
  expect(bodies()).toEqual([`${MARKER}\n## Failed`, "<!-- agentprdiff node%20%2D%2D%3E%2020 -->\n## Passed"]);
});

test("our comment is found on a later page, past a stranger's copy of the marker and our own quote of it", async () => {
  const others = [
    { login: "stranger", body: `${MARKER}\nmine` },
    { login: null, body: `${MARKER}\nfrom a deleted account` },
    { login: BOT, body: `another tool quotes ${MARKER}` },
    ...Array.from({ length: 230 }, () => ({ login: "stranger", body: "+1" })),
  ];
  const { repo, bodies } = await workflow({ comments: [...others, { login: BOT, body: `${MARKER}\nold` }] });
  expect((await repo.run("comment report.md")).code).toBe(0);
  expect(bodies()).toEqual([...others.map(({ body }) => body), `${MARKER}\n## Passed`]);
});

test("it waits as long as a secondary and then a primary rate limit ask, by GitHub's clock", async () => {
  const spent = { "x-ratelimit-remaining": "0", "x-ratelimit-reset": "1001", date: new Date(1e6).toUTCString() };
  const refusals = [
    { status: 403, headers: { "retry-after": "1" }, body: { message: "You have exceeded a secondary rate limit." } },
    { status: 429, headers: spent, body: { message: "API rate limit exceeded" } },
  ];
  const { repo, github, bodies } = await workflow({ intercept: () => refusals.shift() });
  const { code, stderr } = await repo.run("comment report.md");
  expect([code, bodies().length]).toEqual([0, 1]);
  expect(stderr.match(/Trying again in 1\.0 s/g)).toHaveLength(2);
  expect(github.requests[2].at - github.requests[0].at).toBeGreaterThan(1900);
});

const TOO_QUICKLY = { message: "Validation Failed", errors: [{ message: "was submitted too quickly" }] };

test.each([
  ["content", "/comments/1", { status: 422, body: TOO_QUICKLY }],
  ["REST", "/comments", { status: 403, body: { message: "You have exceeded a secondary rate limit." } }],
  ["GraphQL", "/graphql", { body: { errors: [{ type: "RATE_LIMITED", message: "API rate limit exceeded" }] } }],
])("a %s limit with no header means a minute's wait, and is not taken for a fork's token", async (_, end, refusal) => {
  const intercept = ({ path }) => (path.endsWith(end) ? refusal : undefined);
  const { repo } = await workflow({ intercept, comments: [{ login: BOT, body: MARKER }] }, pullRequestEvent("a/fork"));
  const { code, stderr } = await repo.run("comment report.md --max-wait 5000");
  expect(code).toBe(2);
  expect(stderr).toContain("due in 60.0 s, which is past --max-wait");
});

test("it gives up after four tries", async () => {
  const intercept = () => ({ status: 429, headers: { "retry-after": "0" }, body: { message: "Slow down" } });
  const { repo, github } = await workflow({ intercept });
  expect((await repo.run("comment report.md")).stderr).toContain("Gave up after 4 tries");
  expect(github.requests).toHaveLength(4);
});

test("a post whose answer was lost is not made twice", async () => {
  const intercept = (_, count) => (count === 2 ? { status: 502, lost: true } : undefined);
  const { repo, bodies } = await workflow({ intercept });
  expect((await repo.run("comment report.md")).code).toBe(0);
  expect(bodies()).toHaveLength(1);
});

test("a comment that was deleted a moment ago is posted anew", async () => {
  const intercept = ({ method }) => (method === "PATCH" ? { status: 404, body: { message: "Not Found" } } : undefined);
  const { repo } = await workflow({ intercept, comments: [{ login: BOT, body: MARKER }] });
  expect((await repo.run("comment report.md")).stdout).toContain("comment created");
});

test("a read-only token is fine for a fork and Dependabot, and elsewhere names the missing permission", async () => {
  const { repo } = await workflow({ intercept: READ_ONLY });
  const own = await repo.run("comment report.md");
  expect([own.code, own.stderr]).toEqual([2, expect.stringContaining("pull-requests: write")]);
  expect((await repo.run("comment report.md", { env: { GITHUB_ACTOR: "dependabot[bot]" } })).code).toBe(0);
  repo.write({ "event.json": pullRequestEvent("stranger/support") });
  const fork = await repo.run("comment report.md");
  expect([fork.code, fork.stdout]).toEqual([0, expect.stringContaining("read-only token")]);
  const onBase = await repo.run("comment report.md", { env: { GITHUB_EVENT_NAME: "pull_request_target" } });
  expect([onBase.code, onBase.stderr]).toEqual([2, expect.stringContaining("pull-requests: write")]);
});

test("a push has no comment, and flags name the pull request outside Actions", async () => {
  const { repo, github, bodies } = await workflow({}, '{ "ref": "refs/heads/main" }');
  const push = await repo.run("comment report.md");
  expect([push.code, push.stdout, github.requests]).toEqual([0, expect.stringContaining("no pull request"), []]);
  const env = { GITHUB_EVENT_PATH: "", GITHUB_REPOSITORY: "", GITHUB_TOKEN: "", GH_TOKEN: TOKEN };
  await repo.run("comment report.md --repo acme/support --pr 7", { env });
  expect(bodies()).toHaveLength(1);
});

test("after another workflow's run, a pull request into a fork is not taken for one of ours", async () => {
  const into = (id, number) => ({ number, base: { repo: { id } } });
  const event = { repository: { id: 1 }, workflow_run: { pull_requests: [into(2, 3), into(1, 7)] } };
  const { repo } = await workflow({}, JSON.stringify(event));
  expect((await repo.run("comment report.md")).stdout).toMatch(/comment created: .*pull\/7/);
});

test("bad input gets one message that says what to do, and never shows the token", async () => {
  const { repo, bodies } = await workflow();
  repo.write({ "long.md": "x".repeat(65_536), "empty.md": "\n", "huge.md": "" });
  truncateSync(repo.path("huge.md"), 200_000_000);
  const mistakes = [
    ["missing.md", {}, "missing.md does not exist"],
    ["empty.md", {}, "empty.md is empty"],
    ["long.md", {}, "long.md is over GitHub's limit"],
    ["huge.md", { NODE_OPTIONS: "--max-old-space-size=64" }, "huge.md is over GitHub's limit"],
    ["report.md --repo acme/..", {}, "is not a repository"],
    ["report.md --pr 8", {}, "Check that acme/support#8 exists"],
    ["report.md", { GITHUB_TOKEN: "" }, "there is no token"],
    ["report.md", { GITHUB_TOKEN: `${TOKEN}-expired` }, "401: Bad credentials"],
    ["report.md --max-wait 0", { GITHUB_TOKEN: `${TOKEN}\nsecond line` }, "cannot reach"],
    ["report.md", { GITHUB_EVENT_PATH: "" }, "pass --pr NUMBER"],
  ];
  for (const [args, env, message] of mistakes) {
    const { code, stderr } = await repo.run(`comment ${args}`, { env });
    expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
    expect(stderr).not.toMatch(new RegExp(`${TOKEN}|\\n\\s+at `));
  }
  expect(bodies()).toEqual([]);
});
