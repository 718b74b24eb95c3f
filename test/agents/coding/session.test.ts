import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import { codingAgent } from "../../../src/agents/coding/table.js";
import { sandboxNamed } from "../../../src/agents/sandbox/choose.js";
import { blindnessOf } from "../../../src/core/sight.js";
import { bubblewrap, claudeCode, codex, docker, gemini, local, pi, skillNotUsed } from "../../../src/index.js";
import { findExecutable } from "../../../src/platform/process/executable.js";
import { grade } from "../../graders/grading.js";
import { folderOf, openTrial, runTrial, scrubOwnEnv, skillFile } from "../../support/coding-trial.js";
import { describePosix } from "../../support/platforms.js";
import { HAS_BUBBLEWRAP } from "../../support/podman.js";
import { project } from "../../support/project.js";
import { ENDS, printing, says, standInAgent } from "../../support/stand-in-agent.js";

const TOKEN = "a-cli-login-0123456789";
const DONE = printing(says("Done."), ENDS);
const agentThat = (commands, options = {}, name = "claude-code") =>
  codingAgent(name, { sandbox: local(), executable: standInAgent(commands), ...options });
const shellIn = async (adapter, options, command) =>
  (await (await openTrial(adapter, options)).session.workspace.run(command)).output;

let home = "";
beforeEach(() => {
  const files = {
    ".config/cli/hosts.yml": `oauth_token: ${TOKEN}\n`,
    ".ssh/id": "private",
    ".gemini/settings.json": '{"ui":1}',
  };
  home = scrubOwnEnv({ PASSED: "yes", WITHHELD: "no" }, files);
});

/** A PATH with these programs and no others, so no engine or agent of this machine is ever tried. */
function onlyOnPath(names, scripts = {}) {
  const bin = folderOf(scripts);
  for (const name of names) symlinkSync(findExecutable(name), join(bin, name));
  process.env.PATH = bin;
}

describePosix("a run that goes wrong", () => {
  test("is the machinery's fault when its result is a success and an error, with exit code 0", async () => {
    const { thrown } = await runTrial(agentThat(printing({ ...ENDS, is_error: true, result: "API Error: 529" })));
    expect(thrown).toMatchObject({ name: "HarnessError", stopsRun: false, message: expect.stringContaining("529") });
  });

  const task = { type: "tool_use", part: { tool: "task", callID: "c", state: { status: "completed", input: {} } } };
  const subagent = printing({ type: "step_start" }, task, { type: "step_finish", part: { reason: "stop" } });
  test.each([
    ["pass", "Done.", DONE],
    ["error", "cut short", `echo '{"type":"assistant","mess'; ${DONE}`],
    ["error", "no result", printing(says("Halfway"))],
    ["error", "subagents", subagent, "opencode"],
  ])("gives a guard on tools the verdict %s: %s", async (status, cause, commands, name = "claude-code") => {
    const options = { baseUrl: "http://127.0.0.1:9", model: "m" };
    const { trace } = await runTrial(agentThat(commands, options, name));
    const reason = expect.stringContaining(status === "pass" ? "" : cause);
    expect(await grade(skillNotUsed("deploy"), trace())).toMatchObject({ status, reason });
    expect(blindnessOf(trace(), { of: "tools" })).toEqual(status === "pass" ? undefined : { traffic: [] });
  });

  test("keeps its text and is marked incomplete when the stream has no result", async () => {
    const trial = await runTrial(agentThat(printing(says("Halfway"))));
    expect(trial).toMatchObject({ output: "Halfway", coding: { incomplete: true } });
    expect(trial.notes.join()).toContain("marked incomplete");
  });

  test("is the agent's fault when it crashes after a model call, and stops the run when before any", async () => {
    const late = await runTrial(agentThat(`${printing(says("Halfway"))}\necho broke in $PWD >&2; exit 3`));
    expect(late.thrown).toMatchObject({
      name: "AgentError",
      message: "Claude Code exited with code 3:\nbroke in /workspace",
    });
    expect(late.llm_calls).toMatchObject([{ output_text: "Halfway" }]);
    const early = await runTrial(agentThat("echo unknown flag >&2; exit 2"));
    expect(early.thrown).toMatchObject({ stopsRun: true, message: expect.stringContaining("unknown flag") });
  });

  test("ends at the first sign of a refused login, while the agent still retries", async () => {
    const retry = { type: "system", subtype: "api_retry", error_status: 401, error: "authentication_failed" };
    expect((await runTrial(agentThat(`${printing(retry)}\nsleep 200`))).thrown).toMatchObject({ stopsRun: true });
  });

  test("is the machinery's fault when time runs out on a model that is down", async () => {
    const retry = { type: "system", subtype: "api_retry", error_status: 503, error: "server_error" };
    const { session, abort } = await openTrial(agentThat(`${printing(retry)}\ntouch waiting; sleep 200`));
    session.send("Go", []).catch(() => {});
    await expect.poll(() => existsSync(join(session.workspace.path, "waiting")), { timeout: 20_000 }).toBe(true);
    abort.abort();
    await expect(session.finish()).rejects.toThrow("got no answer from its model: 503");
  });

  test("names a failed setup, and leaves no folder", async () => {
    process.env.TMPDIR = folderOf({});
    const opening = openTrial(agentThat(DONE), { suiteDir: home, setup: "echo no compiler >&2; exit 4" });
    await expect(opening).rejects.toThrow(/setup command failed with exit code 4.*\nno compiler/);
    expect(readdirSync(process.env.TMPDIR).filter((name) => !name.includes("-test-"))).toEqual([]);
  });
});

