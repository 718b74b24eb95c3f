import { posix } from "node:path";
import type { CodingRecord, CodingTurn, LlmCall, ToolCall } from "../../core/trace.js";
import { byInputName } from "../../core/tracked-inputs.js";
import type { Scratch } from "../sandbox/scratch.js";
import { loadedGroups } from "./inputs/loaded.js";
import { type Replacements, stablePaths } from "./normalise.js";
import type { InstalledSkill } from "./skills.js";
import { skillsLoadedBy, skillsUsed } from "./streams/skills-used.js";
import type { TrialPlan } from "./trial-plan.js";
import type { TrialSetup } from "./trial-setup.js";
import type { TurnOutput } from "./turn-output.js";
import { withUnreported } from "./unreported-calls.js";

/** A shorter session id could be an ordinary word, and is not replaced. */
const SHORTEST_SESSION_ID = 16;

export type ChangedFiles = Pick<CodingTurn, "changes" | "ignored_changes">;

/** Copies what an agent does into the trial's recorder, and reports its progress. */
export class CodingTraceBuilder {
  readonly stable: Replacements;
  /** The agent has run since the workspace's changes were last read. */
  hasStaleChanges = false;
  readonly #plan: TrialPlan;
  readonly #skills: readonly InstalledSkill[];
  readonly #coding: CodingRecord;
  /** These are the calls of the turns that are over. */
  readonly #llmCalls: LlmCall[] = [];
  readonly #toolCalls: ToolCall[] = [];
  /** In the turn that is under way, the agent has reported these calls, and our proxy has seen those. */
  #reported: readonly LlmCall[] = [];
  #proxied: LlmCall[] = [];
  readonly #prompts: string[] = [];
  readonly #turns: CodingTurn[] = [];
  #lastSeen = "";

