import { statSync } from "node:fs";
import { homedir, tmpdir, userInfo } from "node:os";
import { basename, delimiter, dirname, isAbsolute, join } from "node:path";
import { ToolError } from "../core/errors.js";
import { findExecutable } from "../process/executable.js";
import { runProcess } from "../process/run.js";
import { localSandbox } from "./local.js";
import { isWithin, realPath, userPath } from "./paths.js";
import {
  type BubblewrapOptions,
  type Folders,
  lastWords,
  type Sandbox,
  type SandboxCheck,
  type SandboxNeeds,
  unusable,
  versionIn,
} from "./sandbox.js";

const ISOLATION = [
  ...["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"],
  ...["--unshare-pid", "--unshare-ipc", "--die-with-parent", "--new-session", "--cap-drop", "ALL"],
];

let checked: Promise<SandboxCheck> | undefined;

export async function checkBubblewrap(): Promise<SandboxCheck> {
  if (process.platform !== "linux") return { works: false, reason: "it runs on Linux only" };
  if (!findExecutable("bwrap")) return { works: false, reason: "bwrap is not installed (package bubblewrap)" };
  const [about, trial] = await Promise.all([
    runProcess(["bwrap", "--version"], { timeoutMs: 20_000 }),
    runProcess(["bwrap", ...ISOLATION, "--", "/bin/sh", "-c", ":"], { timeoutMs: 20_000 }),
  ]);
  const version = versionIn(about.stdout);
  return trial.exitCode === 0 ? { works: true, version } : { works: false, version, reason: lastWords(trial) };
}

/** This machine's files, read-only and without the user's own; only the trial's folders can be written. */
export async function bubblewrapSandbox(options: BubblewrapOptions, needs: SandboxNeeds): Promise<Sandbox> {
  const check = await (checked ??= checkBubblewrap());
  if (!check.works) throw unusable(`bubblewrap does not work here: ${check.reason}`);
  const local = localSandbox(needs);
  const bwrap = findExecutable("bwrap") ?? "bwrap";
  const programs = [local.command, ...needs.hostPrograms.flatMap((name) => findExecutable(name) ?? [])];
  const given = (paths: readonly string[] = []): string[] => paths.map((path) => userPath(needs.baseDir, path));
  return {
    ...local,
    name: "bubblewrap",
    enclose(folders, hide) {
      const mounts = mountsOf(folders, [...hide, ...given(options.hide)], programs, given(options.readable));
      const flags = [...ISOLATION, ...mounts, "--chdir", folders.workspace];
      const { run } = local.enclose(folders, []);
      return {
        inside: folders,
        async run(argv, runOptions) {
          const result = await run([bwrap, ...flags, "--", ...argv], runOptions);
          if (result.exitCode !== 1 || !/^bwrap: (?!execvp)/.test(result.stderr)) return result;
          throw new ToolError(`bubblewrap could not start: ${lastWords(result)}`);
        },
      };
    },
  };
}

function mountsOf(folders: Folders, secret: string[], programs: string[], readable: string[]): string[] {
  const homes = existing([homedir(), accountHome()]).filter((home) => home !== "/");
  const secrets = existing(secret);
  // Sockets work through a read-only mount, and those of the container engine and the desktop are in /run.
  const hidden = [...new Set([...homes, ...secrets, ...existing(["/tmp", "/run", "/var/run", tmpdir()])])];
  const isOutside = (roots: string[]) => (path: string) => !roots.some((root) => isWithin(root, path));
  const exposesNothing = (path: string): boolean => !hidden.includes(path) && !isOutside(hidden)(path);
  const tools = searchPathFolders().filter(isOutside(secrets));
  const installs = programs.flatMap((program) => installationOf(program, isOutside(secrets)));
  const shown = [...tools, ...installs, ...existing(["/etc/resolv.conf"]), ...readable];

  const mounts = [
    ...hidden.map((path) => (statSync(path).isDirectory() ? ["--tmpfs", path] : ["--ro-bind", "/dev/null", path])),
    ...[...new Set(shown)].filter(exposesNothing).map((path) => ["--ro-bind-try", path, path]),
    ...Object.values(folders).map((path) => ["--bind", path, path]),
  ];
  // A deeper mount must come later, or its parent's would cover it.
  mounts.sort((left, right) => (left.at(-1) ?? "").length - (right.at(-1) ?? "").length);
  const sealed = [...homes, ...secrets].filter((path) => path !== "/tmp" && statSync(path).isDirectory());
  return [...mounts.flat(), ...sealed.flatMap((path) => ["--remount-ro", path])];
}

/** The folders on PATH, with the packages that their links lead to. Version managers keep them under HOME. */
function searchPathFolders(): string[] {
  const folders = (process.env.PATH ?? "").split(delimiter).filter(isAbsolute);
  return folders.flatMap((folder) => {
    const packages = basename(folder) === ".bin" ? dirname(folder) : join(folder, "../lib/node_modules");
    return [folder, ...existing([folder, packages])];
  });
}

/** What a program needs of its own: the package tree or the folder that it lies in, and the link that leads there. */
function installationOf(program: string, mayShow: (folder: string) => boolean): string[] {
  const real = realPath(program) ?? program;
  const packages = /^.*?\/node_modules(?=\/)/.exec(real)?.[0];
  const link = /^.*?\/node_modules(?=\/)/.exec(program)?.[0];
  const folder = dirname(real);
  const isOnPath = searchPathFolders().filter(mayShow).includes(dirname(program));
  return [packages ?? real, ...(mayShow(folder) ? [folder] : []), ...(isOnPath ? [] : [link ?? program])];
}

function existing(paths: readonly string[]): string[] {
  return paths.flatMap((path) => realPath(path) ?? []);
}

/** The account's own home folder, which HOME may not name. */
function accountHome(): string {
  try {
    return userInfo().homedir;
  } catch {
    return homedir();
  }
}
