// Splits a text into commands as a shell would, so that a path may have spaces in it, or no extension.

/** One of these before a slash stands for the project's, the plugin's or the script's own folder. */
const FOLDER_VARIABLE = /(?:\$\{[^{}\n]{1,200}\}|\$\w+|\$\([^()\n]{1,200}\))(?=\\?"?\/)/g;
const QUOTED = /"((?:[^"\\\n]|\\.){0,4000})"|'([^'\n]{0,4000})'|`([^`\n]{0,4000})`|\\(.)/g;
/** The signs of JSON, TOML and YAML end a word too, so a command is found in any of them. */
const TOKEN = new RegExp(`[;&|()\\n]|(?:${QUOTED.source}|[^\\s"'\`\\\\;&|()<>[\\]{},:=!]{1,4000}){1,100}`, "g");
const SEPARATOR = /^[;&|()\n]$/;
const INTERPRETER = /^(?:(?:ba|da|k|z|fi|pw)?sh|source|exec|node|tsx|bun|deno|uv|python[\d.]*|ruby|perl|php)$/;
/** Settings hold a command in quotes, which may hand another to `sh -c`. */
const QUOTE_DEPTH = 3;

/** Lists the words of each command. A quoted text stays one word, and its own commands are listed too. */
export function commandsIn(text: string): string[][] {
  const commands: string[][] = [];
  split(text.replace(FOLDER_VARIABLE, "."), QUOTE_DEPTH, commands);
  return commands;
}

function split(text: string, depth: number, commands: string[][]): void {
  let words: string[] = [];
  for (const token of text.match(TOKEN) ?? []) {
    if (SEPARATOR.test(token)) {
      words = [];
      continue;
    }
    const word = /["'`\\]/.test(token) ? unquoted(token) : token;
    if (words.push(word) === 1) commands.push(words);
    if (depth > 0 && word !== token && /[\s"']/.test(word)) split(word, depth - 1, commands);
  }
}

function unquoted(token: string): string {
  return token.replace(
    QUOTED,
    (_, double?: string, single?: string, code?: string, escaped?: string) =>
      double?.replace(/\\(["\\n])/g, (_, sign: string) => (sign === "n" ? "\n" : sign)) ??
      single ??
      code ??
      escaped ??
      "",
  );
}

/** Lists the first word that each of these programs is given, after its options. */
export function operandsOf(commands: readonly string[][], program: RegExp): string[] {
  const operands: string[] = [];
  for (const words of commands)
    for (const [at, word] of words.entries())
      if (program.test(word.slice(word.lastIndexOf("/") + 1))) operands.push(...operandsAfter(words, at));
  return operands;
}

export function foldersEnteredBy(commands: readonly string[][]): string[] {
  return operandsOf(commands, /^(?:cd|pushd)$/);
}

/** Lists the files that the commands hand to an interpreter, or read into the shell with a dot. */
export function scriptsRunBy(commands: readonly string[][]): string[] {
  const isSourced = (words: readonly string[], at: number): boolean =>
    words[at - 1] === "." && (at === 1 || /^(?:then|do|else|command)$/.test(words[at - 2] ?? ""));
  return [
    ...operandsOf(commands, INTERPRETER),
    ...commands.flatMap((words) => words.filter((_, at) => isSourced(words, at))),
  ];
}

/** A word after an option may be its value, as in `bash -o pipefail setup`, so the next one counts too. */
function operandsAfter(words: readonly string[], program: number): string[] {
  const rest = words.slice(program + 1, program + 20);
  const before = (at: number): string => rest[at - 1] ?? "";
  // The program reads variables from a file for the environment, and runs none of it.
  const isOperand = (word: string, at: number): boolean =>
    !word.startsWith("-") && word !== "run" && !before(at).startsWith("--env-file");
  const mayBeValue = (word: string, at: number): boolean =>
    before(at).startsWith("--") || (before(at).startsWith("-") && !/[./]/.test(word));
  const last = rest.findIndex((word, at) => isOperand(word, at) && !mayBeValue(word, at));
  return (last < 0 ? rest : rest.slice(0, last + 1)).filter(isOperand);
}
