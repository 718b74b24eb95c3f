import * as v from "valibot";
import { argument, NOT_EMPTY } from "../../platform/schema.js";
import { currentTrial } from "../current-trial.js";

/** Runs `work` as a named part of the trace. The steps in it have `name` as their agent. Outside a run it just runs. */
export function span<Result>(name: string, work: () => Result): Result {
  argument("span", "a name", NOT_EMPTY, name);
  argument("span", "a function to run", v.function(), work);
  const trial = currentTrial();
  return trial ? trial.recorder.runSpan(name, work) : work();
}
