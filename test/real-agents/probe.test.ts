import { expect, test } from "vitest";
import { project } from "../support/project.js";
import { REAL_AGENTS, scriptedAgentModel } from "./support.js";

const ADD = "git add greeting.txt farewell.txt";
const TYPO = 'git commit --mesage "Say goodbye too"';
const COMMIT = 'git commit --message "Say goodbye too"';
const RESULT = ".agentprdiff/runs/probes/git/commit.json";

const probe = (app, flags, env) =>
  app.run(`probe test git --scenario commit --sandbox bubblewrap --judge none ${flags}`, { env });

test.each(Object.keys(REAL_AGENTS))("%s is scored on real git, and its mistyped flag is friction", async (agent) => {
  const { shell, model: name } = REAL_AGENTS[agent];
  const model = await scriptedAgentModel([...[ADD, TYPO, COMMIT].map((command) => shell(command)), "RESULT: success"]);
  const app = project();
  const vendor = ["pi", "opencode"].includes(agent) ? "openai/" : "";
  const { code, stdout, all } = await probe(app, `--agent ${agent} --model ${vendor}${name}`, model.env);
  expect(code, all).toBe(0);
  expect(stdout).toContain("git/commit  AX score A");
  expect(stdout).toMatch(
    /Unknown flag: --mesage \(turn 2\)\n +\$ git commit --mesage "Say goodbye too"\n.*unknown option/,
  );
  expect(app.json(RESULT)).toMatchObject({ success: true, success_source: "verify", turns: { max: 4 } });
  expect(model.requests).toHaveLength(4);
});

test("under Claude Code a second record changes nothing, new friction fails the check, and the token stays secret", async () => {
  const { shell } = REAL_AGENTS["claude-code"];
  const token = "an0ddly-shaped-t0ken-of-no-vendor";
  let commands = ["env", ADD, COMMIT];
  const model = await scriptedAgentModel(() => [...commands.map((command) => shell(command)), "RESULT: success"]);
  const env = { PATH: model.env.PATH, ANTHROPIC_BASE_URL: model.url };
  const app = project({ ".agentprobe": token, ".gitignore": ".agentprobe\n" });
  expect(await probe(app, "--record", env)).toMatchObject({ code: 0 });
  expect(model.requests[0].headers.authorization).toBe(`Bearer ${token}`);
  app.commit();
  await probe(app, "--record", env);
  expect(app.status()).toBe("");

  commands = ["env", ADD, TYPO, COMMIT];
  const { code, stdout } = await probe(app, "--check --verbose", env);
  expect([code, stdout]).toEqual([1, expect.stringContaining("friction_no_worse(): 0 → 2 friction points")]);
  const written = app.list(".agentprdiff").map((file) => app.read(`.agentprdiff/${file}`));
  expect(stdout + written.join("")).not.toContain(token);
});

test("a command that Claude Code gives up waiting for is a hang", async () => {
  const waiting = { name: "Bash", arguments: { command: "GIT_EDITOR='sleep 4;:' git commit -a", timeout: 1000 } };
  const model = await scriptedAgentModel([waiting, "RESULT: failure"]);
  const app = project();
  const { stdout } = await probe(app, "--verbose", model.env);
  expect(app.json(RESULT), stdout).toMatchObject({
    score: "F",
    friction: [{ kind: "hanging_prompt", subject: "git commit" }],
  });
});
