import type { Part } from "../../compare/parts/types.js";
import type { CaseName, Count } from "../../core/baseline.js";

export interface LocatedPart extends Part {
  /** This is where the working tree has the part's text, or the text beside it if it was removed. */
  source?: { file: string; line: number };
}

/** The trials in which the same parts were put back. */
export interface Mix {
  putBack: Part[];
  count: Count;
}

export interface Blame {
  name: CaseName;
  /** The search ended without an answer if this is `unclear` or `stopped`. */
  outcome: "found" | "passes" | "no_edit" | "unclear" | "stopped";
  /** It says why the search has no answer. */
  message?: string;
  isInterrupted: boolean;
  /** This is how today's trials most often fail. */
  symptom: string | undefined;
  parts: LocatedPart[];
  /** Each cause breaks the case by itself, and only with all of its parts. */
  causes: LocatedPart[][];
  /** The mixes are in the order in which they were first tried. */
  mixes: Mix[];
  notes: string[];
  trials: number;
  /** The cost is null if a price is unknown. */
  cost_usd: number | null;
}
