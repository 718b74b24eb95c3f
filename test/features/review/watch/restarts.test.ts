import { expect, test } from "vitest";
import { RestartGuard } from "../../../../src/features/review/watch/restarts.js";

/** How many runs in a row are cut short, if each changes `fileOf(its number)`. */
function restarts(guard, fileOf) {
  for (let run = 0; ; run++) {
    const isCut = guard.admit([fileOf(run)]).length > 0;
    guard.endRun(isCut ? undefined : ["prompt.md", "state.json"]);
    if (!isCut) return run;
  }
}

test("a run that makes a file of a new name each time is soon let be, and a save still ends it", () => {
  const guard = new RestartGuard();
  expect(restarts(guard, (run) => `out/${run}.json`)).toBe(5);
  expect(guard.admit(["out/next.json", "prompt.md"])).toEqual(["prompt.md"]);
});

test("a file that runs have left alone may be saved many times in a row, but not for ever", () => {
  const guard = new RestartGuard();
  guard.endRun(["prompt.md", "state.json"]);
  expect(restarts(guard, () => "state.json")).toBe(30);
  expect(guard.admit(["state.json", "prompt.md"])).toEqual(["prompt.md"]);
});
