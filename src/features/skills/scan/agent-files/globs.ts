import { basename, join, relative, resolve, sep } from "node:path";
import picomatch from "picomatch";
import { isWithin } from "../../../../platform/paths.js";
import { type Disk, namesIn, subfolders } from "../disk.js";
import { PACKAGES } from "./places.js";

/** A stranger's pattern with more wildcards could take hours to match, so it is taken to match every file. */
const MAX_WILDCARDS = 6;
/** The code after `node -e` has stars and braces too, but also signs that no path has. */
const PATTERN = /^(?=.{0,1000}[*?[{])[^"'`;=()<>|&\n]{1,1000}$/;

/** Lists the paths in `top` that a word names from `folder`: the matches of a pattern, or else the word's own path. */
export function pathsMatching(disk: Disk, top: string, folder: string, word: string): string[] {
  const { base, glob } = PATTERN.test(word) ? picomatch.scan(word) : { base: word, glob: "" };
  const [start, own] = [resolve(folder, base), resolve(folder, word)];
  if (!isWithin(top, start)) return [];
  if (!glob || disk.resolve(own)) return isWithin(top, own) ? [own] : [];
  const isTooHard = (glob.match(/\*+|\{/g) ?? []).length > MAX_WILDCARDS;
  const matches = isTooHard ? () => true : picomatch(glob, { dot: true, noextglob: true });
  const depth = glob.includes("**") ? Number.POSITIVE_INFINITY : glob.split("/").length;
  return pathsUnder(disk, start, depth).filter((path) => matches(relative(start, path).replaceAll(sep, "/")));
}

function pathsUnder(disk: Disk, folder: string, depth: number): string[] {
  const below = depth > 1 ? subfolders(disk, folder, { withLinks: false }) : [];
  return [
    ...namesIn(disk, folder).map((name) => join(folder, name)),
    ...below.flatMap((one) => (PACKAGES.test(basename(one)) ? [] : pathsUnder(disk, one, depth - 1))),
  ];
}
