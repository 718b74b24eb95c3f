// A coding agent can't be replayed call by call. So if nothing that steers it was edited, its stored trial is graded again.
import { changedSteering } from "../../compare/steering.js";
import type { AgentSession, TrialContext } from "../../core/agent.js";
import type { Baseline } from "../../core/baseline.js";
import type { Grade } from "../../core/grader.js";
import type { Masking } from "../../core/mask.js";
import type { Trial } from "../../core/run.js";
import { buildTrace, type Trace, type TrackedInput } from "../../core/trace.js";
import { byInputName, withReachingInputs } from "../../core/tracked-inputs.js";
import type { ReplayReport } from "../../core/transport.js";
import { HarnessError, messageOf } from "../../platform/errors.js";
import { asText, toJsonValue } from "../../platform/json.js";
import { DEFAULT_REPLACEMENT } from "../../redact/masks.js";
import { SECRET_REPLACEMENT } from "../../redact/secrets.js";
import type { PlannedCase, PlannedGrader } from "../planned-case.js";
import { hiddenAsStored } from "./hidden-as-stored.js";
import { gradeTrial } from "./trial-grades.js";
import { resultOf, type TrialParts } from "./trial-result.js";

type Miss = NonNullable<ReplayReport["miss"]>;

const NO_WORKSPACE = "the workspace could not be made as the agent left it";

export class Recheck {
  /** Under `replay-or-live`, this says that the agent must run after all. */
  needsAgent = false;
  readonly #parts: TrialParts;
  readonly #stored: Baseline | undefined;
  /** What would steer the agent today, in a trace with no calls. */
  #today: Masking;
  #miss: Miss | undefined;
  /** Why the recorded changes could not be made in today's workspace. */
  #obstacle: string | undefined;

  constructor(parts: TrialParts) {
    const { run, inputs } = parts.planned;
    this.#parts = parts;
    this.#stored = run.baseline_stamp === undefined ? undefined : (run.replayed_baseline ?? run.baseline);
    const { suite_name, case_name } = run;
    this.#today = parts.masking(buildTrace({ suite_name, case_name, input: toJsonValue(inputs[0]) }));
  }

  /** It takes the place of the agent's run, under the same time limit. */
  run(context: TrialContext): Promise<void> {
    return this.#parts.agent.run({ open: () => this.#open(context), converse: async () => {}, onReturn() {} });
  }

