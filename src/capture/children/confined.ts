// This runs inside an empty network namespace, as a built file of its own. It stands in for the proxy there, runs the
// program, and reports if that tried any other way out.
import { execFileSync, spawn } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { connect } from "node:net";
import { PROXY_VARIABLE } from "../proxy/variables.js";
import { askProxy } from "./ask.js";
import { type Confinement, ENTRANCE_VARIABLE, OPTIONS_VARIABLE } from "./namespace.js";
import { relayTo } from "./relay.js";

const FAILURES = /^(?:(?:Ip6)?OutNoRoutes|AttemptFails|(?:Udp6)?NoPorts)$/;
const FORWARDED = ["SIGTERM", "SIGINT", "SIGHUP", "SIGQUIT", "SIGUSR2"] as const;
const WATCH_MS = 200;
/** Docker's own socket file leads out of the namespace. Its clients try this address instead, which counts as an attempt. */
const NO_DAEMON = "tcp://0.0.0.0:1";
/** This is how the kernel's table writes `::1`. */
const IPV6_LOOPBACK = "00000000000000000000000001000000";

const [given = "", ...args] = process.argv.slice(2);
const { ip, file, socketFile = "", addresses = [] }: Confinement = JSON.parse(given);
const entrance: { port?: number; path?: string } = JSON.parse(process.env[ENTRANCE_VARIABLE] ?? "{}");
let isEntranceOpen = false;

execFileSync(ip, ["link", "set", "lo", "up"]);
if (file === undefined) connect(1, "127.0.0.1").on("error", () => process.exit(hasFailedAttempt() ? 0 : 1));
else run(file, process.env[PROXY_VARIABLE] ?? "");

function rowsOf(table: string): string[][] {
  const path = `/proc/net/${table}`;
  return (existsSync(path) ? readFileSync(path, "utf8") : "").split("\n").map((line) => line.trim().split(/\s+/));
}

/** The kernel counts each packet that had no route, and each connection or datagram that nobody took. */
function hasFailedAttempt(): boolean {
  const counters = rowsOf("snmp").flatMap((names, row, rows) => names.map((name, at) => [name, rows[row + 1]?.[at]]));
  return [...counters, ...rowsOf("snmp6")].some(([name = "", count]) => FAILURES.test(name) && Number(count) > 0);
}

function listeners(): { address: string; port: number }[] {
  return [...rowsOf("tcp"), ...rowsOf("tcp6")].flatMap(([, local = "", , state]) => {
    const [address = "", port = ""] = local.split(":");
    return state === "0A" ? { address, port: Number.parseInt(port, 16) } : [];
  });
}

/** Nobody outside could reach another server here than the service, and its clients would fail with no word of why. */
function hasServer(): boolean {
  return listeners().filter(({ port }) => port !== entrance.port).length > 1;
}

function openEntrance(): void {
  const server = !isEntranceOpen && listeners().find(({ port }) => port === entrance.port);
  if (!server) return;
  isEntranceOpen = true;
  relayTo({ host: server.address === IPV6_LOOPBACK ? "::1" : "127.0.0.1", port: server.port }).listen(entrance.path);
}

function run(program: string, proxy: string): void {
  let reported: Promise<unknown> | undefined;
  const watch = (): Promise<unknown> | undefined => {
    // A report that fails ends this process with an error, so an attempt never goes unnoticed.
    if (!reported && (hasFailedAttempt() || hasServer()))
      reported = Promise.all(addresses.map((url) => askProxy(proxy, { connect: url }, socketFile)));
    return reported;
  };
  const start = (): void => {
    const { [OPTIONS_VARIABLE]: NODE_OPTIONS, ...rest } = process.env;
    const env = { ...rest, NODE_OPTIONS, DOCKER_HOST: NO_DAEMON, DOCKER_CONTEXT: undefined, CONTAINER_HOST: NO_DAEMON };
    const child = spawn(program, args, { env, stdio: "inherit" });
    for (const signal of FORWARDED) process.on(signal, () => child.kill(signal));
    setInterval(watch, WATCH_MS);
    if (entrance.port) setInterval(openEntrance, WATCH_MS);
    child.on("exit", async (code, signal) => {
      await watch();
      if (signal) process.removeAllListeners(signal).kill(process.pid, signal);
      process.exit(code ?? 1);
    });
  };
  relayTo({ path: socketFile }).listen(Number(new URL(proxy).port), "127.0.0.1", start);
}
