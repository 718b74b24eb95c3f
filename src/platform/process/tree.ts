import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { startOwnChild } from "./own-children.js";

/** Every descendant inherits this variable, so on Linux we can find one whose parents have ended. */
export const TREE_VARIABLE = "AGENTPRDIFF_PROCESS_TREE";

interface Row {
  pid: number;
  parent: number;
  group: number;
  /** The start time distinguishes a process from a later one with the same id. */
  started: string;
}

/** Tracks a child and all its descendants, including those that made a group or session of their own. */
export class ProcessTree {
  readonly #root: number;
  readonly #mark: string;
  readonly #known = new Map<number, string>();
  #rootEnded = false;

  constructor(root: number, mark: string) {
    this.#root = root;
    this.#mark = mark;
  }

  /** After the root has ended, its id may be reused by an unrelated process. */
  rootEnded(): void {
    this.#rootEnded = true;
  }

  /** Signals every living member, and says whether there was one. Signal 0 only asks. */
  signal(signal: NodeJS.Signals | 0): boolean {
    if (process.platform === "win32") {
      if (this.#rootEnded) return false;
      const args = ["/pid", String(this.#root), "/t", "/f"];
      if (signal !== 0) startOwnChild(() => spawnSync("taskkill", args, { windowsHide: true }));
      return true;
    }
    const members = this.#members();
    for (const pid of members) send(pid, signal);
    return members.length > 0;
  }

  /** A member may fork after it is listed and before it is killed, so this repeats until it finds no new one. */
  kill(): void {
    for (let round = 0, seen = -1; round < 20 && seen < this.#known.size; round++) {
      seen = this.#known.size;
      this.signal("SIGKILL");
    }
  }

  /** Kills only the root's own process group, which is fast because it doesn't read the process table. */
  killGroup(): void {
    if (process.platform !== "win32") send(-this.#root, "SIGKILL");
  }

  /** Returns a command that ends the root's group. It sends SIGTERM first, so that an agent ends its shells. */
  killGroupCommand(): string[] {
    return ["/bin/sh", "-c", `kill -s TERM -- -${this.#root} && sleep 2 && kill -s KILL -- -${this.#root}`];
  }

  #members(): number[] {
    const rows = process.platform === "linux" ? readProc() : readPs();
    const adopters = ancestorsIn(rows);
    const isSeed = (row: Row): boolean =>
      (row.pid === this.#root && !this.#rootEnded) ||
      row.group === this.#root ||
      this.#known.get(row.pid) === row.started ||
      (adopters.has(row.parent) && this.#isMarked(row, rows));
    const members = new Set(rows.filter(isSeed));
    for (const member of members) {
      this.#known.set(member.pid, member.started);
      for (const row of rows) if (row.parent === member.pid || row.group === member.pid) members.add(row);
    }
    const pids = [...members].map((row) => row.pid);
    return rows.length === 0 && !this.#rootEnded ? [this.#root, -this.#root] : pids;
  }

  #isMarked(row: Row, rows: readonly Row[]): boolean {
    const self = rows.find(({ pid }) => pid === process.pid);
    if (process.platform !== "linux" || Number(row.started) < Number(self?.started)) return false;
    return readOrEmpty(`/proc/${row.pid}/environ`).includes(`${TREE_VARIABLE}=${this.#mark}\0`);
  }
}

/** An orphan is adopted by process 1, or by one of our ancestors that is a subreaper. */
function ancestorsIn(rows: readonly Row[]): Set<number> {
  const ancestors = new Set([1, process.ppid]);
  for (const ancestor of ancestors) ancestors.add(rows.find(({ pid }) => pid === ancestor)?.parent ?? 1);
  ancestors.delete(0);
  return ancestors;
}

/** Says when a process started, in the system's own words. With its id, that tells it from every other. */
export function startTimeOf(pid: number): string {
  if (process.platform !== "win32")
    return (process.platform === "linux" ? readProc() : readPs()).find((row) => row.pid === pid)?.started ?? "";
  const words = ["-NoProfile", "-Command", `(Get-Process -Id ${pid}).StartTime.Ticks`];
  return startOwnChild(() => spawnSync("powershell.exe", words, { encoding: "utf8" })).stdout?.trim() ?? "";
}

function readProc(): Row[] {
  return readdirSync("/proc").flatMap((name) => {
    const stat = /^\d+$/.test(name) ? readOrEmpty(`/proc/${name}/stat`) : "";
    // The program's name, in parentheses, may hold anything.
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    if (stat === "" || fields[0] === "Z") return [];
    return { pid: Number(name), parent: Number(fields[1]), group: Number(fields[2]), started: fields[19] ?? "" };
  });
}

function readPs(): Row[] {
  // Each column needs its own `-o`, because POSIX reads everything after the `=` as the heading.
  const columns = ["pid", "ppid", "pgid", "state", "lstart"].flatMap((name) => ["-o", `${name}=`]);
  const { stdout } = startOwnChild(() => spawnSync("/bin/ps", ["-A", ...columns], { encoding: "utf8" }));
  return [...(stdout ?? "").matchAll(/^ *(\d+) +(\d+) +(\d+) +[^Z ]\S* +(.+)$/gm)].map(
    ([, pid, parent, group, started = ""]) => ({
      pid: Number(pid),
      parent: Number(parent),
      group: Number(group),
      started,
    }),
  );
}

function readOrEmpty(path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}

function send(pid: number, signal: NodeJS.Signals | 0): void {
  try {
    process.kill(pid, signal);
  } catch {
    // It has ended already.
  }
}
