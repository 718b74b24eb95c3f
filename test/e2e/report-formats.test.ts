import { marked } from "marked";
import { expect, test } from "vitest";
import { expectInertLog, expectInertMarkdown, shownText, xpath } from "../support/markup.js";
import { programFor } from "../support/programs.js";
import { project } from "../support/project.js";
import { HOSTILE } from "../support/report-runs.js";

const SUITE = `import { contains, suite } from "agentprdiff";
const said = process.env.SAY ? JSON.parse(process.env.SAY) : "fine";
export const billing = suite({
  name: "billing",
  agent: async (input, { trace }) => {
    console.log(said);
    trace.recordToolCall({ name: said, arguments: { [said]: said }, result: said });
    if (input === "throw" && said !== "fine") throw new Error(said);
    return said;
  },
  cases: [
    { name: "says", input: "say", expect: [contains("fine"), (trace) => ({ passed: said === "fine", reason: trace.output })] },
    { name: "throws", input: "throw" },
    { name: "@name | </script> ]]> \`", input: "say" },
  ],
});
`;

const WORDS = ["</script>", "]]>", "``` ~~~ ` |", "@name", "::error::injected"];

test("markup, mentions, commands and control characters from an agent stay text in every format", async () => {
  const repo = project({ "suites/billing.js": SUITE });
  await repo.run("record");
  const env = { SAY: JSON.stringify(HOSTILE), GITHUB_ACTIONS: "true", GITHUB_STEP_SUMMARY: repo.path("summary.md") };
  const check = await repo.run("check --markdown-out r.md --junit-out r.xml --html-out r.html --json-out r.json", {
    env,
  });
  expect(check.code).toBe(1);
  const expectWords = (text) => expect(WORDS.filter((word) => !text.includes(word))).toEqual([]);

  const ours = /^::(error|notice) file=suites\/billing\.js,line=1[234],title=(regression|changed)%3A /gm;
  expect(check.all.match(ours)).toHaveLength(3);
  expectInertLog(check.all.replace(ours, ""));

  for (const report of [repo.read("r.md"), repo.read("summary.md")]) {
    expectInertMarkdown(report);
    expectWords(shownText(marked.parse(report)));
  }

  expectInertLog(repo.read("r.xml"));
  if (programFor("the parsing of the JUnit report", "xmllint")) {
    expect(xpath(repo.read("r.xml"), "count(//failure)")).toBe("2");
    expectWords(xpath(repo.read("r.xml"), "string(//failure)"));
  }

  const html = repo.read("r.html");
  expectInertLog(html);
  expect(html.match(/<\/?script|<!--/g)).toEqual(["<script", "</script", "<script", "</script"]);
  expect(JSON.parse(/id="data">(.*)<\/script>/.exec(html)[1]).texts).toContain(HOSTILE);

  expect(repo.json("r.json").cases[0].trace.output).toBe(HOSTILE);
});

test("an annotation's path starts at the repository's top, wherever in the workspace that is", async () => {
  const repo = project({ "app/suites/billing.js": SUITE });
  repo.git("init");
  const env = { SAY: '"worse"', GITHUB_ACTIONS: "true", GITHUB_WORKSPACE: repo.path("..") };
  expect((await repo.run("check", { env, cwd: "app" })).all).toContain("::error file=app/suites/billing.js,line=12,");
});

test("--json prints the report that --json-out writes, and moves all else to stderr", async () => {
  const repo = project({
    "suites/billing.js": `console.log("from the suite");${SUITE}`,
    "agentprdiff.config.mjs": 'console.log("from the config"); export default {};',
  });
  const recorded = await repo.run("record --json --summary-export metrics.json");
  expect(JSON.parse(recorded.stdout).cases).toHaveLength(3);
  expect(JSON.parse((await repo.run("record --missing --json")).stdout).cases).toEqual([]);

  const env = { SAY: '"other"', GITHUB_ACTIONS: "true" };
  const { code, stdout, stderr } = await repo.run("check --json --json-out r.json --baseline metrics.json", { env });
  expect([code, JSON.parse(stdout)]).toEqual([1, repo.json("r.json")]);
  for (const text of ["2 of 3 cases regressed", "::error file=", "metrics.json", "from the suite", "from the config"])
    expect(stderr).toContain(text);

  for (const preview of ["check --dry-run", "record --list"]) {
    expect(JSON.parse((await repo.run(`${preview} --json --case says -n 2`)).stdout)).toEqual({
      format_version: 1,
      planned: [{ suite_name: "billing", case_name: "says", trials: 2 }],
    });
  }
});

test("under --json, a hook may pipe any amount into stdout", async () => {
  const repo = project({
    "suites/s.mjs": `import { once } from "node:events";
      import { Readable } from "node:stream";
      import { suite } from "agentprdiff";
      const chatter = Readable.from(Array(8).fill("x".repeat(100_000)));
      const beforeAll = () => (chatter.pipe(process.stdout), once(chatter, "end"));
      export default suite({ name: "s", agent: () => "", beforeAll, cases: [{ name: "c" }] });`,
  });
  const { code, stdout, stderr } = await repo.run("check --json");
  expect([code, JSON.parse(stdout).cases.length]).toEqual([0, 1]);
  expect(stderr).toContain("x".repeat(800_000));
});
