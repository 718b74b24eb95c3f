import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { mergeShards } from "../../src/compare/shards.js";
import { computeVerdict } from "../../src/compare/verdict.js";
import { toJsonValue } from "../../src/platform/json.js";
import { checkRenderers } from "../../src/report/formats.js";
import { caseFile, foldCase } from "../../src/store/names.js";
import { decodeTrial } from "../../src/store/run-format.js";
import { newRunId, readRun } from "../../src/store/runs.js";
import { saveEnd, saveGivenTrials, saveStart } from "../../src/store/save-run.js";
import { damaged, damageTo, rounds, unlessRefused } from "../support/damage.js";
import { scratchDir } from "../support/project.js";
import { aBaseline, aCase, aGrade, aNoisyBaseline, aRun, aTrace, aTrial } from "../support/runs.js";

function save(folder, run) {
  saveStart(folder, run);
  saveGivenTrials(folder, run);
  saveEnd(folder, run);
}

const small = (fields) => aTrace({ tools: [], ...fields });

test("a run reads back as it was saved, whatever its cases are named and its agents said", () => {
  const name = fc.oneof(fc.string({ unit: "binary", minLength: 1 }), fc.constantFrom("@run", "a~1", "a", "..", "é"));
  const trial = fc.record({ output: fc.jsonValue({ maxDepth: 2 }), logs: fc.string({ unit: "binary" }) });
  const one = fc.record({ suite_name: name, case_name: name, said: fc.array(trial, { maxLength: 3 }) });
  const cases = fc.uniqueArray(one, { maxLength: 3, selector: (names) => foldCase(caseFile(names)) });
  const scratch = scratchDir();
  let count = 0;
  const property = fc.property(cases, (given) => {
    const run = aRun(
      given.map(({ said, ...names }) => {
        const trials = said.map(({ output, logs }, index) =>
          aTrial({ index, logs, trace: { ...small(), ...names, output: toJsonValue(output) } }),
        );
        return aCase(names.case_name, { ...names, baseline: aBaseline({ trace: small(names) }), trials });
      }),
      { id: newRunId("check", new Date(0)), kind: "check" },
    );
    const folder = join(scratch, String(count++));
    save(folder, run);
    expect(readRun(folder)).toEqual(run);
  });
  fc.assert(property, rounds(40));
});

const miss = { summary: "call 1 differs", recorded: "a", requested: "b" };
const EVENTFUL = aRun(
  [
    aCase("gated", {
      baseline: { ...aNoisyBaseline(5, 5), trace: small() },
      trials: [aTrial({ trace: small({ output: "No." }), grades: [aGrade(undefined, "fail")], notes: ["A note."] })],
    }),
    aCase("missed", {
      baseline: undefined,
      trials: [aTrial({ trace: small(), replay: { replayed_calls: 0, live_calls: 0, saved_usd: 0, miss } })],
    }),
    aCase("down", { baseline: undefined, trials: [aTrial({ trace: small(), fault: { message: "503" } })] }),
  ],
  {
    settings: {
      recorded_counts: [{ passed: 5, trials: 5 }],
      base: { ref: "main", commit: "0123456789" },
      shard: { index: 1, count: 1, cases: 3 },
    },
    stopped: { cause: "bail", message: "Stopped." },
    obsolete: [{ suite_name: "billing", case_name: "old" }],
    removed: [{ suite_name: "billing", case_name: "gone", assertion: "contains('x')" }],
  },
);

function savedFiles() {
  const folder = scratchDir();
  save(folder, EVENTFUL);
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = entries.map((entry) => join(entry.parentPath, entry.name)).sort();
  return { folder, files: paths.map((path) => ({ path, text: readFileSync(path, "utf8") })) };
}

/** Does what `report` does, in every format, while one file has other content. */
async function reportWith(folder, { path, text }, content) {
  writeFileSync(path, content);
  try {
    const run = unlessRefused(() => mergeShards([readRun(folder)]), /\. [A-Z].+$/);
    if (!run) return;
    const verdict = computeVerdict(run);
    const renderers = checkRenderers(verdict, { color: false, width: 100 });
    for (const render of Object.values(renderers)) await render();
    expect(JSON.parse(await renderers.json()).cases.length).toBeLessThanOrEqual(EVENTFUL.cases.length);
  } finally {
    writeFileSync(path, text);
  }
}

test("a saved run with any file cut short is refused with advice, or reported", async () => {
  const { folder, files } = savedFiles();
  const property = fc.asyncProperty(fc.constantFrom(...files), fc.nat(), (file, at) =>
    reportWith(folder, file, file.text.slice(0, at % file.text.length)),
  );
  await fc.assert(property, rounds(30));
});

test("a saved run with any value damaged is refused with advice, or reported", async () => {
  const { folder, files } = savedFiles();
  const damage = fc.oneof(...files.map((file) => fc.tuple(fc.constant(file), damageTo(JSON.parse(file.text)))));
  const property = fc.asyncProperty(damage, ([file, what]) =>
    reportWith(folder, file, JSON.stringify(damaged(JSON.parse(file.text), what))),
  );
  await fc.assert(property, rounds(100));
});

test("a fault that its file calls passing is read as transient", () => {
  const trial = { index: 0, grades: [], judgements: [], logs: "", fault: { message: "HTTP 503", passing: true } };
  const { fault } = decodeTrial({ format_version: 1, suite_name: "s", case_name: "c", trial });
  expect(fault).toEqual({ message: "HTTP 503", transient: true });
});
