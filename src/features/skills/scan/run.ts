import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { SKILL_FILE, skillFolder } from "../../../agents/coding/skill-file.js";
import { HarnessError } from "../../../platform/errors.js";
import { writeOutput } from "../../../platform/files.js";
import { mergeBase, repositoryRoot } from "../../../platform/git/repository.js";
import { listTree, readEntries, type TreeEntry } from "../../../platform/git/tree.js";
import { printableJson } from "../../../report/escape/json.js";
import { type Base, buildReport } from "./build-report.js";
import { commitDisk } from "./commit-disk.js";
import { type Disk, realDisk } from "./disk.js";
import { findSkills, type Root } from "./find.js";
import { loadWaivers, type WaiverOptions, warnOfUnusedWaivers } from "./flags.js";
import { agentLocations, type Warn } from "./locations.js";
import { type ScannedSkill, scanSkills } from "./scan.js";
import { loadTokenCounter } from "./tokens.js";
import type { ScanReport } from "./views/report.js";

export interface ScanOptions extends WaiverOptions {
  /** These are skills, or folders to search. With none, we scan wherever the agents look. */
  paths: string[];
  base?: string | undefined;
  /** Two descriptions collide from this similarity on. */
  threshold?: number | undefined;
}

const DEFAULT_THRESHOLD = 0.35;

/** Scans skills. It reads files, and with `base` asks git for more; it runs nothing of a skill's. */
export async function scan(options: ScanOptions): Promise<ScanReport> {
  const warnings = new Set<string>();
  const warn: Warn = (message) => void warnings.add(message);
  const waivers = loadWaivers(options);
  const disk = realDisk();
  const roots: Root[] =
    options.paths.length > 0
      ? options.paths.map((path) => ({ folder: skillFolder(path) }))
      : agentLocations({ cwd: process.cwd(), home: homedir(), env: process.env }, warn);
  const found = findSkills(disk, roots, warn);
  const base = options.base === undefined ? undefined : await scanBase(options.base, roots, disk);
  checkPaths(options.paths, roots, [...found, ...(base?.skills ?? [])], warn);

  const count = found.length > 0 ? await loadTokenCounter() : () => 0;
  const { skills, duplicates } = scanSkills(disk, found, count, waivers);
  if (waivers) warnOfUnusedWaivers(waivers, skills, warn);
  return buildReport(skills, duplicates, base, options.threshold ?? DEFAULT_THRESHOLD, [...warnings]);
}

/** A mistyped path must not pass `--fail-on`. But a shell's `skills/*` also names what lies beside the skills. */
function checkPaths(paths: string[], roots: Root[], skills: Pick<ScannedSkill, "seenFrom">[], warn: Warn): void {
  const withSkills = new Set(skills.flatMap(({ seenFrom }) => seenFrom.map(({ root }) => root)));
  for (const [at, path] of paths.entries()) {
    if (withSkills.has(roots[at] as Root)) continue;
    const exists = realDisk().resolve(resolve(path)) !== undefined;
    const cause = exists ? `there is no ${SKILL_FILE} in or under ${path}` : `${path} does not exist`;
    if (!exists || withSkills.size === 0) {
      throw new HarnessError(
        `${cause}. Give a skill's folder or a folder of skills, or no path to scan those installed.`,
      );
    }
    warn(`${cause}.`);
  }
}

/** Repeats the scan with the merge base in place of the working tree. Only the skills' own files are read from git. */
async function scanBase(ref: string, roots: Root[], real: Disk): Promise<Base> {
  const [commit, top] = await Promise.all([mergeBase(ref), repositoryRoot()]);
  const tree = await listTree(commit, top);
  const contents = new Map<string, Uint8Array>();
  const load = async (entries: TreeEntry[]): Promise<void> => {
    for (const [path, bytes] of await readEntries(entries, top)) contents.set(join(top, path), bytes);
  };
  await load(tree.filter(({ isLink }) => isLink));
  const disk = commitDisk(real, top, tree, contents);
  const found = findSkills(disk, roots, () => {});
  const needed = new Set(found.flatMap(({ contents: { files } }) => [...files.values()]));
  await load(tree.filter(({ path }) => needed.has(join(top, path))));
  return { ref, commit, skills: scanSkills(disk, found, await loadTokenCounter(), undefined).skills };
}

export async function writeScanFiles(
  report: ScanReport,
  files: Record<"svg" | "sarif" | "json", string | undefined>,
): Promise<void> {
  if (files.json !== undefined) writeOutput(files.json, printableJson(report));
  if (files.svg !== undefined) writeOutput(files.svg, (await import("./views/svg.js")).renderSvg(report));
  if (files.sarif === undefined) return;
  const { renderSarif } = await import("./views/sarif.js");
  const sourceRoot = await repositoryRoot().catch(() => process.cwd());
  writeOutput(files.sarif, renderSarif(report, { version: BUILD_VERSION, sourceRoot }));
}
