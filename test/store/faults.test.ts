import { expect, test } from "vitest";
import { buildTrace } from "../../src/core/trace.js";
import { decodeTrial } from "../../src/store/run-format.js";
import { trialFile } from "../../src/store/runs.js";
import { saveTrial } from "../../src/store/save-run.js";
import { project } from "../support/project.js";

test("a transient fault is stored under the key `passing`, and read back", () => {
  const { dir, read } = project({});
  const name = { suite_name: "s", case_name: "c" };
  const fault = { message: "Busy", transient: true };
  saveTrial(dir, name, { index: 0, trace: buildTrace(name), grades: [], judgements: [], logs: "", fault });
  const stored = JSON.parse(read(trialFile(name, 0)));
  expect(stored.trial.fault).toEqual({ message: "Busy", passing: true });
  expect(decodeTrial(stored).fault).toEqual(fault);
});
