import { join } from "node:path";
import { codeOf, messageOf } from "../../../platform/errors.js";
import { isWithin } from "../../../platform/paths.js";
import type { Disk, Entry } from "./disk.js";
import type { Finding, Severity } from "./findings.js";
import { CREDENTIAL_PATHS } from "./security-patterns.js";

export interface SkillFiles {
  /** This maps each path in the skill, with forward slashes, to its real path. */
  files: Map<string, string>;
  /** These report links that lead outside or nowhere, and folders that could not be listed. */
  findings: Finding[];
}

const MAX_FILES = 10_000;
export const CREDENTIAL_PATH: RegExp = new RegExp(CREDENTIAL_PATHS, "i");

export function notScanned(file: string, cause: string): Finding {
  return { rule: "not-scanned", severity: "medium", file, line: 1, message: `was not scanned: ${cause}` };
}

export function unreadable(file: string, error: unknown): Finding {
  return notScanned(file, `it can't be read (${codeOf(error) ?? messageOf(error)})`);
}

/** Lists a skill's files by its real folder. The folders in `others` are skills that are scanned by themselves. Messages call the folder `noun`. */
export function listSkillFiles(
  disk: Disk,
  root: string,
  others: ReadonlySet<string> = new Set(),
  noun = "the skill",
): SkillFiles {
  const listing: SkillFiles = { files: new Map(), findings: [] };
  const folders: [real: string, prefix: string][] = [[root, ""]];
  for (const [folder, prefix] of folders) {
    let entries: Entry[] = [];
    try {
      entries = disk.list(folder);
    } catch (error) {
      listing.findings.push(unreadable(prefix || ".", error));
    }
    for (const { name, kind } of entries) {
      const [file, real] = [prefix + name, join(folder, name)];
      if (listing.files.size >= MAX_FILES) {
        listing.findings.push(notScanned(file, `${noun} has over 10,000 files, and the rest were left out`));
        return listing;
      }
      if (kind === "file") listing.files.set(file, real);
      else if (kind === "link") followLink(disk, { root, noun }, file, real, listing);
      else if (kind === "other") listing.findings.push(notScanned(file, "it is no regular file"));
      else if (name === "node_modules") listing.findings.push(notScanned(file, "it holds installed packages"));
      else if (name !== ".git" && !others.has(real)) folders.push([real, `${file}/`]);
    }
  }
  return listing;
}

/** Only links to files are followed: a folder inside is listed anyway, and one outside could be the whole disk. */
function followLink(
  disk: Disk,
  { root, noun }: { root: string; noun: string },
  file: string,
  link: string,
  { files, findings }: SkillFiles,
): void {
  const target = disk.resolve(link);
  const flag = (rule: Finding["rule"], severity: Severity, message: string): void => {
    findings.push({ rule, severity, file, line: 1, message });
  };
  if (!target) flag("broken-reference", "low", "is a link that leads nowhere, or in a loop");
  else if (isWithin(root, target.path)) {
    if (target.kind === "file") files.set(file, target.path);
  } else if (CREDENTIAL_PATH.test(target.path)) flag("credential-path", "medium", "is a link to credentials");
  else if (target.kind !== "file") flag("outside-link", "medium", `is a link out of ${noun}, and was not followed`);
  else {
    flag("outside-link", "low", `is a link to a file outside ${noun}`);
    files.set(file, target.path);
  }
}
