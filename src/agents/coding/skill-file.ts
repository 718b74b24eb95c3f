import { basename, dirname, resolve } from "node:path";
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
