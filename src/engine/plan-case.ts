import { dirname } from "node:path";
import { needsReading } from "../agents/replies/is-unread.js";
import type { AgentAdapter, AgentFunction } from "../core/agent.js";
import type { Assertion } from "../core/grader.js";
import type { CaseRun } from "../core/run.js";
import { toGrader } from "../graders/custom.js";
import { isSimulatedUser } from "../suites/validate.js";
import { allowancesOf } from "./allowances.js";
import { assertionId } from "./dated-assertions.js";
import { Digests } from "./digests.js";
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
  const digests = new Digests(suite.mask ?? [], options, assertionId);
  const graders = planGraders((suite.expect ?? []).concat(definition.expect ?? []), undefined, digests);
  scripted?.forEach((turn, at) => void graders.push(...planGraders(turn.expect ?? [], at, digests)));
  const allowsOutage = definition.allowOutage ?? suite.allowOutage ?? false;
  run.allowances = allowancesOf(suite, run.rules, graders, allowsOutage, digests);
  const { model, passEnv, passHome, keepWorkspaces, allowUnsandboxed } = options;
  let isSeen = agent.replayable;
  return {
    run,
    suite,
    suiteDir: defined.path ? dirname(defined.path) : process.cwd(),
    agent,
    inputs: scripted?.map((turn) => turn.input) ?? (user && definition.input === undefined ? [] : [definition.input]),
    isConversation: turns !== undefined,
    user,
    graders,
    digests,
    timeoutMs:
      definition.timeoutMs ?? suite.timeoutMs ?? options.timeoutMs ?? agent.defaultTimeoutMs ?? DEFAULT_TIMEOUT_MS,
    options: {
      workspace: definition.workspace ?? suite.workspace,
      setup: definition.setup ?? suite.setup,
      cacheSetup: definition.cacheSetup ?? suite.cacheSetup,
      services: definition.services ?? suite.services,
      skillsFrom: definition.skillsFrom ?? suite.skillsFrom,
    },
    settings: { model, passEnv, passHome, keepWorkspaces, allowUnsandboxed },
    get isRecorded() {
      // Whether the server of an `http()` agent is in this process may show only after `beforeAll`, or in its baseline.
      isSeen ||= agent.kind === "http" && (agent.replayable || this.run.baseline?.trace.http_calls !== undefined);
      return isSeen && suite.replay !== false;
    },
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
      async send(input, history) {
        const reply = await agent(input as never, { trace: recorder, trial, history, signal });
        // A stream does its work as it is read, so that happens within the trial.
        return needsReading(reply) ? (await import("../agents/replies/read.js")).readReply(reply, signal) : reply;
      },
    }),
  };
}

function planGraders(assertions: readonly Assertion[], turn: number | undefined, digests: Digests): PlannedGrader[] {
  const prefix = turn === undefined ? "" : `turn ${turn + 1}: `;
  return assertions
    .map(toGrader)
    .map((grader) => ({ id: digests.ofGrader(prefix, grader), name: prefix + grader.name, grader, turn }));
}
