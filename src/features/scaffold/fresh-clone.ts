// CI starts from a fresh clone, so all that the install of agentprdiff needs must be in the repository.
import { constants, copyFileSync, existsSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { basename, join, resolve } from "node:path";
import { fileAction, readText, writeOutput } from "../../platform/files.js";
import { ignoringRule } from "../../platform/git/status.js";
import { displayPath, isWithin } from "../../platform/paths.js";
import { shellQuote } from "../../platform/text.js";
import { findDependency, type Project, pathFrom } from "./project.js";

export interface OwnInstall {
  notes: string[];
  /** The user must run these, in the project's folder, before a fresh clone can install agentprdiff. */
  commands: string[];
  /** This is the tarball to commit, from the project's folder. */
  tarball?: string;
}

const LOCAL_SPEC = /^(?:(?:file|link|portal):(?:\/\/(?=\/))?|(?=[./]|~\/|[A-Za-z]:[\\/]|[^:]*\.tgz$))(.+)/;

/** Copies a tarball from outside the repository into the project, and says how to install it from there. */
export function prepareOwnInstall(project: Project): OwnInstall {
  const { dir, top, manager } = project;
  const install = (tarball: string): string => {
    // Without a package.json here, npm would install into the nearest folder above that has one.
    const here = manager.name === "npm" && !existsSync(join(dir, "package.json")) ? " --prefix ." : "";
    return `${manager.add} -D${here} ${shellQuote(`${manager.name === "npm" ? "" : "agentprdiff@file:"}./${tarball}`)}`;
  };
  const pack = (clone: string, cause: string): OwnInstall => {
    const { version } = createRequire(import.meta.url)("agentprdiff/package.json");
    const tarball = `agentprdiff-${version}.tgz`;
    const note = `${cause}. The commands below pack it from a built clone, and install that tarball.`;
    return { notes: [note], commands: [`npm pack ${shellQuote(clone)}`, install(tarball)], tarball };
  };

  const dependency = findDependency(project, "agentprdiff");
  if (!dependency)
    return pack("path/to/agentprdiff", "the workflow runs the project's own agentprdiff, and it has none");
  const given = LOCAL_SPEC.exec(dependency.spec)?.[1];
  if (given === undefined) return { notes: [], commands: [] };
  const source = resolve(dependency.folder, given.replace(/^~(?=\/)/, homedir()));
  const kind = statSync(source, { throwIfNoEntry: false });
  if (!kind) return pack("path/to/agentprdiff", `agentprdiff was installed from ${displayPath(source)}, which is gone`);
  // An absolute path is wrong in another clone, even where it leads into this one.
  if (isWithin(top, source) && resolve(given) !== given) {
    return { notes: [], commands: [], ...(kind.isFile() && { tarball: pathFrom(dir, source) }) };
  }

  const cause = `agentprdiff was installed from ${displayPath(source)}, which CI won't have`;
  if (kind.isDirectory()) return pack(source, cause);
  const tarball = basename(source);
  const copy = join(dir, tarball);
  if (!existsSync(copy)) fileAction("write", copy, () => copyFileSync(source, copy, constants.COPYFILE_EXCL));
  return { notes: [`${cause}. Install the copy in the project, as below.`], commands: [install(tarball)], tarball };
}

/** A project in another language doesn't ignore node_modules yet. Returns the file that now does, if one was changed. */
export async function ignoreNodeModules({ top, installDir }: Project): Promise<string | undefined> {
  if (!existsSync(join(top, ".git")) || !existsSync(join(installDir, "node_modules"))) return undefined;
  if (await ignoringRule(installDir, ["node_modules"])) return undefined;
  const file = join(installDir, ".gitignore");
  const lacksNewline = /[^\n]$/.test(readText(file) ?? "");
  writeOutput(file, `${lacksNewline ? "\n" : ""}node_modules/\n`, { append: true });
  return file;
}
