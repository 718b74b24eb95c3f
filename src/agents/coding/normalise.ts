import { basename } from "node:path";
import { escapeRegExp } from "../../core/masks.js";
import type { Folders } from "../../sandbox/sandbox.js";
import type { Scratch } from "../../sandbox/scratch.js";

/** What a trace calls a trial's folders, whichever sandbox ran it. They are the real paths in a container. */
const STABLE: Folders = { workspace: "/workspace", home: "/home/agent", tmp: "/tmp" };

/** What follows a folder in a Windows path. */
const WINDOWS_TAIL = String.raw`(?:\\[^\s\\/:*?"'<>|]+)*`;

/** Rewrites what differs from trial to trial in text and in JSON values. */
export class Replacements {
  readonly #table = new Map<string, string>();
  #pattern: RegExp | undefined;

  add(text: string, replacement: string): void {
    if (text === "" || this.#table.has(text)) return;
    this.#table.set(text, replacement);
    const longestFirst = [...this.#table.keys()].sort((left, right) => right.length - left.length);
    this.#pattern = new RegExp(`(${longestFirst.map(escapeRegExp).join("|")})(${WINDOWS_TAIL})`, "g");
  }

  text(text: string): string {
    if (!this.#pattern) return text;
    return text.replace(this.#pattern, (_, found: string, tail: string) => {
      const isWindowsFolder = /^[A-Za-z]:[\\/]/.test(found);
      return this.#table.get(found) + (isWindowsFolder ? tail.replaceAll("\\", "/") : this.text(tail));
    });
  }

  /** A deep copy. */
  value<Value>(value: Value): Value {
    if (typeof value === "string") return this.text(value) as Value;
    if (Array.isArray(value)) return value.map((item) => this.value(item)) as Value;
    if (typeof value !== "object" || value === null) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [this.text(key), this.value(item)])) as Value;
  }
}

export function stablePaths({ root, folders }: Scratch): Replacements {
  const replacements = new Replacements();
  const places = [...Object.entries(STABLE).map(([key, to]) => [folders[key as keyof Folders], to]), [root, "/trial"]];
  for (const [path = "", stable = ""] of places) {
    const slashed = path.replaceAll("\\", "/");
    const inGitBash = slashed.replace(/^\w:/, (drive: string) => `/${drive.charAt(0).toLowerCase()}`);
    // On macOS, also without the /private that its links resolve to.
    for (const spelling of [path, slashed, inGitBash, path.replace(/^\/private\//, "/")]) {
      replacements.add(spelling, stable);
    }
  }
  // Agents name their own folders after the workspace's path, with dashes for slashes.
  replacements.add(basename(root), "trial");
  return replacements;
}
