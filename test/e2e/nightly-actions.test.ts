import { expect, test } from "vitest";
import { project } from "../support/project.js";

/** The query varies from trial to trial. `fields` are the other arguments, and may depend on `trial`. */
const suiteWith = (tool, fields) => `
import { contains, suite } from "agentprdiff";
const agent = (input, { trace, trial }) => {
  const fields = { search: { limit: 5 }, book: { cabin: "economy" }, ${tool}: ${fields} };
  trace.recordLlmCall({ provider: "p", model: "m", input_messages: [{ role: "user", content: input }], output_text: JSON.stringify([trial, fields]) });
  trace.recordToolCall({ name: "search", arguments: { query: "flights " + trial, ...fields.search } });
  trace.recordToolCall({ name: "book", arguments: fields.book });
  return "booked";
};
export default suite({ name: "trips", agent, replay: false, reads: ["search"], cases: [{ name: "rome", input: "Rome", expect: [contains("booked")] }] });
`;

test.each([
  ["a write", "book", '{ cabin: "first" }', `book's cabin was "economy" in all`],
  ["a read, in two trials of three", "search", "{ limit: trial % 3 === 2 ? 5 : 50 }", "search's limit was 5 in all"],
])("a change to %s is red, and the command that the report prints accepts it", async (_, tool, fields, words) => {
  const repo = project({ "suites/trips.mjs": suiteWith("other", "{}") });
  expect((await repo.run("record -n 5")).code).toBe(0);
  repo.commit();
  for (let night = 0; night < 2; night++) expect((await repo.run("check -n 5")).code).toBe(0);

  repo.write({ "suites/trips.mjs": suiteWith(tool, fields) });
  repo.commit();
  const red = await repo.run("check", { env: { COLUMNS: "200" } });
  expect([red.code, red.all]).toEqual([1, expect.stringContaining(`${words} 15 earlier trials`)]);
  expect(red.all).toContain("1 case acts differently");
  const [, command] = red.all.match(/If this is intended: +agentprdiff (.*)/);
  expect((await repo.run(command)).code).toBe(0);
  repo.commit();
  const green = await repo.run("check", { env: { COLUMNS: "200" } });
  // The passes of the two earlier runs are still evidence.
  expect([green.code, green.all]).toEqual([0, expect.stringContaining("15 known trials")]);
});
