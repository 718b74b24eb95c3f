import { join } from "node:path";
import { secretsInUrl } from "../../capture/credentials.js";
import { type AgentSession, sandboxNote, type Workspace } from "../../core/agent.js";
import { HarnessError } from "../../platform/errors.js";
import { asText, toJsonValue } from "../../platform/json.js";
import { MIN_SECRET_LENGTH } from "../../redact/secrets.js";
import { makeScratch, type Scratch } from "../sandbox/scratch.js";
import type { WatchedWorkspace } from "../sandbox/workspace.js";
import { accessOf, networkOf } from "./access.js";
import { checkAgentOptions, resolvedOptions } from "./check-options.js";
import { readInputs } from "./inputs/read.js";
import { installationOf } from "./installation.js";
import { type ModelLink, openModelLink } from "./model-link.js";
import { addServices } from "./normalise.js";
import type { InternalOptions } from "./options.js";
import { followLogs } from "./session-log.js";
import type { AgentSpec } from "./spec.js";
import { eventSplitter } from "./streams/events.js";
import { type ChangedFiles, CodingTraceBuilder } from "./trace-builder.js";
import type { TrialPlan } from "./trial-plan.js";
import { runInWorkspace, setUpTrial, type TrialSetup } from "./trial-setup.js";
import { TurnOutput } from "./turn-output.js";
import { workspaceSecrets } from "./workspace-secrets.js";

const LOG_POLL_MS = 100;

/** `fixed` holds our own choices, which need no check and win over the user's. */
export async function openSession(
  spec: AgentSpec,
  given: InternalOptions,
  context: TrialPlan["context"],
  fixed: InternalOptions = {},
): Promise<AgentSession> {
  const { settings, recorder, signal } = context;
  const options = { ...resolvedOptions(spec, given, settings), ...fixed };
  checkAgentOptions(spec, { ...given, model: options.model });
  const access = accessOf(spec, options);
  for (const secret of [access.key?.value ?? "", ...(access.baseUrl ? secretsInUrl(access.baseUrl) : [])]) {
    if (secret.length >= MIN_SECRET_LENGTH) recorder.secrets.add(secret);
  }

  const needs = {
    command: options.executable ?? spec.command,
    npm: spec.npm,
    hostPrograms: options.hostPrograms ?? [],
    network: networkOf(options),
    baseDir: context.suiteDir,
  };
  // Other trials may be waiting for the same image, so an abort only stops this one's wait.
  const finding = installationOf(spec, options.sandbox, needs, settings.allowUnsandboxed ?? false);
  const installation = await new Promise<Awaited<typeof finding>>((resolve, reject) => {
    const giveUp = (): void =>
      reject(new HarnessError(`the trial timed out before a sandbox for ${spec.title} was ready.`));
    finding.then(resolve, reject).finally(() => signal.removeEventListener("abort", giveUp));
    if (signal.aborted) giveUp();
    signal.addEventListener("abort", giveUp);
  });
  const reasons = installation.passedOver.map((reason) => ` Not used: ${reason.split("\n")[0]}`);
  const where = sandboxNote({ title: spec.title, version: installation.version, sandbox: installation.sandbox.name });
  context.note(where + reasons.join(""));

  const inputs = options.tracksInputs ? await readInputs(spec, options, context) : undefined;
  const plan = { spec, options, access, installation, inputs, context };
  const scratch = makeScratch();
  const link = openModelLink(plan);
  try {
    return new CodingSession(plan, scratch, link, await setUpTrial(plan, scratch, link));
  } catch (error) {
    link.close();
    removeScratch(scratch, context);
    throw error;
  }
}

export function removeScratch(scratch: Scratch, context: TrialPlan["context"]): void {
  const { keepWorkspaces: keepWorkspace } = context.settings;
  if (keepWorkspace) context.note(`Kept the workspace ${scratch.folders.workspace}`);
  scratch.remove({ keepWorkspace });
}

class CodingSession implements AgentSession {
  readonly workspace: Workspace;
  readonly #plan: TrialPlan;
  readonly #scratch: Scratch;
  readonly #link: ModelLink;
  readonly #prepared: TrialSetup;
  readonly #trace: CodingTraceBuilder;
  readonly #readLogs: () => void;
  readonly #closing = new AbortController();
  readonly #running = new Set<Promise<unknown>>();
  #turn: TurnOutput | undefined;
  /** From the second turn on, this watches the files since the turn began. */
  #turnWatch: WatchedWorkspace | undefined;

