import { join } from "node:path";
import { PLACEHOLDER_KEY } from "../capture/providers/keys.js";
import type { RecordedRequest } from "../capture/requests/recorded-request.js";
import { readSuiteRecording, type SuiteRecording, withOthers } from "../capture/requests/suite-recording.js";
import { catchHarnessError, isHarnessError } from "../platform/errors.js";
import { listFolder } from "../platform/files.js";
import { diskBaselines, readBaseline } from "../store/baselines.js";

/** Without the suite's recording, it says whether the suite may be one's own. */
export type IsOwn = (suiteFolder: string, saved?: SuiteRecording) => boolean;

/** What the root holds of the requests outside any case. It is read when it is first needed. */
export class SavedSuiteRequests {
  readonly #root: string;
  readonly #onDamage: (problem: string) => void;
  #saved: Map<string, SuiteRecording> | undefined;

  constructor(root: string, onDamage: (problem: string) => void) {
    this.#root = root;
    this.#onDamage = onDamage;
  }

  /** Returns what stands in for the tools' variables. */
  variables(withAddresses: boolean): Record<string, string> {
    const entries = [...this.#read().values()].flatMap(({ variables, addresses }) => [
      ...variables.map((name) => [name, PLACEHOLDER_KEY]),
      ...(withAddresses ? Object.entries(addresses) : []),
    ]);
    return Object.fromEntries(entries);
  }

  /** Suites may share a module, whose requests only the first of them made, so the others' recordings serve too. */
  requests(isOwn: IsOwn): RecordedRequest[] {
    const callsOf = (wanted: boolean): RecordedRequest[] =>
      [...this.#read()].flatMap(([folder, saved]) => (isOwn(folder, saved) === wanted ? saved.http_calls : []));
    return withOthers(callsOf(true), callsOf(false));
  }

  /** A suite with no recording of its own may have been recorded all the same, with nothing to put in one. */
  isFirstRecord(isOwn: IsOwn): boolean {
    const saved = this.#read();
    if ([...saved].some((entry) => isOwn(...entry))) return false;
    const disk = diskBaselines(this.#root);
    return !disk.files().some((file) => {
      const [folder = ""] = file.split("/");
      return (
        !saved.has(folder) && isOwn(folder) && this.#unlessDamaged(() => readBaseline(disk, file))?.trace.http_calls
      );
    });
  }

  #read(): Map<string, SuiteRecording> {
    const folder = join(this.#root, "recordings");
    const entryOf = (suite: string): [string, SuiteRecording][] => {
      const saved = this.#unlessDamaged(() => (suite.startsWith(".") ? undefined : readSuiteRecording(folder, suite)));
      return saved ? [[suite, saved]] : [];
    };
    this.#saved ??= new Map(listFolder(folder).flatMap(entryOf));
    return this.#saved;
  }

  #unlessDamaged<Value>(read: () => Value): Value | undefined {
    const result = catchHarnessError(read);
    if (!isHarnessError(result)) return result;
    this.#onDamage(result.message);
    return undefined;
  }
}
