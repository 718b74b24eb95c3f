import { fullName } from "../../core/baseline.js";
import { SUITE_KINDS } from "../../engine/saved-runs.js";
import { plural } from "../../platform/text.js";
import { OUTCOME_STYLES } from "../../report/wording.js";
import { kindOfRun, readRun } from "../../store/runs.js";
import type { CaseHistory, RunSummary } from "./api-types.js";
import { type ViewedRun, viewRun } from "./run-page.js";
import { folderOfRun, stampOfRun } from "./saved-runs.js";

interface Summary {
  run: RunSummary;
  cases: Map<string, CaseHistory["runs"][number]>;
}

/** Keeps the little that the list of runs and a case's history need, so that each run is read once. */
export class RunSummaries {
  readonly #root: string;
  readonly #known = new Map<string, { stamp: string; summary: Summary }>();

  constructor(root: string) {
    this.#root = root;
  }

  has(id: string): boolean {
    return this.#known.has(id);
  }

  /** A run whose page was drawn needn't be compared again. */
  note(id: string, { stamp, view }: ViewedRun): void {
    this.#known.set(id, { stamp, summary: summaryOf(id, view) });
  }

  async of(id: string): Promise<Summary> {
    const stamp = stampOfRun(folderOfRun(this.#root, id));
    const known = this.#known.get(id);
    const summary = known?.stamp === stamp ? known.summary : await summarize(this.#root, id);
    this.#known.set(id, { stamp, summary });
    return summary;
  }
}

async function summarize(root: string, id: string): Promise<Summary> {
  if (!SUITE_KINDS.includes(kindOfRun(id))) {
    const { cases, variants } = readRun(folderOfRun(root, id));
    const headline = variants.map(({ name }) => name).join(", ") || plural(cases.length, "case");
    return { run: { headline, tone: "plain", facts: [] }, cases: new Map() };
  }
  return summaryOf(id, (await viewRun(root, id)).view);
}

function summaryOf(id: string, { headline, tone, facts, cases, review }: ViewedRun["view"]): Summary {
  const effects = new Map(review.cases.map(({ name, summary }) => [name, summary]));
  const rows = cases.map(({ run, displayOutcome: outcome, summary }) => {
    const name = fullName(run);
    return [name, { id, outcome, tone: OUTCOME_STYLES[outcome].tone, summary: effects.get(name) ?? summary }] as const;
  });
  return { run: { headline, tone, facts: [plural(cases.length, "case"), ...facts] }, cases: new Map(rows) };
}
