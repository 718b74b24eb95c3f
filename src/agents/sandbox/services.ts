// Starts the servers that one trial needs beside its agent, such as a fake API.
import { setTimeout as sleep } from "node:timers/promises";
import type { Services } from "../../core/services.js";
import { HarnessError, messageOf } from "../../platform/errors.js";
import { shellCommand } from "../../platform/process/executable.js";
import { runProcess } from "../../platform/process/run.js";
import { makeTempFolder } from "../../platform/process/temp-folder.js";
import { freePort, isListening, releasePort } from "../ports.js";
import { systemVariables } from "./local.js";
import { outputTail } from "./sandbox.js";

const DEFAULT_URL = "http://127.0.0.1:$PORT";
const START_TIMEOUT_S = 60;
const POLL_MS = 20;
/** An exit code says more than a closed port, so it gets this long to arrive. */
const EXIT_WAIT_MS = 500;
const KEPT_OUTPUT = 20_000;

export interface RunningServices {
  /** `name` is the variable that holds the `url`. */
  readonly all: readonly { name: string; url: string; port: number }[];
  /** Throws if a service has failed, since the trial then says nothing about the agent. */
  check(): Promise<void>;
  /** Returns the end of what each service has printed. */
  logs(): string[];
  stop(): Promise<void>;
}

interface ServicePlace {
  cwd: string;
  env: Readonly<Record<string, string>>;
  signal: AbortSignal;
}

/**
 * Starts each service on this machine, once those before it take connections. They run outside the sandbox, so that the
 * agent can't read or change them, and so that every kind of sandbox reaches them as it does its model.
 */
export async function startServices(services: Services, { cwd, env, signal }: ServicePlace): Promise<RunningServices> {
  const [stopping, folder] = [new AbortController(), makeTempFolder({ holdsSecrets: true })];
  const all: (RunningServices["all"][number] & { output: string; failure?: string; ended?: Promise<void> })[] = [];
  const throwFailure = (): void => {
    const { name, failure } = all.find((one) => one.failure) ?? {};
    if (failure) throw new HarnessError(`the service ${name} ${failure}`);
  };
  const running: RunningServices = {
    all,
    async check() {
      // A server may have died a moment ago, or under a wrapper that lives on, such as `node --watch`.
      for (const service of all) {
        if (service.failure || (await isListening(service.port))) continue;
        await Promise.race([service.ended, sleep(EXIT_WAIT_MS)]);
        service.failure ??= `stopped listening, and must run until the trial ends.\n${tailOf(service)}`;
      }
      throwFailure();
    },
    logs: () => all.flatMap(({ name, output }) => (output.trim() ? `The service ${name} printed:\n${output}` : [])),
    async stop() {
      stopping.abort();
      await Promise.all(all.map(({ ended }) => ended));
      for (const { port } of all) releasePort(port);
      folder.remove();
    },
  };
  const start = async (name: string, command: string, template: string): Promise<void> => {
    const port = await freePort();
    const url = template.replaceAll("$PORT", String(port));
    const service: (typeof all)[number] = { name, port, url, output: "" };
    all.push(service);
    const own = { ...systemVariables({ workspace: cwd, home: folder.path, tmp: folder.path }), PORT: String(port) };
    const keep = (text: string): void => {
      service.output = (service.output + text).slice(-KEPT_OUTPUT);
    };
    service.ended = runProcess(shellCommand(command), {
      ...{ cwd, signal: stopping.signal, endDaemons: true, maxOutputBytes: 0, onStdout: keep, onStderr: keep },
      env: { PATH: process.env.PATH, ...env, ...Object.fromEntries(all.map((one) => [one.name, one.url])), ...own },
    }).then(
      ({ aborted, exitCode, signal: killer }) => {
        const how = killer ? `was ended by ${killer}` : `ended with exit code ${exitCode}`;
        if (!aborted) service.failure = `${how}, and must run until the trial ends: ${command}\n${tailOf(service)}`;
      },
      (error) => {
        service.failure = `did not start: ${messageOf(error)}`;
      },
    );
    for (const deadline = performance.now() + START_TIMEOUT_S * 1000; !(await isListening(port)); ) {
      throwFailure();
      if (signal.aborted || performance.now() > deadline) {
        const when = signal.aborted ? "in the trial's time" : `in ${START_TIMEOUT_S} seconds`;
        throw new HarnessError(
          `the service ${name} did not listen on 127.0.0.1:$PORT ${when}: ${command}\n${tailOf(service)}`,
        );
      }
      await sleep(POLL_MS);
    }
  };
  try {
    for (const [name, service] of Object.entries(services)) {
      const { command, url = DEFAULT_URL } = typeof service === "string" ? { command: service } : service;
      await start(name, command, url);
    }
    return running;
  } catch (error) {
    await running.stop();
    throw error;
  }
}

function tailOf({ output }: { output: string }): string {
  return outputTail({ stdout: output, stderr: "", timedOut: false });
}
