import { describe, expect, test, vi } from "vitest";
import { stringify } from "yaml";
import { project, scratchDir } from "../support/project.js";
import { addHistory, skillText } from "../support/skill-trials.js";
import { REAL_AGENTS, scriptedAgentModel } from "./support.js";

const ADVICE = "Export each operation's name.";
const SKILL = { "ops/SKILL.md": skillText("ops", "Use for work on operations", ADVICE) };

const sent = (request) => JSON.stringify(request.body);
const offersSkill = (request) => sent(request).includes("Use for work on operations");
const hasReadAdvice = (request) => sent(request).includes(ADVICE);

async function start(agent, script, files = {}) {
  const model = await scriptedAgentModel(script);
  const repo = project({ ...SKILL, ...files }, { env: { ...model.env, TMPDIR: scratchDir() } });
  const flags = `ops --agent ${agent} --model ${REAL_AGENTS[agent].model} --sandbox bubblewrap --yes --json`;
  return { model, repo, flags };
}

function reportOf({ stdout, all }) {
  expect(stdout, all).toMatch(/^\{/);
  return JSON.parse(stdout);
}

describe.each(["claude-code", "codex"])("skills ab with %s, on tasks mined from a repository", (agent) => {
  const does = REAL_AGENTS[agent];
  /** A model that loads the skill wherever it is offered, and solves its task when `solves` says so. */
  const script =
    (solves, loads = offersSkill) =>
    (request) => {
      const [, name] = /Add (op\d)/.exec(sent(request));
      const solution = does.shell(`mkdir -p src; echo 'export const name = "${name}";' > src/${name}.js`);
      return [...(loads(request) ? [does.skill("ops")] : []), ...(solves(request) ? [solution] : []), "Done."];
    };
  const passed = ({ arms }) => [arms.baseline.passed, arms.treatment.passed, arms.sham.passed];

  test("reaches HELPS where only the skill's body leads to the solution, across a kill -9", async () => {
    const { model, repo, flags } = await start(agent, script(hasReadAdvice));
    addHistory(repo, 6);
    const first = repo.start(`skills ab ${flags} --tasks git:6 --trials 1 --concurrency 2`);
    await vi.waitFor(() => expect(first.seen.stderr).toContain("[5/18]"), { timeout: 240_000, interval: 20 });
    first.child.kill("SIGKILL");
    await first.done;
    const finished = repo
      .list(".agentprdiff/runs")
      .filter((file) => /\/(?:baseline|treatment|sham)\//.test(file)).length;
    const resumed = repo.start("skills ab --resume --yes --json");
    await vi.waitFor(() => expect(resumed.seen.stderr).toContain("to go"), { timeout: 60_000, interval: 5 });
    const before = model.requests.length;

    const result = await resumed.done;
    const report = reportOf(result);
    expect([result.code, report.verdict, passed(report)]).toEqual([0, "HELPS", [0, 6, 0]]);
    const openings = model.requests
      .slice(before)
      .filter(({ messages }) => messages.every(({ role }) => role !== "tool"));
    expect(openings).toHaveLength(18 - finished);
    expect(report.deltas.tokens.difference).toBeGreaterThan(0);
  });

  test("reaches HURTS where the skill's body leads away from it", async () => {
    const { repo, flags } = await start(
      agent,
      script((request) => !hasReadAdvice(request)),
    );
    addHistory(repo, 6);
    const result = await repo.run(`skills ab ${flags} --tasks git:6 --trials 1 --concurrency 2`);
    const report = reportOf(result);
    expect([result.code, report.verdict, passed(report)]).toEqual([1, "HURTS", [6, 0, 6]]);
  });

  test("reaches NOT_ACTIVATED where the model never loads it", async () => {
    const { repo, flags } = await start(
      agent,
      script(
        () => true,
        () => false,
      ),
    );
    addHistory(repo, 1);
    const report = reportOf(await repo.run(`skills ab ${flags} --tasks git:1 --trials 1`));
    expect([report.verdict, report.activation, passed(report)]).toEqual([
      "NOT_ACTIVATED",
      { fired: 0, trials: 1 },
      [1, 1, 1],
    ]);
  });
});

test.each(Object.keys(REAL_AGENTS))(
  "skills trigger stops %s once the skill is loaded, after a shell command",
  async (agent) => {
    const does = REAL_AGENTS[agent];
    const prompts = stringify({ should_trigger: ["Add a minus sign"], should_not_trigger: ["Book a surgeon"] });
    const fires = [does.shell("ls"), does.skill("ops"), does.shell("sleep 600"), "Done."];
    const script = (request) => (sent(request).includes("Add a minus sign") && offersSkill(request) ? fires : ["No."]);
    const { repo, flags } = await start(agent, script, { "p.yaml": prompts });
    const report = reportOf(await repo.run(`skills trigger ${flags} --prompts p.yaml`));
    expect(report).toMatchObject({
      should_trigger: { fired: 1, trials: 1 },
      should_not_trigger: { fired: 0, trials: 1 },
    });
  },
);

describe.each(["claude-code", "codex"])("a skill's gate with %s", (agent) => {
  const does = REAL_AGENTS[agent];

  test("passes a harmless edit, and fails one that stops the skill firing", async () => {
    const prompts = stringify({ should_trigger: ["Add a minus sign"], should_not_trigger: ["Book a surgeon"] });
    const script = (request) =>
      sent(request).includes("Add a minus sign") && offersSkill(request) ? [does.skill("ops"), "Done."] : ["No."];
    const { repo, flags } = await start(agent, script, { "p.yaml": prompts });
    expect(reportOf(await repo.run(`skills trigger ${flags} --prompts p.yaml --record`)).record.written).toBe(
      "created",
    );
    repo.commit();
    const check = () => repo.run("skills check --base HEAD --sandbox bubblewrap --yes --json");
    repo.write({ "ops/SKILL.md": skillText("ops", "Use for work on operations", "Other advice.") });
    expect(reportOf(await check()).checks).toMatchObject([{ verdict: "pass", run: { trials_scored: 2 } }]);
    repo.write({ "ops/SKILL.md": skillText("ops", "Use for nothing", ADVICE) });
    const broken = await check();
    expect([broken.code, reportOf(broken).checks[0].edit]).toEqual([
      1,
      expect.stringContaining("+description: Use for nothing"),
    ]);
  });

  test("counts a skill that the prompt invokes as used", async () => {
    const prompt = agent === "codex" ? "$ops now" : "/ops now";
    const tasks = stringify([{ prompt, base: "none", check: "test ! -f harm" }]);
    const script = (request) => (hasReadAdvice(request) ? [does.shell("touch harm"), "Done."] : ["Done."]);
    const { repo, flags } = await start(agent, script, { "tasks.yaml": tasks });
    const report = reportOf(await repo.run(`skills ab ${flags} --tasks tasks.yaml --trials 1`));
    expect(report).toMatchObject({
      activation: { fired: 1, trials: 1 },
      arms: { treatment: { passed: 0, trials: 1 } },
    });
  });
});
