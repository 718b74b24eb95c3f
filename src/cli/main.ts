import { Cli } from "clipanion";
import { exitAsLatestRun } from "../capture/current-trial.js";
import { loadConfig } from "../engine/config.js";
import { withEnvironmentRestored } from "../engine/environment.js";
import { codeOf, isHarnessError, messageOf } from "../platform/errors.js";
import { ownCommand } from "../platform/own-command.js";
import { escapeTerminal } from "../report/escape/terminal.js";
import type { CliContext } from "./command.js";
import { COMMANDS, loadCommand, RUN_VIEWS } from "./commands.js";

const NAMES = Object.keys(COMMANDS);
const HELP = ["--help", "-h"];

/** Runs the command line, and ends the process: an agent's stray timers and sockets must not keep it alive. */
export async function main(argv: string[]): Promise<never> {
  // The exit code starts as a failure, so that a promise that never settles can't end the process with 0.
  process.exitCode = 2;
  // These are saved now, since a run patches them to contain the agent.
  const exit = process.exit.bind(process);
  const streams = [process.stdout, process.stderr];
  const writers = streams.map((stream) => stream.on("error", ignoreClosedPipe).write.bind(stream));

  let code = 2;
  try {
    // The variables of `.env` stay until the command has ended, so that its reports hide their secrets too.
    code = await withEnvironmentRestored(() => dispatch(argv));
  } catch (error) {
    const isInterrupt = error instanceof Error && error.name === "AbortError";
    if (isInterrupt) code = 130;
    else process.stderr.write(`${escapeTerminal(explain(error))}\n`);
  }
  await Promise.all(writers.map((write) => new Promise((flushed) => write("", flushed))));
  return exitAsLatestRun(() => exit(code));
}

function ignoreClosedPipe(error: unknown): void {
  if (codeOf(error) !== "EPIPE" && codeOf(error) !== "ERR_STREAM_DESTROYED") throw error;
}

function explain(error: unknown): string {
  if (isHarnessError(error)) return `error: ${error.message.replaceAll("'agentprdiff ", `'${ownCommand()} `)}`;
  const detail = error instanceof Error ? error.stack : messageOf(error);
  return `error: agentprdiff met a bug of its own. Please report it, with this trace:\n${detail}`;
}

async function dispatch(argv: string[]): Promise<number> {
  const args = withRootLast(argv);
  if (args[0] === "--version" || args[0] === "-V") {
    process.stdout.write(`agentprdiff, version ${BUILD_VERSION}\n`);
    return 0;
  }
  const words = args[0] === "help" ? args.slice(1) : args;
  const named = NAMES.find((path) => path.split(" ").every((word, at) => word === words[at]));
  const inGroup = NAMES.filter((path) => path.startsWith(`${words[0]} `));
  if (args.length === 0 || args[0] === "help" || args.some((arg) => HELP.includes(arg))) {
    const paths = named ? [named] : inGroup.length > 0 ? inGroup : NAMES;
    const [{ helpText }, commands] = await Promise.all([import("./help.js"), Promise.all(paths.map(loadCommand))]);
    process.stdout.write(helpText(commands));
    return 0;
  }
  if (!named) return refuseUnknown(args[0] ?? "", inGroup);
  const cli = Cli.from([await loadCommand(named)], { binaryName: "agentprdiff" });
  return runCommand(cli, named, args);
}

async function runCommand(cli: Cli<CliContext>, name: string, args: string[]): Promise<number> {
  let command: ReturnType<typeof cli.process>;
  try {
    command = cli.process(args, { config: {}, runViews: RUN_VIEWS });
  } catch (error) {
    // clipanion would print this to stdout, with the whole usage line, and exit 1.
    const cause = escapeTerminal(usageErrorOf(error));
    process.stderr.write(`error: ${cause}\nRun '${ownCommand()} ${name} --help' for its usage.\n`);
    return 2;
  }
  if ("json" in command && command.json) (await import("../capture/children/reserve-stdout.js")).reserveStdout();
  if ("loadsConfig" in command && command.loadsConfig)
    command.context.config = await loadConfig(command as object, name);
  return (await command.execute()) ?? 0;
}

/** Where several readings of the words fail, clipanion says only "Command not found". The first got the furthest. */
function usageErrorOf(error: unknown): string {
  const reason = (error as { candidates?: { reason: string | null }[] }).candidates?.[0]?.reason ?? messageOf(error);
  return reason.split("\n")[0] as string;
}

function refuseUnknown(word: string, inGroup: readonly string[]): number {
  const cause = inGroup.length > 0 ? `'${word}' needs a subcommand` : `there is no command '${word}'`;
  const known = inGroup.length > 0 ? inGroup : NAMES;
  process.stderr.write(`error: ${escapeTerminal(cause)}. Choose from: ${known.join(", ")}.\n`);
  return 2;
}

/** clipanion takes options only after the command's name. */
function withRootLast(argv: string[]): string[] {
  const length = argv[0] === "--root" ? 2 : argv[0]?.startsWith("--root=") ? 1 : 0;
  const rest = argv.slice(length);
  return rest.length === 0 ? rest : [...rest, ...argv.slice(0, length)];
}
