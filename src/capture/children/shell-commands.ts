// Finds the commands in a shell's text without running it. What it misreads shows up as a command that nobody knows.

/** These words only lead up to a command. */
const KEYWORDS = /^(?:if|then|elif|else|fi|while|until|do|done|esac|[!{}])$/;
const REDIRECTION = /^(?:\d*(?:<<<|<<-?|>>|[<>][&|>]?)|&>>?)(?!\()/;
/** Deeper nesting than this is no script that a person wrote. */
const DEEPEST = 30;

/**
 * Returns the words of each simple command, also of those in substitutions, with no quotes and no redirections. A word
 * keeps a `$` where the shell would expand it. There is no result if the text can't be followed.
 */
export function shellCommands(text: string): string[][] | undefined {
  const reader = new Reader(text);
  // bash opens a socket for these paths.
  return /\/dev\/(?:tcp|udp)\b/.test(text) || !reader.readList("", 0) ? undefined : reader.commands;
}

class Reader {
  readonly commands: string[][] = [];
  #rest: string;
  #isBroken = false;

  constructor(text: string) {
    this.#rest = text;
  }

  /** Reads up to `end`, or to the end of the text if that is empty. Returns whether it got there. */
  readList(end: string, depth: number): boolean {
    let words: string[] = [];
    let isPattern = false;
    const documents: { marker: string; isQuoted: boolean }[] = [];
    const finish = (): void => {
      if (words.length > 0 && !isPattern && words[0] !== "for") this.commands.push(words);
      words = [];
    };
    while (!this.#isBroken && depth < DEEPEST) {
      this.#take(/^(?:[ \t\r]|\\\n)*(?:#.*)?/);
      if (isPattern && this.#take(/^[()]/) === ")") [words, isPattern] = [[], false];
      else if (this.#rest === "" || (end !== "" && this.#rest.startsWith(end))) {
        const isComplete = end === "" || this.#rest !== "";
        this.#rest = this.#rest.slice(1);
        finish();
        return isComplete;
      } else if (REDIRECTION.test(this.#rest)) {
        const isDocument = /^\d*<<-?$/.test(this.#take(REDIRECTION));
        const isQuoted = /^[ \t]*\w*['"\\]/.test(this.#rest);
        this.#take(/^[ \t]*/);
        const marker = this.#readWord(end, depth);
        if (isDocument) documents.push({ marker, isQuoted });
      } else if (/^[;&|\n]/.test(this.#rest)) {
        const operator = this.#take(/^(?:;;&?|;&|[;&|\n])/);
        finish();
        if (/^;./.test(operator)) isPattern = true;
        if (operator === "\n") for (const document of documents.splice(0)) this.#readDocument(document, depth);
      } else if (this.#take(/^\(\)/)) words = words.length === 1 ? ["function", ...words] : words;
      else if (this.#take(/^\(/)) this.#isBroken ||= !this.readList(")", depth + 1);
      else {
        const word = this.#readWord(end, depth);
        if (word === "{" && words[0] === "function") finish();
        if (words.length > 0 || !KEYWORDS.test(word)) words.push(word);
        else if (word === "esac") isPattern = false;
        if (words[0] === "case" && word === "in") [words, isPattern] = [[], true];
      }
    }
    return false;
  }

  #readWord(end: string, depth: number): string {
    const before = this.#rest;
    let word = "";
    while (!this.#isBroken && this.#rest !== "" && this.#rest[0] !== end) {
      if (/^(?:[ \t\r\n;&|()]|[<>](?!\())/.test(this.#rest)) break;
      if (this.#rest[0] === "'") {
        const quoted = this.#take(/^'[^']*'/);
        // In $'…' a backslash may escape the quote.
        this.#isBroken ||= quoted === "" || (word.endsWith("$") && quoted.endsWith("\\'"));
        word += quoted.slice(1, -1);
      } else if (this.#take(/^"/)) {
        while (!this.#isBroken && this.#rest !== "" && this.#rest[0] !== '"') word += this.#readPart(depth, true);
        this.#isBroken ||= this.#take(/^"/) === "";
      } else word += this.#readPart(depth, false);
    }
    this.#isBroken ||= this.#rest.length === before.length;
    return word;
  }

  /** Reads one character, or a whole substitution. */
  #readPart(depth: number, isQuoted: boolean): string {
    if (this.#take(/^\$\(\([^()`]*\)\)/)) return "$";
    const opening = this.#take(isQuoted ? /^(?:\$\(|`)/ : /^(?:[$<>]\(|`)/);
    if (opening === "") return this.#take(isQuoted ? /^(?:\\[$`"\\\n]|.)/s : /^\\?./s).replace(/^\\(?:\n|(?=.))/, "");
    // Backticks nest by escaping, which we don't follow.
    const isNested = opening === "`" && /^[^`]*\\`/.test(this.#rest);
    this.#isBroken ||= isNested || !this.readList(opening === "`" ? "`" : ")", depth + 1);
    return "$";
  }

  #readDocument({ marker, isQuoted }: { marker: string; isQuoted: boolean }, depth: number): void {
    while (!this.#isBroken && this.#rest !== "") {
      if (this.#rest.split("\n", 1)[0]?.trim() === marker) return void this.#take(/^[^\n]*\n?/);
      if (isQuoted) this.#take(/^[^\n]*/);
      while (!this.#isBroken && /^[^\n]/.test(this.#rest)) this.#readPart(depth, true);
      this.#take(/^\n/);
    }
    this.#isBroken = true;
  }

  #take(pattern: RegExp): string {
    const found = pattern.exec(this.#rest)?.[0] ?? "";
    this.#rest = this.#rest.slice(found.length);
    return found;
  }
}
