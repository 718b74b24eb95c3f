import { makeScratch } from "../../../agents/sandbox/scratch.js";
import { computeVerdict } from "../../../compare/verdict.js";
import { fullName } from "../../../core/baseline.js";
import type { Candidate } from "../../../engine/accept/candidates.js";
import { displayPath } from "../../../platform/paths.js";
import { runProcess } from "../../../platform/process/run.js";
import { readRun, runFolder } from "../../../store/runs.js";
import { WatchedFiles } from "./files.js";
import { importsIn } from "./imports.js";
import { importLog, postJob, type RunSummary, readSummary, readTargets, type WatchTargets } from "./job.js";
import { RestartGuard } from "./restarts.js";

const POLL_MS = 100;
/** A save is often several writes, and a formatter or a checkout many. A run starts after this much quiet. */
const SETTLE_MS = 40;
/** The wait between polls is at least this many times as long as one poll takes. */
const IDLE_FACTOR = 10;

export interface WatchRequest extends WatchTargets {
  paths: readonly string[];
  /** Returns the command for one run, which calls `takeJob` and `postSummary` on the folder. */
  command(folder: string): string[];
  /** `changed` is empty if a key started the run. `only` is the number of cases, if just the failed ones run. */
  onStart(changed: string[], only: number | undefined): void;
  /** `selfWritten` are files that changed during the run, as they have in the runs before. */
  onIdle(selfWritten: string[]): void;
}

/** Reruns a review whenever its files change, one run at a time. */
export class Watcher {
  /** While it is set, only these cases run. It shrinks as they are fixed. */
  failedOnly: string[] | undefined;
  readonly #request: WatchRequest;
  readonly #files: WatchedFiles;
  readonly #changed = new Set<string>();
  readonly #guard = new RestartGuard();
  #summary: RunSummary | undefined;
  #failed: string[] = [];
  #running: AbortController | undefined;
  #isDue = true;
  #isPaused = false;
  #pollMs = POLL_MS;
  #wake = (): void => {};

  constructor(request: WatchRequest) {
    this.#request = request;
    this.#files = new WatchedFiles({ root: request.root, files: request.files }, request.paths);
  }

  get root(): string {
    return this.#files.root;
  }

  get isRunning(): boolean {
    return this.#running !== undefined || this.#isDue;
  }

  get hasFailures(): boolean {
    return this.#failed.length > 0;
  }

  get hasCandidates(): boolean {
    return Boolean(this.#summary?.acceptable.length);
  }

  /** Checks whether a file has changed since the displayed run began. A suite may have gained a mask since. */
  isOutdated(): boolean {
    return this.#poll(() => this.#files.changes()) || this.#isDue;
  }

  /** Resolves once `signal` is aborted and the last run's processes are gone. */
  async watch(signal: AbortSignal): Promise<void> {
    const scratch = makeScratch();
    signal.addEventListener("abort", () => this.rerun());
    try {
      while (!signal.aborted) {
        if (this.#poll(() => this.#files.changes())) await this.#sleep(SETTLE_MS);
        else if (this.#isDue && !this.#isPaused) await this.#run(scratch.root);
        else await this.#sleep(this.#pollMs);
      }
    } finally {
      scratch.remove();
    }
  }

  /** Ends the current run, if there is one, and starts another. */
  rerun(): void {
    this.#isDue = true;
    this.#running?.abort();
    this.#wake();
  }

  toggleFailedOnly(): void {
    this.failedOnly = this.failedOnly ? undefined : this.#failed;
    this.rerun();
  }

  /** Passes on the cases of the displayed run, even if another terminal has run since. No run starts meanwhile. */
  async accepting(accept: (candidates: Candidate[]) => Promise<string[]>): Promise<void> {
    const summary = this.#summary;
    if (!summary) return;
    this.#isPaused = true;
    try {
      const run = readRun(runFolder(this.root, summary.id));
      const names = new Set(summary.acceptable);
      const verdicts = computeVerdict(run).cases.filter((verdict) => names.has(fullName(verdict.run)));
      const accepted = new Set(await accept(verdicts.map((verdict) => ({ verdict, run, isAskedFor: false }))));
      summary.acceptable = summary.acceptable.filter((name) => !accepted.has(name));
    } finally {
      this.#isPaused = false;
    }
  }

  async #run(folder: string): Promise<void> {
    const running = (this.#running = new AbortController());
    const startedAt = Date.now();
    this.#request.onStart([...this.#changed].map(displayPath), this.failedOnly?.length);
    this.#changed.clear();
    this.#isDue = false;
    this.#summary = undefined;
    postJob(folder, this.failedOnly);

    let isOver = false;
    const child = runProcess(this.#request.command(folder), { inherit: true, signal: running.signal }).finally(() => {
      isOver = true;
      this.#wake();
    });
    // A failure to start is thrown below.
    child.catch(() => {});
    const look = (): string[] => {
      const loaded = [...this.#files.follow(readTargets(folder)), ...importsIn(importLog(folder))];
      return this.#guard.admit([...this.#files.add(loaded, startedAt), ...this.#files.changes()]);
    };
    while (!isOver) {
      await this.#sleep(this.#pollMs);
      this.#poll(look);
    }
    await child;
    this.#running = undefined;
    const selfWritten = this.#guard.endRun(running.signal.aborted ? undefined : this.#files.paths);
    if (running.signal.aborted) return;
    this.#keep(readSummary(folder));
    this.#request.onIdle(selfWritten.map(displayPath));
  }

  #keep(summary: RunSummary | undefined): void {
    this.#summary = summary;
    // With no summary the suites didn't load, and the cases that failed are still to be fixed.
    if (summary) this.#failed = summary.failed;
    if (summary && this.failedOnly) this.failedOnly = this.hasFailures ? this.#failed : undefined;
  }

  /** Acts on the changes that `look` finds, and says whether there were any. */
  #poll(look: () => string[]): boolean {
    const started = performance.now();
    const changed = look();
    this.#pollMs = Math.max(POLL_MS, (performance.now() - started) * IDLE_FACTOR);
    for (const path of changed) this.#changed.add(path);
    if (changed.length > 0) this.rerun();
    return changed.length > 0;
  }

  #sleep(milliseconds: number): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, milliseconds);
      this.#wake = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }
}
