// Tells which of the programs that a command starts could use the network without our seeing it.
import { closeSync, constants, openSync, readSync } from "node:fs";
import { resolve } from "node:path";
import { findExecutable } from "../../platform/process/executable.js";
import { SHELL_PREFIX, SHELL_PREFIX_VARIABLE, type Variables } from "../proxy/variables.js";
import { gitPrograms, PLAIN_GIT } from "./git-programs.js";
import {
  BUNDLED_OFFLINE,
  LAUNCHERS,
  LOCAL_GIT,
  NODE,
  OFFLINE,
  PYTHON_RUNNERS,
  RUNNER_OPTIONS,
  SHELLS,
} from "./known-programs.js";
import { shellCommands } from "./shell-commands.js";

/** A program that is about to start. */
export interface Launch {
  file: string;
  args: string[];
  cwd?: string | undefined;
  env: Variables;
}

interface Setting {
  env: Variables;
  /** It is unknown once a script has changed its folder. */
  cwd: string | undefined;
  /** These variables no longer lead to the proxy. */
  lost: string[];
  depth: number;
  /** These git commands are running it. */
  gitCommands?: string[];
}

const LONGEST_SCRIPT = 2 ** 16;
const DEEPEST = 8;
const ASSIGNMENT = /^(\w+)\+?=(.*)$/s;
const SYSTEM_FOLDER = /^(?:[^\\/]*$|\/(?:usr|s?bin|opt\/homebrew|nix)\/|[a-z]:[\\/](?:windows|program files)[\\/])/i;
const GIT_PLACES = /^(?:HOME|GIT_(?:DIR|COMMON_DIR|WORK_TREE|CONFIG\w*|EXTERNAL_DIFF))$/;
const GIT_RUNS_ARGUMENT: Record<string, RegExp | undefined> = {
  bisect: /^run$/,
  grep: /^(?:-O|--open-files)/,
  rebase: /^(?:-x|--exec)/,
};
/** Losing one of these variables blinds us to that kind of program. */
const NEEDS = { node: /^(?:\*|NODE_OPTIONS)$/, python: /^(?:\*|PYTHONPATH)$/, proxy: /^(?:\*|(?:https?|no)_proxy)$/i };

/** Returns their names. `lost` lists those of the proxy's variables that the program won't get. */
export function unseenPrograms({ file, args, cwd = ".", env }: Launch, lost: string[] = []): string[] {
  // An empty entry stands for the working folder.
  const PATH = env.PATH?.replace(/(?<=^|:)(?=:|$)/g, ".") ?? "/usr/local/bin:/usr/bin:/bin";
  const setting = { env: { ...env, PATH }, cwd, lost, depth: 0 };
  const names = ofCommand([file, ...args], setting);
  // A missing program fails as it would alone. Windows looks in more places than we do.
  const isMissing = names.length > 0 && process.platform !== "win32" && !findExecutable(file, setting.env, cwd);
  return isMissing ? [] : [...new Set(names)];
}

function nameOf(file: string): string {
  return (file.split(/[\\/]/).at(-1) ?? "").replace(/\.(?:exe|cmd|bat|com)$/i, "").toLowerCase();
}

