// Finds the files besides a record's subject that steer the agent in its trials.
import { readFileSync } from "node:fs";
import { basename, dirname, relative, resolve, sep } from "node:path";
import { collectInputs } from "../../../agents/coding/inputs/collect.js";
import { importsIn } from "../../../agents/coding/inputs/mentions.js";
import { SourceTree } from "../../../agents/coding/inputs/source-tree.js";
import { SKILL_FILE } from "../../../agents/coding/skill-file.js";
import { agentNamed } from "../../../agents/coding/table.js";
import { realPath } from "../../../agents/sandbox/paths.js";
import { isWithin } from "../../../platform/paths.js";
import { isFile } from "../../../platform/stat.js";

/** Lists what an instruction file imports at any depth, whether or not that is still there. */
export function importsOf(file: string): string[] {
  const found = new Set([resolve(file)]);
  for (const path of found) {
    const words = isFile(path) ? importsIn(readFileSync(path, "utf8")) : [];
    const places = words.map((word) => resolve(dirname(path), word));
    for (const place of places) if (isFile(place) || realPath(place) === undefined) found.add(place);
  }
  return [...found];
}

/** Picks the changed files of a workspace that can move which skill is loaded: instructions, settings and other skills. */
export async function steeringAmong(changed: readonly string[], workspace: string, agent: string): Promise<string[]> {
  const root = realPath(workspace);
  const inside = root === undefined ? [] : changed.filter((file) => isWithin(root, file));
  if (root === undefined || inside.length === 0) return [];
  const spec = agentNamed(agent);
  const sources = { root, skillsFrom: undefined, plugins: [], named: [], withDocuments: false };
  const found = collectInputs(spec, sources, await SourceTree.of([root]));
  const inputs = found.filter(({ path, group }) => group === undefined || basename(path) === SKILL_FILE);
  const { instructions, folders, files } = spec.steering;
  const names = [...instructions, ...folders, ...files, SKILL_FILE];
  // A deleted file is known by its place, or by the input that still names it.
  const wasInput = (file: string): boolean =>
    relative(root, file)
      .split(sep)
      .some((name) => names.includes(name)) || inputs.some(({ text }) => text?.includes(basename(file)));
  return inside.filter((file) => inputs.some(({ path }) => path === file) || (!realPath(file) && wasInput(file)));
}
