// Finds the file and line that hold a part's text. Code quotes, escapes and fills in its prompts, so pieces are matched.
import { relative } from "node:path";
import type { Part } from "../../compare/parts/types.js";
import { tryGit } from "../../platform/git/run.js";
import { groupBy } from "../../platform/group-by.js";
import { isObject, type Json } from "../../platform/json.js";
import type { LocatedPart } from "./types.js";

const PIECE_WORDS = 3;
const MAX_PIECES = 40;

/** A line must hold this share of a text's pieces. */
const LEAST_SHARE = 0.4;

/** `since` is the commit that the edit is measured from. */
export async function locate(parts: readonly Part[], root: string, since = "HEAD"): Promise<LocatedPart[]> {
  const wanted = parts.map((part) => piecesOf(textToFind(part)));
  const lines = await linesWith([...new Set(wanted.flat())], root);
  const changed = new Set((await git(["diff", "--name-only", "--relative", "-z", since])).split("\0"));
  return parts.map((part, at) => {
    const pieces = wanted[at] ?? [];
    const scoreOf = ({ file, text }: (typeof lines)[number]): number => {
      const share = pieces.filter((piece) => text.includes(piece)).length / pieces.length;
      return share >= LEAST_SHARE ? share + Number(changed.has(file)) : 0;
    };
    const [best] = [...groupBy(lines, scoreOf)].filter(([score]) => score > 0).sort(([a], [b]) => b - a);
    // A guess among equals could send the reader to the wrong place.
    return best?.[1].length === 1 ? { ...part, source: { file: best[1][0].file, line: best[1][0].line } } : part;
  });
}

function textToFind({ kind, label, before, after, beside }: Part): string {
  if (kind === "parameter") return after === undefined ? "" : label.replace("parameter ", "");
  const old = new Set(textsIn(before));
  return (
    textsIn(after).find((text) => !old.has(text)) ??
    beside ??
    (isObject(after) ? String(after.name) : "")
  ).trim();
}

function textsIn(value: Json | undefined): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value ? Object.values(value).flatMap(textsIn) : [];
}

/** Returns runs of a few words of the text's first line, between the characters that code would escape. */
function piecesOf(text: string): string[] {
  const runs = (text.split("\n")[0] ?? "").split(/["'`\\\0]|<\w+>/).map((run) => run.trim().split(" "));
  const pieces = runs.flatMap((words) =>
    words
      .slice(0, Math.max(1, words.length - PIECE_WORDS + 1))
      .map((_, at) => words.slice(at, at + PIECE_WORDS).join(" ")),
  );
  return [...new Set(pieces.filter((piece) => piece.length >= 4))].slice(0, MAX_PIECES);
}

async function linesWith(
  pieces: readonly string[],
  root: string,
): Promise<{ file: string; line: number; text: string }[]> {
  if (pieces.length === 0) return [];
  const ours = relative(".", root).replaceAll("\\", "/");
  const leftOut = ["*node_modules/*", "*.agentprdiff/*", ...(ours.startsWith("..") ? [] : [ours])];
  const search = ["grep", "--no-index", "--exclude-standard", "--no-color", "--no-column", "-InzF", "-f", "-"];
  const found = await git([...search, "--", ".", ...leftOut.map((path) => `:!${path}`)], pieces.join("\n"));
  return found.split("\n").flatMap((row) => {
    const [file, line, text] = row.split("\0");
    return file && text ? { file, line: Number(line), text } : [];
  });
}

/** Without git, the parts just have no place. */
function git(args: readonly string[], input?: string): Promise<string> {
  return tryGit(".", args, { input }).then(
    ({ stdout }) => stdout,
    () => "",
  );
}
