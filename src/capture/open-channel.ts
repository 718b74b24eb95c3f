// A run in which no agent calls a model loads neither capture nor the providers.

import type { TrialChannel } from "../core/transport.js";
import type { Channel } from "./channel.js";
import type { ChannelOptions } from "./channel-options.js";
import { type RecordedTool, runAndKeep } from "./replayed-tools.js";
import { TrialRequests } from "./requests/trial-requests.js";

let loaded: typeof Channel | undefined;

/** Replay must call this first, since a replayed tool answers at once. A live run keeps loading out of trial time. */
export async function loadCapture(): Promise<typeof Channel> {
  loaded ??= (await import("./channel.js")).Channel;
  return loaded;
}

export function openChannel(options: ChannelOptions): TrialChannel {
  if (!loaded && options.mode !== "live") throw new Error("replay began before loadCapture()");
  const tools: RecordedTool[] = [];
  const requests = new TrialRequests(options, tools);
  if (loaded) return new loaded(options, tools, requests);

  let channel: Channel | undefined;
  const opened = loadCapture().then((Loaded) => (channel = new Loaded(options, tools, requests)));
  return {
    passThrough: options.requests.network?.passThrough ?? [],
    servers: requests.outside.servers,
    send: async (request, upstream, traits) => (await opened).send(request, upstream, traits),
    connect: (connection, traits) => requests.connect(connection, traits),
    replayOf: (server, realUrl) => requests.outside.replayOf(server, realUrl),
    replayTool: (name, args, run) => runAndKeep({ name, arguments: args }, run, tools),
    isReplaying: () => false,
    settle: async () => (await opened).settle(),
    finish: (masking) => channel?.finish(masking) ?? { obstacles: [] },
  };
}