describePosix("options", () => {
  test.each([
    [() => codex({ allowedTools: ["shell"] }), "Codex can't be limited to a list of tools"],
    [() => codex({ permissionMode: "plan" }), "Codex has no permissionMode 'plan'"],
    [() => gemini({ allowedTools: ["Bash(git *)"] }), "doesn't support the rule 'Bash(git *)'"],
    [() => pi(), "Pi needs a model"],
    [() => claudeCode({ maxTurns: 0 }), "maxTurns must be a whole number"],
    [() => claudeCode({ baseUrl: "localhost:1" }), "baseUrl must be a URL"],
    [() => claudeCode({ sandbox: docker }), "sandbox must be docker(), bubblewrap() or local()"],
    [() => claudeCode({ mcpServers: { a: {} } }), "each { command, args, env } or { url, headers }"],
    [() => claudeCode({ mcpServers: { a: { url: "localhost/mcp" } } }), "mcpServers must be"],
    [() => claudeCode({ mcpServers: { a: { command: "node", args: "server.js" } } }), "mcpServers must be"],
    [() => claudeCode({ apiKeyEnv: "sk-ant-pasted" }), "the name of a variable, not its value"],
    [() => claudeCode({ apiKeyEnv: "UNSET" }), "the variable that apiKeyEnv names is not set"],
    [() => claudeCode(), "Set ANTHROPIC_API_KEY or CLAUDE_CODE_OAUTH_TOKEN"],
    [() => claudeCode({ sandbox: local(), executable: "./absent" }), "npm install -g @anthropic-ai/claude-code"],
    [() => agentThat(DONE, { passEnv: ["UNSET"] }), "cannot pass the variable UNSET"],
    [() => agentThat(DONE, { passHome: ["../other"] }), "name a file or folder inside your home folder"],
    [() => agentThat(DONE, { passHome: [".absent"] }), "cannot pass .absent"],
  ])("case %# stops the run before anything is spent", async (make, message) => {
    await expect(openTrial(make())).rejects.toMatchObject({
      stopsRun: true,
      message: expect.stringContaining(message),
    });
  });

  test("an unknown option, agent or sandbox is refused at once", () => {
    expect(() => claudeCode({ maxTurn: 3 })).toThrow("claudeCode(): 'maxTurn' is not an option");
    expect(() => docker({ image: "a", baseImage: "b" })).toThrow("for an image that is built");
    expect(() => codingAgent("cursor")).toThrow("Choose from claude-code, codex, pi, gemini, opencode");
    expect(() => sandboxNamed("vm")).toThrow("there is no sandbox 'vm'");
    expect([sandboxNamed("Bubblewrap"), sandboxNamed(undefined)]).toEqual([{ kind: "bubblewrap" }, undefined]);
  });

  test("only the chosen variables and copies of the chosen HOME paths are handed on", async () => {
    const { session, recorder } = await openTrial(agentThat(DONE, { env: { SET: "1" }, passHome: ["~/.config/cli"] }), {
      settings: { passEnv: ["PASSED"], passHome: [".config/cli", ".config/cli/hosts.yml"] },
    });
    const script = 'echo "$SET $PASSED [$WITHHELD] $HOME"; ls -A ~; echo changed > ~/.config/cli/hosts.yml';
    expect((await session.workspace.run(script)).output).toBe("1 yes [] /home/agent\n.config\n.gitconfig\n");
    expect(readFileSync(join(home, ".config/cli/hosts.yml"), "utf8")).toContain(TOKEN);
    expect(recorder.secrets).toContain(TOKEN);
  });

  test("settings that the user passed keep their keys beside ours", async () => {
    const agent = agentThat(DONE, { passHome: [".gemini"], maxTurns: 2 }, "gemini");
    const settings = JSON.parse(await shellIn(agent, {}, "cat ~/.gemini/settings.json"));
    expect(settings).toMatchObject({ ui: 1, model: { maxSessionTurns: 2 } });
  });

  test("the command line's model wins, and a given credential is the only one", async () => {
    process.env.ANTHROPIC_API_KEY = "another-key-0123456789";
    const credential = { variable: "CLAUDE_CODE_OAUTH_TOKEN", value: TOKEN };
    const reply = printing(says("[$ANTHROPIC_API_KEY] $CLAUDE_CODE_OAUTH_TOKEN $*"), ENDS);
    const { output } = await runTrial(agentThat(reply, { model: "sonnet", credential }), {
      settings: { model: "opus" },
    });
    expect(output).toMatch(/^\[\] placeholder-for-the-key .*--model opus/);
  });

  test("a kept workspace is named, and its HOME is deleted all the same", async () => {
    process.env.TMPDIR = folderOf({});
    const { session, notes } = await runTrial(agentThat(DONE), { settings: { keepWorkspaces: true } });
    await session.close();
    const root = dirname(session.workspace.path);
    expect(readdirSync(root)).toEqual(["workspace"]);
    expect(notes).toContain(`Kept the workspace ${session.workspace.path}`);
  });

  test("a later input resumes the session, and each turn sees the diff so far", async () => {
    const { session, trace } = await openTrial(agentThat(`touch "$(cat)"\n${printing(says("$*"), ENDS)}`));
    expect(await session.send("first", [])).not.toContain("--continue");
    expect(trace().coding.changes).toHaveLength(1);
    expect(await session.send("second", [])).toContain("--continue");
    expect(trace()).toMatchObject({
      total_prompt_tokens: 18,
      coding: { changes: [{ path: "first" }, { path: "second" }] },
    });
  });

  test("as a judge it has no tools, and its cost is known", async () => {
    const agent = agentThat(printing(says("$*"), ENDS), { allowedTools: ["shell"] });
    const { text, costUsd } = await agent.asModel.complete("Good?", new AbortController().signal);
    expect(text).toContain("--tools  --strict-mcp-config");
    expect(costUsd).toBeGreaterThan(0);
  });
});

