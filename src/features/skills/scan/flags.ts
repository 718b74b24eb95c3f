import { basename, join, resolve } from "node:path";
import { HarnessError } from "../../../platform/errors.js";
import { readUserText } from "../../../platform/files.js";
import { displayPath, isWithin } from "../../../platform/paths.js";
import { realDisk } from "./disk.js";
import { type Finding, RULES, worstFirst } from "./findings.js";
import { inspectFolder } from "./inspect.js";
import type { Warn } from "./locations.js";
import type { ScannedSkill } from "./scan.js";
import { applyWaivers, parseWaivers, type Waivers } from "./waivers.js";

export interface WaiverOptions {
  root: string;
  /** Default: `<root>/skill-waivers.yaml`. */
  waivers?: string | undefined;
}

export function loadWaivers({ root, waivers }: WaiverOptions): Waivers | undefined {
  const file = resolve(waivers ?? join(root, "skill-waivers.yaml"));
  const text = readUserText(file);
  if (text !== undefined) return parseWaivers(text, realDisk().resolve(file)?.path ?? file, displayPath(file));
  if (waivers === undefined) return undefined;
  throw new HarnessError(`there is no waivers file ${displayPath(file)}. Check the path given to --waivers.`);
}

/** Lists a skill's security flags, worst first. Those that the project's waivers cover have `waived` set. */
export function skillSecurityFlags(folder: string, options: WaiverOptions): Finding[] {
  const { findings, real } = inspectFolder(folder);
  const flags = findings.filter(({ rule }) => RULES[rule][0] === "security");
  return applyWaivers(flags, { folder, real }, loadWaivers(options)).sort(worstFirst);
}

export function warnOfUnusedWaivers({ entries, used, source }: Waivers, skills: ScannedSkill[], warn: Warn): void {
  const holder = skills.find(({ real }) => isWithin(real, source));
  if (holder)
    warn(
      `${displayPath(source)} lies inside ${holder.name}, so it waives nothing there. Move it out, and name it with --waivers.`,
    );
  const scanned = new Set(skills.filter((skill) => skill !== holder).map(({ folder }) => basename(folder)));
  for (const { skill, rule } of entries.filter((waiver) => !used.has(waiver) && scanned.has(basename(waiver.skill)))) {
    warn(`${displayPath(source)}: the waiver of ${rule} for ${skill} matches no finding. Correct it or delete it.`);
  }
}
