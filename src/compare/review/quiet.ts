// The review of a run in which nothing changed. This file loads none of the analysis.
import type { Review } from "./types.js";

export function quietReview(cases: number, skipped: number): Review {
  const none = { act_differently: 0, added: 0, removed: 0, failed: 0, reworded: 0, edits: 0 };
  return {
    headline: "",
    counts: { cases, act_the_same: cases - skipped, not_compared: skipped, ...none },
    failures: [],
    problems: [],
    actions: [],
    edits: [],
    wording: { cases: [], within_noise: 0, samples: [] },
    totals: [],
    assertions: [],
    cases: [],
  };
}
