import { join } from "node:path";
import { checkSuites } from "../../src/engine/baselines/check.js";
import { recordSuites } from "../../src/engine/baselines/record.js";
import { suite } from "../../src/index.js";
import { diskBaselines } from "../../src/store/baselines.js";
import { scratchDir } from "./project.js";

/** Records and checks suites in this process, under one root. A suite is given by its fields, and is named `s`. */
export function inProcess() {
  const root = join(scratchDir(), ".agentprdiff");
  const optionsOf = (fields, options) => ({
    root,
    suites: [suite({ name: "s", cases: [{ name: "one", input: "x" }], ...fields })],
    ...options,
  });
  const disk = diskBaselines(root);
  return {
    root,
    record: (fields, options) => recordSuites(optionsOf(fields, options)),
    check: (fields, options) => checkSuites("check", optionsOf(fields, options)),
    baselines: () => Object.fromEntries(disk.files().map((file) => [file, disk.text(file)])),
  };
}

export const outcomesOf = ({ cases }) => cases.map(({ outcome }) => outcome);
