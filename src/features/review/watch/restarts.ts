/** A kind of file may restart this many runs in a row. An editor that saves on each keystroke needs many. */
const MAX_RESTARTS = { steady: 30, other: 5 };

type Kind = keyof typeof MAX_RESTARTS;

/** Ignores files that runs keep writing, since an agent would otherwise restart itself, at a cost, for ever. */
export class RestartGuard {
  /** These files did not change during the last finished run. */
  #steady = new Set<string>();
  readonly #streaks: Record<Kind, number> = { steady: 0, other: 0 };
  readonly #touched = new Set<string>();

  /** Takes files that changed during a run, and returns those that should restart it. */
  admit(changed: readonly string[]): string[] {
    for (const path of changed) this.#touched.add(path);
    return changed.filter((path) => this.#streaks[this.#kindOf(path)] < MAX_RESTARTS[this.#kindOf(path)]);
  }

  /** `watched` is given only if the run finished. Returns the files that changed without restarting it. */
  endRun(watched: Iterable<string> | undefined): string[] {
    const touched = [...this.#touched];
    for (const kind of ["steady", "other"] as const) {
      if (touched.some((path) => this.#kindOf(path) === kind)) this.#streaks[kind]++;
      else if (watched) this.#streaks[kind] = 0;
    }
    if (watched) {
      // If runs have begun to write a steady file, it becomes an "other" file with no restarts left.
      if (this.#streaks.steady > 0) [this.#streaks.steady, this.#streaks.other] = [0, MAX_RESTARTS.other];
      this.#steady = new Set([...watched].filter((path) => !this.#touched.has(path)));
    }
    this.#touched.clear();
    return watched ? touched : [];
  }

  #kindOf(path: string): Kind {
    return this.#steady.has(path) ? "steady" : "other";
  }
}
