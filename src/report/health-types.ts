// What `health --json` prints, and what `ui` charts.

/** The trials of one day or, once they are old, of one month. */
export interface HealthPoint {
  /** The day on which its first run began, in UTC. */
  date: string;
  passed: number;
  trials: number;
  /** The mean cost of a trial. */
  cost_usd: number | null;
}

export interface PassRate {
  passed: number;
  trials: number;
  /** Wilson's 95% interval. */
  low: number;
  high: number;
}

export interface Trend {
  direction: "falling" | "rising" | "steady";
  /** Unless it is steady: the day on which it turned, and the pass rates on either side. */
  since?: string;
  before?: number;
  after?: number;
  /** What fell, where the case's own pass rate doesn't show it. */
  part?: string;
}

export interface CaseHealth {
  suite_name: string;
  case_name: string;
  /** The recorded trials and all of the history's. */
  rate: PassRate;
  /** It is null without a history. */
  trend: Trend | null;
  /** The chance that two trials of the unchanged agent disagree. It is null with one trial. */
  flakiness: number | null;
  /** The means of a trial. */
  cost_usd: number | null;
  latency_ms: number | null;
  /** The chance that one live check goes red if the case stops passing, and if it passes half as often. */
  caught: { broken: number; halved: number } | null;
  points: HealthPoint[];
}

export interface Health {
  /** The cases that need a look come first. */
  cases: CaseHealth[];
  rate: PassRate;
  /** The most earlier runs that a case has. */
  runs: number;
  points: HealthPoint[];
  /** The cost of one trial of each case whose cost is known. */
  cost_usd: number | null;
  alpha: number;
  /** The least share of every case's pass rate whose loss is caught in 4 checks of 5. It is null if none is. */
  suite_loss: number | null;
  /** It is null if no baseline says which tools its model was offered. */
  uncalled_tools: string[] | null;
  /** These name cases as `suite/case`. */
  without_assertions: string[];
  without_baseline: string[];
  /** The findings in words, the most pressing first. */
  findings: { tone: "bad" | "warn" | "plain"; title: string; text: string }[];
  /** What could not be loaded or read. */
  problems: string[];
}
