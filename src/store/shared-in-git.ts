import { isHarnessError } from "../platform/errors.js";
import { listFolder } from "../platform/files.js";
import { readObjects } from "../platform/git/objects.js";
import { askGit } from "../platform/git/run.js";
import { decodeText } from "../platform/text.js";
import { listStored, readStored, writeStored } from "./changes.js";
import {
  checkedFile,
  fileTextOf,
  hashIn,
  intactFiles,
  type SharedFile,
  type SharedFiles,
  sharedNamesIn,
  sharedOnDisk,
} from "./shared-files.js";

/** The names share one command line, which Windows limits to 32,000 characters. */
const NAMES_AT_ONCE = 200;

/**
 * Finds shared files in git's objects, also where a merge has dropped one that a baseline still uses. `folder` is any
 * folder of the repository. What `known` has is not looked for.
 */
export async function sharedInGit(
  folder: string,
  names: readonly string[],
  known: readonly SharedFiles[] = [],
): Promise<SharedFiles> {
  const found = new Map<string, SharedFile>();
  for (const file of known.flatMap((shared) => intactFiles(shared, names))) found.set(file.name, file);
  const lacking = (): string[] => [...new Set(names)].filter((name) => !found.has(name));
  const read = async (blobs: [name: string, hash: string][]): Promise<void> => {
    const hashes = blobs.map(([, hash]) => hash);
    const objects = await readObjects(folder, hashes);
    for (const [at, [name]] of blobs.entries()) {
      const file = checkedFile(name, objects[at] && decodeText(objects[at].content));
      if (typeof file === "object") found.set(name, file);
    }
  };
  try {
    await read(lacking().map((name) => [name, hashIn(name)]));
    // Git has another name for a file that was committed with other line ends, or in a SHA-256 repository.
    for (const left = lacking(); left.length > 0; ) await read(await blobsNamed(folder, left.splice(0, NAMES_AT_ONCE)));
  } catch (error) {
    // Each baseline that needs a file reports it as missing.
    if (!isHarnessError(error)) throw error;
  }
  return (name) => found.get(name) ?? "missing";
}

async function blobsNamed(folder: string, names: readonly string[]): Promise<[name: string, hash: string][]> {
  const flags = ["--all", "--full-history", "-m", "--root", "--raw", "--no-abbrev", "--no-renames", "--no-relative"];
  const paths = names.map((name) => `:(top)*${name}`);
  const log = await askGit(folder, ["-c", "log.follow=false", "log", ...flags, "--format=", "--", ...paths]);
  const blobs = log.matchAll(/^:\d+ 100\d+ \w+ (\w+) \w+\t.*(@[\w-]+\.txt)"?$/gm);
  return [...blobs].map(([, hash = "", name = ""]) => [name, hash]);
}

/** Puts back the shared files that baselines use, and that are missing or edited, as far as git has them. */
export async function restoreSharedFiles(root: string): Promise<void> {
  for (const suite of listFolder(`${root}/baselines`)) {
    const shared = sharedOnDisk(root, suite);
    const lost: string[] = [];
    try {
      const texts = listStored(root, "baselines", suite).map((file) =>
        sharedNamesIn(readStored(root, `baselines/${file}`)),
      );
      lost.push(...[...new Set(texts.flat())].filter((name) => typeof shared(name) === "string"));
    } catch (error) {
      // A file that can't be read is the problem of its own case.
      if (!isHarnessError(error)) throw error;
    }
    for (const file of intactFiles(await sharedInGit(root, lost), lost))
      writeStored(root, `baselines/${suite}/${file.name}`, fileTextOf(file));
  }
}
