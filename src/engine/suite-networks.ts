// The ways out for code that runs outside any trial: a suite file as it loads, `beforeAll` and `afterAll`.
import { failedConnectionsOf } from "../capture/clients/failed-connections.js";
import type { OutsideExchange } from "../capture/requests/exchange.js";
import { ReplayedLogins } from "../capture/requests/logins.js";
import { RequestMatcher } from "../capture/requests/matcher.js";
import { outageIn } from "../capture/requests/outage.js";
import type { OutsideOptions, RequestRules, SharedRequests } from "../capture/requests/outside-options.js";
import { OutsideRequests } from "../capture/requests/outside-requests.js";
import type { RecordedRequest } from "../capture/requests/recorded-request.js";
import { type SuiteRecording, suiteRules } from "../capture/requests/suite-recording.js";
import { notSent } from "../capture/requests/trial-requests.js";
import { watchTimers } from "../capture/tree/async-flow.js";
import type { StepLog } from "../capture/tree/step-log.js";
import { type Answer, TrialValues } from "../capture/volatile/trial-values.js";
import type { Mask } from "../core/mask.js";
import type { Trial } from "../core/run.js";
import type { Suite } from "../core/suite.js";
import type { Network, ReplayMode, RequestTraits } from "../core/transport.js";
import { maskPatterns } from "../redact/masks.js";
import { suiteFolder } from "../store/names.js";
import { CachedReads } from "./cached-reads.js";
import { scrub } from "./environment.js";
import { GatheredRequests } from "./gathered-requests.js";
import { BETWEEN_CASES, LateWork, servicePhase } from "./late-work.js";
import type { AnyRunOptions } from "./options.js";
import { type PlannedCase, whyUnrecorded } from "./planned-case.js";
import { RecordedReads } from "./recorded-reads.js";
import { type IsOwn, SavedSuiteRequests } from "./saved-suite-requests.js";

interface Surroundings {
  root: string;
  replay: ReplayMode;
  options: AnyRunOptions;
  /** The command only loads suites, as `accept` does, so it has no reason to repeat a write that their files make. */
  onlyLoads: boolean;
  credentials(): readonly string[];
  onProblem(problem: string): void;
}

/** What a run gathers for one suite. */
interface SuiteState {
  hooks: OutsideRequests;
  shared: SharedRequests;
  gathered: GatheredRequests;
}

const once = <Value>(make: () => Value): (() => Value) => {
  let made: Value | undefined;
  return () => (made ??= make());
};

export class SuiteNetworks {
  /** It takes the requests that come after their trial has ended, or whose owner is unknown. */
  readonly stray: OutsideRequests;
  /** This holds the suite of each trial whose agent is running. */
  readonly #runningAgents: Map<StepLog, Suite> = new Map();
  /** This says, for each file, which of its requests was the first not to be sent. */
  readonly missesOfFiles: Map<string, string> = new Map();
  readonly cachedReads: CachedReads;
  readonly #recordedReads: RecordedReads;
  readonly #run: Surroundings;
  readonly #logins = new ReplayedLogins();
  readonly #files = new Map<string, { outside: OutsideRequests; rules: RequestRules }>();
  readonly #suites = new Map<Suite, SuiteState>();
  readonly #strayRules: RequestRules = suiteRules();
  /** These are the masks of the suites that have loaded. */
  readonly #masks: Mask[] = [];
  /** The problems of a file wait here while it loads, since its masks are not known yet. */
  #waiting: string[] | undefined;
  readonly #saved: SavedSuiteRequests;
  readonly #late: LateWork;
  /** An agent of each of these has started. The value says whether its requests are seen. */
  readonly #started = new Map<Suite, boolean>();

  constructor(run: Surroundings) {
    this.#run = run;
    this.#recordedReads = new RecordedReads(run.root);
    this.cachedReads = new CachedReads(this.#recordedReads);
    // `record` replaces a file that it can't read, so only other commands report one.
    this.#saved = new SavedSuiteRequests(run.root, (problem) => run.options.isRecord || run.onProblem(problem));
    this.#late = new LateWork(
      run.replay,
      (options) => this.#open(this.#strayRules, () => false, options),
      (problem) => this.report(problem),
    );
    this.stray = this.#late.stray;
  }

  /** `runCases` says whether it ran to its end. `trials` holds the step logs of those that finished. */
  withLateWork(runCases: () => Promise<boolean>, trials: WeakSet<object>): Promise<void> {
    return this.#late.watch(runCases, trials, () => [
      ...[...this.#files.values()].map(({ outside }) => outside),
      ...[...this.#suites.values()].map(({ hooks }) => hooks),
    ]);
  }

