import { HarnessError } from "../../platform/errors.js";

/** How the tests of a file run their agents. */
export interface Settings {
  records: boolean;
  /** `-u` was given in CI, where it is not obeyed. */
  refusesToRecord: boolean;
  replay: boolean;
  replayOrLive: boolean;
  allowWrites: boolean;
  base: string | undefined;
}

const OFF = ["", "0", "false"];
const ON = ["1", "true"];

function choiceOf(name: string, others: readonly string[] = []): string | false {
  const value = (process.env[name] ?? "").trim().toLowerCase();
  if (OFF.includes(value)) return false;
  if ([...ON, ...others].includes(value)) return value;
  throw new HarnessError(`${name} takes ${["0", "1", ...others].join(" or ")}, not '${process.env[name]}'.`);
}

/** `updates` says whether the runner was asked to update its snapshots. */
export function readSettings(updates: boolean): Settings {
  const isCi = !OFF.includes((process.env.CI ?? "").toLowerCase());
  const records = updates && !isCi;
  const replay = choiceOf("AGENTPRDIFF_REPLAY", ["or-live"]);
  // A recording can't be made from itself, so under `-u` the model answers what has changed.
  const replayOrLive = replay === "or-live" || (replay !== false && records);
  return {
    records,
    refusesToRecord: updates && isCi,
    replay: replay !== false && !replayOrLive,
    replayOrLive,
    allowWrites: choiceOf("AGENTPRDIFF_ALLOW_WRITES") !== false,
    base: process.env.AGENTPRDIFF_BASE?.trim() || undefined,
  };
}
