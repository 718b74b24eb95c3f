/** How many runs in a row a kind of file may cut short. An editor that saves as one types needs many. */
const MOST_RESTARTS = { steady: 30, other: 5 };

type Kind = keyof typeof MOST_RESTARTS;

/** Tells a person's saves from a run's own writes, by which an agent would restart itself, and be paid for, for ever. */
export class RestartGuard {
  /** Files that the last finished run left alone. */
  #steady = new Set<string>();
  readonly #streaks: Record<Kind, number> = { steady: 0, other: 0 };
  readonly #touched = new Set<string>();

  /** Of some files that changed during a run, those that should end it. */
  admit(changed: readonly string[]): string[] {
    for (const path of changed) this.#touched.add(path);
    return changed.filter((path) => this.#streaks[this.#kindOf(path)] < MOST_RESTARTS[this.#kindOf(path)]);
  }

  /** `watched` is given if the run came to its end. Returns the files that changed during it and were let be. */
  endRun(watched: Iterable<string> | undefined): string[] {
    const touched = [...this.#touched];
    for (const kind of ["steady", "other"] as const) {
      if (touched.some((path) => this.#kindOf(path) === kind)) this.#streaks[kind]++;
      else if (watched) this.#streaks[kind] = 0;
    }
    if (watched) {
      // A steady file that the runs have begun to write takes its streak along.
      if (this.#streaks.steady > 0) [this.#streaks.steady, this.#streaks.other] = [0, MOST_RESTARTS.other];
      this.#steady = new Set([...watched].filter((path) => !this.#touched.has(path)));
    }
    this.#touched.clear();
    return watched ? touched : [];
  }

  #kindOf(path: string): Kind {
    return this.#steady.has(path) ? "steady" : "other";
  }
}
