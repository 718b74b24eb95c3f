import type { ChannelOptions } from "../../capture/channel-options.js";
import { refusal } from "../../capture/responses.js";
import type { Network, ReplayMode, RequestTraits, TrialChannel, WireRequest } from "../../core/transport.js";
import { HarnessError } from "../../platform/errors.js";
import { toJsonValue } from "../../platform/json.js";
import type { RunContext } from "../context.js";
import { type PlannedCase, whyUnrecorded } from "../planned-case.js";

type Settings = Pick<
  ChannelOptions,
  | "mode"
  | "recording"
  | "recordedTrace"
  | "requests"
  | "keepRecording"
  | "masks"
  | "ignore"
  | "input"
  | "credentials"
  | "model"
>;

/** Works out what a trial's channel replays, holds back and records. `mode` is that of its model calls. */
export function channelSettings(planned: PlannedCase, mode: ReplayMode, context: RunContext): Settings {
  const { run, suite, isRecorded, allowsWrites, allowsOutage } = planned;
  const { networks } = context;
  // A trial that calls its model afresh still meets the recorded world, if the run replays.
  const ofRequests = !isRecorded && context.replay !== "replay" ? "live" : mode === "replay" ? mode : context.replay;
  return {
    mode,
    recording: ofRequests === "live" ? undefined : planned.recording,
    recordedTrace: (run.replayed_baseline ?? run.baseline)?.trace,
    requests: {
      mode: ofRequests,
      allowsWrites,
      allowsOutage,
      areKnown: (run.replayed_baseline ?? run.baseline)?.trace.http_calls !== undefined,
      reads: suite.reads,
      network: suite.network,
      shared: networks.ofSuite(planned).shared,
      earlierServers: networks.ofSuite(planned).hooks.servers,
      onRealEffect: (effect) => void (planned.realEffects ??= new Set()).add(effect),
      borrowsNoReads: planned.borrowsNoReads,
      whyUnrecorded: whyUnrecorded(planned),
      late: planned.borrowsNoReads ? withoutWrites(networks.stray) : networks.stray,
      keepForSuite: (requests, from) => networks.keep(planned, requests, from),
    },
    // A hook's refused request is reported along with the recording.
    keepRecording: isRecorded || ofRequests === "replay",
    masks: suite.mask ?? [],
    ignore: run.ignore,
    input: ofRequests === "live" || planned.isConversation ? undefined : toJsonValue(planned.inputs[0]),
    credentials: context.credentials(),
    model: planned.settings.model,
  };
}

/** The first run of a case has sent its late writes and reported them, so a second run must not. */
function withoutWrites(network: Network): Network {
  return {
    send: async (request, upstream, traits = {}) =>
      isRead(request, traits)
        ? network.send(request, upstream, traits)
        : refusal(request.url, "the case that made it is over."),
    connect: (connection, traits) => network.connect(connection, traits),
  };
}

function isRead({ method }: WireRequest, traits: RequestTraits): boolean {
  return traits.isRead ?? /^(?:GET|HEAD)$/.test(method);
}

const UNSEEN_CALL =
  "a worker that beforeEach started called an MCP tool while the agent ran, so the trace can't hold the call. Start " +
  "the worker inside the agent.";

interface HookedTrial {
  readonly channel: TrialChannel;
  /** No hook or grader is running, as while the agent runs and after the trial. */
  readonly isBetweenHooks: boolean;
  crash(error: unknown): unknown;
}

/** Hooks and graders use the trial's channel too, which is opened only once they make a request. */
export function networkOfHooks({ suite }: PlannedCase, trial: HookedTrial): Network {
  const channel = (): TrialChannel => trial.channel;
  const send: Network["send"] = (request, upstream, traits = {}) => {
    // A worker or a server that beforeEach started works for the agent, so its writes are the case's.
    const isOfAgent = trial.isBetweenHooks && !isRead(request, traits);
    if (isOfAgent && traits.isHidden) trial.crash(new HarnessError(UNSEEN_CALL));
    return channel().send(request, upstream, { ...traits, isOfHook: !isOfAgent });
  };
  return {
    passThrough: suite.network?.passThrough,
    get servers() {
      return channel().servers;
    },
    send,
    connect: (connection) => channel().connect(connection, { isOfHook: true }),
    replayOf: (server, realUrl) => channel().replayOf(server, realUrl),
  };
}
