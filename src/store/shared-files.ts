// A system prompt or tool definition that a suite's cases share lies beside their baselines, named by its content.
import { hash } from "node:crypto";
import { readStored } from "./changes.js";
import { SHARED_FILE } from "./names.js";
import { templateIn } from "./templates.js";

/** A shared file whose content is the one that its name stands for. */
export interface SharedFile {
  name: string;
  template: string;
  /** Holds the prompt or the parsed definition, so that cases share it in memory too. */
  value?: unknown;
}

/** Finds a file by its name. */
export type SharedFiles = (name: string) => SharedFile | "missing" | "edited";

export const fileTextOf = ({ template }: Pick<SharedFile, "template">): string => `${template}\n`;

/** The hash is the start of git's own name for the content, so git finds it whichever commit or folder held it. */
function hashOf(template: string): string {
  const text = fileTextOf({ template });
  return hash("sha1", `blob ${Buffer.byteLength(text)}\0${text}`).slice(0, 12);
}

export const hashIn = (name: string): string => name.slice(-16, -".txt".length);

/** `kind` is `system`, `tool-` and a tool's name, or `input-` and the name of a file that steers a coding agent. */
export function sharedFile(kind: string, template: string): SharedFile {
  return { name: `@${kind}-${hashOf(template)}.txt`, template };
}

export const isOfKind = ({ name }: SharedFile, kind: string): boolean => name.slice(1, -17) === kind;

export function checkedFile(name: string, text: string | undefined): ReturnType<SharedFiles> {
  if (text === undefined) return "missing";
  const template = templateIn(text);
  return hashOf(template) === hashIn(name) ? { name, template } : "edited";
}

/** Reads each file of a suite's folder once. */
export function sharedOnDisk(root: string, folder: string): SharedFiles {
  const read = new Map<string, SharedFile>();
  return (name) => {
    const file = read.get(name) ?? checkedFile(name, readStored(root, `baselines/${folder}/${name}`));
    if (typeof file === "object") read.set(name, file);
    return file;
  };
}

/** The files that a baseline uses. Its text is searched, since it may hold a conflict. */
export function sharedNamesIn(text: string | undefined): string[] {
  const start = text?.indexOf('"shared_files"') ?? -1;
  const names = start < 0 ? [] : (text?.slice(start).match(/@[\w-]+\.txt(?=")/g) ?? []);
  return names.filter((name) => SHARED_FILE.test(name));
}

export function intactFiles(shared: SharedFiles, names: Iterable<string>): SharedFile[] {
  return [...new Set(names)].map(shared).filter((file) => typeof file === "object");
}
