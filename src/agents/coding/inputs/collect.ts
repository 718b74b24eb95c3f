// Finds the files that steer an agent: those in its usual places, and those that they import, name or link to.
import { lstatSync, readFileSync, readlinkSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import picomatch from "picomatch";
import type { TrackedInput } from "../../../core/trace.js";
import { tryParseJson } from "../../../platform/json.js";
import { objectOf, objectsOf } from "../../../platform/json-fields.js";
import { ancestorsOf, folderHolding, isWithin } from "../../../platform/paths.js";
import { isFile, isFolder, statOf } from "../../../platform/stat.js";
import { decodeStrictly, withLf } from "../../../platform/text.js";
import { realPath } from "../../sandbox/paths.js";
import { SKILL_FILE } from "../skill-file.js";
import { packFilesOf } from "../skill-pack.js";
import type { AgentSpec } from "../spec.js";
import { hasEnvName, isEnvFile } from "./env-files.js";
import { importsIn, pathsIn, pathsInCommands, pathsInScript, pathsInSettings } from "./mentions.js";
import type { SourceTree } from "./source-tree.js";

type Kind = TrackedInput["kind"];

/** All paths are real and absolute. */
export interface InputSources {
  /** The workspace's files come from this folder. */
  root: string | undefined;
  /** These replace the root's own skills. */
  skillsFrom: readonly string[] | undefined;
  plugins: readonly string[];
  /** The suite's options have these words, which may be paths from the root. */
  named: readonly string[];
  /** The root also gives the documents that its instructions only name. */
  withDocuments: boolean;
}

export interface FoundInput {
  path: string;
  kind: Kind;
  /** The skill's folder, or the file itself, if it steers only a trial that loads it. */
  group?: string;
  /** It is a link, which is not followed here. */
  link?: string;
  /** A binary or large file has none, nor has one that may hold keys. */
  text?: string;
}

const LARGEST_TEXT = 256 * 1024;
const DOCUMENT = /\.(?:md|mdx|mdc|markdown|txt|rst)$/i;
const SETTINGS = /\.(?:jsonc?|toml|ya?ml)$/;
/** A hook's script counts, and so do the files that it names, but not all the project's code behind those. */
const SCRIPT_DEPTH = 2;
const KINDS: [RegExp, Kind][] = [
  [/^(?:commands?|prompts)\//, "command"],
  [/^agents?\//, "subagent"],
  [/^hooks[/.]/, "hook"],
  [/^(?:plugins?|extensions|tools?)\//, "plugin"],
  [/\.md$/i, "instructions"],
];

/** Such a file is one person's own, unless it is in git. */
export function isPersonal(path: string, tree: SourceTree): boolean {
  return /^(?:CLAUDE\.local\.md|settings\.local\.json)$/.test(basename(path)) && !tree.has(path);
}

export function collectInputs(spec: AgentSpec, sources: InputSources, tree: SourceTree): FoundInput[] {
  const collector = new Collector(spec, sources, tree);
  if (sources.root !== undefined) collector.addProject(sources.root);
  for (const folder of sources.skillsFrom ?? []) collector.addSkills(folder);
  for (const folder of sources.plugins) collector.addFolder(folder, "plugin");
  return collector.finish();
}

class Collector {
  readonly #found = new Map<string, FoundInput>();
  readonly #entered = new Set<string>();
  readonly #spec: AgentSpec;
  readonly #sources: InputSources;
  readonly #tree: SourceTree;
  readonly #instructionNames: Set<string>;

  constructor(spec: AgentSpec, sources: InputSources, tree: SourceTree) {
    this.#spec = spec;
    this.#sources = sources;
    this.#tree = tree;
    this.#instructionNames = new Set(spec.steering.instructions);
  }

  addProject(root: string): void {
    const { folders, files } = this.#spec.steering;
    const listed = this.#tree.listedIn(root);
    const skillFolders = new Set([...this.#spec.skillFolders, ".agents/skills"].map((path) => join(root, path)));
    for (const folder of skillFolders) if (!this.#sources.skillsFrom) this.addSkills(folder);
    // A package of a monorepo may have a folder of its own.
    const nested = listed.flatMap((path) => {
      const parts = path.slice(root.length + 1).split(sep);
      const at = parts.findIndex((name) => folders.includes(name));
      return at < 0 ? [] : join(root, ...parts.slice(0, at + 1));
    });
    for (const folder of new Set([...folders.map((name) => join(root, name)), ...nested]))
      this.addFolder(folder, "settings", skillFolders);
    for (const name of files) this.#add(join(root, name), "settings");
    // An option may name a file of settings, whose own mentions are followed too.
    this.#addNamed(this.#sources.named, join(root, "options"), 0);
    // Settings may have given more names.
    const isInstruction = (path: string): boolean => this.#instructionNames.has(basename(path));
    const atRoot = [...this.#instructionNames].map((name) => join(root, name));
    for (const path of [...atRoot, ...listed.filter(isInstruction)])
      if (![...skillFolders].some((folder) => isWithin(folder, path))) this.#add(path, "instructions");
  }

  /** Adds an agent's own folder, or a plugin. A file that we don't know there may be one that a newer agent reads. */
  addFolder(given: string, otherwise: Kind, skipped: ReadonlySet<string> = new Set()): void {
    const folder = this.#follow(given, otherwise);
    if (folder === undefined || !isFolder(folder)) return void this.#add(given, otherwise);
    if (isFile(join(folder, SKILL_FILE))) this.#addSkill(folder);
    const ownFiles = this.#spec.ownFiles?.map((pattern) => basename(pattern)) ?? [];
    const isListed = new Set(this.#tree.namesIn(folder));
    for (const name of this.#tree.namesIn(folder, { withIgnored: true })) {
      const path = join(folder, name);
      const known = KINDS.find(([pattern]) => pattern.test(isFolder(path) ? `${name}/` : name))?.[1];
      const isSkills = /^skills?$/.test(name);
      const isLoaded = isSkills || known !== undefined || /^(?:rules|(?:settings|config|mcp)\.\w+)$/.test(name);
      const isOwn =
        name === ".gitignore" || name === "worktrees" || (otherwise === "settings" && ownFiles.includes(name));
      if (skipped.has(join(given, name)) || isOwn || !(isLoaded || isListed.has(name))) continue;
      if (isSkills) this.addSkills(path);
      else this.#add(path, known ?? (name === "rules" ? "instructions" : otherwise));
    }
  }

  /** Adds a skill, or a folder of them. Files that lie beside skills form a group of their own. */
  addSkills(given: string, shared?: string): void {
    const folder = this.#follow(given, "settings");
    if (folder === undefined || !isFolder(folder) || !this.#isFirstVisit(folder, "skills")) return;
    if (isFile(join(folder, SKILL_FILE))) {
      this.#addSkill(folder);
      return;
    }
    const listed = new Set(this.#tree.namesIn(folder));
    for (const name of this.#tree.namesIn(folder, { withIgnored: true })) {
      const path = join(folder, name);
      if (isFolder(path)) this.addSkills(path, shared ?? folder);
      else if (listed.has(name)) this.#add(path, "skill", shared ?? folder);
    }
  }

  finish(): FoundInput[] {
    // Documents come last, so that a file which is more than that is never taken for one. The loop sees those that it adds.
    for (const { path, kind, text } of this.#found.values()) {
      if (text === undefined || !DOCUMENT.test(path) || kind === "settings") continue;
      for (const named of this.#sources.withDocuments ? this.#filesNamed(pathsIn(text), path, true) : [])
        if (DOCUMENT.test(named)) this.#add(named, "document", named);
    }
    return [...this.#found.values()];
  }

  #addSkill(folder: string): void {
    this.#add(folder, "skill", folder);
    const { settingsFile } = this.#spec.skills;
    if (settingsFile) this.#add(join(folder, settingsFile), "settings");
    for (const { source } of packFilesOf(folder)) this.#add(source, "skill", folder);
    // Under another name, its front matter would not be told from its body.
    const file = realPath(join(folder, SKILL_FILE));
    if (file !== undefined && basename(file) !== SKILL_FILE && this.#found.has(file)) this.#add(file, "instructions");
  }

  #add(given: string, kind: Kind, group?: string, depth = 0): void {
    const path = isPersonal(given, this.#tree) ? undefined : this.#follow(given, kind, group);
    if (path === undefined) return;
    if (isFolder(path)) {
      if (!this.#isFirstVisit(realPath(path) ?? path, group ?? "")) return;
      for (const name of this.#tree.namesIn(path)) this.#add(join(path, name), kind, group, depth);
    } else if (isFile(path) && !this.#isPrivate(path) && this.#takes(path, kind, group)) {
      const text = textOf(path);
      const input = { path, kind, group, text: hasEnvName(path) ? undefined : text };
      this.#found.set(path, input);
      if (text !== undefined) this.#addMentions(input, text, depth);
    }
  }

  /** A script such as `.env.sh` that git ignores holds one person's keys, as `.env` does. */
  #isPrivate(path: string): boolean {
    return isEnvFile(path) || (hasEnvName(path) && !this.#tree.has(path));
  }

  /** A file that two skills share goes to the folder that holds both, which is loaded with any skill in it. */
  #takes(path: string, kind: Kind, group: string | undefined): boolean {
    const known = this.#found.get(path);
    if (!known) return true;
    if (known.group === undefined || known.group === group || kind === "document") return false;
    if (group === undefined) return true;
    known.group = ancestorsOf(known.group).findLast((folder) => isWithin(folder, group));
    return false;
  }

  #addMentions({ path, kind, group }: FoundInput, text: string, depth: number): void {
    if (kind === "document") return;
    if (DOCUMENT.test(path) || kind === "command") {
      for (const imported of importsIn(text).flatMap((word) => this.#placesOf(word, path)))
        if (isFile(imported) && !(group && isWithin(group, imported))) this.#add(imported, kind, group, SCRIPT_DEPTH);
      // Front matter may hold hooks, and a command may run a script as it loads.
      const run = [/^---\n[\s\S]*?\n---/, /!`[^`\n]*`|!\{[^}\n]*\}/g].flatMap((part) => text.match(part) ?? []);
      const scripts = run.flatMap((part) => part.split("\n").filter((line) => /^!|\bcommand:/.test(line)));
      for (const named of this.#filesNamed(pathsInCommands(scripts.join("\n")), path))
        this.#add(named, "hook", group, 1);
    } else if (group === undefined && depth === 0 && SETTINGS.test(path)) {
      const words = pathsInSettings(text);
      for (const word of words) if (/^[^/*]+\.md$/.test(word)) this.#instructionNames.add(word);
      this.#addNamed(words, path, 1);
      if (text.includes('"extraKnownMarketplaces"')) this.#addOwnMarketplace();
    } else if (group === undefined && depth < SCRIPT_DEPTH) {
      for (const named of this.#filesNamed(pathsInScript(text), path)) this.#add(named, kind, undefined, depth + 1);
    }
  }

  /** Adds the files, plugins and skills that settings or options name. */
  #addNamed(words: readonly string[], from: string, depth: number): void {
    for (const named of this.#filesNamed(words, from))
      this.#add(named, DOCUMENT.test(named) ? "instructions" : "hook", undefined, SETTINGS.test(named) ? depth : 1);
    for (const folder of words.flatMap((word) => this.#placesOf(word, from))) {
      const isPlugin = [".claude-plugin", ".codex-plugin"].some((name) => isFolder(join(folder, name)));
      if (isPlugin && folder !== this.#sources.root && this.#isFirstVisit(folder, "plugin"))
        this.addFolder(folder, "plugin");
      else if (/^skills?$/.test(basename(folder))) this.addSkills(folder);
    }
  }

  /** A project may be the marketplace of its own plugins, which its settings then name only as `.`. */
  #addOwnMarketplace(): void {
    const { root } = this.#sources;
    const file = root && join(root, ".claude-plugin/marketplace.json");
    if (!root || !file || !this.#tree.has(file) || !this.#isFirstVisit(root, "marketplace")) return;
    this.#add(dirname(file), "plugin", undefined, SCRIPT_DEPTH);
    for (const { source } of objectsOf(objectOf(tryParseJson(this.#found.get(file)?.text ?? "")).plugins)) {
      const folder: string | undefined = typeof source === "string" ? resolve(root, source) : undefined;
      if (folder === root) {
        this.addSkills(join(root, "skills"));
        for (const name of ["commands", "agents", "hooks"]) this.#add(join(root, name), "plugin");
      } else if (folder && isWithin(root, folder)) this.addFolder(folder, "plugin");
    }
  }

  /** The files of the checkout that these words name. A pattern, or with `withFolders` a folder, gives its documents. */
  #filesNamed(words: readonly string[], from: string, withFolders = false): string[] {
    return words.flatMap((word) =>
      this.#placesOf(word, from).flatMap((path) => {
        if (this.#tree.has(path)) return isFolder(path) ? [] : path;
        const isPattern = word.includes("*") && DOCUMENT.test(word);
        if (!isPattern)
          return withFolders && isFolder(path) && this.#isFirstVisit(path, "documents")
            ? this.#tree.listedIn(path)
            : [];
        const start = dirname(path.slice(0, path.indexOf("*") + 1));
        const matches = picomatch(relative(start, path).replaceAll(sep, "/"), { dot: true });
        const documents = this.#tree.listedIn(start).filter((file) => DOCUMENT.test(file));
        return documents.filter((file) => matches(relative(start, file).replaceAll(sep, "/")));
      }),
    );
  }

  /** A path starts from the file that has it, or from its project or plugin. The agent has nothing outside those. */
  #placesOf(word: string, from: string): string[] {
    const { root, plugins } = this.#sources;
    const home = plugins.find((folder) => isWithin(folder, from)) ?? root;
    if (home === undefined || isAbsolute(word)) return [];
    const places = new Set([resolve(dirname(from), word), resolve(home, word)]);
    return [...places].filter((path) => path !== home && isWithin(home, path));
  }

  /** Notes each link on the way to a path, and returns where its content is kept. That is nowhere for a dead link. */
  #follow(path: string, kind: Kind, group?: string): string | undefined {
    const { root } = this.#sources;
    if (root === undefined || !isWithin(root, path)) return isFile(path) || isFolder(path) ? unlinked(path) : undefined;
    let reached = root;
    for (const name of relative(root, path).split(sep)) {
      if (!isFolder(reached)) return undefined;
      reached = join(reached, name);
      if (!lstatSync(reached, { throwIfNoEntry: false })?.isSymbolicLink()) continue;
      const [target, real] = [readlinkSync(reached), realPath(reached)];
      const isInside = real !== undefined && isWithin(root, real);
      // A link may be a stranger's, so beyond the project it is followed only to a whole skill.
      const isInProject = real !== undefined && isWithin(folderHolding(".git", root) ?? dirname(root), real);
      if (!isInside && (isInProject || isFile(join(reached, SKILL_FILE)))) continue;
      const link = (isInside ? relative(dirname(reached), real) || "." : target).replaceAll(sep, "/");
      if (!this.#found.has(reached) || group === undefined)
        this.#found.set(reached, { path: reached, kind, group, link });
      if (!isInside) return undefined;
      reached = real;
    }
    return reached;
  }

  #isFirstVisit(folder: string, purpose: string): boolean {
    return this.#entered.size < this.#entered.add(`${purpose}\0${realPath(folder)}`).size;
  }
}

/** Outside the workspace, only a link to a whole skill is followed, as when skills are installed. */
function unlinked(path: string): string | undefined {
  return !lstatSync(path).isSymbolicLink() || isFile(join(path, SKILL_FILE)) ? path : undefined;
}

function textOf(path: string): string | undefined {
  if ((statOf(path)?.size ?? 0) > LARGEST_TEXT) return undefined;
  const bytes = readFileSync(path);
  const text = bytes.includes(0) ? undefined : decodeStrictly(bytes);
  // Codex skips a skill that starts with a byte order mark, so that counts too.
  const mark = bytes[0] === 0xef && bytes[1] === 0xbb && !text?.startsWith("\uFEFF") ? "\uFEFF" : "";
  return text === undefined ? undefined : mark + withLf(text);
}
