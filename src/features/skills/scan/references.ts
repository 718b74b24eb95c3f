import { join, posix } from "node:path";
import { unescape as decodePercents } from "node:querystring";
import { SKILL_FILE } from "../../../agents/coding/skill-file.js";
import type { Disk } from "./disk.js";
import type { Finding } from "./findings.js";
import { type Line, lineFinder } from "./outline.js";

const LINK =
  /\]\((?:<([^>\n]{1,300})>|((?:[^\s()]|\(\w{0,20}\)){1,300}))(?: "[^"\n]{0,200}")?\)|^\[(?!\^)[^\]\n]{1,80}\]: (\S{1,300})$/gm;
/** This matches a file under one of the specification's folders, named in code or in prose. */
const MENTION =
  /(?<![\w./~$-])(\$\{?\w{0,20}SKILL_DIR\}?\/|\{baseDir\}\/|\.\/)?((?:scripts|references|assets)\/[\w./-]{1,200}\.[a-z]\w{0,7})(?![\w/*{<-])/g;
const HYPOTHETICAL = /\b(?:examples?|e\.g|such as|would|could|might|creates?|writes?|saves?|generates?|outputs?)\b/i;
/** One file may have this many references. Each costs a look at the disk, and may be a finding. */
const MAX_REFERENCES = 2000;

export interface Reference {
  /** The reference stands in this file. */
  file: string;
  line: number;
  target: string;
  /** This is true of a Markdown link or a path from the skill's folder. Any other may mean the user's own file. */
  isCertain: boolean;
}

function around(line: Line, offset: number): [before: string, after: string] {
  const at = offset - line.start;
  return [line.text.slice(Math.max(0, at - 500), at), line.text.slice(at, at + 500)];
}

/** A path in an example, or one that is to be created, need not exist. After "see" or "read" it must. */
function isHypothetical(line: Line, offset: number): boolean {
  const [before, after] = around(line, offset);
  return !/\b(?:see|read) `?$/i.test(before) && HYPOTHETICAL.test(`${line.leadIn.slice(-200)} ${before} ${after}`);
}

/** Lists the local files that a Markdown file points to. Links in code are examples, and are skipped. */
export function findReferences(file: string, text: string): Reference[] {
  const lineAt = lineFinder(text, file);
  const references = new Map<string, Reference>();
  const add = (target: string, line: Line, isCertain: boolean): void => {
    const key = posix.normalize(target);
    if (!references.has(key) && references.size < MAX_REFERENCES)
      references.set(key, { file, line: line.number, target, isCertain });
  };
  for (const match of text.matchAll(LINK)) {
    const target = decodePercents((match[1] ?? match[2] ?? match[3] ?? "").replace(/[#?].*/, ""));
    // What has neither an extension nor a folder is a placeholder, as in [title](url).
    if (/^(?:[a-z][\w+.-]*:|[/~]|www\.)|[{}<>$*\0]|\.{3}/i.test(target) || !/\.\w+$|\//.test(target)) continue;
    const line = lineAt(match.index);
    if (!line.isCode && around(line, match.index)[0].split("`").length % 2 === 1) add(target, line, true);
  }
  for (const { 1: base = "./", 2: target = "", index } of file === SKILL_FILE ? text.matchAll(MENTION) : []) {
    const line = lineAt(index);
    if (base !== "./" || !isHypothetical(line, index)) add(target, line, base !== "./");
  }
  return [...references.values()];
}

export interface SkillContents {
  disk: Disk;
  folder: string;
  /** The paths are relative to the skill's folder. */
  files: readonly string[];
  /** This is the text of SKILL.md. */
  entry: string;
}

/** Authors write paths both from the referring file and from the skill's folder, and agents find either. */
function candidatesOf({ file, target }: Reference): string[] {
  return [...new Set([posix.join(posix.dirname(file), target), posix.normalize(target)])];
}

export function checkReferences(references: Reference[], { disk, folder, files, entry }: SkillContents): Finding[] {
  const known = new Set(files);
  const byLowerCase = new Map(files.map((file) => [file.toLowerCase(), file]));
  const topFolders = new Set(files.map((file) => file.split("/")[0]));
  const findings: Finding[] = [];
  for (const reference of references) {
    const { file, line, target, isCertain } = reference;
    const candidates = candidatesOf(reference);
    const found = candidates.find((path) => known.has(path));
    if (
      found?.endsWith(".md") &&
      found !== SKILL_FILE &&
      file !== SKILL_FILE &&
      !entry.includes(posix.basename(found))
    ) {
      const message = `leads to ${found}, which SKILL.md doesn't name; keep references one level deep`;
      findings.push({ rule: "deep-reference", severity: "note", file, line, message });
    }
    if (found) continue;
    const otherCase = candidates.map((path) => byLowerCase.get(path.toLowerCase())).find(Boolean);
    if (!otherCase && candidates.some((path) => disk.resolve(join(folder, path)))) continue;
    const isOwn = isCertain || topFolders.has(target.split("/")[0]);
    const cause = otherCase ? `whose letter case differs from ${otherCase}` : "which is not in the skill";
    const severity = isOwn && file === SKILL_FILE ? "medium" : "low";
    findings.push({ rule: "broken-reference", severity, file, line, message: `refers to ${target}, ${cause}` });
  }
  return findings;
}
