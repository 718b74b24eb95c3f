// Finds a password after a short flag, as in `mysql -pXk29`. Only the program tells it from the `-p` of `mkdir` or `ssh`.
import { isDistinctive, isStandIn } from "./secret-names.js";
import type { Span } from "./spans.js";

interface Program {
  /** This is a pattern for the words that start the command. */
  name: string;
  flag: string;
  /** The flag alone makes the program ask for the password, so the next word is something else. */
  isAttached?: boolean;
  /** The program runs another, whose flags are not its own. */
  isWrapper?: boolean;
}

const PROGRAMS: Program[] = [
  {
    name: "mysql(?:dump|admin|import|show|check|pump|slap|binlog|sh)?|mariadb(?:-[a-z]+)?",
    flag: "-p",
    isAttached: true,
  },
  { name: "7z[az]?|unrar", flag: "-p", isAttached: true },
  { name: "sshpass", flag: "-p", isWrapper: true },
  { name: "(?:redis|valkey)-(?:cli|benchmark)", flag: "-a" },
  { name: "(?:docker|podman|nerdctl|buildah|skopeo|oras|registry|az|acr|oc|cf) login", flag: "-p" },
  { name: "mongo(?:sh|dump|restore|export|import)?|cqlsh|cypher-shell", flag: "-p" },
  { name: "sqlcmd|mosquitto_[ps]ub|(?:un)?zip", flag: "-P" },
  { name: "ldap(?:search|add|modify|delete|whoami)", flag: "-w" },
];

const MOST_WORDS = 40;

const COMMAND = new RegExp(
  `(?:\\b|(?<=\\\\[nrt]))(?:${PROGRAMS.map(({ name }) => `(${name})`).join("|")})(?:\\.exe)?(?=[ \\t])`,
  "g",
);
/** A name that is a flag's value or a folder, as in `--name mysql` or `/var/lib/mysql`, starts no command. */
const AFTER_FLAG_OR_FOLDER = /(?: --?[a-z]{4,} |(?<!bin|\.)\/|[=.-])$/;
const AFTER_SEPARATOR = /(?:^|[\n;&|("'`/]|\\n|sudo)[ \t]*$/;
/** A quote that such punctuation follows ends the text around the command, and opens nothing. */
const WORD =
  /(?:[ \t]|\\{1,4}(?:\r?\n|\\n)){1,40}(?:(-[\w-]{1,40}=?)?(\\{0,7}["'])(?![\s,:;)\]}"])(.{1,500}?)\2|[^\s"'`\\;&|<>()]{1,500}|<\w{1,20}>)/dy;
const PORTS = /^[\d.]+:[\d:]+(?:\/\w+)?$/;

/** Finds the word that holds the password, and the password's start in it. */
function passwordAmong(words: readonly string[], program: Program): { at: number; start: number } | undefined {
  const { flag, isAttached, isWrapper } = program;
  for (const [at, word] of words.entries()) {
    if (isWrapper && !word.startsWith("-")) return undefined;
    if (!word.startsWith(flag) || (word === flag && isAttached)) continue;
    const place = word === flag ? { at: at + 1, start: 0 } : { at, start: flag.length };
    const value = words[place.at]?.slice(place.start) ?? "";
    return isStandIn(value) || PORTS.test(value) || /^-|^\$[a-z_]*$/.test(value) ? undefined : place;
  }
  return undefined;
}

/** Splits a command into words, without their quotes. `end` is where each one's text ends. */
function wordsFrom(text: string, from: number): { word: string; end: number }[] {
  const words: { word: string; end: number }[] = [];
  WORD.lastIndex = from;
  for (let match = WORD.exec(text); match && words.length < MOST_WORDS; match = WORD.exec(text)) {
    const { 0: whole, 1: flag = "", 3: quoted } = match;
    const word = quoted === undefined ? whole.replace(/^(?:\s|\\+n?)+/, "") : flag + quoted;
    words.push({ word, end: match.indices?.[3]?.[1] ?? WORD.lastIndex });
  }
  return words;
}

const programOf = (match: RegExpExecArray): Program => PROGRAMS[match.slice(1).findIndex(Boolean)] as Program;

export function findInCommands(text: string): Span[] {
  if (!text.includes(" -")) return [];
  return [...text.matchAll(COMMAND)].flatMap((match) => {
    const before = text.slice(Math.max(0, match.index - 40), match.index);
    if (AFTER_FLAG_OR_FOLDER.test(before)) return [];
    const found = wordsFrom(text, match.index + match[0].length);
    const words = found.map(({ word }) => word);
    const program = programOf(match);
    const place = passwordAmong(words, program);
    if (!place) return [];
    const { word, end } = found[place.at] as { word: string; end: number };
    const value = word.slice(place.start);
    // In `cp mysql -pr backup` the name is only an argument, and the letters after `-p` are more flags.
    const isLogin = AFTER_SEPARATOR.test(before) || words.some((one) => /^(?:-[uh]|--user|--host)/.test(one));
    return isLogin || !program.isAttached || isDistinctive(value) ? { start: end - value.length, end } : [];
  });
}

/** Finds the password in a command that is given as a list of words. `at` is the item that holds it. */
export function findInArguments(items: readonly unknown[]): (Span & { at: number }) | undefined {
  if (!items.every((item) => typeof item === "string") || !items.some((item) => item.startsWith("-"))) return undefined;
  // Each item stands as one word, whatever spaces or quotes it holds.
  const words = items.slice(0, MOST_WORDS).map((item) => item.slice(0, 500).replace(/[\s"'`\\;&|<>()]|^$/g, "*"));
  const line = words.join(" ");
  const [span] = findInCommands(line);
  if (!span) return undefined;
  const at = line.slice(0, span.start).split(" ").length - 1;
  const start = span.start - line.lastIndexOf(" ", span.start) - 1;
  const item = items[at] as string;
  return isStandIn(item.slice(start)) ? undefined : { at, start, end: item.length };
}