  async result(): Promise<{ trial: Trial; masking: Masking }> {
    const { agent, findings, context } = this.#parts;
    if (agent.ending)
      findings.fault ??= { message: `the workspace could not be prepared: ${messageOf(agent.ending.error)}` };
    const [stored, mayGoLive] = [this.#stored, this.#parts.mode === "replay-or-live"];
    if (stored && !this.#miss && !findings.fault && !context.signal.aborted) {
      const masking = this.#parts.masking(stored.trace);
      const grades = await this.#grade(stored, masking);
      const { llm_calls, total_cost_usd } = stored.trace;
      const replay = { replayed_calls: Math.max(1, llm_calls.length), live_calls: 0, saved_usd: total_cost_usd };
      // The agent might do better on today's workspace than its old patch, so `record` doesn't store that failure.
      const isOutdated =
        context.options.isRecord === true && failingOnPatch(this.#parts.planned, stored, grades).length > 0;
      this.needsAgent = mayGoLive && isOutdated;
      if (!this.#miss) return { trial: { ...resultOf(this.#parts, masking, grades), replay }, masking };
    }
    this.needsAgent = mayGoLive && this.#miss !== undefined;
    const masking = this.#today;
    const miss = this.#miss && (masking.json(this.#miss) as Miss);
    const replay = { replayed_calls: 0, live_calls: 0, saved_usd: 0, miss };
    return { trial: { ...resultOf(this.#parts, masking, []), replay }, masking };
  }

  async #open(context: TrialContext): Promise<AgentSession> {
    const { planned, values } = this.#parts;
    const [stored, agent] = [this.#stored, planned.agent.withoutAgent];
    const coding = stored?.trace.coding;
    if (!stored || !agent || !coding?.inputs) {
      const summary = stored ? "its baseline doesn't say what steered the agent" : "there is no recording";
      this.#miss = { summary, recorded: "", requested: "" };
      return { send() {} };
    }
    const { inputs = [], ...rest } = await agent.inputs(context);
    const compare = (madeBySetup: readonly TrackedInput[]): void => {
      const today = { ...coding, ...rest, inputs: [...inputs, ...madeBySetup].sort(byInputName), inputs_loaded: [] };
      const trace = { ...this.#today.trace, ...conversationOf(planned, stored.trace) };
      const masking = this.#parts.masking({ ...trace, coding: withReachingInputs(today, [stored.trace]) });
      this.#today = { ...masking, trace: hiddenAsStored(masking.trace, stored.trace) };
      values.describe(this.#today, stored.trace);
      this.#miss = changedSteering(stored.trace, this.#today.trace, planned.run.ignore);
    };
    // What setup makes is known only once it has run, which it never does with `replay: false`.
    const mayHaveSetup = Boolean(planned.options.setup) || planned.suite.replay === false;
    compare(mayHaveSetup ? coding.inputs.filter((input) => input.by_setup) : []);
    if (this.#miss || !(planned.graders.some(usesWorkspace) || planned.options.setup)) return { send() {} };

    const { session, obstacle, madeBySetup } = await agent.open(context, coding.changes);
    if (planned.options.setup) compare(madeBySetup);
    const added = coding.changes.flatMap(({ patch }) => patch.match(/^\+.*/gm) ?? []).join("\n");
    this.#obstacle = obstacle ?? (isMasked(added, planned) ? "a part of the recorded patch is hidden" : undefined);
    return session;
  }

  async #grade(stored: Baseline, masking: Masking): Promise<Grade[]> {
    const { planned, context, agent, ledger, findings, scope } = this.#parts;
    const refuse = (): never => {
      throw new HarnessError(NO_WORKSPACE);
    };
    const lacking = Object.defineProperty({ path: "", run: refuse }, "path", { get: refuse });
    ledger.mask = masking.text;
    const grading = {
      trace: stored.trace,
      masking,
      replayed: true,
      judging: ledger,
      sight: context.sight,
      signal: context.signal,
      log: scope.log,
      network: scope.network,
      workspace: this.#obstacle ? lacking : agent.session?.workspace,
      onFatal: (fatal: HarnessError) => void (findings.stopCause ??= fatal.message),
    };
    const grades = await gradeTrial(planned, grading, false);
    findings.notes.push(
      `The agent itself (${stored.trace.coding?.agent}) did not run for the cases that no edit reached. Today's assertions were checked on their recorded traces.`,
    );
    return grades.map((grade, at) => {
      const { passed = null, needs_agent } = stored.verdicts.find(({ id }) => id === grade.id) ?? {};
      const { custom, needs, relative } = planned.graders[at]?.grader ?? {};
      const isUnchecked = grade.status === "error" && grade.reason === NO_WORKSPACE;
      if (isUnchecked && passed === null)
        this.#miss ??= {
          summary: `${this.#obstacle}, and ${grade.name} has no recorded verdict`,
          recorded: "",
          requested: "",
        };
      // A test for a leak would pass on a trace from which the leak was removed.
      const mayHaveLeaked = passed === false && grade.status === "pass" && !custom && !needs && !relative;
      const why =
        (isUnchecked && this.#obstacle) ||
        (needs_agent && grade.status === "fail" && "it needs more of the agent's work than its patch holds") ||
        (mayHaveLeaked && isMasked(asText(stored.trace), planned) && "a part of the recorded trace is hidden");
      if (!why || passed === null) return grade;
      findings.notes.push(`${scope.name}: the recorded verdict of ${grade.name} stands, since ${why}.`);
      return { ...grade, status: passed ? "pass" : "fail", reason: `as recorded, since ${why}` };
    });
  }
}

export function usesWorkspace({ grader }: PlannedGrader): boolean {
  return grader.needs === "workspace" || grader.custom === true;
}

/** The ids of the assertions that fail on a workspace with the recorded patch, and that the agent is not known to fail. */
export function failingOnPatch({ graders }: PlannedCase, { verdicts }: Baseline, grades: readonly Grade[]): string[] {
  const failing = graders.filter((one, at) => usesWorkspace(one) && grades[at]?.status === "fail");
  return failing.flatMap(({ id }) => (verdicts.some((one) => one.id === id && one.passed === false) ? [] : id));
}

function isMasked(text: string, { suite }: PlannedCase): boolean {
  const ofMasks = (suite.mask ?? []).map(({ replacement = DEFAULT_REPLACEMENT }) => replacement);
  return [SECRET_REPLACEMENT, ...ofMasks].some((replacement) => replacement !== "" && text.includes(replacement));
}

/** What the case says to its agent today. The recorded words of a simulated user count as today's. */
function conversationOf({ inputs, user, isConversation }: PlannedCase, stored: Trace): Partial<Trace> {
  const recorded = user ? (stored.turns ?? []).slice(inputs.length).map(({ input }) => input) : [];
  const said = [...inputs.map((input) => toJsonValue(input)), ...recorded];
  const turns = said.map((input) => ({ input, output: null, llm_calls: 0, tool_calls: 0 }));
  return { input: said[0] ?? null, ...(isConversation && { turns }), ...(user && { simulated_user: user.signature }) };
}
