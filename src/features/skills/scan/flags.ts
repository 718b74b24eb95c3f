import { basename, dirname, join, resolve } from "node:path";
import { packFilesOf } from "../../../agents/coding/skill-pack.js";
import { HarnessError } from "../../../platform/errors.js";
import { readUserText } from "../../../platform/files.js";
import { displayPath, isWithin } from "../../../platform/paths.js";
import { withLf } from "../../../platform/text.js";
import type { Scanned } from "./changes.js";
import { realDisk, realPathOn, textAt } from "./disk.js";
import { type Finding, RULES, worstFirst } from "./findings.js";
import { inspectFolder } from "./inspect.js";
import type { Warn } from "./locations.js";
import { findSecurityFlags } from "./security.js";
import { applyWaivers, parseWaivers, type Waivers } from "./waivers.js";

export interface WaiverOptions {
  root: string;
  /** Default: `<root>/skill-waivers.yaml`. */
  waivers?: string | undefined;
}

export function loadWaivers({ root, waivers }: WaiverOptions): Waivers | undefined {
  const file = resolve(waivers ?? join(root, "skill-waivers.yaml"));
  const text = readUserText(file);
  if (text !== undefined) return parseWaivers(text, realPathOn(realDisk(), file), displayPath(file));
  if (waivers === undefined) return undefined;
  throw new HarnessError(`there is no waivers file ${displayPath(file)}. Check the path given to --waivers.`);
}

/** Lists a skill's security flags, worst first. Those that the project's waivers cover have `waived` set. */
export function skillSecurityFlags(folder: string, options: WaiverOptions): Finding[] {
  const { findings, real } = inspectFolder(folder);
  const flags = findings.filter(({ rule }) => RULES[rule][0] === "security");
  const waivers = loadWaivers(options);
  // The files that it links to in its pack are installed with it. As in a scan, a waiver names such a file by its own path.
  const linked = packFilesOf(folder)
    .filter(({ place }) => place.startsWith(".."))
    .flatMap(({ place, source }) => {
      const found = findSecurityFlags(basename(source), withLf(textAt(realDisk(), source)));
      return applyWaivers(found, { folder: dirname(source), real: source }, waivers).map((flag) => ({
        ...flag,
        file: place,
      }));
    });
  return [...applyWaivers(flags, { folder, real }, waivers), ...linked].sort(worstFirst);
}

export function warnOfUnusedWaivers({ entries, used, source }: Waivers, skills: Scanned[], warn: Warn): void {
  const holder = skills.find(({ real }) => isWithin(real, source));
  if (holder)
    warn(
      `${displayPath(source)} lies inside ${holder.name}, so it waives nothing there. Move it out, and name it with --waivers.`,
    );
  const scanned = new Set(
    skills.filter((skill) => skill !== holder).flatMap(({ folder, real }) => [basename(folder), basename(real)]),
  );
  for (const { skill, rule } of entries.filter((waiver) => !used.has(waiver) && scanned.has(basename(waiver.skill)))) {
    warn(`${displayPath(source)}: the waiver of ${rule} for ${skill} matches no finding. Correct it or delete it.`);
  }
}
