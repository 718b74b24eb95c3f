import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { BIN, project } from "../support/project.js";
import { schemaErrors } from "../support/report-schema.js";

const SUITE = String.raw`
import { contains, sameOutput, suite } from "agentprdiff";

const broken = process.env.BROKEN === "1";
const lines = (joint) => Array.from({ length: 20_000 }, (_, at) => (broken ? "new " : "old ") + at).join(joint);
const agents = {
  steady: () => "fine",
  line_ends: () => (broken ? "x\ry" : "x\ny"),
  many_lines: () => lines("\n"),
  one_line: () => lines(" "),
  escapes() {
    console.log("\u001b[2Jlogged");
    return broken ? "\u001b]0;title\u0007\n::error::oops" : "fine";
  },
  "it's, odd": (trace) => {
    trace.recordToolCall({ name: "refund", arguments: { amount: broken ? 7999 : 79.99 } });
    return broken ? "no" : "refunded";
  },
};

export const shop = suite({
  name: "shop",
  agent: async (name, { trace }) => agents[name](trace),
  cases: Object.keys(agents).map((name) => ({ name, input: name, expect: [name === "steady" ? contains("fine") : sameOutput()] })),
});
`;

async function recorded() {
  const app = project({ "suites/shop.ts": SUITE });
  const result = await app.report("record");
  expect(result.code).toBe(0);
  return { app, result };
}

test("a broken agent gets a readable, bounded and safe report, with progress kept apart", async () => {
  const { app, result } = await recorded();
  expect(result.stdout).toContain("6 baselines created");
  expect(schemaErrors(result.report)).toEqual([]);

  const { code, stdout, stderr, report } = await app.report("check", { env: { BROKEN: "1" } });
  expect(code).toBe(1);
  expect(stdout).toMatch(/^shop \(1\/6 passed, 5 regressed\)\n +Case +Result +Cost Δ +Latency Δ +Notes\n/);
  expect(stdout).toContain("First divergence: step 1: `refund.amount` 79.99 → 7999");
  expect(stdout).toContain("+ x\\ry");
  expect(stdout.match(/Too large to compare in full/g)).toHaveLength(2);
  expect(stdout.length).toBeLessThan(12_000);
  expect(stdout).toContain("\\e[2Jlogged");
  expect(stdout + stderr).not.toMatch(/(?!\n)\p{Cc}|^\s*::/mu);
  expect(stderr).toMatch(/^\[6\/6\] \w+ shop\//m);
  expect(stdout).not.toContain("[6/6]");
  expect(schemaErrors(report)).toEqual([]);

  const colored = await app.run("review --case steady", { env: { FORCE_COLOR: "1" } });
  expect(colored.stdout).toContain("\u001b[32m✓ pass");
  expect(colored.stdout).toContain("pass → pass");
});

test.skipIf(process.platform === "win32")("the suggested commands work as typed into a shell", async () => {
  const app = project({ "suites/shop.ts": SUITE });
  const root = ["--root", "my root"];
  await app.run(["record", "--case", "odd", ...root]);
  const env = { BROKEN: "1" };
  const { stdout } = await app.run(["check", "--case", "odd", ...root], { env });
  const type = (verb) => {
    const [line] = stdout.match(new RegExp(`agentprdiff ${verb}.*`));
    const script = `node=$0 bin=$1; agentprdiff() { "$node" "$bin" "$@"; }; ${line}`;
    return app.run([], { env, command: ["sh", "-c", script, process.execPath, BIN] });
  };
  expect(await type("check")).toMatchObject({ code: 1, stdout: expect.stringContaining("(0/1 passed, 1 regressed)") });
  expect((await type("accept")).code).toBe(0);
  expect((await type("check")).code).toBe(0);
});

const hasPty = process.platform !== "win32" && spawnSync("python3", ["-c", "import pty"]).status === 0;

test.skipIf(!hasPty)("on a terminal, progress is live and erased before the report (needs python3)", async () => {
  const suite = `import { suite } from "agentprdiff";
    const agent = () => new Promise((done) => setTimeout(() => done("ok"), 600));
    export const slow = suite({ name: "slow", agent, cases: [{ name: "one", input: "" }] });`;
  const app = project({ "suites/slow.ts": suite });
  const command = ["python3", "-c", "import pty, sys; pty.spawn(sys.argv[1:])", process.execPath, BIN];
  const { stdout } = await app.run("record", { command, input: null });
  const erased = stdout.lastIndexOf("\u001b[J");
  expect(stdout.slice(0, erased)).toMatch(/slow\/one[\s\S]*0\/1 done/);
  expect(stdout.slice(erased)).toContain("1 baseline created");
  expect(stdout.slice(erased)).not.toContain("done");
});
