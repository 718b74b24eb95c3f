import { execFileSync } from "node:child_process";
import { cpSync, rmSync, truncateSync, watch } from "node:fs";
import { expect, test } from "vitest";
import { seededRandom } from "../../src/stats/index.js";
import { BIN } from "../support/project.js";
import { baselineOf, suiteProject } from "../support/suites.js";

/** `npm run test:kills` raises this to 200. */
const KILLS = Number(process.env.AGENTPRDIFF_TEST_KILLS ?? 6);
const CASES = 60;
const SIZE = 10_000;
const BODY = `agent: () => env.FILL.repeat(Number(env.SIZE ?? ${SIZE})),
  cases: Array.from({ length: Number(env.CASES ?? ${CASES}) }, (_, at) => ({ name: "c" + at }))`;

/** Each baseline's letter, or `-` for a missing one. A torn file throws or shows as `?`. */
function letters(p) {
  const letterOf = (output) => (output === output[0].repeat(SIZE) ? output[0] : "?");
  return Array.from({ length: CASES }, (_, at) =>
    p.exists(baselineOf(`c${at}`)) ? letterOf(p.json(baselineOf(`c${at}`)).output) : "-",
  ).join("");
}

test(`${KILLS} kills at random moments of record, accept and prune tear and lose no baseline`, {
  timeout: 60_000 + KILLS * 5000,
}, async () => {
  const p = suiteProject(BODY);
  await p.run("record", { env: { FILL: "a" } });
  await p.run("check", { env: { FILL: "b" } });
  cpSync(p.path(".agentprdiff"), p.path("start"), { recursive: true });
  const commands = [
    { line: "record", env: { FILL: "b" }, allowed: /^[ab]+$/, midway: /^(?=.*a)(?=.*b)/ },
    { line: "accept", env: {}, allowed: /^[ab]+$/, midway: /^(?=.*a)(?=.*b)/ },
    { line: "prune", env: { CASES: "5" }, allowed: /^a{5}[a-]+$/, midway: /^.{5}(?=.*a)(?=.*-)/ },
  ];
  const random = seededRandom(1);
  let landedMidway = 0;
  for (let kill = 0; kill < KILLS; kill++) {
    const { line, env, allowed, midway } = commands[kill % commands.length];
    rmSync(p.path(".agentprdiff"), { recursive: true });
    cpSync(p.path("start"), p.path(".agentprdiff"), { recursive: true });
    const running = p.start(line, { env });
    // Counted in changes to the folder, so that the kill falls among the writes on any machine.
    let changesLeft = 1 + Math.floor(random() * 30);
    const watcher = watch(
      p.path(".agentprdiff/baselines/s"),
      () => --changesLeft === 0 && running.child.kill("SIGKILL"),
    );
    await running.done;
    watcher.close();
    expect(letters(p)).toMatch(allowed);
    if (midway.test(letters(p))) landedMidway++;
  }
  console.log(`${landedMidway} of ${KILLS} kills landed between the first write and the last`);
  expect(landedMidway).toBeGreaterThan(0);
  await p.run("record", { env: { FILL: "c" } });
  expect(letters(p)).toBe("c".repeat(CASES));
});

test("two records at once leave each baseline whole, from one or the other", async () => {
  const p = suiteProject(BODY);
  const results = await Promise.all(["a", "b"].map((FILL) => p.run("record", { env: { FILL } })));
  expect([results.map(({ code }) => code), letters(p)]).toEqual([[0, 0], expect.stringMatching(/^[ab]+$/)]);
  expect(p.list(".agentprdiff/baselines")).toHaveLength(CASES);
});

function canMount() {
  try {
    execFileSync("unshare", ["-rm", "mount", "-t", "tmpfs", "none", "/mnt"], { stdio: "ignore" });
    return true;
  } catch {
    return false;
  }
}

test.skipIf(!canMount())(
  "a full disk gets a clear message, and leaves the old baselines whole (needs unshare)",
  async () => {
    const p = suiteProject(BODY, { files: { "small/.keep": "" } });
    await p.run("record", { env: { FILL: "a" } });
    // A disk of the test's own, in a private mount namespace, with room for the old baselines and little more.
    const script = `mount -t tmpfs -o size=1500k none small && cp -r .agentprdiff/baselines small/ && "$0" "$1" record --root small
    code=$?; rm -r .agentprdiff/baselines; cp -r small/baselines .agentprdiff/; exit $code`;
    const { code, all } = await p.run([], {
      command: ["unshare", "-rm", "sh", "-c", script, process.execPath, BIN],
      env: { FILL: "b" },
    });
    expect([code, letters(p)]).toEqual([2, expect.stringMatching(/^[ab]*a[ab]*$/)]);
    expect(all).toContain("the disk is full");
    expect(all).not.toMatch(/\n\s+at /);
    expect(p.list(".agentprdiff/baselines")).toHaveLength(CASES);
  },
);

test("files past a limit are refused under a small memory cap", async () => {
  const p = suiteProject(BODY, { env: { FILL: "a", CASES: "3", NODE_OPTIONS: "--max-old-space-size=128" } });
  await p.run("record");
  const doubling = (_, at) => ({
    model: "m",
    input_messages: at ? Array(2).fill({ same_as_call: at - 1, count: 2 ** (at - 1) }) : [{ role: "user" }],
  });
  p.write({
    [baselineOf("c1")]: `{ "output": ${"[".repeat(2e6)}`,
    [baselineOf("c2")]: JSON.stringify({
      ...p.json(baselineOf("c2")),
      llm_calls: Array.from({ length: 40 }, doubling),
    }),
  });
  truncateSync(p.path(baselineOf("c0")), 300 * 1024 * 1024);
  const { code, stdout } = await p.run("check");
  expect([code, stdout.replace(/\s+/g, " ")]).toEqual([2, expect.stringMatching(/256 MiB.*200 levels.*million/)]);
});
