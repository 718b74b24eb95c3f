import { existsSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { createPatch } from "diff";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { applyChanges } from "../../../src/agents/coding/apply-changes.js";
import { loadedGroups } from "../../../src/agents/coding/inputs/loaded.js";
import { importsIn, pathsIn } from "../../../src/agents/coding/inputs/mentions.js";
import { secretsInSettings } from "../../../src/agents/coding/inputs/secrets.js";
import { TrialRecorder } from "../../../src/capture/recorder.js";
import { claudeCode, codex, gemini, local } from "../../../src/index.js";
import { folderOf, openTrial, scrubOwnEnv, skillFile } from "../../support/coding-trial.js";
import { rounds } from "../../support/damage.js";
import { posixTest } from "../../support/platforms.js";
import { project } from "../../support/project.js";
import { standInAgent } from "../../support/stand-in-agent.js";

const json = JSON.stringify;

async function kindsIn(dir, agent = claudeCode()) {
  const context = { suiteDir: dir, options: { workspace: "." }, settings: {}, recorder: new TrialRecorder() };
  const { inputs } = await agent.withoutAgent.inputs(context);
  return inputs.map(({ path, kind }) => `${kind} ${path}`);
}

describe("the tracked inputs", () => {
  test("are the agent's own files and what they import or run, and none of the project's other code", async () => {
    const hook = { type: "command", command: '"$CLAUDE_PROJECT_DIR"/tools/guard.sh' };
    const dir = folderOf({
      "CLAUDE.md": "@docs/rules.md\nSee docs/style.md and src/app.js. `@docs/quoted.json` is no import.",
      "docs/rules.md": "@more.md",
      "docs/more.md": "@rules.md",
      "app/CLAUDE.md": "",
      ".claude/settings.json": json({
        hooks: { Stop: [{ hooks: [hook] }] },
        permissions: { deny: ["Read(./a.json)"] },
      }),
      ".claude/commands/ship.md": "Ship it.",
      ".claude/agents/reviewer.md": "Review it.",
      ".claude/skills/a/SKILL.md": skillFile("a"),
      ".mcp.json": json({ mcpServers: { a: { command: "node", args: ["tools/server.js"] } } }),
      ...{ "tools/guard.sh": "", "tools/server.js": "", "docs/style.md": "", "docs/other.md": "" },
      ...{ "docs/quoted.json": "", "a.json": "", "src/app.js": "", "GEMINI.md": "", ".claude/.env": "" },
    });
    expect(await kindsIn(dir)).toEqual([
      "subagent .claude/agents/reviewer.md",
      "command .claude/commands/ship.md",
      "settings .claude/settings.json",
      "skill .claude/skills/a/SKILL.md",
      "description .claude/skills/a/SKILL.md",
      "settings .mcp.json",
      "instructions CLAUDE.md",
      "instructions app/CLAUDE.md",
      "instructions docs/more.md",
      "instructions docs/rules.md",
      "document docs/style.md",
      "hook tools/guard.sh",
      "hook tools/server.js",
    ]);
  });

  test("include the files that the suite's options name", async () => {
    const dir = folderOf({ "extra.md": "", "mine.json": json({ command: "./guard.sh" }), "guard.sh": "", "s.js": "" });
    const args = ["--append-system-prompt-file", "extra.md", "--settings=mine.json"];
    const agent = claudeCode({ args, mcpServers: { a: { command: "node", args: ["s.js"] } } });
    expect(await kindsIn(dir, agent)).toEqual([
      "instructions extra.md",
      "hook guard.sh",
      "hook mine.json",
      "hook s.js",
    ]);
  });

  test("hold only the hash of a script such as .env.sh, and nothing of one that git ignores", async () => {
    const repo = project({
      ".claude/settings.json": json({ hooks: { Stop: [{ hooks: [{ command: ". ./.env.sh; . ./.env.local.sh" }] }] } }),
      ...{ ".env.sh": "export A=plain-words", ".env.local.sh": "export B=plain-words", ".gitignore": ".env.local.sh" },
    });
    repo.commit();
    const context = { suiteDir: repo.dir, options: { workspace: "." }, settings: {}, recorder: new TrialRecorder() };
    const { inputs } = await claudeCode().withoutAgent.inputs(context);
    expect(inputs.filter(({ kind }) => kind === "hook")).toEqual([
      { path: ".env.sh", kind: "hook", sha256: expect.any(String) },
    ]);
  });

  posixTest("hold no file from outside the project, by an import or by a link", async () => {
    const outer = folderOf({ "private.md": "Not the project's.", "app/AGENTS.md": "@../private.md" });
    const elsewhere = folderOf({ "notes.md": "Not the project's." });
    symlinkSync(join(elsewhere, "notes.md"), join(outer, "app/CLAUDE.md"));
    const context = { suiteDir: outer, options: { workspace: "app" }, settings: {}, recorder: new TrialRecorder() };
    const { inputs } = await claudeCode().withoutAgent.inputs(context);
    expect(inputs.map(({ path }) => path)).toEqual(["AGENTS.md", "CLAUDE.md"]);
    expect(json(inputs)).not.toContain("Not the project's.");
  });

  posixTest("come from the working tree for a ref, while other files come from the commit", async () => {
    const repo = project({ "AGENTS.md": "old", "app/AGENTS.md": "old", "app.js": "old" });
    repo.commit();
    repo.write({ "AGENTS.md": "@new.md", "new.md": "new", "app.js": "new" });
    rmSync(repo.path("app/AGENTS.md"));
    scrubOwnEnv({ OPENAI_API_KEY: "the-users-key-0123456789" });
    const agent = codex({ sandbox: local(), executable: standInAgent("") });
    const { session } = await openTrial(agent, { suiteDir: repo.dir, workspace: { ref: "HEAD" } });
    const read = (file) =>
      existsSync(join(session.workspace.path, file)) && readFileSync(join(session.workspace.path, file), "utf8");
    expect(["AGENTS.md", "new.md", "app/AGENTS.md", "app.js"].map(read)).toEqual(["@new.md", "new", false, "old"]);
  });
});

posixTest(
  "a skill brings the files of its pack that it links to, and a note names one that the agent skips",
  async () => {
    const pack = folderOf({
      "skills/linked/SKILL.md": skillFile("linked", "Read [the guide](../../tools/x.md) and ../../.secret/key.md."),
      "skills/unnamed/SKILL.md": "---\ndescription: It has no name.\n---\nGo.\n",
      "tools/x.md": "The guide.",
      ".secret/key.md": "",
    });
    scrubOwnEnv({ GEMINI_API_KEY: "the-users-key-0123456789" });
    const agent = gemini({ sandbox: local(), executable: standInAgent("") });
    const { session, notes } = await openTrial(agent, { skillsFrom: [join(pack, "skills")] });
    const skill = join(session.workspace.path, ".gemini/skills/linked");
    expect(readFileSync(join(skill, "../../tools/x.md"), "utf8")).toBe("The guide.");
    expect(existsSync(join(skill, "../../.secret"))).toBe(false);
    expect(notes).toContainEqual(expect.stringContaining("Gemini CLI skips the skill 'unnamed'"));
  },
);

describe("a skill's body or a document counts as loaded", () => {
  const LINE = "Always deploy from the release branch.";
  const inputs = [
    { path: "skills/deploy/SKILL.md", kind: "description", text: "---\nname: ship\n---" },
    { path: "skills/deploy/SKILL.md", kind: "skill", group: "skills/deploy", text: LINE },
    { path: "docs/style.md", kind: "document", group: "docs/style.md", text: "Use tabs." },
  ];
  const shell = (command, result = "") => [{ name: "Bash", arguments: { command }, result }];

  test.each([
    ["if the skill was used", { skills_used: ["ship"] }, [], ["skills/deploy"]],
    ["if a command names its folder", {}, shell("cat .claude/skills/deploy/*"), ["skills/deploy"]],
    ["if a search showed one of its lines", {}, shell("grep -rh Always .", LINE), ["skills/deploy"]],
    ["if a command names the document", {}, shell("cd docs && cat style.md"), ["docs/style.md"]],
    ["if calls went unseen", { unseen_calls: "a subagent ran" }, [], ["docs/style.md", "skills/deploy"]],
    ["not if a command only has its name", {}, shell("npm run deploy"), []],
    ["not if the agent changed the document", { changes: [{ path: "docs/style.md" }] }, shell("ed style.md"), []],
  ])("%s", (_, coding, calls, groups) => {
    expect(loadedGroups({ inputs, skills_used: [], changes: [], ...coding }, calls, ["Go"])).toEqual(groups);
  });
});

test.each([
  ['{ "url": "https://mcp.example.com/sse?key=Hh3kS9dL2mQ7" }', "Hh3kS9dL2mQ7"],
  ['{ "url": "https://mcp.example.com/s/Zq8xK2mP9vL4nR7tW3yB/sse" }', "Zq8xK2mP9vL4nR7tW3yB"],
  ['{ "args": ["--api-key=Hh3kS9dL2mQ7"] }', "Hh3kS9dL2mQ7"],
  ['{ "args": ["--api-key", "Hh3kS9dL2mQ7", "--port", "8080"] }', "Hh3kS9dL2mQ7"],
  ["headers:\n  X-Api-Key: Hh3kS9dL2mQ7\n", "Hh3kS9dL2mQ7"],
  ["max_tokens = 4096\nmodel_auto_compact_token_limit = 200000\nenv_key = 'OPENAI_API_KEY'", undefined],
  ['{ "ref": "7d2f0c19ab34e5f6a7b8c9d0e1f2a3b4c5d6e7f8" }', undefined],
  ["env = { SERVICE = 'Zq8xK2mP9vL4nR7tW3yB' }", "Zq8xK2mP9vL4nR7tW3yB"],
  ['{ "url": "https://mcp.example.com/sse?key=$MCP_KEY_2024", "TOKEN": "{env:TOKEN}" }', undefined],
  ['{ "url": "https://example.com/kit/7d2f0c19ab34e5f6a7b8c9d0e1f2a3b4c5d6e7f8/mcp" }', undefined],
])("the secret in the settings %s is %s", (text, secret) => {
  expect([...new Set(secretsInSettings(text))]).toEqual(secret ? [secret] : []);
});

test("a path is found among any words, and no text makes a search throw", () => {
  const name = fc.stringMatching(/^[a-z][\w-]{0,8}$/);
  const path = fc.array(name, { minLength: 1, maxLength: 3 }).map((parts) => `${parts.join("/")}.md`);
  const prose = fc.stringMatching(/^[a-zA-Z ,.\n]{0,30}$/);
  const property = fc.property(prose, path, prose, fc.string({ unit: "binary" }), (before, file, after, noise) => {
    expect(importsIn(`${before} @${file}. ${after}`)).toEqual([file]);
    for (const written of [`${file},`, `[it](${file})`, `\`${file}\``])
      expect(pathsIn(`${before} ${written} ${after}`)).toContain(file);
    for (const search of [importsIn, pathsIn, secretsInSettings]) search(`"https://${noise}" @${noise}`);
  });
  fc.assert(property, rounds(100));
});

describe("a recorded patch", () => {
  test("turns any text into the one that the agent left", () => {
    const dir = folderOf({});
    const text = fc.array(fc.constantFrom("a", "b", "é", "\n", "\r\n", "+", "\\", "@@")).map((parts) => parts.join(""));
    const property = fc.property(text, text, (before, after) => {
      folderOf({ file: before }, dir);
      const patch = /^@@.*/ms.exec(createPatch("file", before, after))?.[0] ?? "";
      expect(applyChanges(dir, [{ path: "file", status: "modified", patch }])).toBeUndefined();
      expect(readFileSync(join(dir, "file"), "utf8")).toBe(after);
    });
    fc.assert(property, rounds(100));
  });

  test("adds, renames and deletes files, or changes none if one part no longer applies", () => {
    const changes = [
      { path: "new/a", status: "added", patch: "@@ -0,0 +1 @@\n+a\n" },
      { path: "to", old_path: "from", status: "renamed", patch: "" },
      { path: "gone", status: "deleted", patch: "@@ -1 +0,0 @@\n-old\n" },
    ];
    const present = (dir) => ["new/a", "to", "from", "gone"].filter((file) => existsSync(join(dir, file)));
    const [same, edited] = ["old\n", "edited\n"].map((gone) => folderOf({ from: "x", gone }));
    expect([applyChanges(same, changes), present(same)]).toEqual([undefined, ["new/a", "to"]]);
    expect([applyChanges(edited, changes), present(edited)]).toEqual([
      "the recorded patch no longer applies to gone",
      ["from", "gone"],
    ]);
  });
});
