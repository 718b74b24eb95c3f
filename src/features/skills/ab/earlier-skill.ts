import { chmodSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { pathsIn } from "../../../agents/coding/inputs/mentions.js";
import { packOf } from "../../../agents/coding/skill-pack.js";
import { writeFiles } from "../../../agents/sandbox/copy.js";
import { repositoryRoot } from "../../../platform/git/repository.js";
import { listTree, readEntries } from "../../../platform/git/tree.js";
import { isWithin } from "../../../platform/paths.js";

/** Writes a skill as of a commit to `checkout`, and around it the files of its pack that it linked to then. */
export async function checkOutSkill(commit: string, skill: string, checkout: string): Promise<void> {
  const [pack, repository] = [packOf(skill), await repositoryRoot(skill)];
  const top = isWithin(repository, pack) ? pack : repository;
  const target = resolve(checkout, relative(skill, top));
  const left = new Map((await listTree(commit, top)).map((entry) => [join(top, entry.path), entry]));
  let wanted = [...left.keys()].filter((path) => isWithin(skill, path));
  while (wanted.length > 0) {
    const entries = [...new Set(wanted)].flatMap((path) => left.get(path) ?? []);
    for (const path of wanted) left.delete(path);
    const contents = await readEntries(entries, top);
    wanted = entries.flatMap(({ path, isLink, isExecutable }) => {
      const [content, original] = [contents.get(path) as Buffer, join(top, path)];
      // The copy's folder has the name by which the skill was given, which may be a link's.
      const copy = resolve(checkout, relative(skill, original));
      writeFiles(target, { [relative(target, copy)]: content });
      if (isExecutable) chmodSync(copy, 0o755);
      // On Windows a link stays a file that holds its target, as in git's own checkout.
      if (isLink && process.platform !== "win32") {
        rmSync(copy);
        symlinkSync(content, copy);
      }
      const words = isLink ? [content.toString()] : path.endsWith(".md") ? pathsIn(content.toString()) : [];
      return words.map((word) => resolve(dirname(original), word));
    });
  }
}
