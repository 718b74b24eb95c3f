// A run in which no agent calls a model loads neither capture nor the providers.
import type { TrialChannel } from "../core/transport.js";
import type { Channel } from "./channel.js";
import type { ChannelOptions } from "./channel-options.js";
import { type RecordedTool, runAndKeep } from "./replayed-tools.js";

let loaded: typeof Channel | undefined;

/** Replay must call this first, since a replayed tool answers at once. A live run keeps loading out of trial time. */
export async function loadCapture(): Promise<typeof Channel> {
  loaded ??= (await import("./channel.js")).Channel;
  return loaded;
}

export function openChannel(options: ChannelOptions): TrialChannel {
  if (!loaded && options.mode !== "live") throw new Error("replay began before loadCapture()");
  const tools: RecordedTool[] = [];
  if (loaded) return new loaded(options, tools);

  let channel: Channel | undefined;
  const opened = loadCapture().then((Loaded) => (channel = new Loaded(options, tools)));
  return {
    send: async (request, upstream) => (await opened).send(request, upstream),
    connect: () => undefined,
    replayTool: (name, args, run) => runAndKeep({ name, arguments: args }, run, tools),
    isReplaying: () => false,
    settle: async () => (await opened).settle(),
    recording: (masking) => channel?.recording(masking),
  };
}
