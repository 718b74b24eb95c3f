import { type BaseContext, Command, Option } from "clipanion";
import type { Config } from "../core/config.js";
import { DEFAULT_ROOT } from "../engine/options.js";
import { HarnessError } from "../platform/errors.js";
import { escapeTerminal } from "../report/escape/terminal.js";
import type { RunView } from "../report/formats.js";

export interface CliContext extends BaseContext {
  config: Config;
  runViews: Record<string, () => Promise<{ runView: RunView }>>;
}

/** Every command extends this class. A `HarnessError` from `execute` is shown as one message, with exit code 2. */
export abstract class BaseCommand extends Command<CliContext> {
  rootFlag: string | undefined = Option.String("--root", {
    description: "Where baselines, recordings and runs live (default: .agentprdiff)",
  });

  /** The config file is the project's code, so a command that must run none of that turns this off. */
  loadsConfig = true;

  /** It is taken before `--json` sends other writers to stderr. */
  private readonly toStdout = process.stdout.write.bind(process.stdout);

  get root(): string {
    return this.rootFlag ?? this.context.config.root ?? DEFAULT_ROOT;
  }

  /** Results go to stdout. */
  protected print(text: string): void {
    this.toStdout(text.endsWith("\n") ? text : `${text}\n`);
  }

  /** Prints text that is meant for people. Under `--json` it goes to stderr, as everything but `print` does. */
  protected show(text: string): void {
    this.context.stdout.write(text.endsWith("\n") ? text : `${text}\n`);
  }

  /** Progress and errors go to stderr. */
  protected warn(text: string): void {
    this.context.stderr.write(`${text}\n`);
  }

  /** Prints each problem as an error, and returns the exit code that they call for. */
  protected reportProblems(problems: readonly string[]): number {
    for (const problem of problems) this.warn(`error: ${escapeTerminal(problem)}`);
    return problems.length > 0 ? 2 : 0;
  }
}

export interface NumberRange {
  min: number;
  max?: number;
  whole?: boolean;
}

export const ALPHA_RANGE: NumberRange = { min: 0.0001, max: 0.5 };

/** Parses a flag's number. Returns `undefined` if the flag was not given. */
export function numberFlag(flag: string, text: string | undefined, range: NumberRange): number | undefined {
  if (text === undefined) return undefined;
  const value = text.trim() === "" ? Number.NaN : Number(text);
  const fits = value >= range.min && value <= (range.max ?? Number.POSITIVE_INFINITY);
  if (fits && (!range.whole || Number.isInteger(value))) return value;
  const bounds = range.max === undefined ? `of ${range.min} or more` : `from ${range.min} to ${range.max}`;
  throw new HarnessError(`${flag} takes a ${range.whole ? "whole " : ""}number ${bounds}, not '${text}'`);
}

/** Matches a flag's value to a choice, in any letter case. Returns `undefined` if the flag was not given. */
export function choiceFlag<Choice extends string>(
  flag: string,
  text: string | undefined,
  choices: readonly Choice[],
): Choice | undefined {
  if (text === undefined) return undefined;
  const choice = choices.find((candidate) => candidate.toLowerCase() === text.toLowerCase());
  if (choice === undefined) throw new HarnessError(`${flag} takes one of ${choices.join(", ")}, not '${text}'`);
  return choice;
}
