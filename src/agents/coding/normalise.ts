import { basename } from "node:path";
import type { Json } from "../../platform/json.js";
import { escapeRegExp } from "../../platform/text.js";
import { mapText } from "../../redact/trace-content.js";
import { CONTAINER_FOLDERS, type Folders, HOST_ALIAS } from "../sandbox/sandbox.js";
import type { Scratch } from "../sandbox/scratch.js";
import type { RunningServices } from "../sandbox/services.js";

/** This matches the rest of a Windows path after a folder. */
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

  value<Value>(value: Value): Value {
    return mapText(value as Json, (text) => this.text(text), false) as Value;
  }
}

/** Maps a trial's folders to a container's paths, so that a trace is the same in every sandbox. */
export function stablePaths({ root, folders }: Scratch): Replacements {
  const replacements = new Replacements();
  const places = [
    ...Object.entries(CONTAINER_FOLDERS).map(([key, to]) => [folders[key as keyof Folders], to]),
    [root, "/trial"],
  ];
  for (const [path = "", stable = ""] of places) {
    const slashed = path.replaceAll("\\", "/");
    const inGitBash = slashed.replace(/^\w:/, (drive: string) => `/${drive.charAt(0).toLowerCase()}`);
    // On macOS a path may also appear without the /private that its links resolve to.
    for (const spelling of [path, slashed, inGitBash, path.replace(/^\/private\//, "/")]) {
      replacements.add(spelling, stable);
    }
  }
  // Agents name their own folders after the workspace's path, with dashes for slashes.
  replacements.add(basename(root), "trial");
  return replacements;
}

/** Each trial's service has a port of its own, so its address is written as its name: `api-url.service`. */
export function addServices(replacements: Replacements, services: RunningServices | undefined): Replacements {
  for (const { name, port } of services?.all ?? []) {
    const stable = `${name.toLowerCase().replaceAll("_", "-")}.service`;
    for (const host of ["127.0.0.1", "localhost", HOST_ALIAS]) replacements.add(`${host}:${port}`, stable);
  }
  return replacements;
}
