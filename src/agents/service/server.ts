import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { openEntrance } from "../../capture/children/entrance.js";
import { addService } from "../../capture/clients/own-servers.js";
import { openProxy } from "../../capture/proxy/open.js";
import { hostOf, portOf } from "../../capture/proxy/user-proxy.js";
import { replayState } from "../../capture/replay-setup.js";
import type { SuiteContext } from "../../core/agent.js";
import { HarnessError, messageOf } from "../../platform/errors.js";
import { LONGEST_TIMER_MS } from "../../platform/limits.js";
import { runProcess } from "../../platform/process/run.js";
import { truncateUnscrubbed } from "../../platform/text.js";
import { credentialsIn } from "../../redact/secrets.js";
import { expectedBaseUrls } from "../expected-base-urls.js";
import { freePort, isListening, releasePort } from "../ports.js";
import type { ServiceOptions } from "./options.js";
import { whyNotReady } from "./readiness.js";
import { NEVER_QUIET, ServiceTraffic } from "./traffic.js";

const DEFAULT_START_TIMEOUT_MS = 60_000;
const DEFAULT_QUIET_MS = 250;
const POLL_MS = 25;
const KEPT_OUTPUT = 100_000;
const SHOWN_LINES = 20;

/** This is one process of the user's server, from its start to its end. */
export class RunningServer {
  readonly url: URL;
  readonly suite: SuiteContext;
  readonly traffic: ServiceTraffic;
  readonly quietMs: number;
  /** It gets what the server prints while a trial has it. */
  log: ((text: string) => void) | undefined;
  /** It says how the server ended, unless we ended it. */
  ending: string | undefined;
  /** It resolves when the process and all that it started are gone. */
  ended: Promise<void> = Promise.resolve();
  readonly #argv: readonly string[];
  readonly #options: ServiceOptions;
  readonly #stopping = new AbortController();
  readonly #cleanUps: (() => void)[] = [];
  #output = "";

  /** Resolves when the server is ready. If it rejects, nothing is left running. */
  static async start(argv: readonly string[], options: ServiceOptions, suite: SuiteContext, signal: AbortSignal) {
    const port = options.url.includes("$PORT") ? await freePort() : undefined;
    const server = new RunningServer(argv, options, suite, port);
    if (port) server.#cleanUps.push(() => releasePort(port));
    try {
      await server.#start(signal);
      return server;
    } catch (error) {
      await server.stop();
      throw error;
    }
  }

  private constructor(argv: readonly string[], options: ServiceOptions, suite: SuiteContext, port?: number) {
    this.url = new URL(options.url.replaceAll("$PORT", String(port)));
    this.suite = suite;
    this.traffic = new ServiceTraffic(suite);
    this.quietMs = options.quietMs ?? DEFAULT_QUIET_MS;
    this.#argv = argv;
    this.#options = options;
  }

  /** Makes an error that names the server, and ends with the last lines that it printed. */
  error(problem: string): HarnessError {
    const lines = this.#output.trimEnd().split(/\r?\n/).slice(-SHOWN_LINES);
    const tail = lines.map((line) => truncateUnscrubbed(line, 300)).join("\n");
    return new HarnessError(`${this.#title()} ${problem} ${tail ? `It printed:\n${tail}` : "It printed nothing."}`);
  }

  async stop(): Promise<void> {
    this.traffic.phase = "stopping";
    this.#stopping.abort();
    await this.ended;
    for (const cleanUp of this.#cleanUps.splice(0)) cleanUp();
  }

  #title(): string {
    return `the service '${truncateUnscrubbed(this.#argv.join(" "), 100)}'`;
  }

