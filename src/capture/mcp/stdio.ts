import type { ChildProcess } from "node:child_process";
import { PassThrough, Writable } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import { asText } from "../../platform/json.js";
import { credentialsIn } from "../../redact/secrets.js";
import { onSpawn, onSpawnOutsideRuns, type Spawn } from "../children/hook.js";
import { currentNetwork, currentTrial } from "../current-trial.js";
import { replayState } from "../replay-setup.js";
import { DuplexSession, type Peer } from "./duplex.js";
import { mayOpenSession, parseMessage, type RpcMessage } from "./messages.js";
import { serverRunBy } from "./server-name.js";
import { settingsOfCommand } from "./server-settings.js";

/** These classes start servers in the MCP SDK and in the AI SDK. Other clients are known by their first message. */
const MCP_CLIENT =
  /\bStdio(?:Client|MCP)Transport\b|[\\/](?:client(?:[\\/]dist)?[\\/]stdio|mcp-stdio[\\/]index)\.[cm]?js\b/;

/** Captures the MCP servers that the user's code starts. Under replay they are not started until they are needed. */
export function watchStdioServers(): void {
  onSpawn("mcp", (spawn) => {
    if (!isPiped(spawn, 0) || !isPiped(spawn, 1)) return undefined;
    const server = serverRunBy(spawn.file, spawn.args, spawn.cwd);
    const { mode = "live", isRecorded = false } = spawn.network.replayOf?.(server) ?? {};
    if (isRecorded || MCP_CLIENT.test(callers())) spawn.passesThrough = true;
    if (mode === "live" || !spawn.passesThrough) return (child) => listenIn(child, spawn, server);
    spawn.substitute = (child, startReal) => standIn(child, spawn, server, startReal);
    return undefined;
  });
  // A test file may connect before its run begins. The cases' calls to that server must still be theirs.
  onSpawnOutsideRuns((spawn, child) => listenIn(child, spawn, serverRunBy(spawn.file, spawn.args, spawn.cwd)));
}

function isPiped({ stdio = "pipe" }: Spawn, descriptor: number): boolean {
  return ["pipe", "overlapped"].includes((typeof stdio === "string" ? stdio : (stdio[descriptor] ?? "pipe")) as string);
}

function callers(): string {
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = 20;
  const { stack = "" } = new Error();
  Error.stackTraceLimit = limit;
  return stack;
}

/** Returns a function that takes a stream's chunks, and calls `onLine` with each whole line and its line end. */
export function lineReader(onLine: (line: string) => void): (chunk: string | Uint8Array | null) => void {
  const decoder = new StringDecoder();
  let rest = "";
  return (chunk) => {
    const parts = (chunk === null ? decoder.end() : decoder.write(Buffer.from(chunk))).split("\n");
    parts[0] = rest + parts[0];
    rest = parts.pop() as string;
    for (const line of parts) onLine(`${line}\n`);
    if (chunk === null && rest !== "") onLine(rest);
  };
}

interface StdioPeer extends Peer {
  server: string;
  writeText(text: string): void;
  end(): void;
}

const lineOf = (message: RpcMessage): string => `${asText(message)}\n`;

/** Cases may share a client, so each message belongs to the code that writes it, not to the code that started the server. */
function takeOverInput(stdin: Writable, spawn: Spawn, session: DuplexSession, peer: StdioPeer): void {
  // A client may hand its server credentials that our own environment lacks, and the server may echo them.
  const credentials = credentialsIn(spawn.env);
  for (const value of credentials) replayState.hiddenKeys.add(value);
  const settings = settingsOfCommand(spawn.args, spawn.env);
  const read = lineReader((line) => {
    const message = parseMessage(line);
    const owner = { network: currentNetwork() ?? spawn.network, recorder: currentTrial()?.recorder, settings };
    for (const value of credentials) owner.recorder?.secrets.add(value);
    if (message) session.fromClient(message, owner, peer);
    else if (line.trim() !== "") {
      // The server would act on what we can't read, as on a batch, so the network decides as it does for a socket.
      const refused = owner.network.connect({ url: peer.server });
      if (!refused) session.inTurn(() => peer.writeText(line));
    }
  });
  const take = (args: unknown[]): void => {
    const [chunk] = args;
    if (typeof chunk === "string" || ArrayBuffer.isView(chunk)) read(chunk as Uint8Array);
    const callback = args.find((arg) => typeof arg === "function");
    if (callback) process.nextTick(callback);
  };
  stdin.write = (...args: unknown[]) => {
    take(args);
    return true;
  };
  stdin.end = (...args: unknown[]) => {
    take(args);
    read(null);
    session.inTurn(peer.end);
    return stdin;
  };
}

