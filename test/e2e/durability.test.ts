import { execFileSync } from "node:child_process";
import { cpSync, rmSync, truncateSync, watch } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { checkRecording } from "../../src/capture/recording-format.js";
import { readSuiteRecording } from "../../src/capture/requests/suite-recording.js";
import { seededRandom } from "../../src/stats/index.js";
import { diskBaselines, readBaseline, readRecording } from "../../src/store/baselines.js";
import { BIN } from "../support/project.js";
import { startService } from "../support/service.js";
import { baselineOf, suiteProject } from "../support/suites.js";

/** `npm run test:kills` raises this to 200. */
const KILLS = Number(process.env.AGENTPRDIFF_TEST_KILLS ?? 5);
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

/** Each case sends what the suite's set-up read, so its baseline, its recording and the suite's all hold one letter. With FILL only the cases change. */
const PAIRED = `agent: async (at) => (await fetch(env.SHOP + "/notes/" + at, { method: "POST", body: env.FILL ?? fill }), (env.FILL ?? fill).repeat(${SIZE})),
  beforeAll: async () => void (fill = await (await fetch(env.SHOP + "/fill")).text()),
  cases: Array.from({ length: Number(env.CASES ?? ${CASES}) }, (_, at) => ({ name: (env.NAME ?? "c") + at, input: at }))`;

async function pairedProject() {
  const state = { setUp: "a" };
  const shop = await startService(({ path }) => ({ body: path === "/fill" ? state.setUp : {} }));
  return { p: suiteProject(PAIRED, { before: "let fill;", env: { SHOP: shop.url } }), state };
}

/** Reads a root as the product does. Each case gives its letter, or `!` where its two files disagree. */
function pairsIn(root) {
  const disk = diskBaselines(root);
  const letterOf = (file) => {
    const { trace } = readBaseline(disk, file);
    const [sent] = readRecording(root, trace, checkRecording).http_calls;
    return trace.output === sent.body.repeat(SIZE) ? sent.body : "!";
  };
  const [read] = readSuiteRecording(join(root, "recordings"), "s").http_calls;
  return `${read.text}:${disk.files().map(letterOf).join("")}`;
}

test(`${KILLS} kills aimed at the writes of record, accept and prune leave no pair that disagrees, also in a commit`, {
  timeout: 60_000 + KILLS * 10_000,
}, async () => {
  const { p, state } = await pairedProject();
  await p.run("record");
  state.setUp = "b";
  await p.run("check");
  p.commit();
  cpSync(p.path(".agentprdiff"), p.path("../start"), { recursive: true });
  const whole = new RegExp(`^(a:a{${CASES}}|b:b{${CASES}})$`);
  const commands = [
    { line: "record", setUp: "a", env: { FILL: "b" }, allowed: new RegExp(`^a:[ab]{${CASES}}$`) },
    { line: "record", setUp: "b", allowed: whole },
    { line: "accept", setUp: "b", allowed: whole },
    { line: "record", setUp: "a", env: { NAME: "d" }, allowed: whole },
    { line: "prune", setUp: "a", env: { CASES: "5" }, allowed: new RegExp(`^a:(a{5}|a{${CASES}})$`) },
  ];
  const random = seededRandom(1);
  let landedMidway = 0;
  for (let kill = 0; kill < KILLS; kill++) {
    const { line, setUp, env, allowed } = commands[kill % commands.length];
    state.setUp = setUp;
    rmSync(p.path(".agentprdiff"), { recursive: true });
    cpSync(p.path("../start"), p.path(".agentprdiff"), { recursive: true });
    const running = p.start(line, { env });
    // Counted in changes to the folder, so that the kill falls among the writes on any machine.
    let changesLeft = 1 + Math.floor(random() * 15);
    const watcher = watch(
      p.path(".agentprdiff/recordings/s"),
      () => --changesLeft === 0 && running.child.kill("SIGKILL"),
    );
    await running.done;
    watcher.close();
    if (p.exists(".agentprdiff/pending")) landedMidway++;
    const left = pairsIn(p.path(".agentprdiff"));
    expect(left).toMatch(allowed);
    rmSync(p.path("../staged"), { recursive: true, force: true });
    p.git("add", "-A");
    p.git("checkout-index", "--all", "--prefix=../staged/");
    expect(pairsIn(p.path("../staged/.agentprdiff"))).toBe(left);
  }
  console.log(`${landedMidway} of ${KILLS} kills landed inside a change`);
  state.setUp = "c";
  await p.run("record");
  expect([pairsIn(p.path(".agentprdiff")), p.exists(".agentprdiff/pending")]).toEqual([
    expect.stringMatching(new RegExp(`^c:c{${CASES}}$`)),
    false,
  ]);
});

test("two records at once leave each pair whole, from one or the other", async () => {
  const { p } = await pairedProject();
  const results = await Promise.all(["a", "b"].map((FILL) => p.run("record", { env: { FILL } })));
  expect(results.map(({ code }) => code)).toEqual([0, 0]);
  expect(pairsIn(p.path(".agentprdiff"))).toMatch(new RegExp(`^a:[ab]{${CASES}}$`));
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
