import { chmodSync, lstatSync, mkdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import type { TrialContext } from "../../../core/agent.js";
import { isWithin } from "../../../platform/paths.js";
import { isFolder } from "../../../platform/stat.js";
import { pathInside, writeFiles } from "../../sandbox/copy.js";
import { realPath } from "../../sandbox/paths.js";
import type { AgentSpec } from "../spec.js";
import { collectInputs } from "./collect.js";
import type { AgentInputs } from "./read.js";
import { SourceTree } from "./source-tree.js";

/** Gives a new workspace just the inputs that the trace will list. */
export function takeInputs(
  spec: AgentSpec,
  inputs: AgentInputs,
  workspace: string,
  context: Pick<TrialContext, "options" | "note">,
): void {
  if (typeof context.options.workspace === "object") overlayInputs(spec, inputs, workspace);
  for (const path of inputs.personal) {
    writeFiles(workspace, { [path]: null });
    context.note(`${path} was left out of the workspace, since git ignores it and no other checkout has it.`);
  }
}

/** Replaces the inputs among a ref's files by those of the working tree. */
function overlayInputs(spec: AgentSpec, { sources, found }: AgentInputs, given: string): void {
  const { root } = sources;
  if (root === undefined) return;
  const workspace = realPath(given) ?? given;
  const ofRef = { ...sources, root: workspace, skillsFrom: sources.skillsFrom && [], plugins: [] };
  const committed = collectInputs(spec, ofRef, SourceTree.onDisk(workspace));
  // A file that is no longer imported is still the project's, unless it was deleted too.
  const gone = committed
    .map(({ path }) => relative(workspace, path))
    .filter((path) => !isFolder(dirname(join(root, path))) || !lstatSync(join(root, path), { throwIfNoEntry: false }));
  const own = found.filter(({ path }) => isWithin(root, path));
  const links = committed.flatMap(({ path, link }) => (link === undefined ? [] : relative(workspace, path)));
  const replaced = links.filter((link) =>
    own.some(({ path }) => `${relative(root, path)}${sep}`.startsWith(link + sep)),
  );
  writeFiles(workspace, Object.fromEntries([...gone, ...replaced].map((path) => [path, null])));

  for (const { path, link } of own) {
    const name = relative(root, path);
    writeFiles(workspace, { [name]: link === undefined ? readFileSync(path) : null });
    const copy = pathInside(workspace, name);
    if (link === undefined) chmodSync(copy, statSync(path).mode & 0o100 ? 0o755 : 0o644);
    else {
      mkdirSync(dirname(copy), { recursive: true });
      symlinkSync(link, copy, isFolder(path) ? "dir" : "file");
    }
  }
}
