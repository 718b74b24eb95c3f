// What live runs leave behind for later ones. It holds counts and fingerprints, and no text or argument values.
import * as v from "valibot";
import { AMOUNT, listOf, oneOf, STRINGS, TEXT, tableOf, textWhere, wholeNumber } from "../platform/schema.js";

const TALLY_FIELDS = { passed: wholeNumber(0, 1_000_000), trials: wholeNumber(0, 1_000_000) };
const POSSIBLE = "a count with no more passes than trials";
/** A count that may span years, unlike a baseline's. */
const TALLY = v.pipe(
  v.object(TALLY_FIELDS),
  v.check(({ passed, trials }) => passed <= trials, POSSIBLE),
);

/** Times in this one form sort as text. */
const TIME = textWhere(
  (text) => !Number.isNaN(Date.parse(text)) && new Date(text).toISOString() === text,
  "a time such as 2026-01-31T02:00:00.000Z",
);

const ACTION_TALLY = v.object({
  /** The finished trials that were looked at. */
  trials: wholeNumber(0),
  /** The tools, endpoints and files, each by the fingerprint of its name. */
  made: tableOf(
    v.object({
      trials: wholeNumber(1),
      /** By the fingerprint of an argument's name: that of its masked value, or null if it had several. */
      fields: tableOf(v.nullable(TEXT)),
    }),
  ),
});
/** What some trials did, tool by tool and argument by argument. */
export type ActionTally = v.InferOutput<typeof ACTION_TALLY>;

/** The sum over those trials for which the figure is known. */
const TOTAL = v.object({ sum: AMOUNT, trials: wholeNumber(0) });

export const HISTORY_ENTRY = v.object({
  /** When its first run began. */
  at: TIME,
  /** When its last run began, if it sums up several. */
  until: v.optional(TIME),
  /** The id of its first run. */
  id: TEXT,
  runs: wholeNumber(1),
  /**
   * Why it never becomes part of what is expected: the `case` regressed, the `suite` did as a whole, the run ended
   * with the gate `undecided`, or its trials were `recorded` as a baseline, which counts them already.
   */
  apart: v.optional(oneOf(["case", "suite", "undecided", "recorded"])),
  count: TALLY,
  /** A trial passes here if it didn't crash. */
  finished: TALLY,
  assertions: tableOf(TALLY),
  /** Fingerprints of the names of the tools that were called, since a model may make up a name. */
  tools: STRINGS,
  actions: v.optional(ACTION_TALLY),
  /** A fingerprint of the actions of the baseline that it was checked against. Its own count only for that baseline. */
  against: v.optional(TEXT),
  cost_usd: TOTAL,
  latency_ms: TOTAL,
});
/** The up-front trials of one case in one run or, once they are old, in the runs of a day or a month. */
export type HistoryEntry = v.InferOutput<typeof HISTORY_ENTRY>;

const SPLIT = v.object({ since: TIME, before: TALLY, after: TALLY });
/** A case's trials on either side of a moment. `before` includes the recorded ones. */
export type Split = v.InferOutput<typeof SPLIT>;

const TRACK = v.object({
  /** What is expected: the recorded trials, and the history's earliest that were not set apart. */
  known: TALLY,
  /** The moment since which it has looked worse, if there is one. */
  decline: v.optional(SPLIT),
});
/** What is known of a case's passes, of its crashes or of one assertion. */
export type Track = v.InferOutput<typeof TRACK>;

export const EVIDENCE = v.object({
  /** The number of earlier runs behind it, and when the first began. */
  runs: wholeNumber(1),
  since: TIME,
  count: TRACK,
  finished: TRACK,
  assertions: tableOf(TRACK),
  /** The last 1, 3, 7, 15 and so on of its runs, each against all that came before, for the test of the suite. */
  windows: listOf(SPLIT),
  /** What the history's known trials did. The baseline says the same of the recorded ones. */
  actions: ACTION_TALLY,
});
/** All that the gate needs of a case's history. A saved run holds it, so that its verdict needs nothing else. */
export type Evidence = v.InferOutput<typeof EVIDENCE>;
