// Prepares a trial's folders once for all the trials of a run that have the same inputs.
import { mkdirSync, renameSync, rmdirSync, statfsSync } from "node:fs";
import { join } from "node:path";
import { codeOf, HarnessError } from "../../platform/errors.js";
import { makeTempFolder, removeTree, type TempFolder } from "../../platform/process/temp-folder.js";
import { SavedFolder, type Stamps } from "./saved-folder.js";
import type { Scratch } from "./scratch.js";

/** The cache takes at most this share of the room that was free when the run began. */
const DISK_SHARE = 0.25;

interface Prepared {
  path: string;
  folder: SavedFolder;
  /** This is what `prepare` returned. */
  facts: unknown;
  /** Trials that have ended left these copies. Each goes to one trial at a time, and is put right first. */
  spares: { path: string; stamps: Stamps }[];
  readers: number;
}

export class WorkspaceCache {
  readonly #temp: TempFolder = makeTempFolder({ holdsSecrets: true });
  readonly #limit: number;
  /** A key resolves to nothing if its folders could not be prepared or kept. */
  readonly #byKey = new Map<string, Promise<Prepared | undefined>>();
  /** The one that was used longest ago comes first. */
  readonly #kept = new Map<Prepared, string>();
  #names = 0;

  constructor(limitBytes?: number) {
    const { bavail, bsize } = statfsSync(this.#temp.path);
    this.#limit = limitBytes ?? bavail * bsize * DISK_SHARE;
  }

  /** Fills a new scratch folder as `prepare` does, which runs only for the first trial that has this key. */
  async fill<Facts>(key: string, scratch: Scratch, prepare: () => Promise<Facts>, signal: AbortSignal): Promise<Facts> {
    const earlier = this.#byKey.get(key);
    const prepared = earlier && (await untilAborted(earlier, signal));
    if (prepared && this.#kept.has(prepared)) {
      await this.#copy(key, prepared, scratch, signal);
      return prepared.facts as Facts;
    }
    // Where the first trial failed, those that waited for it try side by side.
    if (this.#byKey.has(key)) return prepare();
    const preparing = prepare().then(async (facts) => ({ facts, kept: await this.#save(key, scratch, facts, signal) }));
    const forget = (): undefined => void this.#byKey.delete(key);
    this.#byKey.set(
      key,
      preparing.then(({ kept }) => kept, forget),
    );
    return (await preparing).facts;
  }

  close(): void {
    this.#kept.clear();
    this.#temp.remove();
  }

  async #save(key: string, scratch: Scratch, facts: unknown, signal: AbortSignal): Promise<Prepared | undefined> {
    const path = this.#newPath();
    const folder = new SavedFolder(scratch.root, path);
    try {
      const stamps = await folder.list(signal);
      if (!stamps || folder.bytes > this.#limit) return undefined;
      this.#makeRoom(folder.bytes);
      await folder.save(signal);
      const prepared = { path, folder, facts, spares: [], readers: 0 };
      this.#kept.set(prepared, key);
      this.#takeBackLater(prepared, scratch, stamps);
      return prepared;
    } catch (error) {
      removeTree(path);
      // A file that can't be read, or a full disk, only costs the later trials a setup of their own.
      if (isFileError(error)) return undefined;
      throw signal.aborted ? timedOut() : error;
    }
  }

  async #copy(key: string, prepared: Prepared, scratch: Scratch, signal: AbortSignal): Promise<void> {
    this.#kept.delete(prepared);
    this.#kept.set(prepared, key);
    const spare = prepared.spares.pop();
    const restore = async (stamps: Stamps): Promise<void> => {
      await prepared.folder.restore(scratch.root, stamps, signal);
      this.#takeBackLater(prepared, scratch, stamps);
    };
    prepared.readers++;
    try {
      if (!spare) return await restore(new Map());
      for (const folder of [...Object.values(scratch.folders), scratch.root]) rmdirSync(folder);
      renameSync(spare.path, scratch.root);
      await restore(spare.stamps).catch((error) => {
        if (!isFileError(error)) throw error;
        removeTree(scratch.root);
        mkdirSync(scratch.root, { mode: 0o700 });
        return restore(new Map());
      });
    } catch (error) {
      throw signal.aborted ? timedOut() : error;
    } finally {
      prepared.readers--;
    }
  }

  #takeBackLater(prepared: Prepared, scratch: Scratch, stamps: Stamps): void {
    scratch.recycle = () => {
      if (!this.#kept.has(prepared)) return;
      const path = this.#newPath();
      try {
        renameSync(scratch.root, path);
      } catch {
        // Windows holds a folder for a moment after its program ends. It is then deleted like any other.
        return;
      }
      prepared.spares.push({ path, stamps });
      this.#makeRoom(0);
    };
  }

  /** Spare copies go first, since a copy is cheaper to make again than a setup. */
  #makeRoom(bytes: number): void {
    const all = [...this.#kept.keys()];
    let excess = all.reduce((sum, { folder, spares }) => sum + folder.bytes * (1 + spares.length), bytes - this.#limit);
    for (const { folder, spares } of all) {
      for (; excess > 0 && spares.length > 0; excess -= folder.bytes) removeTree(spares.pop()?.path as string);
    }
    for (const [prepared, key] of this.#kept) {
      if (excess <= 0 || prepared.readers > 0) continue;
      this.#kept.delete(prepared);
      this.#byKey.delete(key);
      removeTree(prepared.path);
      excess -= prepared.folder.bytes;
    }
  }

  #newPath(): string {
    return join(this.#temp.path, String(this.#names++));
  }
}

function isFileError(error: unknown): boolean {
  return codeOf(error)?.startsWith("E") === true;
}

function timedOut(): HarnessError {
  return new HarnessError("the trial ran out of time before its workspace was set up.");
}

/** Other trials may be waiting for the same setup, so an abort only stops this one's wait. */
function untilAborted<Value>(work: Promise<Value>, signal: AbortSignal): Promise<Value> {
  return new Promise((resolve, reject) => {
    const giveUp = (): void => reject(timedOut());
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", giveUp));
    if (signal.aborted) giveUp();
    signal.addEventListener("abort", giveUp);
  });
}