  async #start(signal: AbortSignal): Promise<void> {
    const { url, traffic } = this;
    // Another server would get the inputs, and nothing that it does would be captured or held back.
    if (await isListening(portOf(url), hostOf(url))) {
      const advice = "End it, or write $PORT as the url's port, and have the server listen on the variable PORT.";
      throw new HarnessError(
        `${this.#title()} was not started, since another program listens on ${url.host}. ${advice}`,
      );
    }
    const entrance = openEntrance(hostOf(url), portOf(url));
    this.#cleanUps.push(entrance.close, addService(portOf(url), traffic));
    this.#launch(entrance.variables);

    const { ready, startTimeoutMs = DEFAULT_START_TIMEOUT_MS } = this.#options;
    const waiting = new AbortController();
    const giveUp = (): void => waiting.abort();
    const timer = setTimeout(giveUp, Math.min(startTimeoutMs, LONGEST_TIMER_MS));
    signal.addEventListener("abort", giveUp);
    void this.ended.then(giveUp);
    let lack: string | undefined;
    while (!waiting.signal.aborted && !signal.aborted) {
      entrance.check();
      const latest = await whyNotReady(url, ready, waiting.signal);
      // A try that we cut short says less than the one before it.
      if (!(lack && latest && waiting.signal.aborted)) lack = latest;
      if (!lack) break;
      await sleep(POLL_MS);
    }
    clearTimeout(timer);
    signal.removeEventListener("abort", giveUp);
    // A warm-up that begins once the port is open is no part of the first case.
    const isQuiet = !lack && (await traffic.untilQuiet(this.quietMs, signal));
    signal.throwIfAborted();
    if (this.ending) throw this.error(`${this.ending} before it was ready.`);
    if (lack) throw this.error(`was not ready in ${startTimeoutMs} ms: ${lack}. Check url, or raise startTimeoutMs.`);
    if (!isQuiet) throw this.error(NEVER_QUIET);
  }

  #launch(variables: Record<string, string>): void {
    const PORT = String(portOf(this.url));
    const withPort = (text: string): string => text.replace(/\$PORT\b/g, PORT);
    const own = Object.entries(this.#options.env ?? {}).map(([name, value]) => [
      name,
      typeof value === "string" ? withPort(value) : value,
    ]);
    for (const secret of credentialsIn(Object.fromEntries(own))) replayState.hiddenKeys.add(secret);
    // Python holds back what it prints to a pipe, and would lose it when it is ended.
    const python = { PYTHONIOENCODING: "utf-8", PYTHONUNBUFFERED: "1" };
    const env = { ...python, ...process.env, PORT, ...Object.fromEntries(own), ...variables };
    const [argv, cwd] = [this.#argv.map(withPort), resolve(this.#options.cwd ?? ".")];
    Object.assign(env, expectedBaseUrls(argv, cwd, env));
    const { traffic } = this;
    const proxy = openProxy(traffic, {
      ...{ env, cwd, setsBaseUrls: true },
      fail: (error) => traffic.fail(error),
      noteToolFailure: (failure) => void traffic.trial()?.recorder.toolFailures.push(failure),
      onRequest: (request) => traffic.begin(request),
    });
    this.#cleanUps.push(proxy.close);
    const [file = "", ...args] = argv;
    const launch = proxy.admit({ file, args, cwd, env });
    if (launch instanceof Error) throw new HarnessError(`${this.#title()} was not started. ${launch.message}`);
    const keep = (text: string): void => {
      this.#output = (this.#output + text).slice(-KEPT_OUTPUT);
      this.log?.(text);
    };
    this.ended = runProcess([launch.file, ...launch.args], {
      ...{ cwd, env: launch.env, signal: this.#stopping.signal, endDaemons: true },
      ...{ maxOutputBytes: 0, onStdout: keep, onStderr: keep },
    }).then(
      ({ aborted, exitCode, signal }) => {
        if (!aborted) this.ending = signal ? `was ended by ${signal}` : `exited with code ${exitCode}`;
      },
      (error) => {
        this.ending = `failed (${messageOf(error).replace(/\.$/, "")})`;
      },
    );
  }
}
