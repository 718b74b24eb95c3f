import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { PLACEHOLDER_KEY } from "../../src/capture/providers/keys.js";
import { trialStatus } from "../../src/core/run.js";
import { suite } from "../../src/core/suite.js";
import { checkSuites } from "../../src/engine/baselines/check.js";
import { recordSuites } from "../../src/engine/baselines/record.js";
import { withContext } from "../../src/engine/context.js";
import { createPlan } from "../../src/engine/plan.js";
import { planCase } from "../../src/engine/plan-case.js";
import { carryOver, resumed } from "../../src/engine/resume.js";
import { run } from "../../src/engine/run.js";
import { designOf } from "../../src/engine/saved-options.js";
import { savedRun } from "../../src/engine/saved-runs.js";
import { plannedTrials, scheduleOf } from "../../src/engine/schedules.js";
import { definedCases } from "../../src/engine/select.js";
import { runTrial } from "../../src/engine/trial/run-trial.js";
import { contains } from "../../src/graders/output.js";
import { scratchDir } from "../support/project.js";

const KEY = "a-real-looking-key-0123456789";

const suiteOf = (agent, more = {}) =>
  suite({ name: "s", agent, expect: [contains("ok")], cases: [{ name: "one", input: "x" }], ...more });

const casesOf = (made, options = {}) =>
  definedCases({ suites: [{ suite: made }], problems: [] }).map((defined) => planCase(defined, options));

/** A feature of the smallest kind: it gives the engine cases and a schedule, and gets all the rest. */
function experiment(made, given, about = {}) {
  const { options, earlier } = resumed("demo", given);
  return withContext(options, async (context) => {
    const design = designOf({ fingerprint: "1", fingerprint_of: "demo", about: {}, ...about }, options);
    const variants = [{ name: "only", suite_name: "s" }];
    const plan = await createPlan({ kind: "demo", variants, design, cases: casesOf(made, options) }, context);
    if (earlier) await carryOver(plan, earlier, context);
    return run({ ...plan, schedule: scheduleOf(plan.cases, (planned) => plannedTrials(planned, "live")) }, context);
  });
}

function withKey() {
  vi.stubEnv("OPENAI_API_KEY", KEY);
  onTestFinished(() => void vi.unstubAllEnvs());
}

function gate() {
  let open = () => {};
  const opened = new Promise((resolve) => (open = resolve));
  return { open, opened };
}

describe("runTrial", () => {
  test("runs the hooks, the agent and the graders, hides keys, and saves nothing", async () => {
    withKey();
    const root = join(scratchDir(), "root");
    const order = [];
    const agent = (input, { trial }) => `ok ${input} ${trial} ${order.push("agent")} ${KEY}`;
    const hooks = { beforeEach: () => order.push("before"), afterEach: () => order.push("after") };
    const [planned] = casesOf(suiteOf(agent, hooks));
    const trial = await withContext({ root }, (context) => runTrial(planned, context, { index: 3 }));
    expect([trial.index, trial.trace.output, trialStatus(trial)]).toEqual([3, "ok x 3 2 <secret>", "pass"]);
    expect([order, existsSync(root)]).toEqual([["before", "agent", "after"], false]);
  });

  test("an agent that throws fails its trial, and a hook that throws leaves it unscored", async () => {
    const thrower = () => {
      throw new Error("no");
    };
    const cases = [...casesOf(suiteOf(thrower)), ...casesOf(suiteOf(() => "ok", { beforeEach: thrower }))];
    const trials = await withContext({}, (context) => Promise.all(cases.map((one) => runTrial(one, context))));
    expect(trials.map(trialStatus)).toEqual(["fail", "unscored"]);
  });

  test("the context's signal ends an agent that would never return", async () => {
    const stop = new AbortController();
    const [planned] = casesOf(suiteOf(() => new Promise(() => stop.abort(new Error("enough")))));
    const trial = await withContext({ signal: stop.signal }, (context) => runTrial(planned, context));
    expect(trial.trace.error).toContain("enough");
  });
});

