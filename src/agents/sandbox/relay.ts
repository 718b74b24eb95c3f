// Lets a sandbox with a network of its own reach chosen ports of this machine. templates/relay.cjs is the other end.
import { readFileSync } from "node:fs";
import net, { type Socket } from "node:net";
import { PassThrough } from "node:stream";
import * as v from "valibot";
import { withoutCapture } from "../../capture/current-trial.js";
import { tryParseJson } from "../../platform/json.js";
import { templatePath } from "../../platform/package-files.js";
import type { ProcessResult } from "../../platform/process/run.js";
import { HOST_ALIAS, type RunOptions, type SandboxInstance, withHost } from "./sandbox.js";

/** A program inside could write lines of its own, so each is checked. */
const LINE = v.object({
  relay: v.union([
    v.object({ text: v.string() }),
    v.object({ id: v.number(), port: v.number() }),
    v.object({ id: v.number(), data: v.string() }),
    v.object({ id: v.number(), end: v.picklist(["half", "whole"]) }),
  ]),
});
type Message = v.InferOutput<typeof LINE>["relay"];

/** The relay's own lines are far shorter. */
const LONGEST_LINE = 1024 * 1024;
const KEPT_STDERR = 1024 * 1024;

/** Rewrites a URL of this machine so that it leads to the relay, which listens on IPv4. */
export function throughRelay(url: string): string {
  return withHost(url, [HOST_ALIAS, "[::1]"], "127.0.0.1");
}

/** Runs a program through `run` and the sandbox's `node`. It finds `options.ports` on its own loopback. */
export async function runWithRelay(
  { run, node }: { run: SandboxInstance["run"]; node: string },
  argv: readonly string[],
  options: RunOptions,
): Promise<ProcessResult> {
  const ports = [...new Set(options.ports)];
  const [input, sockets] = [new PassThrough(), new Map<number, Socket>()];
  const send = (message: object): void => void input.write(`${JSON.stringify(message)}\n`);
  let stderr = "";

  const connect = (id: number, port: number): void => {
    // Both families are tried, since a server on `localhost` may listen on either.
    const socket = withoutCapture(() => net.connect({ host: "localhost", port, allowHalfOpen: true, noDelay: true }));
    sockets.set(id, socket);
    socket.on("data", (data) => send({ id, data: data.toString("base64") }));
    socket.on("end", () => send({ id, end: "half" })).on("error", () => {});
    socket.on("close", () => sockets.delete(id) && send({ id, end: "whole" }));
  };
  const receive = (message: Message): void => {
    if ("text" in message) {
      if (stderr.length < (options.maxOutputBytes ?? KEPT_STDERR)) stderr += message.text;
      options.onStderr?.(message.text);
    } else if ("port" in message) {
      if (ports.includes(message.port) && !sockets.has(message.id)) connect(message.id, message.port);
    } else if ("data" in message) sockets.get(message.id)?.write(message.data, "base64");
    else sockets.get(message.id)?.[message.end === "half" ? "end" : "destroySoon"]();
  };

  // The user's options for Node are meant for the program, and could keep the relay from starting.
  const { NODE_OPTIONS: nodeOptions, ...env } = options.env;
  const given = typeof options.input === "string" ? Buffer.from(options.input).toString("base64") : undefined;
  send({ argv, ports, input: given, nodeOptions });
  const lines = relayReader(receive);
  try {
    const relay = [node, "-e", readFileSync(templatePath("relay.cjs"), "utf8")];
    const result = await run(relay, { ...options, env, input, onStderr: lines.read });
    lines.end();
    return { ...result, stderr };
  } finally {
    for (const socket of sockets.values()) socket.destroy();
  }
}

/** Splits stderr into the relay's messages. Any other line, such as an engine's error, is passed on as text. */
export function relayReader(receive: (message: Message) => void): { read(chunk: string): void; end(): void } {
  let pending = "";
  const take = (line: string): void => {
    const parsed = v.safeParse(LINE, tryParseJson(line));
    receive(parsed.success ? parsed.output.relay : { text: line });
  };
  const end = (): void => {
    if (pending !== "") take(pending);
    pending = "";
  };
  return {
    read(chunk) {
      for (const part of chunk.split(/(?<=\n)/)) {
        pending += part;
        if (part.endsWith("\n") || pending.length > LONGEST_LINE) end();
      }
    },
    end,
  };
}
