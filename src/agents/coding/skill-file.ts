import { basename, dirname, join, resolve } from "node:path";
import { MAX_SCANNED_BYTES, realDisk } from "../../platform/disk.js";
import { HarnessError, messageOf } from "../../platform/errors.js";
import { type ParsedDocument, parseFrontMatter } from "../../platform/front-matter.js";
import type { Json } from "../../platform/json.js";

export const SKILL_FILE = "SKILL.md";

export interface Skill extends ParsedDocument {
  /** Absolute. */
  folder: string;
  /** The front matter's, or else the folder's. */
  name: string;
  /** Empty if there is none. */
  description: string;
}

/** Keeps a BOM, since one agent skips a skill that has one. */
export function decodeKeepingBom(bytes: Uint8Array): string {
  return new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);
}

export function scalarText(value: Json | undefined): string {
  return value === undefined || typeof value === "object" ? "" : String(value).trim();
}

export function parseSkill(folder: string, source: string): Skill {
  const document = parseFrontMatter(source);
  const name = scalarText(document.fields.name) || basename(folder);
  return { ...document, folder, name, description: scalarText(document.fields.description) };
}

/** The absolute folder of a skill that was named by its folder or by its SKILL.md. */
export function skillFolder(path: string): string {
  return basename(path) === SKILL_FILE ? dirname(resolve(path)) : resolve(path);
}

/** Reads one skill, by its folder or its SKILL.md. Refuses one whose front matter is broken. */
export function readSkill(path: string): Skill {
  const folder = skillFolder(path);
  const file = join(folder, SKILL_FILE);
  const skill = parseSkill(folder, readSkillFile(file));
  if (!skill.error) return skill;
  const { line, message } = skill.error;
  throw new HarnessError(`${file}:${line}: the front matter can't be read: ${message}. Correct it and try again.`);
}

function readSkillFile(file: string): string {
  const disk = realDisk();
  if (disk.resolve(file)?.kind !== "file") {
    throw new HarnessError(
      `there is no ${file}. Give a skill's folder; 'agentprdiff skills scan' lists the installed ones.`,
    );
  }
  try {
    const { bytes, size } = disk.read(file);
    if (size > MAX_SCANNED_BYTES) throw new Error("it is over the limit of 16 MiB");
    return decodeKeepingBom(bytes);
  } catch (error) {
    throw new HarnessError(`cannot read ${file}: ${messageOf(error)}.`, { cause: error });
  }
}
