// Files as each released format version wrote them. They are never written again: a new version gets a new folder.
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Ajv from "ajv/dist/2020.js";
import { describe, expect, test } from "vitest";
import { computeVerdict } from "../../src/compare/verdict.js";
import { resumed } from "../../src/engine/resume.js";
import { savedRun } from "../../src/engine/saved-runs.js";
import { encodeBaseline, parseBaseline } from "../../src/store/baseline-format.js";
import { packBaseline } from "../../src/store/packed-baseline.js";
import { intactFiles, sharedNamesIn } from "../../src/store/shared-files.js";
import { CHECKOUT, project } from "../support/project.js";
import { startScriptedModel } from "../support/scripted-model.js";
import { describeShared } from "../support/shared.js";
import { sharedBeside } from "../support/stored.js";

const FORMATS = join(CHECKOUT, "test/fixtures/formats");
const validate = new Ajv({ allowUnionTypes: true, strictRequired: false }).compile(
  JSON.parse(readFileSync(join(CHECKOUT, "schemas/baseline.schema.json"), "utf8")),
);

function baselinesIn(folder) {
  const files = readdirSync(folder, { recursive: true }).filter((file) => file.endsWith(".json"));
  expect(files.length).toBeGreaterThan(4);
  return files.map((file) => ({ file, text: readFileSync(join(folder, file), "utf8") }));
}

function expectToFitSchema(folder) {
  for (const { file, text } of baselinesIn(folder))
    expect([file, validate(JSON.parse(text)) || validate.errors]).toEqual([file, true]);
}

describe.each(readdirSync(FORMATS))("the files of format %s", (version) => {
  const root = join(FORMATS, version, "root");

  test("each baseline opens whole, and fits the published schema", () => {
    for (const { file, text } of baselinesIn(join(root, "baselines"))) {
      const shared = sharedBeside(join(root, "baselines", file));
      const encoded = encodeBaseline(parseBaseline(text, file, shared));
      const { packed } = packBaseline(encoded, intactFiles(shared, sharedNamesIn(text)));
      expect(JSON.parse(JSON.stringify(packed))).toEqual(JSON.parse(text));
    }
    expectToFitSchema(join(root, "baselines"));
  });

  test("baselines, recordings, verdicts, metrics and probe results still serve, with no model", async () => {
    const model = await startScriptedModel(() => ({ status: 500 }));
    const p = project({}, { env: { IDLE_MODEL_URL: model.env.OPENAI_BASE_URL } });
    cpSync(join(FORMATS, version), p.dir, { recursive: true });
    const { code, outcomes, stdout } = await p.report("check --root root --replay --strict --baseline metrics.json");
    expect([code, outcomes, model.requests]).toEqual([0, { plain: "pass", repeated: "pass", turns: "pass" }, []]);
    expect(stdout).toMatch(/over 10% worse than in metrics\.json/i);
    const ab = JSON.parse((await p.run("report ab --root root --format json")).stdout);
    expect(ab).toMatchObject({ subject: { name: "fixer" }, tasks: [{ prompt: "Fix it", sham: [{ status: "fail" }] }] });
    expect(await p.run("probe report --root root")).toMatchObject({ code: 0, stdout: expect.stringContaining("git") });
  });

  test("saved runs still give their verdicts and trials", () => {
    expect(computeVerdict(savedRun(root, ["last"])).cases.map(({ outcome }) => outcome)).toEqual([
      "pass",
      "pass",
      "pass",
    ]);
    const { options, earlier } = resumed("ab", { root, resume: true });
    expect([options.skill, earlier.cases.flatMap(({ trials }) => trials).length]).toEqual(["skills/fixer", 1]);
  });
});

test("the examples' baselines fit the published schema, and a malformed one doesn't", () => {
  expectToFitSchema(join(CHECKOUT, ".agentprdiff/baselines"));
  const [{ text }] = baselinesIn(join(CHECKOUT, ".agentprdiff/baselines"));
  expect(validate({ ...JSON.parse(text), llm_calls: [{ model: "m" }] })).toBe(false);
});

describeShared("the Python tool's baselines", "python-baselines", (dir) => {
  test("fit the published schema", () => expectToFitSchema(dir));
});
