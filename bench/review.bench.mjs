// The analysis by cause and effect, in process, where every case has changed.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { buildSync } from "esbuild";
import { CHECKOUT, race, target } from "./measure.mjs";

const modules = ["src/compare/review/from-baselines", "test/support/runs"];
// Beside the build, where it finds the libraries.
const outfile = join(CHECKOUT, "dist/review-bench.js");
process.on("exit", () => rmSync(outfile, { force: true }));
const stdin = { contents: modules.map((name) => `export * from "./${name}.ts";`).join("\n"), resolveDir: CHECKOUT };
buildSync({ stdin, outfile, bundle: true, format: "esm", platform: "node", packages: "external" });
const { aBaseline, aTrace, LOOKUP, SYSTEM, reviewBaselines } = await import(pathToFileURL(outfile));

/** A templated prompt is edited and every output reworded. A tenth change a write, and a tenth call a tool of their own. */
function pairOf(at) {
  const system = `You help customer C${at}.\n${SYSTEM}`;
  const tools = [LOOKUP, ["refund", { amount: at }, "ok"]];
  const changes = { 0: [LOOKUP, ["refund", { amount: at + 1 }, "ok"]], 1: [...tools, [`tool_${at}`, {}, "ok"]] };
  const after = { system: `${system}\nGreet C${at}.`, tools: changes[at % 10] ?? tools, output: `Done, C${at}.` };
  const [was, is] = [{ system, tools }, after].map((fields) => aBaseline({ trace: aTrace(fields) }));
  return { suite_name: "billing", case_name: `case_${at}`, before: was, after: is };
}

const [few, many] = [1000, 10_000].map((length) => Array.from({ length }, (_, at) => pairOf(at)));
const { headline } = reviewBaselines(few);
if (headline !== "1 prompt edit · 200 cases act differently · 800 act the same") throw new Error(headline);
const times = await race({ few: () => reviewBaselines(few), many: () => reviewBaselines(many) }, 3);
const detail = `${times.few.toFixed(0)} ms and ${times.many.toFixed(0)} ms`;
target("grouping 10,000 changed cases over 1,000", times.many / times.few, 12, "×", detail);
