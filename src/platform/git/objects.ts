import { HarnessError } from "../errors.js";
import { MAX_FILE_MIB } from "../limits.js";
import { catFile } from "./run.js";

export interface GitObject {
  type: string;
  content: Buffer;
}

/** Reads objects with one git process, in the order given. An object that the clone lacks is undefined. */
export async function readObjects(folder: string, names: readonly string[]): Promise<(GitObject | undefined)[]> {
  const output = await catFile(folder, names);
  let at = 0;
  return names.map((name) => {
    const start = output.indexOf("\n", at) + 1;
    const [, type, size] = /^[0-9a-f]+ (\w+) (\d+)\n$/.exec(output.toString("latin1", at, start)) ?? [];
    if (Number(size) > MAX_FILE_MIB * 2 ** 20) {
      throw new HarnessError(
        `git's object ${name} is over the limit of ${MAX_FILE_MIB} MiB. 'git log --find-object' names its file.`,
      );
    }
    at = type === undefined ? start : start + Number(size) + 1;
    return type === undefined ? undefined : { type, content: output.subarray(start, at - 1) };
  });
}
