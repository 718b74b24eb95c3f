import { join } from "node:path";
import { parseSkill, SKILL_FILE, type Skill, skillFolder } from "../../agents/coding/skill-file.js";
import { HarnessError, messageOf } from "../../platform/errors.js";
import { decodeStrictly, decodeText, NOT_UTF8 } from "../../platform/text.js";
import { yamlAdvice } from "../../platform/yaml.js";
import { MAX_SCANNED_BYTES, realDisk } from "./scan/disk.js";

/** Reads one skill, by its folder or its SKILL.md. Refuses one whose front matter is broken. */
export function readSkill(path: string): Skill {
  const folder = skillFolder(path);
  const file = join(folder, SKILL_FILE);
  const skill = parseSkill(folder, readSkillFile(file));
  if (!skill.error) return skill;
  const { line, message } = skill.error;
  throw new HarnessError(
    `${file}:${line}: the front matter can't be read: ${message}. ${yamlAdvice(`\n${skill.frontMatter}`)}.`,
  );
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
    if (decodeStrictly(bytes) === undefined) throw new Error(NOT_UTF8);
    // One agent skips a skill that has a BOM.
    return decodeText(bytes, { keepBom: true });
  } catch (error) {
    throw new HarnessError(`cannot read ${file}: ${messageOf(error)}.`, { cause: error });
  }
}
