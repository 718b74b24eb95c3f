import { mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { removeOldRuns } from "../../src/store/old-runs.js";
import { isRunFolder, listRuns, newRunId, readRun, runFolder } from "../../src/store/runs.js";
import { saveEnd, saveGivenTrials, saveStart } from "../../src/store/save-run.js";
import { scratchDir } from "../support/project.js";
import { aCase, aRun, aTrial } from "../support/runs.js";

const idAt = (second) => newRunId("check", new Date(second * 1000));

function started(root, second) {
  const run = { ...aRun([aCase("a", { trials: [aTrial()] })]), id: idAt(second), kind: "check" };
  const folder = runFolder(root, run.id);
  saveStart(folder, run);
  saveGivenTrials(folder, run);
  return { run, folder };
}

test("deleting old runs follows no link, be it a run's folder or in one", () => {
  const [root, elsewhere] = [scratchDir(), scratchDir()];
  mkdirSync(join(elsewhere, "s"));
  for (const file of ["@run.json", "s/a.json"]) writeFileSync(join(elsewhere, file), "{}");
  const [holder, plain] = [started(root, 2), started(root, 3)];
  symlinkSync(elsewhere, join(holder.folder, "link"), "junction");
  symlinkSync(elsewhere, runFolder(root, idAt(1)), "junction");
  started(root, 4);
  const { run, folder } = started(root, 5);

  removeOldRuns(root, run, 1);

  expect(isRunFolder(plain.folder)).toBe(false);
  expect(listRuns(root, ["check"])).toEqual([folder]);
  expect(readdirSync(elsewhere, { recursive: true }).sort()).toEqual(["@run.json", "s", join("s", "a.json")]);
});

test("a slow run that a quick one pushed out is whole again when it ends", () => {
  const root = scratchDir();
  const slow = started(root, 1);
  removeOldRuns(root, started(root, 2).run, 1);
  expect(isRunFolder(slow.folder)).toBe(false);

  saveEnd(slow.folder, slow.run);

  const saved = readRun(slow.folder);
  expect([saved.stopped, saved.cases[0].trials.length]).toEqual([undefined, 1]);
});
