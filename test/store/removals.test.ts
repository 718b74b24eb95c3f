import { readFileSync } from "node:fs";
import { join } from "node:path";
import Ajv from "ajv/dist/2020.js";
import { expect, test } from "vitest";
import { writeRemoval } from "../../src/store/removals.js";
import { CHECKOUT, scratchDir } from "../support/project.js";

const readJson = (...path) => JSON.parse(readFileSync(join(...path), "utf8"));

test("a removal fits the published schema, and one with no reason doesn't", () => {
  const root = scratchDir();
  writeRemoval(root, { suite_name: "s", case_name: "a" }, "The feature is gone");
  const fits = new Ajv().compile(readJson(CHECKOUT, "schemas/removal.schema.json"));
  const removal = readJson(root, "removed/s/a.json");
  expect([fits(removal), fits({ ...removal, reason: undefined })]).toEqual([true, false]);
});
