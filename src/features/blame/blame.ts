// Runs the trials that the search asks for, through the engine, and saves nothing in the project.
import { replacementOf } from "../../capture/mask-wildcards.js";
import type { Part } from "../../compare/parts/types.js";
import { type Baseline, fullName, lacks } from "../../core/baseline.js";
import { spentOn } from "../../core/run.js";
import { totalUsd } from "../../core/trace.js";
import type { TransportStep, TrialChannel } from "../../core/transport.js";
import { planSuites } from "../../engine/baselines/plan-suites.js";
import { type Host, type RunContext, withContext } from "../../engine/context.js";
import { onlyCase } from "../../engine/only-case.js";
import type { AnyRunOptions } from "../../engine/options.js";
import type { PlannedCase, TrialRequest } from "../../engine/planned-case.js";
import { run as runPlan } from "../../engine/run.js";
import { moreTrials } from "../../engine/schedules.js";
import { HarnessError } from "../../platform/errors.js";
import { asText } from "../../platform/json.js";
import { makeTempFolder } from "../../platform/process/temp-folder.js";
import { SECRET_REPLACEMENT } from "../../redact/spans.js";
import { type Ending, Experiment } from "./experiment.js";
import { locate } from "./locate.js";
import { addRecordingAtBase, isLocalService, whatStaysReal, whyNewToolStops } from "./recorded-world.js";
import type { Blame, Mix } from "./types.js";
import { putBackStep } from "./wire/put-back.js";

const DEFAULT_MIN_TRIALS = 5;
const SIGNED =
  "a request that AWS credentials have signed can't be changed. Set AWS_BEARER_TOKEN_BEDROCK to use a Bedrock API key.";

export interface BlameOptions extends AnyRunOptions, Host {
  pattern: string;
  /** The user has agreed to whatever stays real. */
  yes?: boolean;
  /** It throws unless the user agrees that these stay real. */
  ask(real: readonly string[]): Promise<void>;
  /** It is told of each mix once the search moves on from it. */
  onMix?(mix: Mix, parts: readonly Part[]): void;
}

/** The search stopped before the first byte went to this service on the user's machine. */
export type MetService = { service: string } & Pick<Blame, "trials" | "cost_usd">;

export function blame({ pattern, yes, ask, onMix, ...options }: BlameOptions): Promise<Blame | MetService> {
  return withContext({ ...options, cases: [pattern], replayOrLive: true }, async (context) => {
    const plan = await planSuites({ kind: "blame" }, context);
    const planned = onlyCase(plan.cases, pattern, "blame");
    const { run, suite } = planned;
    plan.run.cases = [run];
    await addRecordingAtBase(planned, plan.run, context.root);
    const baseline = comparableBaseline(planned);
    const real = whatStaysReal(planned, baseline);
    if (real.length > 0 && !yes) await ask(real);

    const replacements = (suite.mask ?? []).map(replacementOf);
    const experiment = new Experiment(run, baseline, replacements, options.repeats ?? DEFAULT_MIN_TRIALS);
    const state: { putBack?: Part[]; ending?: Ending; service?: string } = {};
    const report = (): void => {
      const mix = experiment.mixes.find(({ putBack }) => putBack === state.putBack);
      if (mix && !state.service) onMix?.(mix, [...experiment.edit.parts.values()]);
    };
    const more = (): TrialRequest[] => {
      const message = yes ? undefined : whyNewToolStops(planned, baseline);
      const step = message === undefined ? experiment.next() : ({ outcome: "stopped", message } as const);
      if ("outcome" in step) state.ending = step;
      if ("outcome" in step || step.putBack !== state.putBack) report();
      if ("outcome" in step) return [];
      state.putBack = step.putBack;
      // The first trial runs alone, so that little is paid for if it meets something to ask about.
      return moreTrials(planned, run.trials.length === 0 && !yes ? 1 : step.trials);
    };
    const wrapChannel: RunContext["wrapChannel"] = (channel, crash) => {
      const stop = (message: string): Error => {
        const error = new HarnessError(message, { stopsRun: true });
        crash(error);
        return error;
      };
      const ids = new Set(state.putBack?.map(({ id }) => id));
      const { edit } = experiment;
      const step = putBackStep({ edit, ids, volatile: baseline.trace.volatile ?? [], onSigned: () => stop(SIGNED) });
      return withSteps(channel, ids.size > 0 ? step : undefined, (connection, traits) => {
        if (yes || !planned.isRecorded || !isLocalService(connection)) return channel.connect(connection, traits);
        state.service ??= connection.url;
        return stop(`the connection to ${connection.url} would stay real.`);
      });
    };

    const scratch = makeTempFolder();
    const schedule = { first: more(), more };
    const { stopped, problems } = await runPlan(
      { run: plan.run, cases: [planned], schedule, canResume: false, keeps: () => false },
      { ...context, root: scratch.path, wrapChannel },
    ).finally(() => scratch.remove());
    const spent = { trials: run.trials.length, cost_usd: totalUsd(run.trials.map(spentOn)) };
    if (state.service) return { service: state.service, ...spent };

    const parts = await locate([...experiment.edit.parts.values()], context.root, plan.run.settings.base?.commit);
    const message = stopped?.cause === "interrupt" ? "Interrupted." : (stopped?.message ?? run.problem);
    // A problem outside the trials, such as a call that no trace holds, may have spoiled any of them.
    const ending: Ending = problems[0]
      ? { outcome: "stopped", message: problems[0] }
      : (state.ending ?? { outcome: "stopped", message });
    const { mixes, symptom, causes } = experiment;
    return {
      ...{ name: { suite_name: run.suite_name, case_name: run.case_name }, ...ending, ...spent, symptom, parts, mixes },
      causes: causes.map((cause) => parts.filter(({ id }) => cause.some((part) => part.id === id))),
      notes: maskedParts(parts, replacements),
      isInterrupted: stopped?.cause === "interrupt",
    };
  });
}

