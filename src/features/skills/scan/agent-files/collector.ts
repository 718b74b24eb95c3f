// Gathers the files that steer an agent, each once, with the files that they import or run.
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { hasEnvName, isEnvFile } from "../../../../agents/coding/inputs/env-files.js";
import {
  filesUsedIn,
  importsIn,
  pathsIn,
  pathsInCommands,
  pathsInSettings,
} from "../../../../agents/coding/inputs/mentions.js";
import { commandsIn, scriptsRunBy } from "../../../../agents/coding/inputs/shell-words.js";
import type { JsonObject } from "../../../../platform/json.js";
import { isWithin } from "../../../../platform/paths.js";
import { type Disk, realPathOn, textAt } from "../disk.js";
import { CREDENTIAL_PATH, listSkillFiles, notScanned } from "../files.js";
import type { FoundSkill } from "../find.js";
import type { Finding } from "../findings.js";
import { isProse } from "../outline.js";
import { pathsMatching } from "./globs.js";
import { type AgentPlaces, type FileKind, kindIn } from "./places.js";
import { instructionsIn, readSettings, runnableText } from "./settings.js";

export interface Plugin {
  name: string;
  folder: string;
  /** A marketplace lists the plugin with these, and they count as manifests. */
  entries?: JsonObject[];
}

/** This says how a file was reached. */
export interface Origin {
  /** The paths in a file start from this project, plugin or home folder, and are not followed out of it. */
  top: string;
  scope?: "user" | "project" | "plugin";
  places?: AgentPlaces;
  plugin?: Plugin;
  /** The agent loads it only when it works in that folder. */
  isNested?: boolean;
}

export interface FoundFile {
  path: string;
  real: string;
  kind: FileKind;
  origins: [Origin, ...Origin[]];
  /** A file with this finding is not read. */
  problem?: Finding;
  /** Instructions import this file of a skill. It costs tokens here too, and its findings are the skill's. */
  isInSkill?: boolean;
}