/** Leaves a child alone, unless the first thing written to it opens an MCP session. */
function listenIn({ stdin, stdout }: ChildProcess, spawn: Spawn, server: string): void {
  if (!stdin || !stdout) return;
  const { write, end } = stdin;
  stdin.write = (...args: unknown[]) => {
    stdin.write = write;
    const [chunk] = args;
    const text = typeof chunk === "string" || ArrayBuffer.isView(chunk) ? Buffer.from(chunk as string).toString() : "";
    const first = parseMessage(text.split("\n", 1)[0] as string);
    if (first && mayOpenSession(first)) {
      spawn.passesThrough = true;
      const push = stdout.push.bind(stdout);
      const session = new DuplexSession(server, true, (message) => stdout.destroyed || push(lineOf(message)));
      const read = outputReader(session, push);
      stdout.push = (data) => {
        read(data);
        if (data !== null) return true;
        session.close();
        void session.answered().then(() => push(null));
        return false;
      };
      const writeText = (line: string): void => void (stdin.writable && Reflect.apply(write, stdin, [line]));
      takeOverInput(stdin, spawn, session, {
        server,
        open() {},
        write: (message) => writeText(lineOf(message)),
        writeText,
        end: () => Reflect.apply(end, stdin, []),
      });
    }
    return Reflect.apply(stdin.write, stdin, args);
  };
}

function outputReader(session: DuplexSession, onOther: (line: string) => void): ReturnType<typeof lineReader> {
  return lineReader((line) => {
    const message = parseMessage(line);
    if (message) session.fromServer(message);
    else onOther(line);
  });
}

/** Makes `child` act as the server, with no process behind it until the recording lacks an answer. */
function standIn(child: ChildProcess, spawn: Spawn, server: string, startReal: () => ChildProcess): void {
  const [stdin, stdout, stderr] = [new Writable(), new PassThrough(), isPiped(spawn, 2) ? new PassThrough() : null];
  const session = new DuplexSession(server, false, (message) => stdout.writable && stdout.write(lineOf(message)));
  let real: ChildProcess | undefined;
  let hasExited = false;
  const exit = (exitCode: number | null, signalCode: NodeJS.Signals | null): void => {
    if (hasExited) return;
    hasExited = true;
    Object.assign(child, { exitCode, signalCode });
    stdout.end();
    stderr?.end();
    child.emit("exit", exitCode, signalCode);
    setImmediate(() => child.emit("close", exitCode, signalCode));
  };
  const peer: StdioPeer = {
    server,
    open() {
      if (hasExited) throw new Error("the MCP client has closed the connection");
      real = startReal();
      real.stdout?.on(
        "data",
        outputReader(session, () => {}),
      );
      real.stderr?.on("data", (chunk) => stderr?.writable && stderr.write(chunk));
      real.stdin?.on("error", (error) => session.close(error));
      real.on("error", (error) => session.close(error));
      real.on("close", (code, signal) => {
        session.close();
        void session.answered().then(() => exit(code, signal));
      });
    },
    write: (message) => void real?.stdin?.write(lineOf(message)),
    writeText: (line) => void real?.stdin?.write(line),
    end() {
      if (real) real.stdin?.end();
      else void session.answered().then(() => exit(0, null));
    },
  };
  takeOverInput(stdin, spawn, session, peer);
  const kill = (signal: NodeJS.Signals | number = "SIGTERM"): boolean => {
    if (signal === 0 || hasExited) return !hasExited;
    Object.assign(child, { killed: true });
    if (real) return real.kill(signal);
    process.nextTick(exit, null, typeof signal === "string" ? signal : "SIGTERM");
    return true;
  };
  Object.assign(child, { stdin, stdout, stderr, stdio: [stdin, stdout, stderr], kill });
  process.nextTick(() => child.emit("spawn"));
}
