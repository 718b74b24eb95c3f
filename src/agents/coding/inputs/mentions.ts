// Finds the words of a text that may be the paths of other files. Whether such a file exists is for the caller to see.
import { commandsIn, foldersEnteredBy, operandsOf, scriptsRunBy } from "./shell-words.js";

const CODE = /^ {0,3}(```|~~~)[\s\S]*?^ {0,3}\1|`[^`\n]*`/gm;
const IMPORT = /(?:^|[\s(*_])@\{?((?:\\ |[^\s)}*,;])+)/g;
const WORD = /[\p{L}\p{N}_.@+*%/-]+/gu;
const LINK = /\]\(<([^>\n]+)>/g;
/** These stand for the project's, the plugin's or the script's own folder. */
const FOLDER_VARIABLE = /(?:\$\{\w+\}|\$\w+|\$\([^()\n]*\))\\?"?\//g;
/** A permission rule such as `Read(./secrets.json)` names a file that steers nothing. So does a key. */
const RULE_OR_KEY = /"[A-Z]\w*\((?:[^"\\\n]|\\.)*\)"|"[^"\n]*"\s*:/g;
const NODE_MODULE = /\b(?:node|tsx|bun) +([\w./][\w./-]*)/g;
const PYTHON_MODULE = / -m +(\w[\w.]*)/g;
const WORKING_FOLDER = /(?:\bcd|\bcwd|--directory|--project) +([\w./][\w./-]*)/g;
/** A list of arguments is not split again, so each of them may be a whole path. */
const ARGUMENT_LIST =
  /\b(?:args|command)"?\s{0,20}[:=]\s{0,20}\[((?:"(?:[^"\\\n]|\\.){0,4000}"|'[^'\n]{0,4000}'|[\s,]){0,2000})/g;
/** Each path is tried from each folder, so a stranger's file must not give thousands of both. */
const MAX_WORKING_FOLDERS = 50;
const NODE_IMPORT = /\b(?:from|import|require)[ (]*["'](\.\.?\/[^"'\n]+)/g;
const PYTHON_IMPORT = /^(?:from \.?|import )(\w[\w.]*)(?= import | as |$)/gm;
/** A word that a shell script starts, or hands to an interpreter or to `cat`. */
const RUN =
  /(?:^[ \t]{0,40}|(?:&&|;) ?|\b(?:exec|cat|source|(?:ba|z)?sh|node|tsx|bun|python3?|ruby|run) (?:-[\w-]+ )*["']?)(?=([\w.][\w./-]*))/gm;

const unique = (words: readonly string[]): string[] => [...new Set(words.filter(Boolean))];
const withoutStop = (word: string): string => word.replace(/(?<=[^./])[.:!?]+$/, "");

/** The paths after an `@`, whose files the agent puts into its prompt. */
export function importsIn(markdown: string): string[] {
  const found = [...markdown.replace(CODE, " ").matchAll(IMPORT)];
  return unique(found.map(([, path = ""]) => withoutStop(path.replaceAll("\\ ", " ").replace(/#.*/, ""))));
}

/** The words that have an extension or a slash, and the targets of links. */
export function pathsIn(text: string): string[] {
  const words = (text.replace(FOLDER_VARIABLE, " ./").match(WORD) ?? []).map(withoutStop);
  const paths = words.filter((word) => /[^./]\/|\/[^./]|.\.\w+$/.test(word));
  const linked = [...text.matchAll(LINK)].map(([, path = ""]) => path);
  return unique([...paths, ...linked].map((path) => path.replace(/^@(?=.)/, "").replaceAll("%20", " ")));
}

/** The files that commands run or print, whatever they are called. Some may be patterns. */
export function filesUsedIn(text: string, commands: string[][] = commandsIn(text)): string[] {
  // A guard's list of files also has a path at the start of each line, but in quotes or as a pattern.
  const bare = new Set(captured(text, RUN).filter((word) => word.includes("/")));
  const started = commands.flatMap(([program = ""]) =>
    bare.has(program) || /^\.\.?\/[^*]+$/.test(program) ? program : [],
  );
  // In other languages a lone star is no pattern, as in `node * 2`.
  const operands = [...scriptsRunBy(commands), ...operandsOf(commands, /^cat$/)].filter((word) =>
    /\p{L}|\d/u.test(word),
  );
  return fromFolders([...started, ...operands], foldersEnteredBy(commands));
}

/** Besides the paths that commands spell out, these are the ones in quotes, and the files that they use. */
export function pathsInCommands(text: string, commands: string[][] = commandsIn(text)): string[] {
  const spaced = commands.flat().filter((word) => word.includes(" "));
  const paths = [...pathsIn(text), ...spaced.map(withoutStop).filter((word) => /\/|\.\w+$/.test(word))];
  return unique([...fromFolders(paths, foldersEnteredBy(commands)), ...filesUsedIn(text, commands)]);
}

/** Besides the paths that settings spell out, these are the modules that they run, also from a folder that they give. */
export function pathsInSettings(text: string): string[] {
  const values = text.replace(RULE_OR_KEY, (key) => (/^"cwd"/.test(key) ? "cwd " : " "));
  // A command is one string, or a program with a list of arguments.
  const line = values.replace(FOLDER_VARIABLE, " ./").replace(/\bargs\s*=|[\s"'\\,[\]=]+/g, " ");
  const commands = commandsIn(values);
  const paths = [
    ...pathsInCommands(values, commands),
    ...captured(text, ARGUMENT_LIST).flatMap((list) => commandsIn(list).flat()),
    ...captured(line, NODE_MODULE).flatMap(nodeFiles),
    ...captured(line, PYTHON_MODULE).flatMap(pythonFiles),
  ];
  const quotedFolders = operandsOf(commands, /^(?:cwd|--directory|--project)$/);
  return fromFolders(paths, [...captured(line, WORKING_FOLDER), ...quotedFolders]);
}

/** What a script imports, runs or prints. It may name the project's other files too, as a guard does, and those stay out. */
export function pathsInScript(text: string): string[] {
  const paths = pathsIn(text);
  return unique([
    ...paths.filter((word) => /^\.\.?\/|\/.*\.md$/.test(word)),
    ...captured(text, RUN).filter((word) => paths.includes(word)),
    ...filesUsedIn(text),
    ...captured(text, NODE_IMPORT).flatMap(nodeFiles),
    ...captured(text, PYTHON_IMPORT).flatMap(pythonFiles),
  ]);
}

function fromFolders(paths: readonly string[], folders: readonly string[]): string[] {
  const starts = unique(folders).slice(0, MAX_WORKING_FOLDERS);
  return unique([...paths, ...starts.flatMap((folder) => unique(paths).map((path) => `${folder}/${path}`))]);
}

function captured(text: string, pattern: RegExp): string[] {
  return Array.from(text.matchAll(pattern), ([, word = ""]) => word);
}

function nodeFiles(module: string): string[] {
  const endings = [".js", ".ts", "/index.js", "/index.ts"];
  return /\.[cm]?[jt]s$/.test(module) ? [module.replace(/js$/, "ts")] : endings.map((ending) => module + ending);
}

function pythonFiles(module: string): string[] {
  const path = module.replaceAll(".", "/");
  return [path, `src/${path}`].flatMap((one) => [`${one}.py`, `${one}/__main__.py`]);
}
