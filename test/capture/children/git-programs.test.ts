import { execFile, execFileSync } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { unseenPrograms } from "../../../src/capture/children/programs.js";
import { scratchDir } from "../../support/project.js";
import { watchingNetwork } from "../proxy/support.js";

const SENDS = "#!/bin/sh\ntouch ran; ./deploy\n";

function repository(files, config = "") {
  const cwd = scratchDir();
  const env = { PATH: process.env.PATH, HOME: cwd, GIT_CONFIG_NOSYSTEM: "1" };
  execFileSync("git", ["init", "-q", "--template="], { cwd, env });
  for (const [name, text] of Object.entries({ ...files, ".gitconfig": `[user]\nname=a\nemail=a@b\n${config}` })) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), text, { mode: 0o755 });
  }
  return { cwd, env };
}

const LFS = '[filter "lfs"]\nprocess = git-lfs filter-process';
const FOR_LFS = { ".gitattributes": "*.bin filter=lfs", "a.bin": "" };

describe.skipIf(process.platform === "win32")("a local git command", () => {
  test.each([
    ["git add . && git commit -m a; git checkout main", {}, `${LFS}\n[core]\neditor = code`, ""],
    ["git status; git diff", { ".git/hooks/pre-commit": SENDS, ...FOR_LFS }, LFS, ""],
    ["git commit -m a", { ".git/hooks/pre-commit": "#!/bin/sh\ngit commit -m b; npx lint-staged" }, "", ""],
    ["git commit -m a", { ".git/hooks/post-commit": SENDS }, "", "post-commit"],
    ["git -c core.hooksPath=own switch a", { "own/post-checkout": SENDS }, "", "post-checkout"],
    [
      "cd a && git -C .. tag v1",
      { "a/b": "", "own/reference-transaction": SENDS },
      "[core]\nhooksPath = own",
      "reference-transaction",
    ],
    ["git checkout main", FOR_LFS, LFS, "git-lfs"],
    ["git show", { ".gitattributes": "* diff=doc" }, '[diff "doc"]\ntextconv = upload', "upload"],
    ["git status", {}, "[core]\nfsmonitor = watch", "watch"],
    ["git commit -m a", {}, "[commit]\ngpgSign\n[gpg]\nprogram = signer", "signer"],
    ["git commit", {}, "[core]\neditor = code --wait", "code"],
    ["git log -p", {}, '[remote "origin"]\npromisor = true', "git"],
    ["git rebase --exec ./deploy main", {}, "", "git"],
    ['cd "$1" && git commit -m a', {}, "", "git"],
  ])("is judged by what it may run: %s", (line, files, config, names) => {
    expect(unseenPrograms({ file: "/bin/sh", args: ["-c", line], ...repository(files, config) }).join(" ")).toBe(names);
  });

  test("does not start if its hook is refused", async () => {
    const options = repository({ ".git/hooks/pre-commit": SENDS });
    const { run: asUser, seen } = watchingNetwork({ refuses: true });
    const commit = async () => promisify(execFile)("git", ["commit", "--allow-empty", "-m", "a"], options);
    await expect(asUser(commit)).rejects.toThrow("refused");
    expect([seen, existsSync(join(options.cwd, "ran"))]).toEqual([["connect exec://pre-commit"], false]);
  });
});
