import { accessSync, constants, existsSync, readFileSync, statSync } from "node:fs";
import { delimiter, dirname, extname, join, resolve } from "node:path";
import { HarnessError } from "../errors.js";
import { truncate } from "../text.js";

export type Environment = Readonly<Record<string, string | undefined>>;

/** These are the arguments of `spawn`. If `verbatim` is set, `args` are already quoted for cmd.exe. */
export interface Launch {
  file: string;
  args: string[];
  verbatim: boolean;
}

const CMD_FLAGS = ["/d", "/s", "/c"];
const cmdExe = (): string => process.env.ComSpec ?? "cmd.exe";

/** Returns the argv that runs a command line in the platform's shell. */
export function shellCommand(text: string): string[] {
  return process.platform === "win32" ? [cmdExe(), ...CMD_FLAGS, text] : ["/bin/sh", "-c", text];
}

/** Finds a program as a shell would, and returns its absolute path. */
export function findExecutable(name: string, env: Environment = process.env, cwd = "."): string | undefined {
  const isWindows = process.platform === "win32";
  // If both `PATH` and `Path` are set on Windows, Node gives a child the one that sorts first.
  const spelling = (key: string): string | undefined =>
    Object.keys(env)
      .sort()
      .find((other) => other.toUpperCase() === key);
  const variable = (key: string): string | undefined => env[(isWindows && spelling(key)) || key];
  const hasFolder = name.includes("/") || (isWindows && name.includes("\\"));
  const folders = hasFolder ? [""] : (variable("PATH") ?? "").split(delimiter).filter(Boolean);
  const suffixes = isWindows
    ? [...(extname(name) ? [""] : []), ...(variable("PATHEXT") ?? ".COM;.EXE;.BAT;.CMD").split(";")]
    : [""];
  return folders.flatMap((folder) => suffixes.map((suffix) => resolve(cwd, folder, name + suffix))).find(isExecutable);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Several lines are refused, because cmd.exe would run only the first, and skip a check in a later one. */
function commandLineLaunch(file: string, text: string): Launch {
  const line = text.trim();
  if (!/[\r\n]/.test(line)) return { file, args: [...CMD_FLAGS, `"${line}"`], verbatim: true };
  throw new HarnessError(
    `cannot run a command of several lines in cmd.exe: ${JSON.stringify(truncate(line, 80))}. ` +
      "Join the lines with &&, or run it in a container.",
  );
}

/** Decides how to start the program at `file`, since Windows can't run a batch file without cmd.exe. */
export function windowsLaunch(file: string, args: readonly string[]): Launch {
  const isShellCommand = args.length === 4 && CMD_FLAGS.every((flag, at) => args[at] === flag);
  if (isShellCommand && /cmd\.exe$/i.test(file)) return commandLineLaunch(file, args[3] ?? "");
  if (!/\.(cmd|bat)$/i.test(file)) return { file, args: [...args], verbatim: false };

  // npm's shims only forward their arguments, so their target runs with no shell in between.
  const forwarded = readFileSync(file, "utf8").match(/"%~?dp0%?\\([^"%]+)"\s+%\*/)?.[1];
  const target = forwarded && join(dirname(file), ...forwarded.split("\\"));
  if (target && existsSync(target)) {
    if (/\.exe$/i.test(target)) return { file: target, args: [...args], verbatim: false };
    if (/\.[cm]?js$/i.test(target)) return { file: process.execPath, args: [target, ...args], verbatim: false };
  }
  // A batch file parses its arguments a second time, and no escape of these characters survives both rounds.
  const unsafe = args.find((arg) => /["%!\r\n]/.test(arg));
  if (unsafe !== undefined) {
    throw new HarnessError(
      `cannot pass ${JSON.stringify(unsafe)} to the batch file ${file}: cmd.exe would interpret it. ` +
        "Name the program that the batch file starts instead.",
    );
  }
  const line = [file, ...args].map((word) => `"${word.replace(/\\+$/, "$&$&")}"`).join(" ");
  return { file: cmdExe(), args: [...CMD_FLAGS, `"${line}"`], verbatim: true };
}
