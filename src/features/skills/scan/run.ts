import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { SKILL_FILE, skillFolder } from "../../../agents/coding/skill-file.js";
import { agentNamed } from "../../../agents/coding/table.js";
import { HarnessError } from "../../../platform/errors.js";
import { writeOutput } from "../../../platform/files.js";
import { mergeBase, repositoryRoot } from "../../../platform/git/repository.js";
import { listTree, readEntries, type TreeEntry } from "../../../platform/git/tree.js";
import { isWithin } from "../../../platform/paths.js";
import { printableJson } from "../../../report/escape/json.js";
import type { FoundFile } from "./agent-files/collector.js";
import { findAgentFiles, type Scope } from "./agent-files/find.js";
import { inspectAgentFiles } from "./agent-files/inspect.js";
import { installedPlugins } from "./agent-files/installed-plugins.js";
import { pathsFor } from "./agent-files/plugins.js";
import { type Base, buildReport } from "./build-report.js";
import { commitDisk } from "./commit-disk.js";
import { type Disk, realDisk } from "./disk.js";
import { type FoundSkill, findSkills, type Root } from "./find.js";
import { loadWaivers, type WaiverOptions, warnOfUnusedWaivers } from "./flags.js";
import { agentLocations, machineAt, type Warn } from "./locations.js";
import { scanSkills } from "./scan.js";
import { loadTokenCounter } from "./tokens.js";
import type { ScanReport } from "./views/report.js";
import { applyWaivers } from "./waivers.js";

export interface ScanOptions extends WaiverOptions {
  /** These are skills, plugins, instruction files, or folders to search. With none, we scan wherever the agents look. */
  paths: string[];
  base?: string | undefined;
  /** Two descriptions collide from this similarity on. */
  threshold?: number | undefined;
}

const DEFAULT_THRESHOLD = 0.35;

/** Scans skills and all else that steers an agent. It reads files, and with `base` asks git for more; it runs none of them. */
export async function scan(options: ScanOptions): Promise<ScanReport> {
  const warnings = new Set<string>();
  const warn: Warn = (message) => void warnings.add(message);
  const waivers = loadWaivers(options);
  const disk = realDisk();
  const { roots, scope } = targetsOf(options.paths, disk, warn);
  const found = find(disk, roots, scope, warn);
  const base = options.base === undefined ? undefined : await scanBase(options.base, roots, scope, disk);
  const all = { skills: [...found.skills, ...(base?.skills ?? [])], files: [...found.files, ...(base?.files ?? [])] };
  checkPaths(options.paths, roots, all, warn);

  const count = found.skills.length + found.files.length > 0 ? await loadTokenCounter() : () => 0;
  const { skills, duplicates } = scanSkills(disk, found.skills, count, waivers);
  const files = inspectAgentFiles(disk, found.files, found.skills, count);
  for (const file of files) file.findings = applyWaivers(file.findings, file, waivers);
  if (waivers) warnOfUnusedWaivers(waivers, [...skills, ...files], warn);
  return buildReport({ skills, files, duplicates }, base, options.threshold ?? DEFAULT_THRESHOLD, [...warnings]);
}

/** `roots` are where skills are looked for, and `scope` is where the other files are. */
function targetsOf(paths: string[], disk: Disk, warn: Warn): { roots: Root[]; scope: Scope } {
  if (paths.length > 0) return { roots: paths.map((path) => ({ folder: skillFolder(path) })), scope: { paths } };
  const machine = machineAt({ cwd: process.cwd(), home: homedir(), env: process.env }, warn);
  const plugins = installedPlugins(disk, machine);
  // The other agents' locations include their plugins' skills.
  const agent = agentNamed("codex");
  const ofCodex = plugins
    .filter((plugin) => plugin.agent === agent.name)
    .flatMap(({ name, folder }) =>
      [join(folder, "skills"), ...pathsFor(disk, folder, "skills")].map(
        (skills): Root => ({ folder: skills, scope: "plugin", plugin: name, agent, limits: agent.skills.limits }),
      ),
    );
  return { roots: [...agentLocations(machine, warn), ...ofCodex], scope: { machine, plugins } };
}

function find(disk: Disk, roots: Root[], scope: Scope, warn: Warn): { skills: FoundSkill[]; files: FoundFile[] } {
  const skills = findSkills(disk, roots, warn);
  const files = findAgentFiles(disk, scope, skills, warn);
  // A plugin's root may be a skill, and no file is scanned twice.
  const taken = new Set(files.filter(({ isInSkill }) => !isInSkill).map(({ real }) => real));
  for (const { contents } of skills) {
    for (const [name, real] of contents.files) if (name !== SKILL_FILE && taken.has(real)) contents.files.delete(name);
  }
  return { skills, files };
}

/** A mistyped path must not pass `--fail-on`. But a shell's `skills/*` also names what lies beside the skills. */
function checkPaths(
  paths: string[],
  roots: Root[],
  { skills, files }: { skills: Pick<FoundSkill, "seenFrom">[]; files: Pick<FoundFile, "path">[] },
  warn: Warn,
): void {
  const withSkills = new Set(skills.flatMap(({ seenFrom }) => seenFrom.map(({ root }) => root)));
  for (const [at, path] of paths.entries()) {
    if (withSkills.has(roots[at] as Root) || files.some((file) => isWithin(resolve(path), file.path))) continue;
    const exists = realDisk().resolve(resolve(path)) !== undefined;
    const cause = exists
      ? `there is no ${SKILL_FILE} in or under ${path}, and no plugin or instruction file`
      : `${path} does not exist`;
    if (!exists || withSkills.size + files.length === 0) {
      throw new HarnessError(`${cause}. Give one of those, or a folder of them, or no path to scan what is installed.`);
    }
    warn(`${cause}.`);
  }
}

/** Repeats the scan with the merge base in place of the working tree. Only the files that it needs are read from git. */
async function scanBase(ref: string, roots: Root[], scope: Scope, real: Disk): Promise<Base> {
  const [commit, top] = await Promise.all([mergeBase(ref), repositoryRoot()]);
  const tree = await listTree(commit, top);
  const contents = new Map<string, Uint8Array>();
  const load = async (entries: TreeEntry[]): Promise<void> => {
    for (const [path, bytes] of await readEntries(entries, top)) contents.set(join(top, path), bytes);
  };
  await load(tree.filter(({ isLink }) => isLink));
  const needed = new Set<string>();
  const committed = commitDisk(real, top, tree, contents);
  const disk: Disk = {
    ...committed,
    read(file) {
      needed.add(file);
      return committed.read(file);
    },
  };
  // A file names others, so the search is repeated until it asks for none that is still unread.
  for (;;) {
    const found = find(disk, roots, scope, () => {});
    for (const { contents } of found.skills) for (const file of contents.files.values()) needed.add(file);
    for (const { real } of found.files) needed.add(real);
    const unread = tree.filter(({ path }) => needed.has(join(top, path)) && !contents.has(join(top, path)));
    await load(unread);
    if (unread.length > 0) continue;
    const count = await loadTokenCounter();
    const { skills } = scanSkills(disk, found.skills, count, undefined);
    return { ref, commit, skills, files: inspectAgentFiles(disk, found.files, found.skills, count) };
  }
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
