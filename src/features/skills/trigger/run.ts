import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { helperModel } from "../../../agents/coding/helper-model.js";
import { SKILL_FILE, type Skill, skillFolder } from "../../../agents/coding/skill-file.js";
import { writeFiles } from "../../../agents/sandbox/copy.js";
import { withScratch } from "../../../agents/sandbox/scratch.js";
import type { Trial } from "../../../core/run.js";
import type { SuiteDefinition } from "../../../core/suite.js";
import { withContext } from "../../../engine/context.js";
import { scrub } from "../../../engine/environment.js";
import type { PlannedCase } from "../../../engine/planned-case.js";
import { skillNotUsed, skillUsed } from "../../../graders/coding.js";
import { catchHarnessError, HarnessError, isHarnessError } from "../../../platform/errors.js";
import { readUserText, writeAtomic } from "../../../platform/files.js";
import { fingerprint } from "../../../platform/json.js";
import { displayPath } from "../../../platform/paths.js";
import { isFolder } from "../../../platform/stat.js";
import { formatUsd, plural } from "../../../platform/text.js";
import { safeName } from "../../../store/names.js";
import { runFolder } from "../../../store/runs.js";
import { openRecord } from "../gate/open.js";
import { gatedTrials } from "../gate/samples.js";
import { saveRecord } from "../gate/save.js";
import { settingsOf } from "../gate/settings.js";
import { type Draft, standardOf } from "../gate/standard.js";
import { withSaved } from "../gate/view.js";
import { readSkill } from "../read-skill.js";
import { realDisk } from "../scan/disk.js";
import { findSkills } from "../scan/find.js";
import { skillSecurityFlags } from "../scan/flags.js";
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
import { ADDED_TRIALS, type Proposal } from "../trial/proposal.js";
import {
  cautionsAbout,
  copySkill,
  digestOfCopy,
  findSkill,
  refuseCopyInHome,
  refuseFlagged,
} from "../trial/subject.js";
import { generatePrompts } from "./generate-prompts.js";
import { formatPrompts, parsePrompts, type TriggerPrompts } from "./prompts-file.js";
import { triggerOutcome } from "./renderers.js";
import { isScorable, triggerSampler } from "./report.js";
import { requirePromptsFor } from "./thresholds.js";

export interface TriggerOptions extends ExperimentOptions {
  /** This many prompts of each kind are generated. */
  count?: number;
  promptModel?: string;
}

interface Inputs {
  options: TriggerOptions;
  skill: Skill;
  rivals: Skill[];
  /** These folders are copies of the skill and its rivals. */
  copies: string[];
  agent: ReadyAgent;
  file: string;
}

const DEFAULT_COUNT = 10;
/** This leaves room to look around before choosing a skill, but not to do the whole job that a near miss asks for. */
const DEFAULT_MAX_TURNS = 6;

