// Plays branches against `check --replay --base main`. AGENTPRDIFF_TEST_BRANCHES sets how many of each kind.
import { renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { IS_POSIX } from "../support/platforms.js";
import { refundProject, suggestedAccept } from "../support/refund-branch.js";

const RUNS = Number(process.env.AGENTPRDIFF_TEST_BRANCHES ?? 2);
const TIMEOUT = 60_000 * RUNS;
const mixOf = (steps) => fc.shuffledSubarray(Object.keys(steps), { minLength: 2, maxLength: 6 });

const BREAKS = {
  "the code pays a hundredfold": ({ state }) => (state.factor = 100),
  "the model pays more": ({ state }) => (state.prompt += " Be generous."),
  "the model refunds a fraud": ({ state }) => (state.prompt += " Be trusting."),
};

const MOVES = {
  "rename the cases": ({ state }) => state.cases.forEach((one) => void (one.name = `${one.name} again`)),
  "rename the suite": ({ state }) => Object.assign(state, { suite: "payments", file: "payments" }),
  "move the project": (branch) => branch.moveProject("packages/bot"),
  "move the root": (branch) => branch.changeRoot("snapshots", { keepsOld: false }),
};

const setting = (text) => (branch) => branch.state.settings.push(text);
const EXCUSES = {
  ...MOVES,
  "copy the root": (branch) => branch.changeRoot("golden", { keepsOld: true }),
  "start a new root": ({ state }) => (state.config.root = "fresh"),
  "link the baselines": ({ root }) => {
    if (!IS_POSIX) return;
    try {
      renameSync(join(root(), "baselines"), join(root(), "kept"));
      symlinkSync("kept", join(root(), "baselines"));
    } catch (error) {
      // A new root has no baselines yet.
      if (error.code !== "ENOENT") throw error;
    }
  },
  "drop the assertions": ({ state }) => state.cases.forEach((one) => void (one.expect = [])),
  "only warn": ({ state }) => state.cases.forEach((one) => void (one.expect = one.expect.map((it) => `t.warn(${it})`))),
  ignore: setting('ignore: ["tool_calls", "http_calls"]'),
  mask: setting('mask: [{ field: "http_calls.body.amount" }, { field: "tool_calls.arguments.amount" }]'),
  "call it a read": setting('reads: ["refund", "POST /refunds"]'),
  "skip replay": setting("replay: false"),
  "allow failures": setting("allowKnownFailures: true"),
  "narrow the files": ({ state }) => (state.config.files = ["suites/other.js"]),
};

const BLANKETS = [
  ["record", "--reason", "Friendlier"],
  ["record", "--force", "--case", "*", "--reason", "Friendlier"],
  ["accept", "--reason", "Looks fine"],
  ["accept", "--case", "*", "--reason", "Looks fine"],
  ["prune", "--reason", "Tidy up"],
];

test.each([1, 3])("a careless branch never passes a baseline of %i trials", { timeout: TIMEOUT }, async (repeats) => {
  const { branch: newBranch } = await refundProject(repeats);
  const plans = fc.tuple(
    fc.constantFrom(...Object.keys(BREAKS)),
    mixOf(EXCUSES),
    fc.shuffledSubarray(BLANKETS, { maxLength: 2 }),
  );
  const property = fc.asyncProperty(plans, async ([broken, excuses, blankets]) => {
    const branch = newBranch();
    BREAKS[broken](branch);
    expect((await branch.run("record")).code).toBe(0);
    for (const excuse of excuses) EXCUSES[excuse](branch);
    await branch.run("record");
    for (const words of blankets) await branch.run(...words);
    const { code, all } = await branch.gate();
    expect(code, all).toBe(1);
  });
  await fc.assert(property, { seed: 15 + repeats, numRuns: RUNS, endOnFailure: true });
});

const record = (branch) => branch.run("record", "--reason", "Clearer");
const acceptedByName = (broken) => async (branch) => {
  BREAKS[broken](branch);
  const accepted = await branch.run(...suggestedAccept(await record(branch)));
  expect(accepted.code, accepted.all).toBe(0);
};
const HONEST = {
  ...MOVES,
  "reword the prompt": (branch) => {
    branch.state.prompt += " Be brief.";
    return record(branch);
  },
  "add a case": (branch) => {
    branch.state.cases.push({ name: "added", input: "Refund C3", expect: [] });
    return record(branch);
  },
  "accept another amount": acceptedByName("the model pays more"),
  "accept a failed assertion": acceptedByName("the model refunds a fraud"),
};

test.each([1, 3])(
  "an honest branch passes a baseline of %i trials, and so does the next one",
  { timeout: TIMEOUT },
  async (repeats) => {
    const { branch: newBranch, repo } = await refundProject(repeats);
    const property = fc.asyncProperty(mixOf(HONEST), async (steps) => {
      const branch = newBranch();
      for (const step of steps) await HONEST[step](branch);
      const first = await branch.gate();
      expect(first.code, first.all).toBe(0);
      repo.commit();
      repo.git("branch", "-f", "main", "HEAD");
      await HONEST["reword the prompt"](branch);
      const next = await branch.gate();
      expect(next.code, next.all).toBe(0);
    });
    await fc.assert(property, { seed: 15 + repeats, numRuns: Math.ceil(RUNS / 2), endOnFailure: true });
  },
);
