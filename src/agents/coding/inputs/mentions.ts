// Finds the words of a text that may be the paths of other files. Whether such a file exists is for the caller to see.

const CODE = /^ {0,3}(```|~~~)[\s\S]*?^ {0,3}\1|`[^`\n]*`/gm;
const IMPORT = /(?:^|[\s(*_])@\{?((?:\\ |[^\s)}*,;])+)/g;
const WORD = /[\p{L}\p{N}_.@+*%/-]+/gu;
const LINK = /\]\(<([^>\n]+)>/g;
/** These stand for the project's, the plugin's or the script's own folder. */
const FOLDER_VARIABLE = /(?:\$\{\w+\}|\$\w+|\$\([^()\n]*\))\\?"?\//g;
/** A permission rule such as `Read(./secrets.json)` names a file that steers nothing. So does a key. */
const RULE_OR_KEY = /"[A-Z]\w*\((?:[^"\\\n]|\\.)*\)"|"[^"\n]*"\s*:/g;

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

export function pathsInSettings(text: string): string[] {
  return pathsIn(text.replace(RULE_OR_KEY, " "));
}