/** Runs `skills trigger`. Resolves to undefined if the host turns the plan down. */
export async function runTrigger(given: TriggerOptions, host: ExperimentHost): Promise<Outcome | undefined> {
  const { options: restored, earlier } = resumedExperiment("trigger", given);
  const { options: asked, record } = await openRecord("trigger", restored);
  return withContext(asked, (context) =>
    withScratch(async (staging) => {
      const inputs = await prepare(asked, staging.root, host);
      const { options, skill, rivals, copies, agent, file } = inputs;
      const { seed = DEFAULT_SEED, maxTurns, timeoutMs, workspace, minFireRate, maxFalseFireRate } = options;
      const isGenerated = options.prompts === undefined && !earlier && (options.regenerate || !existsSync(file));
      const spent = isGenerated ? await generateAndSave(inputs, host) : 0;
      if (spent === undefined) return undefined;

      const text = readUserText(file);
      if (text === undefined)
        throw new HarnessError(`there is no file ${displayPath(file)}. Check the path of --prompts.`);
      const prompts = parsePrompts(text, displayPath(file));
      requirePromptsFor(options, prompts, displayPath(file));
      const { name, model } = agent.facts;
      const texts = copies.map(digestOfCopy);
      const draft = draftOf(inputs, prompts, texts);
      const standard = record && options.check ? await standardOf(record, draft, options.alpha) : undefined;
      const about = {
        subject: { kind: "skill" as const, name: skill.name, path: displayPath(skill.folder), against: null },
        agent: agent.facts,
        prompts: [...prompts.should_trigger, ...prompts.should_not_trigger],
        rivals: rivals.map((rival) => rival.name),
        prompts_file: displayPath(file),
        thresholds: { minFireRate, maxFalseFireRate },
        cautions: cautionsAbout(skill, agent.spec),
        standard,
      };
      const facts = [texts, name, model, maxTurns, timeoutMs, workspace, prompts, ...(standard?.cases ?? [])];
      const design = { fingerprint: fingerprint(facts), about };
      const suites = casesOf(prompts, inputs);
      const experiment = { kind: "trigger", suites, design, options, earlier, counts: isScorable };
      const plan = await planExperiment(experiment, context);
      const order = randomOrder([plan.cases], seed);
      const counts = `${prompts.should_trigger.length} should fire it and ${prompts.should_not_trigger.length} should not`;
      const source = `${counts}, from ${displayPath(file)}`;
      const proposal = { ...proposalOf(inputs, source, plan.cases.length, plan.cases), trials: order.length };
      if (!isGenerated && !(await host.approve(proposal))) return undefined;

      const budgetUsd = options.budgetUsd && Math.max(0, options.budgetUsd - (spent ?? 0));
      const sampler = triggerSampler(skill.name);
      const steps = { order, more: standard && gatedTrials(plan.cases, standard, sampler), wordFor };
      const run = await runExperiment(plan, steps, { ...context, options: { ...context.options, budgetUsd } }, host);
      const saved =
        record && !standard ? saveRecord(record, draft, { run, cases: run.cases, sampler }, options) : undefined;
      return withSaved(triggerOutcome(run, displayPath(runFolder(context.root, run.id))), saved);
    }),
  );
}

function wordFor(trial: Trial): string {
  if (!isScorable(trial)) return "error";
  if (trial.fault) return "cut off";
  return trial.grades.every(({ status }) => status === "pass") ? "right" : "wrong";
}

function draftOf({ options, skill, agent, file }: Inputs, prompts: TriggerPrompts, texts: readonly string[]): Draft {
  const named = (label: string, list: string[]): Draft["cases"] =>
    list.map((text) => ({ name: scrub(`${label}: ${text}`) }));
  return {
    kind: "trigger",
    agent: agent.facts.name,
    settings: settingsOf({ ...options, model: agent.facts.model ?? undefined, prompts: file }),
    description: scrub(skill.description),
    digest: fingerprint(texts),
    cases: [...named("should fire", prompts.should_trigger), ...named("should not fire", prompts.should_not_trigger)],
  };
}

async function prepare(asked: TriggerOptions, staging: string, host: ExperimentHost): Promise<Inputs> {
  const options = { ...asked, maxTurns: asked.maxTurns ?? DEFAULT_MAX_TURNS };
  const { workspace, prompts } = options;
  if (options.skill === undefined) throw new HarnessError("name the skill to try, by its folder.");
  if (options.regenerate && (prompts !== undefined || options.resume)) {
    throw new HarnessError("--regenerate makes new prompts, so it can't go with --prompts or --resume. Leave one out.");
  }
  if (workspace !== undefined && !isFolder(workspace)) {
    throw new HarnessError(`--workspace: there is no folder ${workspace}.`);
  }
  const skill = findSkill(options.skill);
  refuseCopyInHome([skill.name], options);
  const rivals = findRivals(options.rivals ?? [], skill, host);
  const copies: string[] = [];
  let isFlagged = false;
  for (const [at, { folder }] of [skill, ...rivals].entries()) {
    if (refuseFlagged(`the skill ${displayPath(folder)}`, skillSecurityFlags(folder, options), options))
      isFlagged = true;
    const copy = await copySkill(folder, join(staging, `skill-${at}`));
    writeFiles(copy, { [SKILL_FILE]: readFileSync(join(folder, SKILL_FILE)) });
    copies.push(copy);
  }
  const file = prompts ?? join(options.root, "triggers", `${safeName(skill.name)}.yaml`);
  return { options, skill, rivals, copies, file, agent: await readyAgent(options, { runsTests: false, isFlagged }) };
}

