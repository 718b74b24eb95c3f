// The diff and the terminal report, in process, on the inputs that are hardest for them.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { buildSync } from "esbuild";
import { CHECKOUT, race, target } from "./measure.mjs";

const modules = ["compare/behaviour", "compare/diff", "compare/text-diff", "compare/verdict", "report/formats"];
const contents = [...modules.map((name) => `src/${name}`), "test/support/runs"].map(
  (name) => `export * from "./${name}.ts";`,
);
// Beside the build, where it finds the libraries.
const outfile = join(CHECKOUT, "dist/diff-bench.js");
process.on("exit", () => rmSync(outfile, { force: true }));
const stdin = { contents: contents.join("\n"), resolveDir: CHECKOUT };
buildSync({ stdin, outfile, bundle: true, format: "esm", platform: "node", packages: "external" });
const { aCase, aRun, aTrace, comparable, diffText, diffTraces, computeVerdict, checkRenderers } = await import(
  pathToFileURL(outfile)
);

const count = (length, make) => Array.from({ length }, (_, at) => make(at));
const lines = (word) => count(20_000, (at) => `${word} ${at}`);
const steps = (word) => count(1000, (id) => ["get", { id }, `${word}\n${id}`]);
const traceOf = (tools) => comparable(aTrace({ tools }), []);
const passing = computeVerdict(aRun(count(1000, (at) => aCase(`case_${at}`))));
const texts = {
  "20,000 unlike lines": [lines("old").join("\n"), lines("new").join("\n")],
  "20,000 lines reversed": [lines("old").join("\n"), lines("old").reverse().join("\n")],
  "10 MB on one line": ["ab ".repeat(3_400_000), "cd ".repeat(3_400_000)],
  "10 MB in 800,000 unlike lines": ["old", "new"].map((word) => count(800_000, (at) => `${word} # ${at}`).join("\n")),
};
const traces = [traceOf(steps("row")), traceOf(steps("other").reverse())];

const report = await race({ ms: () => checkRenderers(passing, { color: true, width: 120 }).terminal() }, 51);
target("terminal report of 1,000 passing cases, warm", report.ms, 10, " ms");
const jobs = Object.entries(texts).map(([name, pair]) => [name, () => diffText(...pair)]);
const times = await race({ ...Object.fromEntries(jobs), "2,000 unlike steps": () => diffTraces(...traces) }, 3);
for (const [name, time] of Object.entries(times)) target(`diff of ${name}`, time, 2000, " ms");