  constructor(plan: TrialPlan, scratch: Scratch, { skills, madeBySetup }: TrialSetup) {
    this.#plan = plan;
    this.#skills = skills;
    this.stable = stablePaths(scratch);
    this.#coding = {
      agent: plan.spec.name,
      agent_version: plan.installation.version,
      model: plan.options.model ?? "",
      skills_installed: skills.map(({ name, sha256 }) => ({ name, sha256 })),
      skills_used: [],
      changes: [],
      ...(plan.inputs && {
        options: plan.inputs.options,
        inputs: [...plan.inputs.inputs, ...madeBySetup].sort(byInputName),
        inputs_loaded: [],
      }),
    };
    plan.context.recorder.coding = this.#coding;
  }

  /** Call this after each event. Model calls reach the recorder at once, since budgets depend on them. */
  update(turn: TurnOutput): void {
    const { llmCalls, toolCalls, running, hasOnlyTotals } = turn.calls;
    const last = llmCalls.at(-1);
    const counts = [llmCalls.length, toolCalls.length, running.size, last?.prompt_tokens, last?.completion_tokens];
    const seen = `${hasOnlyTotals} ${counts}`;
    if (!last || seen === this.#lastSeen) return;
    this.#lastSeen = seen;
    this.#showModelCalls(llmCalls);

    const { onTurn, stopOnSkill } = this.#plan.options;
    // A stream with totals only is ahead of the log that has the calls.
    if (hasOnlyTotals && !turn.stream.finished) return;
    onTurn?.({ trial: this.#plan.context.trial, turns: this.#llmCalls.length + llmCalls.length });
    if (stopOnSkill && this.#hasLoaded(turn, stopOnSkill)) turn.stop("asked");
  }

  /** Takes a call that passed our proxy, which the agent may never report. */
  addProxied(call: LlmCall): void {
    this.#proxied.push(call);
    this.#showModelCalls(this.#reported);
  }

  /** Call this when the agent's process has ended, however it ended. */
  endTurn(turn: TurnOutput, prompt: string): void {
    const { recorder } = this.#plan.context;
    const { session = "" } = turn.stream;
    if (session.length >= SHORTEST_SESSION_ID) this.stable.add(session, "<session>");
    const { llmCalls, toolCalls } = this.#newCalls(turn);
    this.#llmCalls.push(...this.#showModelCalls(llmCalls));
    [this.#reported, this.#proxied] = [[], []];
    this.#toolCalls.push(...toolCalls);
    for (const call of toolCalls) Object.assign(recorder.startToolCall(call.name, call.arguments), call);

    this.#coding.model = turn.calls.model || this.#coding.model;
    this.#prompts.push(prompt);
    const gaps = {
      ...(turn.isIncomplete && { incomplete: true as const }),
      ...(turn.unseenCalls && { unseen_calls: turn.unseenCalls }),
    };
    const skills = this.#named([...this.#invokedSkills(prompt), ...skillsUsed(toolCalls)]);
    this.#turns.push({ skills_used: skills, changes: [], ...gaps });
    Object.assign(this.#coding, gaps, { skills_used: [...new Set([...this.#coding.skills_used, ...skills])] });
    if (this.#turns.length > 1) this.#coding.turns = this.#turns;
    this.#lastSeen = "";
    this.hasStaleChanges = true;
  }

  setChanges(all: ChangedFiles, ofLastTurn: ChangedFiles): void {
    const stable = ({ changes, ignored_changes: ignored }: ChangedFiles): ChangedFiles => ({
      changes: this.stable.value(changes),
      ignored_changes: ignored && this.stable.value(ignored),
    });
    Object.assign(this.#coding, stable(all));
    Object.assign(this.#turns.at(-1) ?? {}, stable(ofLastTurn));
    this.hasStaleChanges = false;
    if (this.#coding.inputs) this.#coding.inputs_loaded = loadedGroups(this.#coding, this.#toolCalls, this.#prompts);
  }

  /** The agent puts a skill that a prompt invokes, as `/deploy` does, before the model itself. */
  #invokedSkills(prompt: string): string[] {
    const { skillInvocation } = this.#plan.spec;
    const words = skillInvocation ? [...prompt.matchAll(skillInvocation)] : [];
    const ofPlugins = (this.#coding.inputs ?? []).flatMap(({ kind, path }) =>
      kind === "description" ? posix.basename(posix.dirname(path)) : [],
    );
    const known = [...this.#skills.flatMap(({ name, folder }) => [name, folder]), ...ofPlugins];
    return words.flatMap(([, word = ""]) => (known.includes(word.replace(/^.*:/, "")) ? word : []));
  }

  #showModelCalls(reported: readonly LlmCall[]): LlmCall[] {
    this.#reported = reported;
    const calls = withUnreported(reported, this.#proxied);
    this.#plan.context.recorder.llmCalls.splice(this.#llmCalls.length, Number.POSITIVE_INFINITY, ...calls);
    return calls;
  }

  #newCalls({ calls }: TurnOutput): { llmCalls: LlmCall[]; toolCalls: ToolCall[] } {
    const before = this.#llmCalls.length;
    const toolCalls = calls.toolCalls.map((call) => ({ ...call, llm_call: before + (call.llm_call ?? 0) }));
    return this.stable.value({ llmCalls: calls.llmCalls, toolCalls });
  }

  /** This waits for the token counts of the call that asked for the skill, so that the trial's cost is known. */
  #hasLoaded({ calls, stream }: TurnOutput, wanted: true | readonly string[]): boolean {
    if (stream.finished || (calls.llmCalls.at(-1)?.prompt_tokens === null && calls.stepsDone < calls.llmCalls.length)) {
      return false;
    }
    const loaded = this.#named(calls.toolCalls.flatMap(skillsLoadedBy));
    return loaded.some((name) => wanted === true || wanted.includes(name));
  }

  #named(used: readonly string[]): string[] {
    return [...new Set(used.map((word) => this.#skills.find(({ folder }) => folder === word)?.name ?? word))];
  }
}