function comparableBaseline({ run, agent, recording, isRecorded }: PlannedCase): Baseline {
  const { baseline, problem } = run;
  const refuse = (why: string): never => {
    throw new HarnessError(`${fullName(run)}: ${why}`);
  };
  const instead = "Use 'agentprdiff bisect' to find the commit.";
  if (problem !== undefined) refuse(problem);
  if (!agent.replayable) refuse(`the requests of an agent of kind ${agent.kind} can't be changed. ${instead}`);
  if (!baseline)
    return refuse("it has no baseline, so there is nothing to put back. Record one where the case still passes.");
  const { llm_calls, http_calls } = baseline.trace;
  if (
    lacks(baseline, "llm_calls") ||
    lacks(baseline, "request_details") ||
    llm_calls.some((call) => !call.input_messages?.length)
  )
    refuse(`its baseline doesn't hold the model's whole requests. ${instead}`);
  if (isRecorded && (http_calls ?? recording?.http_calls) === undefined)
    refuse(`its outside requests were never recorded, so there is no world to run it against. ${instead}`);
  return baseline;
}

/** A channel keeps its state in private fields, so its methods must stay bound to it. */
function withSteps(
  channel: TrialChannel,
  step: TransportStep | undefined,
  connect: TrialChannel["connect"],
): TrialChannel {
  const send: TrialChannel["send"] = (request, upstream, traits) => {
    const next = (changed: typeof request): Promise<Response> => channel.send(changed, upstream, traits);
    return step && !traits?.isOfHook ? step(request, next) : next(request);
  };
  return new Proxy(channel, {
    get(target, key) {
      if (key === "send") return send;
      if (key === "connect") return connect;
      const value = Reflect.get(target, key);
      return typeof value === "function" ? value.bind(target) : value;
    },
  });
}

/** What a mask removed was never stored, so it can only come back if today's version of the part has it too. */
function maskedParts(parts: readonly Part[], replacements: readonly string[]): string[] {
  return parts.flatMap(({ label, before, after }) =>
    [SECRET_REPLACEMENT, ...replacements]
      .filter((mark) => mark && asText(before).includes(mark) && !asText(after).includes(mark))
      .map((mark) => `The baseline hides a value of ${label}, so it went back with ${mark} in its place.`),
  );
}
