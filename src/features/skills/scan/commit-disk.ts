import { basename, dirname, join, resolve } from "node:path";
import { isWithin } from "../../../platform/paths.js";
import { decodeText } from "../../../platform/text.js";
import { byName, type Disk, type Entry, MAX_SCANNED_BYTES, type Resolved } from "./disk.js";

const MAX_LINK_HOPS = 40;

/**
 * Presents the disk as if a commit were checked out at `root`. Outside `root` it is the real disk. `contents` maps
 * absolute paths to bytes, and must hold the links from the start, and each file before it is read.
 */
export function commitDisk(
  real: Disk,
  root: string,
  tree: readonly { path: string; isLink: boolean }[],
  contents: ReadonlyMap<string, Uint8Array>,
): Disk {
  const kinds = new Map<string, Entry["kind"]>([[root, "folder"]]);
  const listings = new Map<string, Entry[]>();
  const add = (path: string, kind: Entry["kind"]): void => {
    if (kinds.has(path) || !isWithin(root, path)) return;
    kinds.set(path, kind);
    const [parent, entry] = [dirname(path), { name: basename(path), kind }];
    if (!listings.get(parent)?.push(entry)) listings.set(parent, [entry]);
    add(parent, "folder");
  };
  for (const { path, isLink } of tree) add(join(root, path), isLink ? "link" : "file");

  const follow = (path: string, budget: { hops: number }): Resolved | undefined => {
    if (dirname(path) === path) return real.resolve(path);
    const parent = follow(dirname(path), budget);
    if (parent?.kind !== "folder") return undefined;
    const here = join(parent.path, basename(path));
    if (!isWithin(root, here)) return real.resolve(here);
    const kind = kinds.get(here);
    if (kind !== "link") return kind && { path: here, kind };
    return budget.hops-- > 0 ? follow(resolve(parent.path, decodeText(bytesOf(here))), budget) : undefined;
  };
  const bytesOf = (path: string): Uint8Array => {
    const bytes = contents.get(path);
    if (!bytes) throw new Error("it is not in the commit");
    return bytes;
  };
  return {
    list: (folder) => (isWithin(root, folder) ? (listings.get(folder) ?? []).sort(byName) : real.list(folder)),
    resolve: (path) => follow(path, { hops: MAX_LINK_HOPS }),
    read(file) {
      if (!isWithin(root, file)) return real.read(file);
      return { bytes: bytesOf(file).subarray(0, MAX_SCANNED_BYTES), size: bytesOf(file).length };
    },
  };
}
