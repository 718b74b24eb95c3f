// `check` beside Vitest snapshots and the floor: a bare script that does the least that any such tool must.
import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { BIN, CHECKOUT, figure, node, race, scratch, target } from "./measure.mjs";
import { AGENT, PEAK_MEMORY, suiteOf } from "./projects.mjs";

const PLAIN_SUITE = (count) => `
import { agent } from "./agent";
export const cases: { name: string; input: string }[] = Array.from({ length: ${count} }, (_, at) => ({ name: "case_" + at, input: "Refund order " + at }));
export async function run(input: string) {
  const seen = { llm_calls: [] as unknown[], tool_calls: [] as unknown[] };
  const trace = { recordLlmCall: (call: unknown) => seen.llm_calls.push(call), recordToolCall: (call: unknown) => seen.tool_calls.push(call) };
  return { input, output: await agent(input, { trace }), ...seen };
}`;

const FLOOR = `
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { register } from "tsx/esm/api";
register();
const { cases, run } = await import("./plain.ts");
const folder = process.argv[2] ?? "floor-runs/" + Date.now();
mkdirSync(folder, { recursive: true });
for (const { name, input } of cases) {
  const trace = await run(input);
  const same = process.argv[2] || JSON.stringify(JSON.parse(readFileSync("floor/" + name + ".json", "utf8"))) === JSON.stringify(trace);
  if (!same) process.exitCode = 1;
  writeFileSync(folder + "/" + name + ".json", JSON.stringify(trace, null, 2));
  console.log(name, same ? "pass" : "changed");
}`;

const VITEST = `
import { expect, test } from "vitest";
import { cases, run } from "./plain";
for (const { name, input } of cases) {
  test(name, async () => {
    const trace = await run(input);
    expect(trace.output).toContain("refund");
    expect(trace.tool_calls[0].name).toBe("lookup_order");
    expect(trace.llm_calls[0].cost_usd + trace.llm_calls[1].cost_usd).toBeLessThan(0.02);
    expect(trace).toMatchSnapshot();
  });
}`;

function recorded(count, files = {}) {
  const dir = scratch({
    "package.json": '{ "type": "module" }',
    "agent.ts": AGENT,
    "suites/s.ts": suiteOf(count),
    ...files,
  });
  symlinkSync(join(CHECKOUT, "node_modules"), join(dir, "node_modules"), "junction");
  node([BIN, "record"], dir);
  return dir;
}

const ms = (time) => `${time.toFixed(0)} ms`;

for (const count of [100, 1000]) {
  const dir = recorded(count, {
    "plain.ts": PLAIN_SUITE(count),
    "floor.mjs": FLOOR,
    "s.test.ts": VITEST,
    "peak.cjs": PEAK_MEMORY,
    // Every real suite imports a package.
    "suites/s.ts": `import "kleur/colors";${suiteOf(count)}`,
  });
  const vitest = [join(CHECKOUT, "node_modules/vitest/vitest.mjs"), "run"];
  node(["floor.mjs", "floor"], dir);
  node(vitest, dir);
  const time = await race({
    floor: () => node(["floor.mjs"], dir),
    check: () => node([BIN, "check", "--strict"], dir),
    vitest: () => node(vitest, dir),
  });
  const detail = `check ${ms(time.check)}, floor ${ms(time.floor)}, Vitest ${ms(time.vitest)}`;
  target(`${count} cases, against the floor`, time.check / time.floor, count === 100 ? 1.5 : 2.3, "×", detail);
  // The floor deletes nothing, so this figure has no limit.
  const { floor, deleting } = await race({
    floor: () => node(["floor.mjs"], dir),
    deleting: () => node([BIN, "check", "--keep-runs", "2"], dir),
  });
  figure(`${count} cases, if it also deletes an old run`, deleting / floor, "×", ms(deleting));
  if (count === 100) {
    target("100 cases, against Vitest", time.check / time.vitest, 0.5, "×");
    continue;
  }
  node(["--require", "./peak.cjs", BIN, "check"], dir);
  target("1000 cases, peak memory", Number(readFileSync(join(dir, "peak"), "utf8")) / 1024, 200, " MB");
}

const dir = recorded(64);
const time = await race(
  {
    startUp: () => node([BIN, "check", "--case", "s/case_0"], dir),
    waiting: () => node([BIN, "check"], dir, { WAIT_MS: "200" }),
  },
  5,
);
const overhead = (time.waiting / (time.startUp + 8 * 200) - 1) * 100;
target(
  "64 cases that wait 200 ms, over start-up plus 8 rounds",
  overhead,
  15,
  "%",
  `${ms(time.waiting)}, start-up ${ms(time.startUp)}`,
);
