import { mkdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { TrialRecorder } from "../../../src/capture/recorder.js";
import { claudeCode } from "../../../src/index.js";
import { folderOf, skillFile } from "../../support/coding-trial.js";

const json = JSON.stringify;
const hook = (command) => ({ ".claude/settings.json": json({ hooks: { Stop: [{ hooks: [{ command }] }] } }) });
const server = (entry) => ({ ".mcp.json": json({ mcpServers: { shop: entry } }) });
const script = (text) => ({ ...hook("tools/start.sh"), "tools/start.sh": text });
const SKILL = { ".claude/skills/a/SKILL.md": skillFile("a") };

const edit = (path) => (dir) => folderOf({ [path]: "Edited." }, dir);
const remove = (path) => (dir) => rmSync(join(dir, path), { recursive: true });
const move = (from, to) => (dir) => renameSync(join(dir, from), join(dir, to));

async function isNoticed(files, change) {
  const entries = Object.entries(files);
  const dir = folderOf(Object.fromEntries(entries.filter(([, content]) => !content.target)));
  for (const [path, { target }] of entries.filter(([, content]) => content.target)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    symlinkSync(target, join(dir, path));
  }
  const context = { suiteDir: dir, options: { workspace: "." }, settings: {}, recorder: new TrialRecorder() };
  const read = async () => json((await claudeCode().withoutAgent.inputs(context)).inputs);
  const before = await read();
  change(dir);
  return before !== (await read());
}

describe.skipIf(process.platform === "win32")("the tracked inputs", () => {
  test.each([
    ["a moved import", { "CLAUDE.md": "@docs/a.md", "docs/a.md": "A" }, move("docs/a.md", "docs/b.md")],
    ["an import in a list or a quotation", { "CLAUDE.md": "> - **@a.json**", "a.json": "" }, edit("a.json")],
    ["a nested file's import", { "app/AGENTS.md": "@../a.json", "a.json": "" }, edit("a.json")],
    ["a new nested file", { "CLAUDE.md": "" }, edit("app/deep/CLAUDE.md")],
    ["a link that goes dead", { "CLAUDE.md": { target: "docs/a.md" }, "docs/a.md": "A" }, remove("docs/a.md")],
    [
      "an import of a linked file",
      { "CLAUDE.md": { target: "docs/a.md" }, "docs/a.md": "@rules/b.json", "rules/b.json": "" },
      edit("rules/b.json"),
    ],
    ["a renamed SKILL.md", SKILL, move(".claude/skills/a/SKILL.md", ".claude/skills/a/skill.txt")],
    [
      "a skill in a linked folder",
      { ".claude/skills": { target: "../skills" }, "skills/a/SKILL.md": skillFile("a") },
      edit("skills/a/run.py"),
    ],
    ["a moved hook", script("true"), move("tools/start.sh", "tools/begin.sh")],
    ["a text that a hook prints", { ...script("cat docs/a.md"), "docs/a.md": "" }, edit("docs/a.md")],
    ["a script that a hook runs", { ...script("exec python3 -u tools/a.py"), "tools/a.py": "" }, edit("tools/a.py")],
    ["a script that a hook starts", { ...script("set -e\ntools/a.sh -q"), "tools/a.sh": "" }, edit("tools/a.sh")],
    [
      "a module that a hook imports",
      { ...hook("tsx h/a.ts"), "h/a.ts": 'import "./b.js"', "h/b.ts": "" },
      edit("h/b.ts"),
    ],
    [
      "a module with no extension",
      { ...hook("node h/a.js"), "h/a.js": 'require("./b")', "h/b.js": "" },
      edit("h/b.js"),
    ],
    [
      "a quoted script with a space",
      { ...hook('bash "$CLAUDE_PROJECT_DIR/my tools/a.sh"'), "my tools/a.sh": "" },
      edit("my tools/a.sh"),
    ],
    [
      "a script with an escaped space",
      { ...hook('"$CLAUDE_PROJECT_DIR"/my\\ tools/a'), "my tools/a": "" },
      edit("my tools/a"),
    ],
    ["a script with no extension", { ...hook("bash setup"), setup: "" }, edit("setup")],
    [
      "a script in a quoted folder",
      { ...hook("cd 'my tools' && sh -o errexit go"), "my tools/go": "" },
      edit("my tools/go"),
    ],
    [
      "a script that a script sources",
      { ...script('. "$(dirname "$0")/my lib"'), "tools/my lib": "" },
      edit("tools/my lib"),
    ],
    ["a server with no extension", { ...server({ args: ["serve"], command: "bash" }), serve: "" }, edit("serve")],
    [
      "a script that a command runs as it loads",
      { ".claude/commands/a.md": "!`bash setup`", setup: "" },
      edit("setup"),
    ],
    ["a script named like a .env file", { ...hook(". ./.env.sh"), ".env.sh": "" }, edit(".env.sh")],
    ["a command named like a .env file", { ".claude/commands/.env.md": "" }, edit(".claude/commands/.env.md")],
    ["a hook that changes its folder", { ...hook("cd tools && ./a.sh"), "tools/a.sh": "" }, edit("tools/a.sh")],
    [
      "a Python module beside a hook",
      { ...hook("python3 h/a.py"), "h/a.py": "from b import c", "h/b.py": "" },
      edit("h/b.py"),
    ],
    [
      "a server that is a folder",
      { ...server({ command: "node", args: ["./mcp"] }), "mcp/index.js": "" },
      edit("mcp/index.js"),
    ],
    [
      "a server that is a Python module",
      { ...server({ command: "python3", args: ["-m", "shop.server"] }), "shop/server.py": "" },
      edit("shop/server.py"),
    ],
    [
      "a server in a folder of its own",
      { ...server({ command: "uv", args: ["--directory", "mcp", "run", "server.py"] }), "mcp/server.py": "" },
      edit("mcp/server.py"),
    ],
    [
      "a script that a skill tells the agent to run",
      { ".claude/skills/a/SKILL.md": skillFile("a", "Run `.claude/scripts/a.sh`."), ".claude/scripts/a.sh": "" },
      remove(".claude/scripts/a.sh"),
    ],
    [
      "a plugin of the project's own marketplace",
      {
        ".claude/settings.json": json({
          extraKnownMarketplaces: { ours: { source: { source: "directory", path: "." } } },
          enabledPlugins: { "a@ours": true },
        }),
        ".claude-plugin/marketplace.json": json({ name: "ours", plugins: [{ name: "a", source: "./plugins/a" }] }),
        "plugins/a/commands/ship.md": "Ship it.",
      },
      edit("plugins/a/commands/ship.md"),
    ],
  ])("change with %s", async (_, files, change) => {
    expect(await isNoticed(files, change)).toBe(true);
  });

  test.each([
    ["a file that a hook guards", { ...script("grep -q src/app.js && exit 2"), "src/app.js": "" }, edit("src/app.js")],
    ["a .env file that a hook sources", { ...hook(". ./.env.local"), ".env.local": "" }, edit(".env.local")],
    ["a file named like a script of package.json", { ...hook("npm run build"), build: "" }, edit("build")],
    ["a file in a guard's list", { ...script('KEPT = [\n  "src/app.js",\n]'), "src/app.js": "" }, edit("src/app.js")],
    ["a file that a hook lints", { ...hook("eslint src"), "src/index.js": "" }, edit("src/index.js")],
  ])("stay the same with %s", async (_, files, change) => {
    expect(await isNoticed(files, change)).toBe(false);
  });
});