describePosix("the default sandbox", () => {
  const start = (settings) => openTrial(claudeCode({ baseUrl: "http://127.0.0.1:1" }), { settings });
  const claude = "#!/bin/sh\necho 1.2.3\n";

  test.runIf(HAS_BUBBLEWRAP)("is the strongest that works, and is named", async () => {
    onlyOnPath(["git", "bwrap"], { claude, docker: "#!/bin/sh\necho 'the daemon is down' >&2; exit 1\n" });
    const { notes } = await start({});
    expect(notes[0]).toMatch(/^Claude Code 1\.2\.3 ran in bubblewrap\. Not used: docker: .*the daemon is down/);
  });

  test("is none without the user's word", async () => {
    onlyOnPath(["git"], { claude });
    await expect(start({})).rejects.toMatchObject({
      stopsRun: true,
      message: expect.stringContaining("--allow-unsandboxed"),
    });
    expect((await start({ allowUnsandboxed: true })).notes[0]).toContain("ran in local (no isolation)");
  });

  test.runIf(HAS_BUBBLEWRAP)("hides the repository that a ref's workspace came from, also from setup", async () => {
    const repo = project({ "bin/answer": "#!/bin/sh\n" });
    repo.commit();
    process.env.PATH += `:${repo.path("bin")}`;
    const options = { workspace: { ref: "HEAD", repo: repo.dir }, setup: `ls -A ${repo.dir} > seen` };
    expect(await shellIn(agentThat(DONE, { sandbox: bubblewrap() }), options, `cat seen; ls -A ${repo.dir} bin`)).toBe(
      `${repo.dir}:\n\nbin:\nanswer\n`,
    );
  });
});

