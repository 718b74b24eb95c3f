import { existsSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { helperModel } from "../../../agents/coding/helper-model.js";
import { withScratch } from "../../../agents/sandbox/scratch.js";
import type { Grader } from "../../../core/grader.js";
import type { Run, Trial } from "../../../core/run.js";
import type { SuiteDefinition } from "../../../core/suite.js";
import { withContext } from "../../../engine/context.js";
import { commandPasses } from "../../../graders/coding.js";
import { runScore } from "../../../graders/judged.js";
import type { Model } from "../../../graders/judges/model.js";
import { HarnessError } from "../../../platform/errors.js";
import { writeAtomic } from "../../../platform/files.js";
import { foldersOfRepository } from "../../../platform/git/copies.js";
import { fingerprint, toJsonValue } from "../../../platform/json.js";
import { displayPath } from "../../../platform/paths.js";
import { plural, shellQuote } from "../../../platform/text.js";
import { runFolder } from "../../../store/runs.js";
import { openRecord } from "../gate/open.js";
import { gatedTrials } from "../gate/samples.js";
import { saveRecord } from "../gate/save.js";
import { standardOf } from "../gate/standard.js";
import { withSaved } from "../gate/view.js";
import { EVALS_FOLDER } from "../tasks/evals.js";
import { type Commands, tasksOfCommits } from "../tasks/mine.js";
import { withTestsRestored } from "../tasks/restore.js";
import {
  aboutTask,
  defaultTasksFile,
  findOrigin,
  mine,
  minedCount,
  readTasks,
  requireOrigin,
  validTasks,
} from "../tasks/run.js";
import { commandTimeout, type Origin, type ReadyTask, readyTask, setupCommand, type Task } from "../tasks/task.js";
import { DEFAULT_SEED } from "../trial/about.js";
import { type ReadyAgent, readyAgent } from "../trial/agent.js";
import {
  costsOf,
  type ExperimentHost,
  type ExperimentOptions,
  planExperiment,
  randomOrder,
  resumedExperiment,
  runExperiment,
} from "../trial/experiment.js";
import type { Outcome } from "../trial/outcome.js";
import { ADDED_TRIALS } from "../trial/proposal.js";
import { isScored } from "../trial/run-facts.js";
import { testbedOf } from "../trial/sandbox.js";
import { cautionsAbout } from "../trial/subject.js";
import { type ArmOptions, type Arms, absent, placesIn, stageArms } from "./arms.js";
import { draftOf } from "./draft.js";
import { abOutcome } from "./renderers.js";
import { abSampler, describeSubject, statusOf } from "./report.js";
import { refuseUnreadFile } from "./unread-file.js";
import { ARMS, type Arm, LEAST_TASKS } from "./verdict.js";

export interface AbOptions extends ExperimentOptions, ArmOptions, Commands {
  /** This is the largest change in pass rate that counts as none, from 0 to 1. */
  delta?: number;
}

/** All of this is prepared before the first trial. */
interface Inputs {
  options: AbOptions & { tasks: string };
  origin: Origin | undefined;
  arms: Arms;
  agent: ReadyAgent;
  /** These are the tasks as they were written or mined. */
  listed: Task[];
  tasks: ReadyTask[];
  judge: Model | undefined;
}

const DEFAULT_TRIALS = 3;

/** Runs `skills ab`. Resolves to undefined if the host turns the plan down. `page` replaces the page that the report names. */
export async function runAb(given: AbOptions, host: ExperimentHost, page?: string): Promise<Outcome | undefined> {
  const { options: restored, earlier } = resumedExperiment("ab", given);
  const { options: asked, record } = await openRecord("ab", restored);
  return withContext(asked, (context) =>
    withScratch(async (staging) => {
      const inputs = await prepare(asked, earlier, staging.root, host);
      const { options, origin, arms, agent, tasks, judge } = inputs;
      const { seed = DEFAULT_SEED, trials = DEFAULT_TRIALS, maxTurns, timeoutMs } = options;
      const hide = await answerPaths(inputs);
      const cautions = cautionsOf(inputs);
      const { name, model } = agent.facts;
      const commits = minedCount(options.tasks) ? tasks.flatMap(({ golden }) => golden ?? []) : undefined;
      const draft = draftOf({ ...options, commits }, arms, agent.facts, inputs.listed);
      const standard = record && options.check ? await standardOf(record, draft, options.alpha) : undefined;
      // The record stands for the other arms, so a check costs a third as much.
      const tried: readonly Arm[] = standard ? ["treatment"] : ARMS;
      const prompts = tasks.flatMap(({ prompt }) => tried.map(() => prompt));
      const facts = [arms.digest, name, model, maxTurns, timeoutMs, judge?.name, toJsonValue(tasks)];
      const design = {
        fingerprint: fingerprint([...facts, ...(standard?.cases ?? [])]),
        head: origin?.head,
        commits,
        about: { subject: arms.subject, agent: agent.facts, prompts, cautions, standard },
      };
      const suites = tasks.flatMap((task) => tried.map((arm) => caseOf(task, arm, inputs, hide, trials)));
      const variants = tried.map((arm) => ({ name: arm, suite_name: arm }));
      const experiment = { kind: "ab", variants, suites, design, options, earlier, counts: isScored };
      const plan = await planExperiment(experiment, context);
      const blocks = tasks.map((_, at) => plan.cases.slice(at * tried.length, (at + 1) * tried.length));
      const order = randomOrder(blocks, seed);
      const size = `${plural(tasks.length, "task")} × ${plural(tried.length, "arm")} × ${trials} = ${suites.length * trials}`;
      const rows: [string, string][] = [
        ["Trying", standard ? `${arms.subject.path}, against ${standard.file}` : describeSubject(arms.subject)],
        ["Tasks", `${tasks.length}, from ${options.tasks}${judge ? `, judged by ${judge.name}` : ""}`],
        ["Trials", standard ? size + ADDED_TRIALS : size],
      ];
      const proposal = { rows, agent: agent.facts, trials: order.length, cautions, ...costsOf(plan.cases, options) };
      if (!(await host.approve(proposal))) return undefined;

      const sampler = abSampler(arms.subject);
      const steps = { order, more: standard && gatedTrials(plan.cases, standard, sampler), wordFor };
      const run = await runExperiment(plan, steps, context, host);
      const cases = run.cases.filter(({ suite_name }) => suite_name === "treatment");
      const saved = record && !standard ? saveRecord(record, draft, { run, cases, sampler }, options) : undefined;
      const folder = displayPath(runFolder(context.root, run.id));
      const outcome = abOutcome(run, folder, page ?? `${folder}/report.html`);
      if (outcome.html) writeAtomic(join(folder, "report.html"), outcome.html());
      return withSaved(outcome, saved);
    }),
  );
}

function wordFor(trial: Trial): string {
  return statusOf(trial).replace("unscored", "error");
}

async function prepare(
  asked: AbOptions,
  earlier: Run | undefined,
  staging: string,
  host: ExperimentHost,
): Promise<Inputs> {
  const today = await findOrigin();
  const origin = today && { ...today, head: earlier?.design?.head ?? today.head };
  const arms = await stageArms(asked, staging, origin?.repo);
  const files = [join(arms.path, EVALS_FOLDER, "evals.json"), defaultTasksFile(asked.root)];
  const options = { ...asked, tasks: asked.tasks ?? files.filter(existsSync).map(displayPath)[0] ?? "git:10" };
  const count = minedCount(options.tasks);
  const history = count === undefined ? undefined : (origin ?? (await requireOrigin()));
  let listed = history ? [] : readTasks(options.tasks, options, host);
  const runsTests = history !== undefined || listed.some(({ checks }) => checks.length > 0);
  const agent = await readyAgent(options, { runsTests, isFlagged: arms.isFlagged });
  refuseUnreadFile(arms.subject, agent.spec, origin?.repo);
  if (history && count) {
    const known = earlier?.design?.commits ?? options.commits;
    const { testCmd, setup } = options;
    listed = known
      ? await tasksOfCommits(history, known.slice(0, count), options)
      : validTasks(await mine(history, count, { testCmd, setup }, testbedOf(agent.installation, options), host));
  }
  const tasks: ReadyTask[] = [];
  for (const task of listed) tasks.push(await aboutTask(options.tasks, task, readyTask(task, origin)));
  if (tasks.length === 0)
    throw new HarnessError("the commits of those tasks are gone. Fetch them, or start again with --tasks git:N.");
  const isJudged = tasks.some(({ expectations }) => expectations.length > 0);
  return {
    options,
    origin,
    arms,
    agent,
    listed,
    tasks,
    judge: isJudged ? helperModel(options.judge, agent.adapter()) : undefined,
  };
}

/** Lists the paths that would tell the baseline the skill's text, or any arm a task's solution. */
async function answerPaths(inputs: Inputs): Promise<string[]> {
  const { options, origin, arms } = inputs;
  const repository = origin ? await foldersOfRepository(origin.repo) : [];
  return [...repository, ...tasksFile(inputs), arms.path, resolve(options.root)];
}

function tasksFile({ options }: Inputs): string[] {
  return minedCount(options.tasks) ? [] : [resolve(options.tasks)];
}

function caseOf(task: ReadyTask, arm: Arm, inputs: Inputs, hide: string[], trials: number): SuiteDefinition<string> {
  const { options, agent, arms, origin, judge } = inputs;
  const own = arms.options[arm];
  const answers = absent(tasksFile(inputs).flatMap((file) => placesIn(origin?.repo, file)));
  const adapter = agent.adapter({ ...own, files: { ...answers, ...task.files, ...own.files }, hide });
  const expect: Grader[] = [
    ...task.checks.map((check) => commandPasses(check, { timeoutMs: commandTimeout(task, options.timeoutMs) })),
    ...task.expectations.map((statement) =>
      runScore(`Score 1 if the run shows that this is true, and 0 if not: ${statement}`, { judge }),
    ),
  ];
  return {
    name: arm,
    agent: withTestsRestored(adapter, task),
    repeats: trials,
    workspace: task.base === null ? undefined : { ref: task.base, repo: origin?.repo },
    setup: setupCommand(task),
    cases: [{ name: task.id, input: task.prompt, expect, timeoutMs: task.timeoutMs }],
  };
}

function cautionsOf({ options, agent: { spec, installation }, arms, tasks }: Inputs): string[] {
  const { subject } = arms;
  const cautions = arms.skill ? cautionsAbout(arms.skill, spec) : [];
  if (tasks.length < LEAST_TASKS && !options.check) {
    cautions.push(`Under ${LEAST_TASKS} tasks can't show that it helps or hurts, and there are ${tasks.length}.`);
  }
  if (installation.kind === "local") {
    cautions.push("With no sandbox, an agent that looks can find the repository, its history and the text on trial.");
  }
  if (subject.kind === "file" && basename(subject.name) !== spec.instructionFile) {
    const unless = subject.name === spec.fallbackInstructionFile ? ` if there is a ${spec.instructionFile}` : "";
    cautions.push(
      `${spec.title} reads ${spec.instructionFile}, and may never see ${subject.name}${unless}. ` +
        `To be sure, write --file ${spec.instructionFile}=${shellQuote(subject.path)}.`,
    );
  }
  return cautions;
}
