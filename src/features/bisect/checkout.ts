import { cpSync, existsSync, realpathSync, symlinkSync } from "node:fs";
import { basename, delimiter, dirname, join, relative, resolve } from "node:path";
import { ENV_FILES, loadEnvironment } from "../../engine/environment.js";
import { HarnessError } from "../../platform/errors.js";
import { fileAction, listFolder, makeFolder, remove } from "../../platform/files.js";
import { splitAtExisting } from "../../platform/git/folders.js";
import { gitEnvironment } from "../../platform/git/run.js";
import { trackedFiles } from "../../platform/git/status.js";
import { ancestorsOf, isWithin } from "../../platform/paths.js";
import { shellCommand } from "../../platform/process/executable.js";
import { runProcess } from "../../platform/process/run.js";
import { isFile } from "../../platform/stat.js";
import { linkPackages, pathInWorktree, type Trees } from "./packages.js";
import { checkOut, withWorktree } from "./worktree.js";

const SETUP_LIMIT_MS = 30 * 60_000;
const SHOWN_LINES = 10;

export interface CheckoutOptions {
  /** This shell command runs at each commit. */
  setup?: string;
  /** These files and folders are copied from the user's working tree into every commit. */
  overlay?: readonly string[];
  signal?: AbortSignal;
}

/** A checkout is a temporary worktree in which any commit can run as it would in the user's folder. */
export interface Checkout {
  worktree: string;
  scratch: string;
  /** This folder of the worktree corresponds to the user's working folder. */
  cwd: string;
  env: Record<string, string>;
  /** Converts a path in the user's tree to the one that a command in `cwd` needs. */
  translate(path: string): string;
  /** Checks a commit out and runs the setup. If the commit can't be tested, it returns the reason. */
  prepare(commit: string): Promise<string | undefined>;
}

export async function withCheckout<Result>(
  top: string,
  commit: string,
  options: CheckoutOptions,
  use: (checkout: Checkout) => Promise<Result>,
): Promise<Result> {
  const home = realpathSync.native(".");
  const overlay = (options.overlay ?? []).map((path) => overlaySource(path, top));
  const installs = installsIn(ancestorsOf(home));
  const tracked = (await trackedFiles(top, ["*package.json", "*.env", "*.env.local"])).map((path) => join(top, path));
  const envFiles = ancestorsOf(home)
    .flatMap((folder) => ENV_FILES.map((name) => join(folder, name)))
    .filter((path) => !tracked.includes(path) && isFile(path));
  // Only untracked .env files are loaded. A tracked one belongs to each commit, and may be what broke the case.
  loadEnvironment(envFiles.filter((file) => dirname(file) === home));

  // Each node_modules at or above the working folder is mirrored in a folder above the worktree. Imports look there
  // last, and a setup command's `npm ci` never does, so it can't empty the user's own.
  const levels = installs.map((_, depth) => join(...Array<string>(depth + 1).fill("in")));
  return withWorktree(top, commit, join(levels.at(-1) ?? "in", basename(top) || "repository"), (worktree) => {
    const trees = { top, worktree: worktree.path };
    const linkedModules = levels.map((level) => join(worktree.scratch, level, "node_modules"));
    for (const [at, from] of installs.entries()) linkPackages(from, linkedModules[at] as string, trees);
    const cwd = pathInWorktree(home, trees) as string;
    const env = environmentIn(cwd, linkedModules);
    const inPlace = options.setup === undefined ? installsIn([...new Set([home, ...tracked.map(dirname)])]) : [];
    return use({
      worktree: worktree.path,
      scratch: worktree.scratch,
      cwd,
      env,
      translate(path) {
        const { existing, rest } = splitAtExisting(path);
        const there = pathInWorktree(join(existing, rest), trees);
        return there === undefined ? resolve(path) : relative(cwd, there).replaceAll("\\", "/") || ".";
      },
      async prepare(hash) {
        await checkOut(worktree, hash);
        for (const path of overlay) copyIn(path, trees);
        if (!existsSync(cwd)) return `it has no folder ${relative(top, home)}`;
        for (const from of inPlace) linkIfAbsent(from, trees, (to) => linkPackages(from, to, trees));
        const failure =
          options.setup === undefined ? undefined : await runSetup(options.setup, cwd, env, options.signal);
        // The .env files are linked for code that reads them itself, but only after the setup, which might write to
        // them.
        if (process.platform !== "win32")
          for (const from of envFiles) linkIfAbsent(from, trees, (to) => symlinkSync(from, to));
        return failure;
      },
    });
  });
}

function installsIn(folders: readonly string[]): string[] {
  return folders.map((folder) => join(folder, "node_modules")).filter((path) => existsSync(path));
}

function linkIfAbsent(path: string, trees: Trees, make: (to: string) => void): void {
  const to = pathInWorktree(path, trees);
  if (to !== undefined && existsSync(dirname(to)) && !listFolder(dirname(to)).includes(basename(to))) make(to);
}

function environmentIn(cwd: string, linkedModules: readonly string[]): Record<string, string> {
  const env = gitEnvironment();
  const name = Object.keys(env).find((key) => key.toUpperCase() === "PATH") ?? "PATH";
  const programs = [join(cwd, "node_modules"), ...linkedModules.toReversed()].map((folder) => join(folder, ".bin"));
  return { ...env, PWD: cwd, [name]: [...programs, env[name] ?? ""].join(delimiter) };
}

function overlaySource(path: string, top: string): string {
  if (!existsSync(path)) throw new HarnessError(`--overlay ${path}: there is no such file or folder. Check the path.`);
  const real = realpathSync.native(path);
  if (real !== top && isWithin(top, real)) return real;
  throw new HarnessError(`--overlay ${path}: it must be a file or folder inside the repository.`);
}

function copyIn(path: string, trees: Trees): void {
  const to = pathInWorktree(path, trees) as string;
  remove(to);
  makeFolder(dirname(to));
  const filter = (source: string): boolean => !["node_modules", ...ENV_FILES].includes(basename(source));
  fileAction("copy", path, () => cpSync(path, to, { recursive: true, verbatimSymlinks: true, filter }));
}

async function runSetup(
  command: string,
  cwd: string,
  env: Record<string, string>,
  signal: AbortSignal | undefined,
): Promise<string | undefined> {
  const result = await runProcess(shellCommand(command), { cwd, env, signal, timeoutMs: SETUP_LIMIT_MS });
  if (result.exitCode === 0) return undefined;
  const how = result.timedOut
    ? "took over 30 minutes"
    : `ended with ${result.signal ?? `exit code ${result.exitCode}`}`;
  const ending = `${result.stdout}\n${result.stderr}`.trim().split("\n").slice(-SHOWN_LINES).join("\n");
  return `--setup ${how}${ending && `: ${ending}`}`;
}
