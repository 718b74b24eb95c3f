import { join } from "node:path";
import { readSuiteRecording, type SuiteRecording, withOthers } from "../../capture/requests/suite-recording.js";
import type { Run } from "../../core/run.js";
import type { Suite } from "../../core/suite.js";
import { ignoreHarnessError } from "../../platform/errors.js";
import { canonicalJson } from "../../platform/json.js";
import { asOneChange, listStored } from "../../store/changes.js";
import { suiteFolder } from "../../store/names.js";
import { runFolder } from "../../store/runs.js";
import { saveEnd } from "../../store/save-run.js";
import type { RunContext } from "../context.js";
import type { PlannedCase } from "../planned-case.js";
import { adoptSuiteRecording } from "./suite-recordings.js";

/** Writes a case's files only together with the recording of its suite that they rest on. */
export class SuiteSaver {
  readonly #run: Run;
  readonly #context: RunContext;
  /** Each writes a case's files. Those that are `waiting` have not done so yet. */
  readonly #writes = new Map<PlannedCase, () => void>();
  readonly #waiting = new Set<PlannedCase>();
  /** These suites got other responses than their recordings hold, so their old and new cases can't be mixed. */
  readonly #changed = new Set<Suite>();
  /** The suites' recordings hold responses from these for the first time. */
  readonly newHosts: string[] = [];

  constructor(run: Run, context: RunContext) {
    this.#run = run;
    this.#context = context;
  }

  save(planned: PlannedCase, write: () => void): void {
    const { root } = this.#context;
    const { suite, isRecorded } = planned;
    asOneChange(root, () => {
      const fresh = this.#noteChange(planned);
      // What `afterAll` requests is not known yet.
      if (this.#changed.has(suite) || (isRecorded && suite.afterAll)) this.#waiting.add(planned);
      else {
        write();
        if (fresh) this.newHosts.push(...adoptSuiteRecording(root, fresh, suite, "some"));
      }
    });
    this.#writes.set(planned, write);
  }

  /** Returns the suite's recording from this run so far. */
  #noteChange(planned: PlannedCase): SuiteRecording | undefined {
    const { root, networks } = this.#context;
    const fresh = planned.isRecorded ? networks.recordingOf(planned) : undefined;
    const saved = fresh && ignoreHarnessError(() => readSuiteRecording(join(root, "recordings"), planned.suite.name));
    if (fresh && saved && answersOtherwise(saved, fresh)) this.#changed.add(planned.suite);
    return fresh;
  }

  /** Call it for each suite, once the run has ended. It returns a note if the suite's new baselines were given up. */
  finish(suite: Suite, cases: readonly PlannedCase[]): string[] {
    const { root } = this.#context;
    const waiting = cases.filter((planned) => this.#waiting.has(planned));
    const isCutShort = this.#run.stopped && cases.some(({ run }) => !run.written && run.problem === undefined);
    if (isCutShort && this.#changed.has(suite)) {
      for (const { run } of waiting) run.written = "kept";
      saveEnd(runFolder(root, this.#run.id), this.#run);
      return [`The set-up of the suite '${suite.name}' got new responses, so its baselines change only all together.`];
    }
    const written = cases.filter(({ run }) => run.written === "created" || run.written === "updated").length;
    // Another file may have cases in a suite of this name, and they still need what they were recorded with.
    const obsolete = this.#run.obsolete.filter(({ suite_name }) => suite_name === suite.name).length;
    const isShared = (): boolean => listStored(root, "baselines", suiteFolder(suite.name)).length > written + obsolete;
    const isSaved = cases.some(
      ({ run, isRecorded }) => isRecorded && run.written && run.written !== "kept" && run.trials.length > 0,
    );
    if (!isSaved) return [];
    asOneChange(root, () => {
      const own = cases.filter((planned) => this.#writes.has(planned));
      if (own[0]) this.#noteChange(own[0]);
      // Another `record` may have replaced the suite's recording since, along with the cases that this one wrote.
      for (const planned of this.#changed.has(suite) ? own : waiting) this.#writes.get(planned)?.();
      const rewritten = written === 0 ? "none" : written === suite.cases.length && !isShared() ? "all" : "some";
      this.newHosts.push(...adoptSuiteRecording(root, this.#run.id, suite, rewritten));
    });
    return [];
  }
}

function answersOtherwise({ http_calls: before }: SuiteRecording, { http_calls: now }: SuiteRecording): boolean {
  const responses = (calls: SuiteRecording["http_calls"]): string =>
    calls
      .map(({ status, text, base64 }) => canonicalJson([status, text, base64]))
      .sort()
      .join();
  return responses(withOthers(before, now)) !== responses(withOthers(now, before));
}