describePosix("skills", () => {
  const WORKSPACE = {
    ".pi/skills/shared/SKILL.md": skillFile("shared", "Pi's own"),
    ".agents/skills/shared/SKILL.md": skillFile("shared", "For all"),
    ".agents/skills/common/SKILL.md": skillFile("common"),
    ".claude/skills/other/SKILL.md": skillFile("other"),
  };
  const LIST = "find .pi .agents -name SKILL.md 2>/dev/null | sort; git status --porcelain";
  const piWith = (options) => agentThat(DONE, { model: "m", ...options }, "pi");

  test("come from the agent's own folder and then the shared one, each once", async () => {
    expect(await shellIn(piWith(), { workspace: folderOf(WORKSPACE) }, `${LIST}; tail -1 .pi/skills/shared/*`)).toBe(
      ".pi/skills/common/SKILL.md\n.pi/skills/shared/SKILL.md\nPi's own\n",
    );
  });

  test("come from .agents first for Gemini CLI, and from OpenCode's singular folder too", async () => {
    const workspace = folderOf({
      ".gemini/skills/a/SKILL.md": skillFile("a", "Its own"),
      ".agents/skills/a/SKILL.md": skillFile("a", "Shared"),
      ".opencode/skill/b/SKILL.md": skillFile("b"),
    });
    expect(await shellIn(agentThat(DONE, {}, "gemini"), { workspace }, "tail -1 .gemini/skills/a/*")).toBe("Shared\n");
    const opencode = agentThat(DONE, { model: "m", withoutSkills: ["b"] }, "opencode");
    expect(await shellIn(opencode, { workspace }, "find .opencode -name SKILL.md")).toBe(
      ".opencode/skills/a/SKILL.md\n",
    );
  });

  test("are replaced by skillsFrom, the case's before the agent's, and [] installs none", async () => {
    const suiteDir = folderOf({ "pack/a/SKILL.md": skillFile("a"), "draft-2/SKILL.md": skillFile("b") });
    const [agent, where] = [piWith({ skillsFrom: ["pack"] }), { suiteDir, workspace: folderOf(WORKSPACE) }];
    expect(await shellIn(agent, where, LIST)).toBe(".pi/skills/a/SKILL.md\n");
    expect(await shellIn(agent, { ...where, skillsFrom: ["draft-2"] }, LIST)).toBe(".pi/skills/b/SKILL.md\n");
    expect(await shellIn(agent, { ...where, skillsFrom: [] }, LIST)).toBe("");
    await expect(openTrial(agent, { ...where, skillsFrom: ["absent"] })).rejects.toThrow("there are no skills at");
  });

  test("can be added, left out and given files beside them, none of which is a change", async () => {
    const extraSkills = [folderOf({ "SKILL.md": skillFile("shared", "Under trial") })];
    const agent = piWith({ extraSkills, withoutSkills: ["common"], files: { "AGENTS.md": "Be brief.\n" } });
    expect(
      await shellIn(agent, { workspace: folderOf(WORKSPACE) }, `${LIST}; tail -qn1 .pi/skills/*/* AGENTS.md`),
    ).toBe(".pi/skills/shared/SKILL.md\nUnder trial\nBe brief.\n");
  });

  test("that are in place keep the files that they share", async () => {
    const workspace = folderOf({ ...WORKSPACE, ".pi/skills/lib/notes.md": "Shared notes\n" });
    expect(await shellIn(piWith(), { workspace }, "cat .pi/skills/shared/../lib/notes.md")).toBe("Shared notes\n");
  });

  test("are found through a linked folder, but bring no outside file along", async () => {
    const workspace = folderOf({ ".agents/skills/a/SKILL.md": skillFile("a") });
    mkdirSync(join(workspace, ".claude"));
    symlinkSync("../.agents/skills", join(workspace, ".claude/skills"));
    const stranger = folderOf({ "SKILL.md": skillFile("b") });
    symlinkSync(join(home, ".ssh/id"), join(stranger, "key"));
    const agent = agentThat(DONE, { extraSkills: [stranger] });
    expect(await shellIn(agent, { workspace }, "find .claude/skills/ -type f | tr -s / | sort")).toBe(
      ".claude/skills/a/SKILL.md\n.claude/skills/b/SKILL.md\n",
    );
  });

  test("have a hash that follows every file's content, but not its line ends", async () => {
    const hashOf = async (script) => {
      const skill = folderOf({ "SKILL.md": skillFile("a"), "scripts/run.sh": script });
      return (await openTrial(agentThat(DONE, { skillsFrom: [skill] }))).recorder.coding.skills_installed[0].sha256;
    };
    expect(await hashOf("one\n")).toBe(await hashOf("one\r\n"));
    expect(await hashOf("one\n")).not.toBe(await hashOf("two\n"));
  });
});
