// Keeps the trials of one search, and turns the search's next step into trials to run.
import { recordedCounts } from "../../compare/history/evidence.js";
import { EditParts } from "../../compare/parts/edit-parts.js";
import type { Part } from "../../compare/parts/types.js";
import type { Baseline, Count } from "../../core/baseline.js";
import { type CaseRun, isHeld, type Trial } from "../../core/run.js";
import { objectOf } from "../../platform/json-fields.js";
import { joinWords } from "../../platform/text.js";
import { whyUnscored } from "../../report/notices.js";
import { countOf } from "../../stats/index.js";
import { type Finding, nextStep } from "./search.js";
import { Symptoms } from "./symptoms.js";
import type { Blame, Mix } from "./types.js";

/** Parts that only show once others are put back are looked for at most this many times. */
const MOST_ROUNDS = 4;
const WORDING_ADVICE = "Only its wording is new, so answer it from network.stubs, or send it with --allow-writes.";

type Batch = { putBack: Part[]; trials: Trial[] };
export type Ending = Pick<Blame, "outcome" | "message">;

export class Experiment {
  readonly edit: EditParts;
  /** These are the causes found so far. */
  causes: Part[][] = [];
  readonly #run: CaseRun;
  readonly #recorded: Count;
  readonly #minTrials: number;
  readonly #symptoms: Symptoms;
  readonly #batches = new Map<string, Batch>();
  #current: Batch | undefined;
  #taken = 0;
  #rounds = 0;
  /** The model and its parameters count as one part once the provider has refused a mix of them. */
  #areSettingsJoined = false;