describe("run", () => {
  test("saves a run that states its kind, its variants and its design", async () => {
    const root = scratchDir();
    const events = [];
    const observer = { trialEnded: (_, { index }) => events.push(index), ended: () => events.push("ended") };
    const options = { root, repeats: 2, concurrency: 1, observer };
    const made = await experiment(
      suiteOf(() => "ok"),
      options,
      { about: { note: "kept" } },
    );
    expect(events).toEqual([0, 1, "ended"]);
    expect(savedRun(root, ["demo"])).toMatchObject({
      id: made.id,
      kind: "demo",
      variants: [{ name: "only", suite_name: "s" }],
      design: { about: { note: "kept" }, options: { repeats: 2, concurrency: 1 } },
      cases: [{ trials: [{ index: 0 }, { index: 1 }] }],
    });
  });

  test("a budget stops a run of any kind, and a resume pays for no trial twice", async () => {
    const root = scratchDir();
    const ran = [];
    const made = suiteOf((_, { trace, trial }) => {
      ran.push(trial);
      trace.recordLlmCall({ provider: "p", model: "m", cost_usd: 1 });
      return "ok";
    });
    const first = await experiment(made, { root, repeats: 5, budgetUsd: 2 });
    expect([first.stopped.cause, ran]).toEqual(["limit", [0, 1]]);
    await expect(experiment(made, { root, resume: true }, { fingerprint: "2" })).rejects.toThrow("had another demo");
    const rest = await experiment(made, { root, resume: true });
    expect([rest.id, rest.stopped, ran]).toEqual([first.id, undefined, [0, 1, 2, 3, 4]]);
    expect(() => experiment(made, { root, resume: true })).toThrow("nothing to resume");
  });

  test("an option that holds a credential is not saved, and a resume asks for it", async () => {
    const root = scratchDir();
    const options = { root, repeats: 2, maxRuns: 1, baseUrl: "http://me:hunter2hunter2@localhost/" };
    const { design } = await experiment(
      suiteOf(() => "ok"),
      options,
    );
    expect(JSON.stringify(design)).not.toContain("hunter2");
    expect(() => resumed("demo", { root, resume: true })).toThrow("--base-url held a credential");
  });
});

describe("runs that overlap in one process", () => {
  test("keep their own trials, output, stray errors and interruptions", async () => {
    const [aStarted, bStarted, aReturned, aEnded] = [gate(), gate(), gate(), gate()];
    const stop = new AbortController();
    const a = suiteOf(
      async () => {
        process.stdout.write("from a\n");
        aStarted.open();
        await bStarted.opened;
        void aReturned.opened.then(() => process.emit("uncaughtException", new Error("late from a")));
        return "ok a";
      },
      { afterAll: () => Promise.resolve(aReturned.open()).then(() => stop.abort()) },
    );
    const b = suiteOf(async () => {
      await aStarted.opened;
      bStarted.open();
      await aEnded.opened;
      process.stdout.write("from b\n");
      return "ok b";
    });
    // The test runner's own listener would take the stray error for a fault of the test.
    const listeners = process.listeners("uncaughtException");
    process.removeAllListeners("uncaughtException");
    onTestFinished(() => listeners.forEach((listener) => void process.on("uncaughtException", listener)));
    const before = [process.exit, process.stdout.write];

    const runs = await Promise.all([
      experiment(a, { root: scratchDir(), signal: stop.signal }).finally(aEnded.open),
      experiment(b, { root: scratchDir() }),
    ]);
    const seen = runs.map(({ cases: [{ trials }], problems, stopped }) => [
      trials.map(({ trace, logs }) => [trace.output, logs]),
      problems,
      stopped?.cause,
    ]);
    expect(seen).toEqual([
      [[["ok a", "from a\n"]], [expect.stringContaining("late from a")], "interrupt"],
      [[["ok b", "from b\n"]], [], undefined],
    ]);
    expect([process.exit, process.stdout.write]).toEqual(before);
  });

  test("two replays never see the real key, whichever ends first, and leave the environment as it was", async () => {
    withKey();
    const root = scratchDir();
    await recordSuites({ root, suites: [suiteOf(() => "ok")] });
    const before = { ...process.env };
    const [secondStarted, firstEnded] = [gate(), gate()];
    const keys = [];
    const replay = (wait) => {
      const agent = () => wait().then(() => keys.push(process.env.OPENAI_API_KEY) && "ok");
      return checkSuites("check", { root, replay: true, suites: [suiteOf(agent)] });
    };
    const verdicts = await Promise.all([
      replay(() => secondStarted.opened).finally(firstEnded.open),
      replay(() => {
        secondStarted.open();
        return firstEnded.opened;
      }),
    ]);
    expect([verdicts.map(({ exit_code }) => exit_code), keys]).toEqual([
      [0, 0],
      [PLACEHOLDER_KEY, PLACEHOLDER_KEY],
    ]);
    expect({ ...process.env }).toEqual(before);
  });

  test.each([[[true, false]], [[false, true]]])(
    "a live run and a replay each get their own key (%j)",
    async (order) => {
      withKey();
      const keyUnder = (replay) => withContext({ replay }, () => sleep(20).then(() => process.env.OPENAI_API_KEY));
      expect(await Promise.all(order.map(keyUnder))).toEqual(order.map((replay) => (replay ? PLACEHOLDER_KEY : KEY)));
      expect(process.env.OPENAI_API_KEY).toBe(KEY);
    },
  );

  test("a run inside a run of another replay mode is refused, and does not wait for ever", async () => {
    const made = suiteOf(() => withContext({ replay: true }, async () => "ok"));
    const { cases } = await experiment(made, { root: scratchDir() });
    expect(cases[0].trials[0].fault.message).toContain("another replay mode");
  });
});
