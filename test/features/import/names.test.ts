import { expect, test } from "vitest";
import { caseNames } from "../../../src/features/import/names.js";

const namesOf = (...files) =>
  caseNames(
    files.map((file) => ({ file })),
    String,
  );

test("files of one name are told apart by as many folders as that takes", () => {
  expect(
    namesOf("jobs/sort/agent/run.json", "jobs/zip/agent/run.json", "jobs/zip/run.json", "jobs/other.json"),
  ).toEqual(["sort-agent-run", "zip-agent-run", "zip-run", "other"]);
});

test("names that would share a file get numbers that no other has", () => {
  expect(namesOf("a b.json", "A:b.json", "a_b-1.json")).toEqual(["a_b-2", "A_b-3", "a_b-1"]);
});
