// Says whether a trial shows the regression: by an assertion, a crash, a write or an action that used to be steady.
import { failsAsRecorded } from "../../compare/failures.js";
import { brokenHabits } from "../../compare/history/steady-actions.js";
import { writeChanges } from "../../compare/write-changes.js";
import { isFreeText } from "../../compare/writes.js";
import type { Baseline } from "../../core/baseline.js";
import { type CaseRun, failsTrial, isHeld, type Trial, trialStatus } from "../../core/run.js";
import type { Trace } from "../../core/trace.js";
import { groupBy } from "../../platform/group-by.js";
import type { Json } from "../../platform/json.js";
import { mapTexts } from "../../redact/volatile.js";

/** An action counts once at least this share of today's trials got it wrong, since others vary by chance. */
const USUAL = 0.3;

/** A symptom with a `key` is a changed action. Any other fails its trial in every run. */
type Symptom = { text: string; key?: string };

/** True is a pass, and null a trial that says nothing. */
export type Result = boolean | null;

export class Symptoms {
  readonly #run: CaseRun;
  readonly #baseline: Baseline;
  readonly #known = new Map<Trial, Symptom[]>();

  constructor(run: CaseRun, baseline: Baseline) {
    this.#run = run;
    this.#baseline = baseline;
  }

  /** Works out from today's trials what the regression is. `text` describes its most common form. */
  follow(today: readonly Trial[]): { text: string | undefined; resultOf(trial: Trial): Result } {
    const scored = today.filter((trial) => trialStatus(trial) !== "unscored").map((trial) => this.#of(trial));
    const failures = scored.filter((symptoms) => symptoms.some(({ key }) => !key)).length;
    const keys = groupBy(
      scored.flatMap((symptoms) => [...new Set(symptoms.flatMap(({ key }) => key ?? []))]),
      (key) => key,
    );
    // Where assertions show the regression about as well, they are the less noisy sign of it.
    const isFollowed = (key: string): boolean =>
      (keys.get(key)?.length ?? 0) >= Math.max(USUAL * scored.length, 2 * failures + 1);
    const shown = (symptoms: Symptom[]): Symptom[] => symptoms.filter(({ key }) => !key || isFollowed(key));
    const texts = [...groupBy(scored.flatMap(shown), ({ text, key }) => key ?? text.split(": ")[0]).values()];
    const isInWrites = today.some((trial) => isHeld(trial) && shown(this.#of(trial)).length > 0);
    return {
      text: texts.sort((a, b) => b.length - a.length)[0]?.[0].text,
      resultOf: (trial) => {
        if (trialStatus(trial) === "unscored") return null;
        if (shown(this.#of(trial)).length > 0) return false;
        // A write that was only worded anew ended the trial, which was right up to there and unknown after.
        return !isHeld(trial) || isInWrites || null;
      },
    };
  }

  #of(trial: Trial): Symptom[] {
    const symptoms = this.#known.get(trial) ?? (isHeld(trial) ? this.#ofHeld(trial) : this.#ofFinished(trial));
    this.#known.set(trial, symptoms);
    return symptoms;
  }

  #ofHeld({ trace, replay }: Trial): Symptom[] {
    const text = replay?.miss?.summary ?? "";
    const isOfIt = (change: string): boolean => text.includes(nameIn(change)) && !change.endsWith("no longer made");
    const exact = this.#changedWrites({ ...this.#baseline, noise: undefined }, trace);
    return exact.some(isOfIt) && !this.#unusualWrites(trace).some(isOfIt) ? [] : [{ text }];
  }

  #ofFinished(trial: Trial): Symptom[] {
    const [baseline, { trace }] = [this.#baseline, trial];
    const isKnown = failsAsRecorded(trial, baseline);
    if (trace.error !== null) return isKnown ? [] : [{ text: `the agent crashed: ${trace.error}` }];
    const habits = { baseline, history: this.#run.evidence?.actions, ignore: this.#run.ignore };
    return [
      ...(isKnown ? [] : trial.grades.filter(failsTrial)).map(({ name, reason }) => ({ text: `${name}: ${reason}` })),
      ...this.#unusualWrites(trace).map((text) => ({ text, key: nameIn(text) })),
      ...brokenHabits(habits, [trial]).map(({ describe }) => ({
        text: describe().replace(/ in 1 of 1 now/, " now"),
        key: describe().split(" was ")[0],
      })),
    ];
  }

  /** With one recorded trial nothing says which texts vary, so wording is left out. */
  #unusualWrites(trace: Trace): string[] {
    const baseline = this.#baseline;
    if (baseline.noise) return this.#changedWrites(baseline, trace);
    return this.#changedWrites({ ...baseline, trace: withoutWording(baseline.trace) }, withoutWording(trace));
  }

  #changedWrites(baseline: Baseline, trace: Trace): string[] {
    const { allowances = [], ignore } = this.#run;
    const trusted = [...allowances, ...ignore.map((path) => `ignore ${path}`)];
    return writeChanges(baseline, { trace, allowances }, trusted).map(({ text }) => text);
  }
}

const nameIn = (change: string): string => change.split(": ")[0] as string;

function withoutWording(trace: Trace): Trace {
  const plain = (value: Json): Json => mapTexts(value, (text) => (isFreeText(text) ? "…" : text));
  return {
    ...trace,
    tool_calls: trace.tool_calls.map((call) => ({ ...call, arguments: plain(call.arguments) })),
    http_calls: trace.http_calls?.map((call) => ({ ...call, body: plain(call.body) })),
  };
}
