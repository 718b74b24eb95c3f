import { basename, dirname, resolve } from "node:path";
import { type ParsedDocument, parseFrontMatter } from "../../platform/front-matter.js";
import type { Json } from "../../platform/json.js";

export const SKILL_FILE = "SKILL.md";

export interface Skill extends ParsedDocument {
  /** The path is absolute. */
  folder: string;
  /** The name comes from the front matter, or else from the folder. */
  name: string;
  /** It is empty if the front matter has none. */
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

/** Resolves a skill's folder, given that folder or its SKILL.md. */
export function skillFolder(path: string): string {
  return basename(path) === SKILL_FILE ? dirname(resolve(path)) : resolve(path);
}
