import { existsSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { helperModel } from "../../../agents/coding/helper-model.js";
import { withScratch } from "../../../agents/sandbox/scratch.js";
import type { Grader } from "../../../core/grader.js";
import type { Run } from "../../../core/run.js";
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
import { commandTimeout, type Origin, type ReadyTask, readyTask, setupCommand } from "../tasks/task.js";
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
import { isScored } from "../trial/run-facts.js";
import { testbedOf } from "../trial/sandbox.js";
import { cautionsAbout } from "../trial/subject.js";
import { type ArmOptions, type Arms, absent, placesIn, stageArms } from "./arms.js";
import { renderAbHtml } from "./html.js";
import { type AbReport, abReport, describeSubject } from "./report.js";
import { refuseUnreadFile } from "./unread-file.js";
import { ARMS, type Arm, LEAST_TASKS } from "./verdict.js";

export interface AbOptions extends ExperimentOptions, ArmOptions, Commands {
  /** This is `git:N`, or a file. */
  tasks?: string;
  judge?: string;
  /** This is the largest change in pass rate that counts as none, from 0 to 1. */
  delta?: number;
}

/** All of this is prepared before the first trial. */
interface Inputs {
  options: AbOptions & { tasks: string };
  origin: Origin | undefined;
  arms: Arms;
  agent: ReadyAgent;
  tasks: ReadyTask[];
  judge: Model | undefined;
}

const DEFAULT_TRIALS = 3;

/** Runs `skills ab`. Resolves to undefined if the host turns the plan down. */
export function runAb(given: AbOptions, host: ExperimentHost): Promise<AbReport | undefined> {
  const { options: asked, earlier } = resumedExperiment("ab", given);
  return withContext(asked, (context) =>
    withScratch(async (staging) => {
      const inputs = await prepare(asked, earlier, staging.root, host);
      const { options, origin, arms, agent, tasks, judge } = inputs;
      const { seed = DEFAULT_SEED, trials = DEFAULT_TRIALS, maxTurns, timeoutMs } = options;
      const hide = await answerPaths(inputs);
      const cautions = cautionsOf(inputs);
      const { name, model } = agent.facts;
      const prompts = tasks.flatMap(({ prompt }) => ARMS.map(() => prompt));
      const design = {
        fingerprint: fingerprint([arms.digest, name, model, maxTurns, timeoutMs, judge?.name, toJsonValue(tasks)]),
        head: origin?.head,
        commits: minedCount(options.tasks) ? tasks.flatMap(({ golden }) => golden ?? []) : undefined,
        about: { subject: arms.subject, agent: agent.facts, prompts, cautions },
      };
      const suites = tasks.flatMap((task) => ARMS.map((arm) => caseOf(task, arm, inputs, hide, trials)));
      const variants = ARMS.map((arm) => ({ name: arm, suite_name: arm }));
      const experiment = { kind: "ab", variants, suites, design, options, earlier, counts: isScored };
      const plan = await planExperiment(experiment, context);
      const blocks = tasks.map((_, at) => plan.cases.slice(at * ARMS.length, (at + 1) * ARMS.length));
      const order = randomOrder(blocks, seed);
      const rows: [string, string][] = [
        ["Trying", describeSubject(arms.subject)],
        ["Tasks", `${tasks.length}, from ${options.tasks}${judge ? `, judged by ${judge.name}` : ""}`],
        ["Trials", `${plural(tasks.length, "task")} × ${ARMS.length} arms × ${trials} = ${suites.length * trials}`],
      ];
      const proposal = { rows, agent: agent.facts, trials: order.length, cautions, ...costsOf(plan.cases, options) };
      if (!(await host.approve(proposal))) return undefined;

      const run = await runExperiment(plan, order, context, host);
      const folder = runFolder(context.root, run.id);
      const report = abReport(run, displayPath(folder));
      writeAtomic(join(folder, "report.html"), renderAbHtml(report));
      return report;
    }),
  );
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
    const known = earlier?.design?.commits;
    const { testCmd, setup } = options;
    listed = known
      ? await tasksOfCommits(history, known.slice(0, count), options)
      : validTasks(await mine(history, count, { testCmd, setup }, testbedOf(agent.installation, options), host));
  }
  const tasks: ReadyTask[] = [];
  for (const task of listed) tasks.push(await aboutTask(options.tasks, task, readyTask(task, origin)));
  if (tasks.length === 0) throw new HarnessError("the commits of that run are gone. Run the command without --resume.");
  const isJudged = tasks.some(({ expectations }) => expectations.length > 0);
  return {
    options,
    origin,
    arms,
    agent,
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

function cautionsOf({ agent: { spec, installation }, arms, tasks }: Inputs): string[] {
  const { subject } = arms;
  const cautions = arms.skill ? cautionsAbout(arms.skill, spec) : [];
  if (tasks.length < LEAST_TASKS) {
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