function ofCommand(words: readonly string[], outer: Setting): string[] {
  const start = words.findIndex((word) => !ASSIGNMENT.test(word));
  if (start < 0) return [];
  const [file = "", ...args] = words.slice(start);
  const setting = { ...outer, lost: [...outer.lost, ...overwritten(words.slice(0, start))], depth: outer.depth + 1 };
  const name = file === process.execPath ? "node" : nameOf(file);
  const seenIf = (isSeen: boolean): string[] => (isSeen ? [] : [name]);
  const has = (kind: keyof typeof NEEDS): boolean => !setting.lost.some((variable) => NEEDS[kind].test(variable));
  const hasArgument = (pattern: RegExp): boolean => args.some((arg) => pattern.test(arg));

  if (setting.depth > DEEPEST) return [name];
  if (BUNDLED_OFFLINE.has(name) || (OFFLINE.has(name) && SYSTEM_FOLDER.test(file))) return [];
  if (NODE.has(name) || /node_modules[\\/]\.bin[\\/][^\\/]+\.cmd$/i.test(file)) return seenIf(has("node"));
  if (/^(?:py|(?:python|pypy)w?(?:3(?:\.(?:[89]|\d\d)t?)?)?)$/.test(name))
    return seenIf(has("python") && !hasIsolatingFlag(args));
  if (name === SHELL_PREFIX) return [];
  if (name === "claude") return seenIf(has("proxy") && hasOurShellPrefix(setting));
  if (name === "curl" || name === "wget")
    return seenIf(
      has("proxy") &&
        !hasArgument(/^(?:--(?:no-?|pre)?proxy|--(?:abstract-)?unix-socket|--socks|--config|--execute|-[a-zA-Z]*[xK])/),
    );
  if (name === "git") return ofGit(file, args, setting);
  if (/^[gmn]?awk$/.test(name)) return seenIf(!hasArgument(/^-f|system|\/inet|(?<!\|)\|\s*(?:getline|&|")/));
  if (name === "find")
    return args.flatMap((arg, at) =>
      /^-(?:exec|ok)(?:dir)?$/.test(arg) ? ofCommand(args.slice(at + 1), setting) : [],
    );
  if (name === "trap") return ofShellText(args[0] === "-" ? "" : (args[0] ?? ""), setting) ?? [name];
  if (name === "source" || name === ".") return ofSourced(args[0] ?? "", outer);
  if (name === "cmd") return ofCmdLine(args, setting) ?? [name];
  if (SHELLS.has(name)) return ofShell(args, setting) ?? [name];
  if (LAUNCHERS.has(name)) return ofLauncher(name, args, setting);
  if (PYTHON_RUNNERS.has(name) || name === "uvx") return ofPythonRunner(name, args, setting);
  return ofScript(file, args, setting).length > 0 ? [name] : [];
}

/** `PYTHONPATH=src:$PYTHONPATH` keeps ours, and `PYTHONPATH=src` doesn't. */
function overwritten(words: readonly string[]): string[] {
  return words.flatMap((word) => {
    const [, name, value = ""] = ASSIGNMENT.exec(word) ?? [];
    return name && (/^no_proxy$/i.test(name) || !new RegExp(`\\$\\{?${name}\\b`).test(value)) ? name : [];
  });
}

function afterOptions(args: readonly string[], takesValue: RegExp): string[] {
  const start = args.findIndex((arg, at) => !/^[-+]/.test(arg) && !takesValue.test(args[at - 1] ?? ""));
  return start < 0 ? [] : args.slice(start);
}

const optionsBefore = (rest: readonly string[], args: readonly string[]): string[] =>
  args.slice(0, args.length - rest.length);

/** With -I, -E or -S, Python doesn't load our preload. */
function hasIsolatingFlag(args: readonly string[]): boolean {
  return optionsBefore(afterOptions(args, /^-[WX]$/), args).some((flag) => /^-[bBdiOPqRsuvx]*[IES]/.test(flag));
}

/** Claude Code's commands are judged through a shell script, which it can't run on Windows. */
function hasOurShellPrefix({ env }: Setting): boolean {
  return process.platform !== "win32" && nameOf(env[SHELL_PREFIX_VARIABLE] ?? SHELL_PREFIX) === SHELL_PREFIX;
}

/** A local command is judged by what it may run. A hook that we can't see into goes by its own name. */
function ofGit(file: string, words: readonly string[], setting: Setting): string[] {
  const rest = afterOptions(words, /^(?:-[cC]|--git-dir|--work-tree)$/);
  const [[command = "version", ...args], options] = [rest, optionsBefore(rest, words)];
  const isLocal = LOCAL_GIT.has(command) || (command === "remote" && /^(?:|-v|get-url)$/.test(args[0] ?? ""));
  const runsArgument = GIT_RUNS_ARGUMENT[command];
  if (!isLocal || args.some((arg) => runsArgument?.test(arg))) return ["git"];
  if (PLAIN_GIT.test(command)) return [];
  const { cwd, env, lost, gitCommands = [] } = setting;
  const isMoved = lost.some((name) => GIT_PLACES.test(name)) || options.some((option) => option.includes("$"));
  if (cwd === undefined || isMoved) return ["git"];
  const [git, key] = [findExecutable(file, env, cwd), `${cwd} ${command}`];
  // A hook may run the command that runs it.
  if (!git || gitCommands.includes(key)) return [];
  const { hooks, lines } = gitPrograms(git, { options, command, args, cwd, env });
  const inner = { ...setting, gitCommands: [...gitCommands, key] };
  return [
    ...hooks.flatMap((hook) => ofCommand([hook], inner)),
    ...lines.flatMap((line) => ofShellText(line, { ...inner }) ?? ["git"]),
  ];
}

function ofLauncher(name: string, args: readonly string[], setting: Setting): string[] {
  const rest = afterOptions(args, LAUNCHERS.get(name) as RegExp);
  const options = optionsBefore(rest, args);
  if (name === "command" && /^-[vV]$/.test(options[0] ?? "")) return [];
  if (name !== "env") return ofCommand(name === "timeout" ? rest.slice(1) : rest, setting);
  if (options.some((option) => /^(?:-S.|--split-string)/.test(option))) return [name];
  const clears = options.some((option) => /^(?:-|-i|--ignore-environment)$/.test(option));
  const lost = [...setting.lost, ...(clears ? ["*"] : options.map((option) => option.replace(/^(?:-u|--unset=)/, "")))];
  return ofCommand(
    rest.flatMap((word, at) => (at === 0 && options.includes("-S") ? word.split(" ") : word)),
    {
      ...setting,
      lost,
    },
  );
}

function ofPythonRunner(name: string, args: readonly string[], setting: Setting): string[] {
  const [verb, ...after] = name === "uvx" ? ["run", ...args] : afterOptions(args, RUNNER_OPTIONS);
  if (verb !== "run") return [name];
  const rest = afterOptions(after, RUNNER_OPTIONS);
  const [target = ""] = rest;
  // A command that is nowhere else is one that the runner installs from a Python package.
  const isInstalled = /^[\w@.=-]+$/.test(target) && !findExecutable(target, setting.env, setting.cwd);
  const isPython = target.endsWith(".py") || optionsBefore(rest, after).includes("-m");
  return ofCommand(isPython || (isInstalled && !/^python/.test(target)) ? ["python"] : rest, setting);
}

function ofShell(args: readonly string[], setting: Setting): string[] | undefined {
  const rest = afterOptions(args, /^[-+][a-z]*o$/i);
  const [first] = rest;
  const options = optionsBefore(rest, args);
  if (first === undefined || options.some((option) => /^-[a-z]*s/.test(option))) return undefined;
  if (options.some((option) => /^-[a-z]*c/.test(option))) return ofShellText(first, setting);
  const text = textAt(first, setting);
  return text !== undefined && ofShellText(text, setting)?.length === 0 ? [] : [nameOf(first)];
}

/** cmd.exe's lines are close enough to a shell's, once its quotes and its backslashes are out of the way. */
function ofCmdLine(args: readonly string[], setting: Setting): string[] | undefined {
  const start = args.findIndex((arg) => /^\/c$/i.test(arg));
  const line = args.slice(start + 1).join(" ");
  const plain = line
    .replace(/^"(.*)"$/s, "$1")
    .replace(/\^(.)/g, "$1")
    .replaceAll("\\", "/")
    .replace(/['#]/g, "_");
  return start < 0 ? undefined : ofShellText(plain, setting);
}

/** What a command does to the variables and the folder holds for those that follow, so this changes `setting`. */
function ofShellText(text: string, setting: Setting): string[] | undefined {
  const commands = shellCommands(text);
  // A function's body is among the commands.
  const functions = commands?.flatMap(([first, name]) => (first === "function" ? name : []));
  const names = commands?.flatMap((words) => {
    const [first = ""] = words;
    if (/^(?:export|declare|set)$/.test(first) || words.every((word) => ASSIGNMENT.test(word)))
      setting.lost = [...setting.lost, ...overwritten(words)];
    if (first === "unset") setting.lost = [...setting.lost, ...words.filter((word) => !/^no_proxy$/i.test(word))];
    if (/^(?:cd|pushd)$/.test(first))
      setting.cwd =
        setting.cwd && /^[^$~-][^$]*$/.test(words[1] ?? "") ? resolve(setting.cwd, words[1] ?? "") : undefined;
    return functions?.includes(first) ? [] : ofCommand(words, setting);
  });
  return names?.some((name) => !/^[\w.+-]+$/.test(name)) ? undefined : names;
}

function ofSourced(file: string, setting: Setting): string[] {
  if (file.endsWith("/bin/activate")) return [];
  const [text, inner] = [textAt(file, setting), { ...setting, depth: setting.depth + 1 }];
  const names = text === undefined ? undefined : ofShellText(text, inner);
  Object.assign(setting, { lost: inner.lost, cwd: inner.cwd });
  return names ?? [nameOf(file)];
}

/** A script is judged by its interpreter. */
function ofScript(file: string, args: readonly string[], setting: Setting): string[] {
  const isFindable = setting.cwd !== undefined || !/^[^/].*\//.test(file);
  const path = isFindable ? findExecutable(file, setting.env, setting.cwd) : undefined;
  if (!path) return [file];
  if (/node_modules[\\/]\.bin[\\/][^\\/]+\.cmd$/i.test(path)) return ofCommand([path], setting);
  const start = readStart(path);
  // pip and uv write this where the interpreter's path is too long for the first line.
  if (/^#!\/bin\/sh\n'''exec' .*python/.test(start)) return ofCommand(["python"], setting);
  const interpreter = /^#![ \t]*(\S.*)/.exec(start)?.[1]?.trim().split(/\s+/);
  return interpreter ? ofCommand([...interpreter, path, ...args], setting) : [file];
}

function textAt(file: string, { cwd }: Setting): string | undefined {
  const text = cwd === undefined && !file.startsWith("/") ? "" : readStart(resolve(cwd ?? ".", file));
  return text !== "" && text.length < LONGEST_SCRIPT ? text : undefined;
}

/** A file that can't be read from its start, as a pipe can't, gives no text. */
function readStart(path: string): string {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const bytes = Buffer.alloc(LONGEST_SCRIPT);
    return bytes.toString("latin1", 0, readSync(descriptor, bytes, 0, bytes.length, 0));
  } catch {
    return "";
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}