  constructor(run: CaseRun, baseline: Baseline, replacements: readonly string[], minTrials: number) {
    this.#run = run;
    this.#minTrials = minTrials;
    this.#recorded = run.evidence?.count.known ?? recordedCounts(baseline).count;
    // A known failure is no symptom, so such a baseline's trials passed in the sense that matters here.
    if (this.#recorded.passed === 0) this.#recorded = { passed: 1, trials: 1 };
    this.#symptoms = new Symptoms(run, baseline);
    this.edit = new EditParts(baseline.trace, replacements);
  }

  get symptom(): string | undefined {
    return this.#follow().text;
  }

  get mixes(): Mix[] {
    this.#takeTrials();
    const batches = [...this.#batches.values()].filter(({ trials }) => trials.length > 0);
    return batches.map(({ putBack }) => ({ putBack, count: countOf(this.#resultsOf(putBack)) }));
  }

  /** Call this whenever no trial is running. */
  next(): { putBack: Part[]; trials: number } | Ending {
    this.#takeTrials();
    const trouble = this.#current && this.#troubleIn(this.#current);
    if (trouble) return { outcome: "stopped", message: trouble };
    const step = nextStep({
      parts: this.#units(),
      recorded: this.#recorded,
      minTrials: this.#minTrials,
      resultsOf: (units) => this.#resultsOf(units.flat()),
    });
    this.causes = step.causes.map((units) => units.flat());
    if ("outcome" in step)
      return step.outcome === "no_edit" && this.#findMoreParts() ? this.next() : this.#ending(step);
    this.#current = this.#batchOf(step.putBack.flat());
    return { putBack: this.#current.putBack, trials: step.trials };
  }

  /** The search tries these groups of parts. */
  #units(): Part[][] {
    const parts = [...this.edit.parts.values()];
    const joined = this.#areSettingsJoined ? parts.filter(isSetting) : [];
    return [
      ...parts.filter((part) => !joined.includes(part)).map((part) => [part]),
      ...(joined.length > 0 ? [joined] : []),
    ];
  }

  #batchOf(putBack: readonly Part[]): Batch {
    const key = putBack
      .map(({ id }) => id)
      .sort()
      .join();
    if (!this.#batches.has(key)) this.#batches.set(key, { putBack: [...putBack], trials: [] });
    return this.#batches.get(key) as Batch;
  }

  #takeTrials(): void {
    const fresh = this.#run.trials.slice(this.#taken);
    this.#taken += fresh.length;
    this.#current?.trials.push(...fresh);
    if (this.#current?.putBack.length === 0) for (const { trace } of fresh) this.edit.learn(trace);
  }

  #follow(): ReturnType<Symptoms["follow"]> {
    return this.#symptoms.follow(this.#batchOf([]).trials);
  }

  #resultsOf(putBack: readonly Part[]): boolean[] {
    const { resultOf } = this.#follow();
    return this.#batchOf(putBack).trials.flatMap((trial) => (this.#refusalIn(trial) ? [] : (resultOf(trial) ?? [])));
  }

  /** A provider may refuse a mix that nobody wrote, which says nothing about the regression. */
  #refusalIn({ trace }: Trial): string | undefined {
    const refused = (one: typeof trace): string | undefined =>
      one.error === null ? undefined : one.llm_calls.find(({ error }) => /\b(400|422)\b/.test(error ?? ""))?.error;
    return this.#batchOf([]).trials.some((today) => refused(today.trace)) ? undefined : refused(trace);
  }

  /** If most trials of a mix could not be scored, further ones probably can't be either. */
  #troubleIn({ putBack, trials }: Batch): string | undefined {
    if (this.#resultsOf(putBack).length * 2 >= trials.length) return undefined;
    const refusal = trials.map((trial) => this.#refusalIn(trial)).find(Boolean);
    const isSplit =
      putBack.some(isSetting) && [...this.edit.parts.values()].some((one) => isSetting(one) && !putBack.includes(one));
    if (refusal && isSplit && !this.#areSettingsJoined) {
      this.#areSettingsJoined = true;
      return undefined;
    }
    if (refusal)
      return `The provider refuses the request with ${joinWords(putBack.map(({ label }) => label))} put back: ${refusal}`;
    const { resultOf } = this.#follow();
    const trial = trials.find((one) => resultOf(one) === null) as Trial;
    const why = isHeld(trial) ? `${trial.replay?.miss?.summary}. ${WORDING_ADVICE}` : whyUnscored(trial);
    return `Most trials could not be scored: ${why}`;
  }

  /** With the known parts put back, the agent may reach calls that it no longer makes today. */
  #findMoreParts(): boolean {
    const { size } = this.edit.parts;
    const { trials } = this.#batchOf([...this.edit.parts.values()]);
    for (const pastChoices of this.#rounds++ < MOST_ROUNDS ? [false, true] : [])
      if (this.edit.parts.size === size) for (const { trace } of trials) this.edit.learn(trace, { pastChoices });
    return this.edit.parts.size > size;
  }

  /** The edit is cleared only if all of it really went back. */
  #ending({ outcome }: Finding<Part[]>): Ending {
    if (outcome === "unclear")
      return {
        outcome,
        message: "The case's pass rates with and without the edit's parts are too close to tell apart.",
      };
    if (outcome !== "no_edit") return { outcome };
    const parts = [...this.edit.parts.values()];
    const traces = this.#batchOf(parts).trials.map(({ trace }) => trace);
    const left = new Set(traces.flatMap((trace) => this.edit.compare(trace)));
    const called = new Set(
      traces.flatMap(({ llm_calls }) => llm_calls.flatMap(({ tool_calls }) => tool_calls.map(({ name }) => name))),
    );
    const obstacles = [
      ...this.edit.fixed,
      ...[...left].map((label) => `${label} still differed in some trials`),
      ...parts
        .filter(({ kind, before, after }) => kind === "tool" && !after && called.has(objectOf(before).name as string))
        .map(({ label }) => `the model called ${label}, which today's agent no longer has`),
    ];
    if (obstacles.length === 0) return { outcome };
    const message = `It still fails with all put back that can be, so the cause may be what can't: ${obstacles.join("; ")}.`;
    return { outcome: "unclear", message };
  }
}

const isSetting = ({ kind }: Part): boolean => kind === "model" || kind === "parameter";
