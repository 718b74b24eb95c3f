import type { TextChange } from "../../../compare/diff-types.js";
import type { Page, PageCase, RowView, StepView, TextIndex, TrialView } from "../view-types.js";
import { type Field, patternOf, type Term } from "./query.js";

/** Looks for any of some phrases in all that a case's page can show. With no phrase it finds nothing. */
export class Finder {
  readonly phrases: readonly string[];
  readonly #page: Page;
  readonly #pattern: RegExp | undefined;
  readonly #known: boolean[] = [];

  constructor(page: Page, phrases: readonly string[]) {
    this.phrases = phrases;
    this.#page = page;
    this.#pattern = phrases.length > 0 ? patternOf(phrases) : undefined;
  }

  in(...texts: (string | undefined)[]): boolean {
    return texts.some((text) => text && this.#pattern?.test(text));
  }

  /** Our own sentences are drawn without their backticks. */
  inProse(...texts: (string | undefined)[]): boolean {
    return texts.some((text) => this.in(text, text?.replaceAll("`", "")));
  }

  inText(index: TextIndex | undefined): boolean {
    return index !== undefined && (this.#known[index] ??= this.in(this.#page.texts[index]));
  }

  inBlocks(step: StepView | undefined): boolean {
    if (!step) return false;
    return this.inText(step.patch) || step.blocks.some(([label, text]) => this.inText(label) || this.inText(text));
  }

  inStep(step: StepView | undefined): boolean {
    return (
      step !== undefined &&
      (this.in(step.name, step.agent, step.figures) || this.inText(step.preview) || this.inBlocks(step))
    );
  }

  inChange({ label, diff }: TextChange): boolean {
    const lines = diff.hunks.flatMap((hunk) => hunk.lines);
    return this.in(label) || lines.some(({ spans }) => this.in(spans.map(({ text }) => text).join("")));
  }

  inRow(row: RowView): boolean {
    return this.in(row.label) || row.changes.some((change) => this.inChange(change));
  }

  inTrial(trial: TrialView): boolean {
    return (
      this.inProse(trial.divergence, ...trial.notices.flatMap(({ title, text }) => [title, text])) ||
      trial.assertions.some(({ name, reason }) => this.in(name, reason)) ||
      (trial.miss !== undefined && this.inChange(trial.miss)) ||
      this.inText(trial.logs) ||
      trial.rows.some((row) => this.inRow(row)) ||
      trial.steps.some((step) => this.inStep(step))
    );
  }

  inCase(item: PageCase): boolean {
    return (
      this.in(item.id, `${item.suite} / ${item.name}`, item.file, item.repeats) ||
      this.inProse(item.summary, item.gist, ...item.notices.flatMap(({ title, text }) => [title, text])) ||
      item.effects.some(({ text, follows }) => this.inProse(text, ...follows)) ||
      item.trials.some((trial) => this.inTrial(trial)) ||
      Boolean(item.baseline?.some((step) => this.inStep(step)))
    );
  }
}

function stepsIn({ baseline = [], trials }: PageCase): StepView[] {
  return [...baseline, ...trials.flatMap(({ steps }) => steps)];
}

const namesOf = (item: PageCase, kinds: StepView["kind"][]): string[] =>
  stepsIn(item).flatMap(({ kind, name }) => (kinds.includes(kind) ? name : []));

const VALUES: Record<Field, (item: PageCase) => string[]> = {
  is: ({ states }) => states,
  suite: ({ suite }) => [suite],
  case: ({ id }) => [id],
  tool: (item) => namesOf(item, ["tool", "request"]),
  model: (item) => namesOf(item, ["model"]),
  agent: (item) => stepsIn(item).flatMap(({ agent }) => agent ?? []),
  assertion: ({ trials }) => trials.flatMap(({ assertions }) => assertions.map(({ name }) => name)),
  group: ({ effects }) => effects.map(({ group }) => group),
};

/** A case must meet every term, except that it need have only one of several outcomes, or be in one of several suites. */
export function filterCases(page: Page, terms: readonly Term[]): PageCase[] {
  const testOf = ({ field, value, isNegated }: Term): ((item: PageCase) => boolean) => {
    const finder = new Finder(page, [value]);
    const isWhole = field === "is" || field === "group";
    const fits = (text: string): boolean => (isWhole ? text.toLowerCase() === value.toLowerCase() : finder.in(text));
    return (item) => (field ? VALUES[field](item).some(fits) : finder.inCase(item)) !== isNegated;
  };
  const outcomes = terms.filter(
    ({ field, value, isNegated }) => field === "is" && !isNegated && value in page.outcomes,
  );
  const suites = terms.filter(({ field, isNegated }) => field === "suite" && !isNegated);
  const others = terms.filter((term) => !outcomes.includes(term) && !suites.includes(term));
  const choices = [outcomes, suites, ...others.map((term) => [term])].filter((choice) => choice.length > 0);
  const tests = choices.map((choice) => choice.map(testOf));
  return page.cases.filter((item) => tests.every((choice) => choice.some((test) => test(item))));
}
