import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { importTraces } from "../../../src/features/import/import-traces.js";
import { exported, LOOKUP_ATIF, LOOKUP_MESSAGES, LOOKUP_SPANS, span } from "../../support/otlp.js";
import { scratchDir } from "../../support/project.js";
import { lines } from "../../support/read-traces.js";
import {
  answers,
  BRAINTRUST_ROWS,
  claudeLog,
  JAEGER_TRACE,
  LANGFUSE_OBSERVATIONS,
  LANGSMITH_RUNS,
  PHOENIX_RECORDS,
} from "../../support/trace-exports.js";

const json = JSON.stringify;
const KEY = "Zf8Hs72kdL0qW3xp9";
const changing = (records, index, fields) => records.with(index, { ...records[index], ...fields });

/** Imports a file, and returns all that was written and reported. */
async function importedFrom(text) {
  const [root, file] = [scratchDir(), join(scratchDir(), "trace.json")];
  writeFileSync(file, text);
  const result = await importTraces({ root, files: [file], suite: "s", output: join(root, "s.ts") });
  const written = readdirSync(root, { recursive: true, withFileTypes: true }).map(
    (entry) => entry.name + (entry.isFile() ? readFileSync(join(entry.parentPath, entry.name), "utf8") : ""),
  );
  return written.join() + json(result);
}

test.each([
  ["a tool span's arguments", json(changing(LANGFUSE_OBSERVATIONS, 2, { input: json({ order: 7, api_key: KEY }) }))],
  ["a run's metadata", json(changing(LANGSMITH_RUNS, 0, { extra: { metadata: { password: KEY } } }))],
  ["a pair in JSON text", json(changing(BRAINTRUST_ROWS, 0, { metadata: json([{ name: "token", value: KEY }]) }))],
  ["a data frame's column", json(changing(PHOENIX_RECORDS, 0, { "attributes.auth.token": KEY }))],
  ["an OTLP attribute", json(exported(...LOOKUP_SPANS, span(9, 1, { "http.request.header.authorization": KEY })))],
  ["Jaeger's process", json({ ...JAEGER_TRACE, processes: { p1: { tags: [{ key: "db.password", value: KEY }] } } })],
  ["a request's headers", json({ messages: LOOKUP_MESSAGES, headers: { Authorization: `Bearer ${KEY}` } })],
  ["a trajectory's extras", json({ ...LOOKUP_ATIF, extra: { client_secret: KEY } })],
  [
    "a line of a session that is no message",
    lines([{ type: "system", content: `API_KEY=${KEY}` }, ...claudeLog([["user", "Where is order 7?"], answers("A")])]),
  ],
])("a secret that only %s names is removed where it is quoted", async (_, text) => {
  const all = await importedFrom(text.replaceAll("Where is order 7?", `Why is ${KEY} refused?`));
  expect(all).toContain("Why is <secret> refused?");
  expect(all).not.toContain(KEY);
});

test("such a secret reaches no error, name or reason, even cut short", async () => {
  const failed = { name: `run ${KEY}`, level: "ERROR", statusMessage: `key ${KEY} was refused` };
  const named = changing(changing(LANGFUSE_OBSERVATIONS, 0, failed), 2, { input: { order: 7, api_key: KEY } });
  const cut = changing(LANGFUSE_OBSERVATIONS, 0, { output: `${KEY.slice(0, 12)}…` });
  const broken = changing(LANGFUSE_OBSERVATIONS, 1, { name: KEY, startTime: null });
  const traces = [named, cut, broken].flatMap((all, id) => all.map((one) => ({ ...one, traceId: `t${id}` })));
  const all = await importedFrom(json(traces));
  expect(all).toContain("Error: key <secret> was refused");
  expect(all).toContain("span '<secret>' has no start time");
  expect(all.toLowerCase()).not.toContain(KEY.slice(0, 12).toLowerCase());
});

test("a weak password or a short cookie in the metadata takes no ordinary text with it", async () => {
  const metadata = { password: "shipped", cookie: "model=gpt-4o-mini" };
  expect(await importedFrom(json(changing(LANGFUSE_OBSERVATIONS, 0, { metadata })))).not.toContain("<secret>");
});
