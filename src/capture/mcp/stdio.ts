import { ChildProcess } from "node:child_process";
import { Socket } from "node:net";
import { PassThrough, type Readable, Writable } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import type { Recorder } from "../../core/recorder.js";
import { HarnessError } from "../../platform/errors.js";
import { asText } from "../../platform/json.js";
import { credentialsIn } from "../../redact/secrets.js";
import { DIRECT, onSpawn, onSpawnOutsideRuns, type Spawn } from "../children/hook.js";
import { activeHandles } from "../clients/own-servers.js";
import { currentNetwork, currentTrial, isOwnWork } from "../current-trial.js";
import { replayState } from "../replay-setup.js";
import { DuplexSession, type Peer } from "./duplex.js";
import { isOfMcp, parseMessage, type RpcMessage } from "./messages.js";
import { serverRunBy } from "./server-name.js";
import { StdioServer, serversOutsideRuns } from "./started-servers.js";

/** These classes start servers in the MCP SDK and in the AI SDK. Other clients are known by their first message. */
const MCP_CLIENT =
  /\bStdio(?:Client|MCP)Transport\b|[\\/](?:client(?:[\\/]dist)?[\\/]stdio|mcp-stdio[\\/]index)\.[cm]?js\b/;

const OUT_OF_REACH =
  "a message to an MCP server was not sent, since the server started where its answers can't be seen. Import " +
  "agentprdiff before the code that starts it, or start it in beforeAll.";

/** `env` is what the user's code gave the child, and `trial` is the recorder of the trial that started it. */
type Started = { spawn: Spawn; server: string; env: Spawn["env"]; trial: Recorder | undefined };
type Child = { child: ChildProcess; started: Started };

const children = new WeakMap<Writable, Child>();
const takenOver = new WeakSet<Writable>();

/** Captures the MCP servers that the user's code starts. Under replay they are not started until they are needed. */
export function watchStdioServers(): void {
  onSpawn("mcp", (spawn) => {
    if (!isPiped(spawn, 0) || !isPiped(spawn, 1)) return undefined;
    const server = serverRunBy(spawn.file, spawn.args, spawn.cwd);
    const { mode = "live", isRecorded = false } = spawn.network.replayOf?.(server) ?? {};
    if (isRecorded || MCP_CLIENT.test(callers())) spawn.passesThrough = true;
    // Other listeners add our own variables to the child's.
    const started = { spawn, server, env: { ...spawn.env }, trial: currentTrial()?.recorder };
    if (mode === "live" || !spawn.passesThrough) return (child) => note(child, started);
    spawn.substitute = (child, startReal) => standIn(child, started, startReal);
    return undefined;
  });
  // A test file may connect before its run begins. The cases' calls to that server must still be theirs.
  onSpawnOutsideRuns((spawn, child) => note(child, outsideRuns(spawn)));
  const { write } = Socket.prototype;
  Socket.prototype.write = function (this: Socket, ...args: unknown[]) {
    // Of all sockets, only a child's input can't be read from. Our own output has a descriptor.
    const isInput = !this.readable && this.writable && !("fd" in this) && !takenOver.has(this);
    return Reflect.apply(isInput && takesOver(this, args[0]) ? this.write : write, this, args);
  };
}

function note(child: ChildProcess, started: Started): void {
  if (child.stdin) children.set(child.stdin, { child, started });
}

function outsideRuns(spawn: Spawn): Started {
  return { spawn, server: serverRunBy(spawn.file, spawn.args, spawn.cwd), env: spawn.env, trial: undefined };
}

/** Node lists the children that keep the process alive, however early they started. */
function startedEarlier(stdin: Socket): Child | undefined {
  const child = activeHandles().find((one): one is ChildProcess => one instanceof ChildProcess && one.stdin === stdin);
  if (!child) return undefined;
  const command = { file: child.spawnfile, args: child.spawnargs.slice(1), cwd: undefined, env: {}, stdio: undefined };
  return { child, started: outsideRuns({ ...command, network: DIRECT, passesThrough: true }) };
}

/** Leaves a child alone until a message of MCP is written to it. Returns whether its input is now ours. */
function takesOver(stdin: Socket, chunk: unknown): boolean {
  const text = typeof chunk === "string" || chunk instanceof Uint8Array ? Buffer.from(chunk) : undefined;
  const message = text?.includes('"jsonrpc"') && parseMessage(text.toString().split("\n", 1)[0] as string);
  if (!message || !isOfMcp(message) || isOwnWork()) return false;
  const known = children.get(stdin) ?? startedEarlier(stdin);
  if (known?.child.stdout) listenIn(stdin, known.child.stdout, known.started);
  // A child that started within a run has its own requests captured.
  else if (currentNetwork() && (!known || known.started.spawn.network === DIRECT)) {
    const error = new HarnessError(OUT_OF_REACH);
    currentTrial()?.crash(error);
    throw error;
  }
  return takenOver.has(stdin);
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
function takeOverInput(stdin: Writable, started: Started, session: DuplexSession, peer: StdioPeer): void {
  const { spawn, server, env, trial } = started;
  // A client may hand its server credentials that our own environment lacks, and the server may echo them.
  const credentials = credentialsIn(env);
  for (const value of credentials) replayState.hiddenKeys.add(value);
  const servers = spawn.network.servers ?? serversOutsideRuns;
  const own = servers.add(new StdioServer(server, spawn.args, env));
  if (servers === serversOutsideRuns) stdin.once("close", () => servers.remove(own));
  const read = lineReader((line) => {
    const message = parseMessage(line);
    const [network, recorder] = [currentNetwork() ?? spawn.network, currentTrial()?.recorder];
    const settings = network.servers?.settingsOf(own) ?? servers.settingsOf(own);
    const owner = { network, recorder, settings, stdio: own, isOwnServer: trial !== undefined && trial === recorder };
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

function listenIn(stdin: Writable, stdout: Readable, started: Started): void {
  const { spawn, server } = started;
  const { end } = stdin;
  takenOver.add(stdin);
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
  const writeText = (line: string): void => void (stdin.writable && Socket.prototype.write.call(stdin, line));
  takeOverInput(stdin, started, session, {
    server,
    open() {},
    write: (message) => writeText(lineOf(message)),
    writeText,
    end: () => Reflect.apply(end, stdin, []),
  });
}

function outputReader(session: DuplexSession, onOther: (line: string) => void): ReturnType<typeof lineReader> {
  return lineReader((line) => {
    const message = parseMessage(line);
    if (message) session.fromServer(message);
    else onOther(line);
  });
}

/** Makes `child` act as the server, with no process behind it until the recording lacks an answer. */
function standIn(child: ChildProcess, started: Started, startReal: () => ChildProcess): void {
  const { spawn, server } = started;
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
      if (real.stdin) takenOver.add(real.stdin);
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
  takeOverInput(stdin, started, session, peer);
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