  /** Returns the function to call when the agent is done. */
  agentStarts(trial: StepLog, { suite, agent }: PlannedCase): () => void {
    this.#started.set(suite, agent.replayable === true);
    this.#runningAgents.set(trial, suite);
    return () => void this.#runningAgents.delete(trial);
  }

  /** Returns what stands in for the tools' variables. Where requests may go out, no address is guessed. */
  recordedVariables(): Record<string, string> {
    return this.#saved.variables(this.#run.replay === "replay");
  }

  /** Names a write that a file made as it loaded, and that a live run answered from the recording. */
  sparedWrite(): string | undefined {
    const exchanges =
      this.#run.replay === "live" ? [...this.#files.values()].flatMap(({ outside }) => outside.exchanges) : [];
    const request = exchanges.find(({ replayed }) => replayed)?.request;
    return request && this.#mask(`${request.method} ${request.url}`);
  }

  /** `file` is as reports show it. `sparesWrites` says whether a live run can do without the file's recorded writes. */
  ofFile(file: string, sparesWrites?: () => Promise<boolean>): Network {
    watchTimers();
    const rules = suiteRules();
    const outside = this.#open(rules, (_, saved) => !saved || saved.file === file, {
      ...(this.#run.onlyLoads && { mode: "replay-or-live", allowsWrites: true, readsAfresh: true }),
      sparesWrite: sparesWrites && (async () => this.#waiting !== undefined && sparesWrites()),
      divert: this.#late.divert,
      onRequest: (exchange, traits) => this.#checkWrite(exchange, traits, undefined),
      onModelCall: (url) => this.#checkModelCall(url, undefined),
      onMiss: (miss) => {
        const problem = this.report(`${file}, outside any case: ${notSent(miss)}`);
        if (!this.missesOfFiles.has(file)) this.missesOfFiles.set(file, problem);
      },
    });
    this.#files.set(file, { outside, rules });
    this.#waiting = [];
    return outside;
  }

  /** Call this when a file has loaded, or has failed to. */
  fileEnded(): void {
    const waiting = this.#waiting ?? [];
    this.#waiting = undefined;
    for (const problem of waiting) this.report(problem);
  }

