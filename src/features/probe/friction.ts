import type { ToolCall, Trace } from "../../core/trace.js";
import { asText } from "../../platform/json.js";
import { simpleCommands } from "../../platform/shell-words.js";
import { truncate } from "../../platform/text.js";
import { argumentsFor, asksForHelp, commandOf, subcommandOf } from "./friction-shell.js";

/** The most serious kind comes first. */
export const FRICTION_KINDS = [
  "hanging_prompt",
  "unknown_flag",
  "unknown_command",
  "failed_command",
  "retry",
  "help_lookup",
] as const;

export type FrictionKind = (typeof FRICTION_KINDS)[number];

/** Friction is a place where the agent lost time. */
export interface Friction {
  kind: FrictionKind;
  /** The subject, such as `--ammend` or `git commit`, is the same in every run that meets this friction. */
  subject: string;
  /** This command line shows the friction. */
  command: string;
  /** This line of output shows it, and may be empty. */
  evidence: string;
  /** Turns are counted from 1. */
  turn: number;
  /** This is false for another program's failure, which is shown but not held against the tool. */
  on_tool: boolean;
}

const UNKNOWN_FLAG =
  /\b(?:unknown|unrecogni[sz]ed|invalid|illegal|unexpected|unsupported|no such|bad) (?:shorthand |global |long )?(?:options?|flags?|switch|arguments?|cli config)\b|flag provided but not defined|did you mean `--/i;
const UNKNOWN_COMMAND =
  /\b(?:unknown|unrecogni[sz]ed|invalid|no such) (?:sub)?command\b|is not an? (?:\S+ )?(?:sub)?command\b|invalid choice/i;
/** Matches what an agent's shell tool says when it gives up waiting. */
const GAVE_UP =
  /^(?:error: )?command (?:timed out|did not complete within|was automatically cancelled)|terminated command after exceeding timeout/i;
const NEEDS_TERMINAL =
  /not a (?:tty|terminal)|terminal is dumb|\/dev\/tty|terminal prompts disabled|could not read (?:username|password)|non-?interactive|not running interactively|raw mode is not supported|requires confirmation|EOF when reading a line|problem with the editor/i;
const OPEN_QUESTION = /[[(]y(?:es)?\/no?[\])]\W*$|^press (?:enter|any key)|\b(?:password|passphrase|username)[^:]*:$/i;
const COMPLAINT = /\b(?:error|fatal|err!|conflict|failed|cannot|denied)/i;

/** These programs exit with 1 to answer "no". */
const QUESTIONS = ["grep", "egrep", "fgrep", "rg", "test", "[", "[[", "diff", "cmp", "pgrep", "which"];

/** Errors come at the start or the end of an output. */
const SCANNED_CHARACTERS = 20_000;
const MAX_LINE = 300;
const MAX_COMMAND = 1000;

/** An attempt is one shell call, parsed. */
interface Attempt {
  call: ToolCall;
  command: string;
  lines: string[];
  /** These are the arguments of each use of the tool. */
  uses: string[][];
  /** Each use of the tool that doesn't ask for help has an action, such as `git commit`. */
  actions: string[];
  helpTopic: string | undefined;
}

type Finding = Pick<Friction, "kind" | "subject" | "evidence">;

/** Lists a trace's friction in the order it arose, from its commands, exit codes and output alone. */
export function measureFriction(trace: Pick<Trace, "tool_calls">, program: string): Friction[] {
  const attempts = attemptsOf(trace, program);
  // A tool that was never named may have run under another name, so then every command counts.
  const isNamed = attempts.some(({ uses }) => uses.length > 0);
  const failed = new Map<string, string>();
  return attempts.flatMap((attempt) => {
    const { call, command, actions, helpTopic } = attempt;
    const failure = failureOf(attempt, program);
    const findings = failure ? [failure] : [];
    const retried = actions.find((action) => failed.has(action));
    if (retried !== undefined) {
      const evidence = failed.get(retried) === command ? "the same command again" : "";
      findings.unshift({ kind: "retry", subject: retried, evidence });
    }
    if (helpTopic !== undefined) findings.push({ kind: "help_lookup", subject: helpTopic, evidence: "" });
    for (const action of actions) failed.delete(action);
    if (failure) for (const action of actions) failed.set(action, command);

    const on_tool = !isNamed || attempt.uses.length > 0 || helpTopic !== undefined;
    const place = { command: truncate(command, MAX_COMMAND), turn: (call.llm_call ?? 0) + 1, on_tool };
    return findings.map((finding) => ({ ...finding, ...place }));
  });
}

/** Says whether any command ran the tool. */
export function usesTool(trace: Pick<Trace, "tool_calls">, program: string): boolean {
  return attemptsOf(trace, program).some(({ uses }) => uses.length > 0);
}

/** Lists the lines that each command which ran the tool printed. */
export function outputsOfTool(trace: Pick<Trace, "tool_calls">, program: string): string[][] {
  return attemptsOf(trace, program).flatMap(({ uses, lines }) => (uses.length > 0 ? [lines] : []));
}

function attemptsOf({ tool_calls: calls }: Pick<Trace, "tool_calls">, program: string): Attempt[] {
  const named = (args: readonly string[]): string => `${program} ${subcommandOf(args)}`.trim();
  return calls.flatMap((call) => {
    const command = commandOf(call);
    if (command === undefined) return [];
    const commands = simpleCommands(command.slice(0, SCANNED_CHARACTERS));
    const usesIn = (some: string[][]): string[][] =>
      some.map((words) => argumentsFor(program, words)).filter((args) => args !== undefined);
    const help = commands.find((words) => asksForHelp(program, words));
    const topic = (help && argumentsFor(program, help))?.filter((arg) => arg !== "help") ?? [];
    const actions = usesIn(commands.filter((words) => !asksForHelp(program, words))).map(named);
    return [{ call, command, lines: linesOf(call), uses: usesIn(commands), actions, helpTopic: help && named(topic) }];
  });
}

function linesOf({ result }: ToolCall): string[] {
  const text = result === null ? "" : asText(result);
  const half = SCANNED_CHARACTERS / 2;
  const scanned = text.length > SCANNED_CHARACTERS ? `${text.slice(0, half)}\n${text.slice(-half)}` : text;
  return (
    scanned
      .toWellFormed()
      // biome-ignore lint/suspicious/noControlCharactersInRegex: colour codes start with ESC.
      .replace(/\u001b\[[\d;?]*[a-z]/gi, "")
      .split(/[\r\n]+/)
      .flatMap((line) => truncate(line.trim(), MAX_LINE) || [])
  );
}

/** Finds the main thing that went wrong with a command, if anything did. */
function failureOf(attempt: Attempt, program: string): Finding | undefined {
  const { call, command, lines, actions, helpTopic } = attempt;
  const subject = actions.at(-1) ?? helpTopic ?? simpleCommands(command.slice(0, MAX_COMMAND)).at(-1)?.[0] ?? program;
  const waited = waitOf(attempt);
  if (waited !== undefined) return { kind: "hanging_prompt", subject, evidence: waited };
  const unknown = unknownWordOf(attempt, program, subject);
  if (unknown) return unknown;
  // Many tools exit with an error after their help.
  if (call.error === null || (helpTopic !== undefined && actions.length === 0)) return undefined;
  if (endsInAnswer(attempt, program)) return undefined;
  const ending = call.error.replace(/^ToolError: /, "");
  const said = lines.find((line) => COMPLAINT.test(line)) ?? lines.at(-1);
  const evidence = ending.startsWith("exit code") && said ? `${ending}: ${said}` : (said ?? ending);
  const blamed = actions.find((action) => said?.includes(action.slice(program.length))) ?? subject;
  return { kind: "failed_command", subject: blamed, evidence: truncate(evidence, MAX_LINE) };
}

/** Tells whether the exit code is only the "no" of a last command such as `grep`. Some agents report that as an error. */
function endsInAnswer({ call, command, lines }: Attempt, program: string): boolean {
  const last = simpleCommands(command.slice(0, SCANNED_CHARACTERS)).at(-1) ?? [];
  if (call.error !== "ToolError: exit code 1" || argumentsFor(program, last)) return false;
  // After `&&` the question may never have been asked.
  const mayBeEarlier = command.includes("&&") && lines.some((line) => COMPLAINT.test(line));
  return !mayBeEarlier && QUESTIONS.some((question) => argumentsFor(question, last));
}

function waitOf({ call, lines, helpTopic }: Attempt): string | undefined {
  if (call.result === null && call.error === null) return "it was still running when the trial ended";
  const question = lines.slice(-3).find((line) => OPEN_QUESTION.test(line));
  const gaveUp = lines.find((line) => GAVE_UP.test(line));
  if (gaveUp !== undefined) return question ?? gaveUp;
  if (call.error === "ToolError: exit code 124") return question ?? "it ran until its timeout";
  if (call.error === null || helpTopic !== undefined) return undefined;
  // A usage text may describe a flag for non-interactive use.
  const isComplaint = (line: string): boolean =>
    NEEDS_TERMINAL.test(line) && !line.startsWith("-") && !UNKNOWN_FLAG.test(line);
  return question ?? lines.find(isComplaint);
}

/** A pipe hides the exit code, so a complaint also counts where it names a word that the tool was given. */
function unknownWordOf({ call, lines, uses }: Attempt, program: string, subject: string): Finding | undefined {
  const flags = uses.flat().flatMap((arg) => /^--?[a-z][\w-]*/i.exec(arg)?.[0] ?? []);
  const bare = (word: string): string => word.replace(/^-+/, "");
  let unnamed: Finding | undefined;
  for (const evidence of lines) {
    const isFlag = UNKNOWN_FLAG.test(evidence);
    if (!isFlag && !UNKNOWN_COMMAND.test(evidence)) continue;
    const words: string[] = evidence.replace(UNKNOWN_FLAG, " ").match(/[\w-]+/g) ?? [];
    const isNamed = (given: string): boolean =>
      words.includes(given) || ((call.error !== null || isErrorLine(evidence)) && words.includes(bare(given)));
    const flag = isFlag ? flags.find(isNamed) : undefined;
    if (flag) return { kind: "unknown_flag", subject: flag, evidence };
    const word = uses.map(subcommandOf).find(isNamed);
    if (word && (!isFlag || (call.error !== null && flags.length === 0))) {
      return { kind: "unknown_command", subject: `${program} ${word}`, evidence };
    }
    if (call.error !== null) unnamed ??= { kind: isFlag ? "unknown_flag" : "unknown_command", subject, evidence };
  }
  return unnamed;
}

function isErrorLine(line: string): boolean {
  return /^\W*(?:[\w.-]+:? )?(?:error|fatal|unknown)\b/i.test(line);
}
