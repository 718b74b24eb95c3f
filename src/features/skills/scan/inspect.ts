import { createHash, type Hash } from "node:crypto";
import { parseSkill, SKILL_FILE, type Skill } from "../../../agents/coding/skill-file.js";
import type { KnownAgent } from "../../../agents/coding/spec.js";
import { asText } from "../../../platform/json.js";
import { decodeText } from "../../../platform/text.js";
import { type Disk, MAX_SCANNED_BYTES, realDisk, realPathOn } from "./disk.js";
import { listSkillFiles, notScanned, type SkillFiles, unreadable } from "./files.js";
import type { Finding } from "./findings.js";
import { lineOfKey, lintSkill } from "./lint.js";
import { checkReferences, findReferences, type Reference } from "./references.js";
import { findSecurityFlags } from "./security.js";
import type { TokenCounter } from "./tokens.js";

export interface Tax {
  /** This counts the name and description, which go into every request. */
  always: number;
  /** This counts the body of SKILL.md. */
  activation: number;
  /** This counts every other text file, each of which is read only on demand. */
  resources: number;
}

export interface Listing {
  agent: string;
  /** The agent tells skills apart by this key. It is undefined if the skill is not loaded at all. */
  key: string | undefined;
  /** This says why the model is not told of the skill. In a message, it follows the word "it". */
  obstacle: string | undefined;
  tokens: number;
}

/** A scan keeps only this of a skill. It holds no file's text, so thousands fit in memory. */
export interface Inspection {
  name: string;
  description: string;
  tokens: Tax;
  listings: Listing[];
  /** Two copies of a skill have the same digest, whatever their line ends. */
  digest: string;
  findings: Finding[];
}

/** Past this many characters, a file's tokens are estimated from its start. */
const MAX_TOKENIZED = 1024 * 1024;
/** A NUL byte marks other files as binary. These are always read as text, so that a NUL can't hide them. */
const ALWAYS_TEXT = /\.(?:md|txt|sh|bash|zsh|py|[cm]?[jt]s|rb|pl|ps1|bat|cmd)$/i;

function isBinary(file: string, bytes: Uint8Array): boolean {
  const hasShebang = bytes[0] === 0x23 && bytes[1] === 0x21;
  return !hasShebang && !ALWAYS_TEXT.test(file) && bytes.subarray(0, 8000).includes(0);
}

export function estimateTokens(text: string, unreadBytes: number, count: TokenCounter): number {
  const counted = text.slice(0, MAX_TOKENIZED);
  return counted === "" ? 0 : Math.round((count(counted) * (text.length + unreadBytes)) / counted.length);
}

/** YAML escapes can put text into a field that the file doesn't show, so the parsed fields are scanned too. */
function flagsInEscapes(skill: Skill, found: Finding[]): Finding[] {
  if (!skill.frontMatter?.includes("\\")) return [];
  const seen = found.filter(({ file, line }) => file === SKILL_FILE && line < skill.bodyLine);
  return Object.entries(skill.fields)
    .flatMap(([key, value]) =>
      findSecurityFlags(SKILL_FILE, asText(value)).map((flag) => ({ ...flag, line: lineOfKey(skill, key) })),
    )
    .filter((flag) => !seen.some(({ rule, severity }) => rule === flag.rule && severity === flag.severity));
}

/** Reads each of a skill's files once, for its tokens, lint, references and security flags. */
export function inspectSkill(
  disk: Disk,
  { folder, contents, agents }: { folder: string; contents: SkillFiles; agents: readonly KnownAgent[] },
  count: TokenCounter,
): Inspection {
  const findings = [...contents.findings];
  const references: Reference[][] = [];
  const digest = createHash("sha1");
  const tokens: Tax = { always: 0, activation: 0, resources: 0 };
  let entry: { skill: Skill; text: string } | undefined;
  const settings = new Map<KnownAgent, string>();
  for (const { file, source, text, unreadBytes } of textFiles(disk, contents, digest, findings)) {
    findings.push(...findSecurityFlags(file, text));
    if (file.endsWith(".md") && !file.startsWith("assets/")) references.push(findReferences(file, text));
    for (const agent of agents) if (file === agent.skills.settingsFile) settings.set(agent, text);
    if (file === SKILL_FILE) {
      entry = { skill: parseSkill(folder, source), text };
      tokens.activation = estimateTokens(entry.skill.body, unreadBytes, count);
    } else tokens.resources += estimateTokens(text, unreadBytes, count);
  }

  const skill = entry?.skill ?? parseSkill(folder, "");
  const { name, description } = skill;
  const skillContents = { disk, folder, files: [...contents.files.keys()], entry: entry?.text ?? "" };
  // Most agents list a skill in the same words.
  const counted = new Map<string, number>();
  const listings = agents.map((agent): Listing => {
    const { notLoaded = [], hidden = [], namesOnly, keyOf, descriptionOf } = agent.skills;
    const key = keyOf?.(skill) ?? name;
    const text = namesOnly ? key : `${key}: ${descriptionOf?.(skill) ?? description}`;
    const tokens = counted.get(text) ?? count(text);
    counted.set(text, tokens);
    const obstacle = [...notLoaded, ...hidden].find(({ applies }) => applies(skill, settings.get(agent) ?? ""));
    const isLoaded = !obstacle || !notLoaded.includes(obstacle);
    return { agent: agent.name, key: isLoaded ? key : undefined, obstacle: obstacle?.reason, tokens };
  });
  // A slice of a string keeps the whole string alive, and a clone doesn't.
  return structuredClone({
    name,
    description,
    tokens: { ...tokens, always: count(`${name}: ${description}`) },
    listings,
    digest: digest.digest("hex"),
    findings: findings.concat(
      flagsInEscapes(skill, findings),
      entry ? lintSkill(skill, tokens.activation) : [],
      checkReferences(references.flat(), skillContents),
    ),
  });
}

/** `text` has LF line ends and no BOM. Every file goes into `digest`, and what can't be read into `findings`. */
export function* textFiles(
  disk: Disk,
  { files }: SkillFiles,
  digest: Hash,
  findings: Finding[],
): Generator<{ file: string; source: string; text: string; unreadBytes: number }> {
  for (const [file, path] of files) {
    let content: ReturnType<Disk["read"]>;
    try {
      content = disk.read(path);
    } catch (error) {
      findings.push(unreadable(file, error));
      continue;
    }
    const { bytes, size } = content;
    digest.update(`\0${file}\0`);
    if (isBinary(file, bytes)) {
      digest.update(bytes);
      continue;
    }
    const source = decodeText(bytes, { keepBom: true });
    const text = source.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
    digest.update(text.length === source.length ? bytes : text);
    if (size > MAX_SCANNED_BYTES) findings.push(notScanned(file, "only its first 16 MiB were read"));
    if (text.includes("\0")) findings.push(notScanned(file, "it is not UTF-8 text"));
    yield { file, source, text, unreadBytes: size - bytes.length };
  }
}

/** Inspects one skill's folder without counting tokens. */
export function inspectFolder(folder: string, agents: readonly KnownAgent[] = []): Inspection & { real: string } {
  const disk = realDisk();
  const real = realPathOn(disk, folder);
  return { ...inspectSkill(disk, { folder, contents: listSkillFiles(disk, real), agents }, () => 0), real };
}