/** A hook's script counts, and so do the files that it names, but not all the project's code behind those. */
const SCRIPT_DEPTH = 2;
const IMPORT_DEPTH = 5;
const HOLDS_KEYS = "it is a .env file, which may hold keys";
/** A command may run these as it loads, and front matter may hold hooks. */
const RUN_ON_LOAD = /!`[^`\n]*`|!\{[^}\n]*\}|^\s*(?:- )?command:.*/gm;

export class Collector {
  readonly disk: Disk;
  /** These are the real paths of the skills' folders. */
  readonly skillFolders: ReadonlySet<string>;
  readonly #inSkills: ReadonlySet<string>;
  readonly #found = new Map<string, FoundFile>();

  constructor(disk: Disk, skills: readonly FoundSkill[]) {
    this.disk = disk;
    this.skillFolders = new Set(skills.map(({ real }) => real));
    this.#inSkills = new Set(skills.flatMap(({ contents }) => [...contents.files.values()]));
  }

  get files(): FoundFile[] {
    return [...this.#found.values()];
  }

  /** Adds a file, or a folder's files, if there is anything at the path. */
  add(path: string, kind: FileKind, origin: Origin): void {
    if (this.disk.resolve(path)?.kind === "folder") this.addFolder(path, (file) => kindIn(kind, file), origin);
    else this.#addFile(path, kind, origin, 0);
  }

  /** `kindOf` takes a path in the folder, and leaves the file out by giving no kind. `skipped` are real paths. */
  addFolder(
    folder: string,
    kindOf: (file: string) => FileKind | undefined,
    origin: Origin,
    skipped: readonly string[] = [],
  ): void {
    const real = realPathOn(this.disk, folder);
    const others = skipped.length > 0 ? new Set([...this.skillFolders, ...skipped]) : this.skillFolders;
    const { files, findings } = listSkillFiles(this.disk, real, others, "its folder");
    for (const problem of findings.filter(({ file }) => !files.has(file) && kindOf(file))) {
      const [path, at] = [join(folder, problem.file), join(real, problem.file)];
      // A linked skill or plugin is scanned by itself.
      if (others.has(realPathOn(this.disk, at)) || this.#found.has(at)) continue;
      this.#found.set(at, { path, real: at, kind: "resource", origins: [origin], problem });
    }
    for (const file of files.keys()) {
      const kind = kindOf(file);
      if (kind) this.#addFile(join(folder, file), kind, origin, 0);
    }
  }

  /** Adds those of the named files that lie in the origin's folder, as far as `depth` lets their own names lead. */
  addNamed(words: readonly string[], from: string, kind: FileKind, origin: Origin, depth = 1): void {
    for (const path of placesOf(words, from, origin)) {
      // The pattern for credentials also matches a script such as `.env.sh`.
      const isCredential = CREDENTIAL_PATH.test(hasEnvName(path) ? join(dirname(path), sep) : path);
      if (!isCredential && this.disk.resolve(path)?.kind === "file") this.#addFile(path, kind, origin, depth);
    }
  }

  /** Adds the files that prompts name, also through each other, for the plugins that are not among the `whole` ones. */
  addNamedDocuments(whole: readonly Origin[]): void {
    // The loop sees the files that it adds.
    for (const { path, origins, problem } of this.#found.values()) {
      const origin = origins.find((one) => one.plugin && !whole.includes(one));
      if (origin && !problem && isProse(path))
        this.addNamed(pathsIn(textAt(this.disk, path)), path, "document", origin);
    }
  }

  /** Reports what an agent would load or run, but the scan must not read. */
  addUnread(path: string, cause: string, origin: Origin): void {
    const real = join(realPathOn(this.disk, dirname(path)), basename(path));
    const problem = notScanned(basename(path), cause);
    if (!this.#found.has(real)) this.#found.set(real, { path, real, kind: "resource", origins: [origin], problem });
  }

  #addFile(path: string, kind: FileKind, origin: Origin, depth: number): void {
    const target = this.disk.resolve(path);
    if (!target) return;
    const real = target.path;
    const isLoaded = depth === 0 && !/^(?:script|resource|document)$/.test(kind);
    if (isPrivate(real)) {
      if (isLoaded) this.addUnread(path, HOLDS_KEYS, origin);
      return;
    }
    // A skill that is also a plugin gives up its hooks, commands and subagents, and keeps the rest.
    const isPluginPart = isLoaded && origin.plugin !== undefined;
    const isInSkill = this.#inSkills.has(real) && !isPluginPart;
    if (isInSkill && kind !== "instructions") return;
    const known = this.#found.get(real);
    if (known) {
      const isNew =
        known.kind === kind &&
        !known.origins.some((one) => one.places === origin.places && !one.isNested === !origin.isNested);
      // A file that a hook only names may also be one that the agent loads.
      const isPromoted =
        /^(?:script|resource)$/.test(known.kind) && /^(?:instructions|command|subagent|settings)$/.test(kind);
      if (isNew) known.origins.push(origin);
      else if (isPromoted) Object.assign(known, { kind, origins: [origin] });
      else return;
    }
    const problem = problemOf(path, target);
    if (!known) this.#found.set(real, { path, real, kind, origins: [origin], problem, isInSkill });
    if (!problem) this.#follow(path, kind, origin, depth);
  }

  #follow(path: string, kind: FileKind, origin: Origin, depth: number): void {
    if (kind === "resource" || kind === "document" || (kind === "script" && depth >= SCRIPT_DEPTH)) return;
    const text = textAt(this.disk, path);
    if (kind === "settings") {
      this.#addInstructions(instructionsIn(path, text), path, origin);
      const commands = (readSettings(path, text).values?.map(({ value }) => value) ?? [text]).join("\n");
      this.#addScripts(commands, pathsInCommands, path, origin, 1);
      this.addNamed(pathsInSettings(fromTop(runnableText(path, text))), path, "script", origin);
    } else if (kind === "script") {
      const beside = (source: string): string[] => pathsIn(source).filter((word) => /^\.\.?\//.test(word));
      this.#addScripts(text, beside, path, origin, depth + 1);
    } else {
      this.#addScripts((text.match(RUN_ON_LOAD) ?? []).join("\n"), pathsInCommands, path, origin, 1);
      const hasImports = origin.places ? origin.places.hasImports : true;
      if (!hasImports || depth >= IMPORT_DEPTH) return;
      this.addNamed(importsIn(text), path, kind === "instructions" ? kind : "resource", origin, depth + 1);
    }
  }

  /** Adds the files that commands use, and the others that `named` finds in them. */
  #addScripts(source: string, named: typeof pathsInCommands, from: string, origin: Origin, depth: number): void {
    const text = fromTop(source);
    const commands = commandsIn(text);
    const used = filesUsedIn(text, commands).flatMap((word) => this.#expand(word, [dirname(from), origin.top], origin));
    this.addNamed([...named(text, commands), ...used], from, "script", origin, depth);
    for (const path of placesOf(scriptsRunBy(commands), from, origin)) {
      const target = this.disk.resolve(path);
      if (target?.kind === "file" && isPrivate(target.path)) this.addUnread(path, HOLDS_KEYS, origin);
    }
  }

  #addInstructions(words: readonly string[], from: string, origin: Origin): void {
    for (const word of words) {
      // A pattern in the user's own settings is meant for a project, not for all of the home folder.
      const folders = origin.scope === "user" && !word.startsWith("~/") ? [dirname(from)] : [dirname(from), origin.top];
      this.addNamed(this.#expand(fromTop(word), folders, origin), from, "instructions", origin);
    }
  }

  #expand(word: string, folders: readonly string[], { top }: Origin): string[] {
    return [...new Set(folders)].flatMap((folder) => pathsMatching(this.disk, top, folder, word));
  }
}

function fromTop(text: string): string {
  return text.replace(/(?<![\w/])~\//g, "./");
}

/** A word starts from the file that has it, or from the origin's folder, and never leads out of that. */
function placesOf(words: readonly string[], from: string, { top }: Origin): string[] {
  const paths = words.flatMap((word) => [resolve(dirname(from), word), resolve(top, word.replace(/^~\//, ""))]);
  return [...new Set(paths)].filter(
    (path) => isWithin(top, path) && !relative(top, path).split(sep).includes("node_modules"),
  );
}

/** A name such as `build.env` is no sure sign of keys, so that file is searched, and only its text is withheld. */
function isPrivate(path: string): boolean {
  return isEnvFile(path) && basename(path).startsWith(".env");
}

function problemOf(path: string, { path: real, kind }: { path: string; kind: string }): Finding | undefined {
  const file = basename(path);
  if (kind !== "file") return notScanned(file, "it is no regular file");
  if (basename(real) === file || !CREDENTIAL_PATH.test(real)) return undefined;
  return { rule: "credential-path", severity: "medium", file, line: 1, message: "is a link to credentials" };
}
