import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** A program's path, or undefined, with a word on which tests are skipped for want of it. */
export function programFor(tests, name) {
  const found = (process.env.PATH ?? "")
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find(existsSync);
  if (!found) console.warn(`Skipped ${tests}: ${name} is not on PATH`);
  return found;
}