/** A pack may hold the skill itself, and of two with one name only the first is installed. */
function findRivals(paths: readonly string[], skill: Skill, { warn }: ExperimentHost): Skill[] {
  const byName = new Map([[skill.name, skill]]);
  for (const path of paths) {
    const found = existsSync(path) ? findSkills(realDisk(), [{ folder: skillFolder(path) }], warn) : [];
    if (found.length === 0)
      throw new HarnessError(`--with: there is no skill in ${path}. Give a skill, or a folder of them.`);
    for (const { folder } of found) {
      const rival = catchHarnessError(() => readSkill(folder));
      if (isHarnessError(rival)) warn(`a rival is left out: ${rival.message}`);
      else if (!byName.has(rival.name)) byName.set(rival.name, rival);
    }
  }
  return [...byName.values()].slice(1);
}

/** `count` is the number of prompts. `cases` is empty while the prompts are still to be generated. */
function proposalOf(inputs: Inputs, prompts: string, count: number, cases: readonly PlannedCase[]): Proposal {
  const { options, skill, rivals, agent } = inputs;
  const { trials = 1, maxTurns = DEFAULT_MAX_TURNS } = options;
  const beside = rivals.length > 0 ? `, beside ${plural(rivals.length, "rival")}` : "";
  const rows: Proposal["rows"] = [
    ["Trying", `the skill ${skill.name} (${displayPath(skill.folder)})${beside}`],
    ["Prompts", prompts],
    [
      "Trials",
      `${plural(count, "prompt")} × ${trials} = ${count * trials}, of at most ${plural(maxTurns, "turn")} each${options.check ? ADDED_TRIALS : ""}`,
    ],
  ];
  const cautions = cautionsAbout(skill, agent.spec);
  return { rows, agent: agent.facts, trials: count * trials, cautions, ...costsOf(cases, options) };
}

/** Asks to approve both the generation and the trials. Resolves to the cost, or to undefined if the user declined. */
async function generateAndSave(inputs: Inputs, host: ExperimentHost): Promise<number | null | undefined> {
  const { options, skill, agent, file } = inputs;
  const { count = DEFAULT_COUNT } = options;
  const model = helperModel(options.promptModel, agent.adapter());
  const source = `${count} that should fire it and ${count} near misses, by ${model.name}`;
  if (!(await host.approve(proposalOf(inputs, source, 2 * count, [])))) return undefined;
  const { prompts, costUsd } = await generatePrompts(skill, count, model, options.signal);
  writeAtomic(file, scrub(formatPrompts(prompts, model.name)));
  host.say(`Saved the prompts in ${displayPath(file)} (cost: ${formatUsd(costUsd)}).`);
  return costUsd;
}

function casesOf(prompts: TriggerPrompts, { options, skill, copies, agent }: Inputs): SuiteDefinition<string>[] {
  const adapter = agent.adapter({ extraSkills: copies, skillsFrom: [], stopOnSkill: [skill.name] });
  const shared = {
    agent: adapter,
    repeats: options.trials ?? 1,
    workspace: options.workspace && resolve(options.workspace),
  };
  const cases = (list: string[]): { name: string; input: string }[] =>
    list.map((input, at) => ({ name: String(at + 1), input }));
  return [
    { ...shared, name: "should_trigger", expect: [skillUsed(skill.name)], cases: cases(prompts.should_trigger) },
    {
      ...shared,
      name: "should_not_trigger",
      expect: [skillNotUsed(skill.name)],
      cases: cases(prompts.should_not_trigger),
    },
  ];
}
