import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { openProxy } from "../capture/proxy/open.js";
import type { AgentSession, PastTurn, TrialContext } from "../core/agent.js";
import { asText, toJsonValue } from "../platform/json.js";
import { stringifyJson } from "../platform/long-numbers.js";
import { type ProcessResult, runProcess } from "../platform/process/run.js";
import { makeTempFolder, type TempFolder } from "../platform/process/temp-folder.js";
import { truncateUnscrubbed } from "../platform/text.js";
import { credentialsIn } from "../redact/secrets.js";
import { expectedBaseUrls } from "./expected-base-urls.js";

export interface CommandOptions {
  /** The path is relative to the working folder, which is also the default. */
  cwd?: string;
  /** These are added to this process's environment. `undefined` removes a variable. */
  env?: Readonly<Record<string, string | undefined>>;
}

/** Windows allows a variable 32,767 characters. */
const LONGEST_VARIABLE = 30_000;

class CommandFailed extends Error {}

export async function openCommand(
  argvFor: (input: string) => readonly string[],
  options: CommandOptions,
  context: TrialContext,
): Promise<AgentSession> {
  const { signal, recorder, trial } = context;
  // We write and read UTF-8, and on Windows Python would use another encoding on a pipe.
  const given = { PYTHONIOENCODING: "utf-8", ...process.env, ...options.env };
  for (const secret of credentialsIn(options.env ?? {})) recorder.secrets.add(secret);
  const cwd = resolve(options.cwd ?? ".");
  let proxy: ReturnType<typeof openProxy> | undefined;
  let folder: TempFolder | undefined;
  let running: Promise<unknown> = Promise.resolve();

  const historyVariables = (history: readonly PastTurn[]): Record<string, string | undefined> => {
    const text = stringifyJson(history);
    if (text.length <= LONGEST_VARIABLE) return { AGENTPRDIFF_HISTORY: text, AGENTPRDIFF_HISTORY_FILE: undefined };
    folder ??= makeTempFolder({ holdsSecrets: true });
    const file = join(folder.path, "history.json");
    writeFileSync(file, text);
    return { AGENTPRDIFF_HISTORY: undefined, AGENTPRDIFF_HISTORY_FILE: file };
  };
  return {
    async send(input, history) {
      const text = input === undefined ? "" : asText(toJsonValue(input));
      const argv = argvFor(text);
      const [file = "", ...args] = argv;
      if (!proxy) {
        Object.assign(given, expectedBaseUrls(argv, cwd, given));
        proxy = openProxy(context.channel, { env: given, cwd, setsBaseUrls: true });
      }
      const env = { ...given, AGENTPRDIFF_TRIAL: String(trial), ...historyVariables(history) };
      const launch = proxy.admit({ file, args, cwd, env });
      if (launch instanceof Error) throw launch;
      const run = runProcess([launch.file, ...launch.args], {
        cwd,
        env: launch.env,
        input: text,
        signal,
        onStderr: (text) => context.log(text),
      });
      running = run.catch(() => {});
      const result = await run;
      signal.throwIfAborted();
      return outputOf(file, result, context);
    },
    async close() {
      await running;
      proxy?.close();
      folder?.remove();
    },
  };
}

function outputOf(program: string, result: ProcessResult, context: TrialContext): string {
  const { exitCode, signal, stdout, stderr, truncated } = result;
  if (truncated) throw new CommandFailed(`${program} printed over 64 MiB`);
  if (exitCode === 0) return stdout.replaceAll("\r\n", "\n").replace(/\n$/, "");
  context.log(stdout);
  const ending = signal ? `was ended by ${signal}` : `exited with code ${exitCode}`;
  // Python ends a traceback with the error, and Node with its own version.
  const lines = stderr.trimEnd().split(/\r?\n/);
  const reason = lines.findLast((line) => /^[\w.]*(?:Error|Exception)\b/.test(line)) ?? lines.at(-1);
  throw new CommandFailed(`${program} ${ending}${reason ? `: ${truncateUnscrubbed(reason.trim(), 500)}` : ""}`);
}
