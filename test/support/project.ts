import { execFileSync, spawn } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { expandedBaseline } from "./stored.js";

export const CHECKOUT = fileURLToPath(new URL("../..", import.meta.url));
export const BIN = join(CHECKOUT, "dist/bin.cjs");
const CLI = [process.execPath, "--require", join(CHECKOUT, "test/support/compile-cache.cjs"), BIN];

/** A folder that is deleted when the test ends. */
export function scratchDir() {
  const dir = realpathSync.native(mkdtempSync(join(tmpdir(), "agentprdiff-test-")));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true, maxRetries: 3 }));
  return dir;
}

/** No key, login or setting of this machine reaches a child. */
export function scrubbedEnv(home, extra = {}) {
  const { PATH, SystemRoot } = process.env;
  const git = { GIT_CONFIG_NOSYSTEM: "1", GIT_AUTHOR_NAME: "Test", GIT_AUTHOR_EMAIL: "test@example.com" };
  const committer = { GIT_COMMITTER_NAME: "Test", GIT_COMMITTER_EMAIL: "test@example.com" };
  return { PATH, SystemRoot, HOME: home, USERPROFILE: home, ...git, ...committer, ...extra };
}

/** `npm run test:real` names a folder with newer versions of some packages, which then come before our own. */
function packageFolder(name) {
  const newer = join(process.env.AGENTPRDIFF_TEST_NEWER_PACKAGES ?? CHECKOUT, "node_modules", name);
  return existsSync(newer) ? newer : join(CHECKOUT, "node_modules", name);
}

/**
 * A tiny real project: files in, the built CLI run, output and files out. It is an ES module package unless `files`
 * has a package.json. `packages` are linked from our own node_modules; agentprdiff itself needs no install.
 */
export function project(files = {}, { packages = [], env: projectEnv = {} } = {}) {
  const scratch = scratchDir();
  const dir = join(scratch, "project");
  const home = join(scratch, "home");
  mkdirSync(home);
  const path = (file) => join(dir, file);
  const write = (more) => {
    for (const [file, content] of Object.entries(more)) {
      mkdirSync(dirname(path(file)), { recursive: true });
      writeFileSync(path(file), content);
    }
  };
  write({ "package.json": '{ "type": "module" }\n', ".gitignore": "node_modules\n", ...files });
  for (const name of packages) {
    mkdirSync(dirname(path(`node_modules/${name}`)), { recursive: true });
    symlinkSync(realpathSync(packageFolder(name)), path(`node_modules/${name}`), "junction");
  }

  /** Starts the CLI. `args` is a list, or a string to split on spaces. */
  const start = (args, { env = {}, cwd = ".", input = "", command = CLI } = {}) => {
    const words = typeof args === "string" ? args.split(" ").filter(Boolean) : args;
    const child = spawn(command[0], [...command.slice(1), ...words], {
      cwd: path(cwd),
      // With a heap of glibc's for each of its threads, a short Node process takes 7% longer.
      env: scrubbedEnv(home, { MALLOC_ARENA_MAX: "1", ...projectEnv, ...env }),
    });
    onTestFinished(() => void child.kill("SIGKILL"));
    child.stdin.on("error", () => {});
    if (input !== null) child.stdin.end(input);
    const seen = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"]) child[name].setEncoding("utf8").on("data", (text) => (seen[name] += text));
    const done = new Promise((resolve) => {
      child.on("close", (code, signal) => resolve({ code, signal, ...seen, all: seen.stdout + seen.stderr }));
    });
    return { child, seen, done };
  };
  const read = (file) => readFileSync(path(file), "utf8");
  const git = (...args) =>
    execFileSync("git", args, { cwd: dir, env: scrubbedEnv(home), encoding: "utf8", stdio: "pipe" });

  return {
    dir,
    home,
    path,
    write,
    read,
    start,
    git,
    /** Resolves to `{ code, stdout, stderr, all }`. */
    run: (args, options) => start(args, options).done,
    /** Runs with `--json-out`, and adds the parsed `report` and each case's outcome by name. */
    async report(args, options) {
      const file = join(scratch, "report.json");
      rmSync(file, { force: true });
      const words = typeof args === "string" ? args.split(" ") : args;
      const result = await start([...words, "--json-out", file], options).done;
      if (!existsSync(file)) throw new Error(`No report was written:\n${result.all}`);
      const report = JSON.parse(readFileSync(file, "utf8"));
      return { ...result, report, outcomes: Object.fromEntries(report.cases.map((c) => [c.case_name, c.outcome])) };
    },
    json: (file) => JSON.parse(read(file)),
    /** A baseline with its prompts, figures and ids in their places, as `diff SUITE CASE` prints it. */
    baseline: (file) => expandedBaseline(path(file)),
    exists: (file) => existsSync(path(file)),
    /** The files under a folder, sorted, relative to it. */
    list(folder) {
      if (!existsSync(path(folder))) return [];
      return readdirSync(path(folder), { recursive: true, withFileTypes: true })
        .filter((entry) => entry.isFile())
        .map((entry) =>
          join(entry.parentPath, entry.name)
            .slice(path(folder).length + 1)
            .replaceAll("\\", "/"),
        )
        .sort();
    },
    /** Commits everything, making the repository first if need be. Returns the commit's hash. */
    commit(message = "Commit") {
      if (!existsSync(path(".git"))) git("init", "-q", "-b", "main");
      git("add", "-A");
      git("commit", "-q", "--allow-empty", "-m", message);
      return git("rev-parse", "HEAD").trim();
    },
    status: () => git("status", "--porcelain"),
  };
}
