import { dirname } from "node:path";
import type { AgentAdapter, AgentFunction } from "../core/agent.js";
import type { Assertion } from "../core/grader.js";
import type { CaseRun } from "../core/run.js";
import { toGrader } from "../graders/custom.js";
import { withLf } from "../platform/text.js";
import { isSimulatedUser } from "../suites/validate.js";
import { allowancesOf } from "./allowances.js";
import { assertionId } from "./dated-assertions.js";
import type { AnyRunOptions } from "./options.js";
import type { PlannedCase, PlannedGrader } from "./planned-case.js";
import type { DefinedCase } from "./select.js";

const DEFAULT_TIMEOUT_MS = 5 * 60_000;

/** Resolves a case's options from the case, then its suite, then the command line. For `repeats`, `-n` comes first. */
export function planCase(defined: DefinedCase, options: AnyRunOptions): PlannedCase {
  const { suite, definition, suite_name, case_name, file } = defined;
  const agent = toAdapter(suite.agent);
  const { turns } = definition;
  const user = isSimulatedUser(turns) ? turns : undefined;
  const scripted = isSimulatedUser(turns) ? undefined : turns;
  // If a case sets either maxFailures or minPassRate, its suite's values for both are ignored.
  const ruled = definition.maxFailures !== undefined || definition.minPassRate !== undefined ? definition : suite;
  const run: CaseRun = {
    suite_name,
    case_name,
    file,
    position: 0,
    rules: {
      repeats: options.repeats ?? definition.repeats ?? suite.repeats ?? 1,
      max_failures: ruled.maxFailures,
      min_pass_rate: ruled.minPassRate,
      allow_known_failures: (definition.allowKnownFailures ?? suite.allowKnownFailures) || undefined,
    },
    ignore: suite.ignore ?? [],
    baseline: undefined,
    trials: [],
  };
  const graders = planGraders((suite.expect ?? []).concat(definition.expect ?? []), undefined);
  scripted?.forEach((turn, at) => void graders.push(...planGraders(turn.expect ?? [], at)));
  const allowsOutage = definition.allowOutage ?? suite.allowOutage ?? false;
  run.allowances = allowancesOf(suite, run.rules, graders, allowsOutage);
  const { model, passEnv, passHome, keepWorkspaces, allowUnsandboxed } = options;
  return {
    run,
    suite,
    suiteDir: defined.path ? dirname(defined.path) : process.cwd(),
    agent,
    inputs: scripted?.map((turn) => turn.input) ?? (user && definition.input === undefined ? [] : [definition.input]),
    isConversation: turns !== undefined,
    user,
    graders,
    timeoutMs:
      definition.timeoutMs ?? suite.timeoutMs ?? options.timeoutMs ?? agent.defaultTimeoutMs ?? DEFAULT_TIMEOUT_MS,
    options: {
      workspace: definition.workspace ?? suite.workspace,
      setup: definition.setup ?? suite.setup,
      skillsFrom: definition.skillsFrom ?? suite.skillsFrom,
    },
    settings: { model, passEnv, passHome, keepWorkspaces, allowUnsandboxed },
    isRecorded: agent.replayable && suite.replay !== false,
    recording: undefined,
    allowsWrites: options.allowWrites === true,
    allowsOutage,
  };
}

function toAdapter(agent: AgentFunction | AgentAdapter): AgentAdapter {
  if (typeof agent !== "function") return agent;
  return {
    kind: "function",
    replayable: true,
    open: ({ recorder, trial, signal }) => ({
      send: (input, history) => agent(input as never, { trace: recorder, trial, history, signal }),
    }),
  };
}

/** Ids are hashed, since an assertion's arguments may hold what a mask removes. */
function planGraders(assertions: readonly Assertion[], turn: number | undefined): PlannedGrader[] {
  const prefix = turn === undefined ? "" : `turn ${turn + 1}: `;
  const seen = new Map<string, number>();
  return assertions.map(toGrader).map((grader) => {
    const id = assertionId(prefix + withLf(grader.signature ?? grader.name));
    const occurrence = (seen.get(id) ?? 0) + 1;
    seen.set(id, occurrence);
    return { id: occurrence === 1 ? id : `${id}#${occurrence}`, name: prefix + grader.name, grader, turn };
  });
}