  constructor(plan: TrialPlan, scratch: Scratch, link: ModelLink, prepared: TrialSetup) {
    this.#plan = plan;
    this.#scratch = scratch;
    this.#link = link;
    this.#prepared = prepared;
    this.#trace = new CodingTraceBuilder(plan, scratch, prepared);
    link.onCall = (call) => this.#trace.addProxied(call);
    this.#trace.stable.add(link.access.baseUrl ?? link.access.vendorUrl ?? "", "http://model");
    addServices(this.#trace.stable, prepared.services);
    this.#readLogs = this.#followLogs();
    this.#noteSecrets();
    this.workspace = {
      path: scratch.folders.workspace,
      run: async (command, { timeoutMs } = {}) => {
        const argv = plan.installation.sandbox.shell(command);
        const result = await this.#track(runInWorkspace(prepared, argv, { timeoutMs, signal: this.#closing.signal }));
        return this.#trace.stable.value(result);
      },
    };
  }

  send(input: unknown): Promise<string> {
    return this.#track(this.#run(asText(toJsonValue(input))));
  }

  async finish(): Promise<void> {
    const wasCutOff = this.#running.size > 0;
    await Promise.allSettled(this.#running);
    this.#noteSecrets();
    if (wasCutOff || this.#trace.hasStaleChanges) await this.#readChanges();
    const { services } = this.#prepared;
    for (const text of services?.logs() ?? []) this.#plan.context.log(this.#trace.stable.text(text));
    await services?.check();
    const { finished, retrying } = this.#turn?.stream ?? {};
    if (this.#plan.context.signal.aborted && !finished && retrying?.cause === "model") {
      throw new HarnessError(`${this.#plan.spec.title} got no answer from its model: ${retrying.message}`);
    }
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.allSettled(this.#running);
    this.#link.close();
    await this.#prepared.services?.stop();
    removeScratch(this.#scratch, this.#plan.context);
  }

  async #readChanges(): Promise<void> {
    const read = async (watch: WatchedWorkspace): Promise<ChangedFiles> => {
      const [changes, ignored] = [await watch.changes(), await watch.ignoredChanges()];
      return { changes, ignored_changes: ignored.length > 0 ? ignored : undefined };
    };
    const all = await read(this.#prepared);
    this.#trace.setChanges(all, this.#turnWatch ? await read(this.#turnWatch) : all);
  }

  #noteSecrets(): void {
    for (const secret of workspaceSecrets(this.#scratch.folders.workspace))
      this.#plan.context.recorder.secrets.add(secret);
  }

  #track<Result>(work: Promise<Result>): Promise<Result> {
    this.#running.add(work);
    return work.finally(() => this.#running.delete(work));
  }

  async #run(prompt: string): Promise<string> {
    const { spec, options, access, installation, context } = this.#plan;
    const { instance, launch, env, ports } = this.#prepared;
    const argv = [
      installation.sandbox.command,
      ...launch.args,
      ...(options.args ?? []),
      ...(this.#turn ? launch.resumeArgs : []),
    ];
    if (this.#turn) {
      // A secret that this turn removes would still stand in the diff of the turn that wrote it.
      this.#noteSecrets();
      this.#turnWatch = await this.#prepared.watchFromNow();
    }
    const turn = new TurnOutput(spec, prompt, options.model, options.maxTurns);
    turn.stream.sessionCost = this.#turn?.stream.sessionCost ?? 0;
    this.#turn = turn;
    const feed = eventSplitter(
      (event) => {
        this.#readLogs();
        turn.read(event);
        this.#trace.update(turn);
      },
      () => turn.noteDamage(),
    );
    const watching = new AbortController();
    const poll = (): void => {
      try {
        this.#readLogs();
      } catch (error) {
        watching.abort(error);
      }
    };
    const polling = spec.log && setInterval(poll, LOG_POLL_MS);
    try {
      const result = await instance.run(argv, {
        input: prompt,
        env: agentVariables(launch.env, env, this.#link.access),
        ports,
        signal: AbortSignal.any([
          context.signal,
          turn.signal,
          watching.signal,
          this.#link.signal,
          this.#closing.signal,
        ]),
        onStdout: feed,
        maxOutputBytes: 1_000_000,
      });
      feed("\n");
      this.#readLogs();
      if (result.stderr.trim() !== "") context.log(this.#trace.stable.text(result.stderr));
      for (const { signal } of [context, watching, this.#link]) signal.throwIfAborted();
      const credential = access.key ? (options.apiKeyEnv ?? access.key.variable) : "its login";
      const error = turn.errorOf(result, credential);
      if (error) throw Object.assign(error, { message: this.#trace.stable.text(error.message) });
      if (turn.isIncomplete) context.note(`${spec.title} ended with no result, so a trace is marked incomplete.`);
    } finally {
      clearInterval(polling);
      this.#link.dropCalls();
      this.#trace.endTurn(turn, prompt);
    }
    await this.#readChanges();
    return this.#trace.stable.text(turn.output);
  }

  #followLogs(): () => void {
    const { log } = this.#plan.spec;
    if (!log) return () => {};
    return followLogs(
      join(this.#scratch.folders.home, log.folder),
      log.file,
      () => {
        // A resumed session goes on in the same file, whose events then belong to the next turn.
        let reading: { turn: TurnOutput; read: ReturnType<typeof log.format.reader> } | undefined;
        return (event) => {
          const turn = this.#turn;
          if (!turn) return;
          if (reading?.turn !== turn) reading = { turn, read: log.format.reader(turn.log) };
          turn.read(event, reading.read);
          this.#trace.update(turn);
        };
      },
      () => this.#turn?.noteDamage(),
    );
  }
}

type Variables = Record<string, string | undefined>;

/** The user's variables win over our settings, but not over the key and the URL that their options chose. */
function agentVariables(ours: Variables, theirs: Variables, { key }: ModelLink["access"]): Variables {
  const winners = Object.entries(ours).filter(
    ([name, value]) => value !== undefined && (!(name in theirs) || value === key?.value || name.endsWith("_BASE_URL")),
  );
  return { ...theirs, ...Object.fromEntries(winners) };
}