  /** A grader that runs again meets the requests that it made in the trial. A live run sends them anew. */
  ofRegrading(planned: PlannedCase, { recording }: Trial): Network | undefined {
    const { suite, isRecorded } = planned;
    if (this.#run.replay === "live" || (this.#run.replay !== "replay" && !isRecorded)) return undefined;
    return this.#open({ ...suiteRules(suite.mask), reads: suite.reads, network: suite.network }, () => false, {
      allowsWrites: planned.allowsWrites,
      recorded: (recording ?? planned.recording)?.http_calls as RecordedRequest[] | undefined,
      onMiss: (miss) => this.report(`suite '${suite.name}', in a grader: ${notSent(miss)}`),
    });
  }

  /** What a file started goes on after it has loaded, and then follows its suite's settings. */
  loaded(suite: Suite, file: string | undefined): void {
    this.#masks.push(...(suite.mask ?? []));
    const ofFile = this.#files.get(file ?? "")?.rules;
    for (const rules of ofFile ? [this.#strayRules, ofFile] : [this.#strayRules]) {
      const passThrough = [...(rules.network?.passThrough ?? []), ...(suite.network?.passThrough ?? [])];
      rules.network = { passThrough, stubs: { ...rules.network?.stubs, ...suite.network?.stubs } };
      rules.reads = [...(rules.reads ?? []), ...(suite.reads ?? [])];
    }
  }

  ofSuite(planned: PlannedCase): SuiteState {
    const { suite } = planned;
    const known = this.#suites.get(suite);
    if (known) return known;
    watchTimers();
    const rules = { ...suiteRules(suite.mask), reads: suite.reads, network: suite.network };
    // A renamed suite's recording lies under its old name until `record` has moved it.
    const own = [suite.name, planned.run.renamed_from?.suite_name ?? suite.name].map(suiteFolder);
    const isOwn = (folder: string): boolean => own.includes(folder);
    const ofOtherCases = once(() => new RequestMatcher(this.#recordedReads.answers(suite.name), rules));
    const shared = { ...this.#shared(rules, isOwn), ofOtherCases };
    const hooks = this.#open(rules, isOwn, {
      values: new TrialValues(suite.volatile),
      ...(!planned.isRecorded && this.#run.replay !== "replay" && { mode: "live" }),
      whyUnrecorded: whyUnrecorded(planned),
      earlierServers: this.#files.get(planned.run.file ?? "")?.outside.servers,
      ...(!planned.allowsWrites && { allowsWrites: false }),
      divert: this.#late.divert,
      onRequest: (exchange, traits) => this.#checkWrite(exchange, traits, suite),
      onModelCall: (url) => this.#checkModelCall(url, suite),
      onMiss: (miss) => this.report(`suite '${suite.name}', outside any case: ${notSent(miss)}`),
    });
    const state = { hooks, shared, gathered: new GatheredRequests(suite) };
    this.#suites.set(suite, state);
    return state;
  }

  /** Takes a trial's share of the suite's recording. */
  keep(planned: PlannedCase, requests: readonly RecordedRequest[], from: OutsideRequests): void {
    this.ofSuite(planned).gathered.keep(requests, from);
  }

  /** Lists what services answered while the suite was set up, since its cases use the ids that they made. */
  answersOf(planned: PlannedCase): Answer[] {
    return this.#outsidesOf(planned).flatMap(({ bindings }) => bindings.values.answers);
  }

  /** Says which service was down while the suite was set up, if one was. */
  outageOf(planned: PlannedCase): string | undefined {
    return outageIn(
      this.#outsidesOf(planned).flatMap(({ exchanges }) => exchanges),
      this.#outsidesOf(planned).flatMap(failedConnectionsOf),
      this.#mask,
    )?.message;
  }

  /** Returns a function that lists the origins which code of no case has sent requests to since now. */
  watchOutsideCases(planned: PlannedCase): () => string[] {
    const lists = [...this.#outsidesOf(planned), this.stray].map(
      ({ exchanges }) => [exchanges, exchanges.length] as const,
    );
    const since = () =>
      lists.flatMap(([exchanges, from]) => exchanges.slice(from)).filter(({ marks }) => !marks.shared);
    return () => since().map(({ request }) => request.url.replace(/(?<=\/\/[^/?]*)[/?].*/s, ""));
  }

  /** Says why the suite's own requests could not be replayed. */
  obstaclesOf(planned: PlannedCase): string[] {
    const listed = planned.suite.network?.passThrough ?? [];
    return this.#outsidesOf(planned).flatMap((outside) => outside.obstacles.list(this.#mask, listed));
  }

  /** Makes the recording of a case's suite from this run. There is none if the suite needs none. */
  recordingOf(planned: PlannedCase): SuiteRecording | undefined {
    const { hooks, gathered } = this.ofSuite(planned);
    const ofFile = this.#files.get(planned.run.file ?? "")?.outside;
    return gathered.toRecording(planned.run.file, { ofFile, hooks }, this.#run.credentials());
  }

  /** What a file started may work for any suite. */
  #checkWrite(exchange: OutsideExchange, traits: RequestTraits, suite: Suite | undefined): void {
    const started = [...this.#started].filter(([one]) => suite === undefined || one === suite);
    const agents = { areSeen: started.some(([, areSeen]) => areSeen), logs: [...this.#runningAgents.keys()] };
    if (started.length > 0) this.#late.checkOutsideCases(exchange, traits, agents);
  }

  /** A worker that a file or a hook started may call the model for a case, where none of its graders would see that. */
  #checkModelCall(url: string, suite: Suite | undefined): void {
    const phase = servicePhase();
    if (phase === "idle") this.report(`the model at ${url} was called ${BETWEEN_CASES}`);
    if (phase) return;
    if (![...this.#runningAgents.values()].some((running) => suite === undefined || running === suite)) return;
    this.report(
      `the model at ${url} was called outside any case while cases were running, so no trace holds the call. ` +
        "If a shared batcher or queue made it, create that inside the agent. If it is set-up, await it.",
    );
  }

  #outsidesOf(planned: PlannedCase): OutsideRequests[] {
    const ofFile = this.#files.get(planned.run.file ?? "")?.outside;
    return [...(ofFile ? [ofFile] : []), this.ofSuite(planned).hooks];
  }

  #open(
    rules: RequestRules,
    isOwn: IsOwn,
    more: Partial<OutsideOptions> & Pick<OutsideOptions, "onMiss">,
  ): OutsideRequests {
    const { replay: mode, options } = this.#run;
    const mayBeFirst = mode === "replay-or-live" && options.isRecord === true && rules !== this.#strayRules;
    const allowsWrites = more.allowsWrites ?? (options.allowWrites || (mayBeFirst && this.#saved.isFirstRecord(isOwn)));
    return new OutsideRequests({
      mode,
      allowsWrites,
      rules,
      recorded: undefined,
      shared: this.#shared(rules, isOwn),
      ...more,
    });
  }

  #shared(rules: RequestRules, isOwn: IsOwn): SharedRequests {
    return { ofSuite: once(() => new RequestMatcher(this.#saved.requests(isOwn), rules)), logins: this.#logins };
  }

  readonly #mask = (text: string): string => maskPatterns(scrub(text), this.#masks);

  /** Reports an error that belongs to no case, and returns it masked. */
  report(problem: string): string {
    if (this.#waiting) this.#waiting.push(problem);
    else this.#run.onProblem(this.#mask(problem));
    return this.#mask(problem);
  }
}
