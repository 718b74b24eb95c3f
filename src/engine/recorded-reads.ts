import { RECORDED_REQUEST, type RecordedRequest } from "../capture/requests/recorded-request.js";
import { sentKey } from "../compare/requests.js";
import type { CaseName } from "../core/baseline.js";
import type { HttpCall, VolatileValue } from "../core/trace.js";
import { ignoreHarnessError } from "../platform/errors.js";
import { groupBy } from "../platform/group-by.js";
import { listOf } from "../platform/schema.js";
import { mapTexts, withPlaceholders } from "../redact/volatile.js";
import { diskBaselines, nameOfFile, readBaseline, readRecording, storedName } from "../store/baselines.js";
import { caseFile } from "../store/names.js";
import { validateStored } from "../store/stored-json.js";

type Sent = Pick<HttpCall, "method" | "url" | "body">;

/** Two reads are the same if they share a key. One key has the dates and ids as they were, and one has placeholders. */
export function keysOfRead({ method, url, body }: Sent, volatile: readonly VolatileValue[] = []): string[] {
  const sent = { method, url, body };
  const forms = volatile.length > 0 ? [sent, mapTexts(sent, withPlaceholders(volatile))] : [sent];
  return forms.map((form) => sentKey(form as HttpCall));
}

/** The reads that cases were recorded with. Suites share modules, and so caches, so every suite counts. */
export class RecordedReads {
  readonly #root: string;
  #holders: Map<string, { name: CaseName }[]> | undefined;

  constructor(root: string) {
    this.#root = root;
  }

  /** Lists those that have a response. The ones of `suiteName` come first. */
  answers(suiteName: string): RecordedRequest[] {
    const isOther = ({ suite_name }: CaseName): number => Number(suite_name !== suiteName);
    return this.#names()
      .sort((a, b) => isOther(a) - isOther(b))
      .flatMap((name) => this.#answersOf(name));
  }

  /** It looks at the case's files again, since `record` may have rewritten them. */
  isHeldBy(name: CaseName, keys: readonly string[]): boolean {
    return this.#keysOf(name).some((key) => keys.includes(key));
  }

  isHeldByAny(keys: readonly string[]): boolean {
    this.#holders ??= groupBy(
      this.#names().flatMap((name) => this.#keysOf(name).map((key) => ({ key, name }))),
      ({ key }) => key,
    );
    return keys.some((key) => this.#holders?.get(key)?.some(({ name }) => this.isHeldBy(name, keys)));
  }

  #names(): CaseName[] {
    const disk = diskBaselines(this.#root);
    return disk.files().flatMap((file) => ignoreHarnessError(() => nameOfFile(disk, file)) ?? []);
  }

  /** A read that stays real is in the baseline alone. */
  #keysOf(name: CaseName): string[] {
    const trace = ignoreHarnessError(() =>
      readBaseline(diskBaselines(this.#root), caseFile(storedName(this.#root, name))),
    )?.trace;
    const steps = trace?.http_calls?.filter(({ read, shared }) => read && !shared) ?? [];
    return [
      ...steps.flatMap((step) => keysOfRead(step, trace?.volatile)),
      ...this.#answersOf(name).flatMap((one) => keysOfRead(one, one.volatile)),
    ];
  }

  /** A damaged file is reported when its own case runs. */
  #answersOf(name: CaseName): RecordedRequest[] {
    const read = (): RecordedRequest[] =>
      validateStored(listOf(RECORDED_REQUEST), (readRecording(this.#root, name, () => {})?.http_calls ?? []) as never);
    return ignoreHarnessError(read)?.filter((one) => one.read) ?? [];
  }
}
