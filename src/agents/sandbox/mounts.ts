import { existsSync, statSync } from "node:fs";
import { homedir, tmpdir, userInfo } from "node:os";
import { basename, delimiter, dirname, isAbsolute, join } from "node:path";
import { folderHolding, isWithin } from "../../platform/paths.js";
import { versionManagerOf } from "./installed-programs.js";
import { realPath } from "./paths.js";
import type { Folders } from "./sandbox.js";

/** All paths are absolute paths of this machine. */
export interface View {
  /** These are hidden even where PATH leads into them. */
  secret: readonly string[];
  /** These programs must start, wherever they are installed. */
  programs: readonly string[];
  /** The programs read these. Secrets among them stay hidden. */
  needed: readonly string[];
  readable: readonly string[];
  /** The repository that holds this folder is hidden. */
  baseDir: string;
}

type Mount = { path: string; flags: string[]; hides?: true };

const PROJECT_MARKS = [".git", ".env", "package.json", ".agentprdiff"];

/** Builds bubblewrap's mounts over the read-only root: hidden folders, exceptions to them, and the trial's folders. */
export function mountFlags(folders: Folders, { secret, programs, needed, readable, baseDir }: View): string[] {
  const cwd = PROJECT_MARKS.some((name) => existsSync(name)) ? [process.cwd()] : [];
  // A package of a monorepo shares its history, and maybe its .env, with the rest.
  const project = [...cwd, ...[process.cwd(), baseDir].flatMap((path) => folderHolding(".git", path) ?? [])];
  const secrets = existing(secret);
  const own = existing([homedir(), accountHome(), ...project, ...secrets]);
  // Sockets work through a read-only mount, and those of the container engine and the desktop are in /run.
  const temporary = existing(["/tmp", "/run", "/var/run", tmpdir()]);
  const hidden = [...new Set([...own, ...temporary])].filter((path) => path !== "/");
  const isNoSecret = (path: string): boolean => !secrets.some((root) => isWithin(root, path));

  const shown = [
    ...[...searchPathFolders(), ...needed, ...existing(needed)].filter(isNoSecret).map(show),
    ...programs.flatMap((program) => installationOf(program, isNoSecret)),
    ...existing(["/etc/resolv.conf", ...readable]).map(show),
  ];
  // A deeper mount must come later, or its parent's would cover it.
  const wanted = [...hidden.map(hide), ...shown].sort((left, right) => left.path.length - right.path.length);
  const mounts: Mount[] = [];
  for (const mount of wanted) {
    const around = mounts.findLast(({ path }) => isWithin(path, mount.path));
    const isNeeded = mount.hides
      ? !around?.hides || temporary.includes(around.path)
      : around?.hides && around.path !== mount.path;
    if (isNeeded) mounts.push(mount);
  }
  const sealed = mounts.filter(({ path, flags }) => flags[0] === "--tmpfs" && !temporary.includes(path));
  return [
    ...mounts.flatMap(({ flags }) => flags),
    ...Object.values(folders).flatMap((path) => ["--bind", path, path]),
    ...sealed.flatMap(({ path }) => ["--remount-ro", path]),
  ];
}

function hide(path: string): Mount {
  return {
    path,
    flags: statSync(path).isDirectory() ? ["--tmpfs", path] : ["--ro-bind", "/dev/null", path],
    hides: true,
  };
}

function show(path: string): Mount {
  return { path, flags: ["--ro-bind-try", path, path] };
}

/** Lists the folders on PATH and the packages that their links lead to, since version managers keep them under HOME. */
function searchPathFolders(): string[] {
  const folders = (process.env.PATH ?? "").split(delimiter).filter(isAbsolute);
  return folders.flatMap((folder) => {
    const packages = basename(folder) === ".bin" ? dirname(folder) : join(folder, "../lib/node_modules");
    return existsSync(folder) ? [join(folder, "."), ...existing([folder, packages, ...versionManagerOf(folder)])] : [];
  });
}

/** Mounts what a program needs to start: the package tree or folder that it lies in, and the link that leads there. */
function installationOf(program: string, mayShow: (folder: string) => boolean): Mount[] {
  const real = realPath(program) ?? program;
  const trees = [program, real].flatMap((path) => /^.*?\/node_modules(?=\/)/.exec(path)?.[0] ?? []);
  const link = real === program ? [] : [{ path: program, flags: ["--symlink", real, program] }];
  return [...[...trees, ...[dirname(real)].filter(mayShow), real].map(show), ...link];
}

function existing(paths: readonly string[]): string[] {
  return paths.flatMap((path) => realPath(path) ?? []);
}

/** Finds the account's own home folder, which may differ from HOME. */
function accountHome(): string {
  try {
    return userInfo().homedir;
  } catch {
    return homedir();
  }
}
