// At ten times the usual size, time and memory may grow no faster than the work. Start-up is taken off both sides.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { BIN, node, race, scratch, target } from "./measure.mjs";
import { AGENT, PEAK_MEMORY, suiteOf } from "./projects.mjs";

/** A little over 10, for noise. */
const GROWTH = 12;

const oneCase = (body) => `import { sameOutput, sameToolCalls, suite } from "agentprdiff";
export default suite({ name: "s", agent: (_, { trace }) => { ${body} }, cases: [{ name: "a", expect: [sameOutput(), sameToolCalls()] }] });`;

const SHAPES = {
  cases: { sizes: [1, 1000, 10_000], suite: suiteOf },
  steps: {
    sizes: [2, 200, 2000],
    suite: (steps) =>
      oneCase(`const messages: object[] = [{ role: "system", content: "Policy. ".repeat(500) }];
      for (let at = 0; at < ${steps / 2}; at++) {
        const asked = { id: "c" + at, name: "lookup", arguments: { order: at } };
        trace.recordLlmCall({ model: "m", input_messages: messages, tool_calls: [asked], cost_usd: 0.001 });
        trace.recordToolCall({ name: "lookup", arguments: asked.arguments, result: "Order " + at + " was delivered. ".repeat(10) });
        messages.push({ role: "assistant", tool_calls: [asked] }, { role: "tool", tool_call_id: asked.id, content: "Order " + at + " was delivered. ".repeat(10) });
      }`),
  },
  "bytes of output": {
    sizes: [50, 1_000_000, 10_000_000],
    suite: (bytes) =>
      oneCase(`trace.recordCalls({});
      return Array.from({ length: ${bytes / 50} }, (_, at) => ("Line " + at).padEnd(49, ".")).join("\\n");`),
  },
};

for (const [unit, { sizes, suite }] of Object.entries(SHAPES)) {
  const dirs = sizes.map((size) =>
    scratch({
      "package.json": '{ "type": "module" }',
      "agent.ts": AGENT,
      "peak.cjs": PEAK_MEMORY,
      "suites/s.ts": suite(size),
    }),
  );
  for (const dir of dirs) node([BIN, "record"], dir);
  const jobs = dirs.map((dir, at) => [at, () => node(["--require", "./peak.cjs", BIN, "check", "--strict"], dir)]);
  // The usual size may add less to start-up than noise does. Noise only adds, so the least time is the steadiest.
  const times = Object.values(await race(Object.fromEntries(jobs), 11, (taken) => Math.min(...taken)));
  const peaks = dirs.map((dir) => Number(readFileSync(join(dir, "peak"), "utf8")) / 1024);
  const label = `${sizes[1].toLocaleString("en")} → ${sizes[2].toLocaleString("en")} ${unit}`;
  for (const [what, figures, suffix] of [
    ["time", times, "ms"],
    ["memory", peaks, "MB"],
  ]) {
    const [empty, usual, large] = figures;
    const detail = `${usual.toFixed(0)} → ${large.toFixed(0)} ${suffix}, start-up ${empty.toFixed(0)}`;
    // Below a twentieth of start-up, the usual size's share is lost in the noise.
    target(`${label}, ${what}`, (large - empty) / Math.max(usual - empty, empty / 20), GROWTH, "×", detail);
  }
}
