import type { ChannelOptions } from "../../capture/channel-options.js";
import type { Network, ReplayMode, TrialChannel } from "../../core/transport.js";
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
      borrowsNoReads: planned.borrowsNoReads,
      whyUnrecorded: whyUnrecorded(planned),
      late: networks.stray,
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

/** Hooks and graders use the trial's channel too, which is opened only once they make a request. */
export function networkOfHooks({ suite }: PlannedCase, channel: () => TrialChannel): Network {
  return {
    passThrough: suite.network?.passThrough,
    get servers() {
      return channel().servers;
    },
    send: (request, upstream, traits) => channel().send(request, upstream, { ...traits, isOfHook: true }),
    connect: (connection) => channel().connect(connection, { isOfHook: true }),
    replayOf: (server, realUrl) => channel().replayOf(server, realUrl),
  };
}
