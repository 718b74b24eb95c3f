import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { ALTERNATIVE_KEYS, OTHER_KEYS, VENDOR_KEYS } from "../../capture/providers/keys.js";
import { ENV_FILES } from "../../engine/environment.js";
import { DEFAULT_ROOT } from "../../engine/options.js";
import { readEnvFile } from "../../platform/env-file.js";
import { HarnessError } from "../../platform/errors.js";
import { readText, writeNew } from "../../platform/files.js";
import { displayPath } from "../../platform/paths.js";
import { joinWords, shellQuote, truncate } from "../../platform/text.js";
import { ignoreNodeModules, prepareOwnInstall } from "./fresh-clone.js";
import { githubWorkflow, type WorkflowNeeds, workflowGaps, workflowPath } from "./github-workflow.js";
import { findDependency, hasPackage, type Project, pathFrom, projectAt } from "./project.js";
import { RECIPES, type RecipeName } from "./recipes.js";
import { fill } from "./template.js";

/** Leaves room for `_cases.md` in a file name of 255 bytes. */
const MAX_NAME_LENGTH = 200;

interface ProjectOptions {
  configRoot?: string;
  dir: string;
  /** This is the value of `--root`, relative to `dir`. */
  root: string | undefined;
}

export interface ScaffoldOptions extends ProjectOptions {
  name: string;
  recipe: RecipeName;
}

interface WrittenFile {
  path: string;
  isNew: boolean;
}

export interface Scaffolded {
  files: WrittenFile[];
  notes: string[];
  /** These are the shell commands that the user should run next. */
  next: string[];
}

/** Writes the starter files and the workflow, and never overwrites an existing one. */
export async function scaffold(options: ScaffoldOptions): Promise<Scaffolded> {
  checkName(options.name);
  const project = projectAt(options.dir);
  const { key, replays, packages, stubs } = RECIPES[options.recipe];
  const rootFlag = rootFlagOf(options);
  const notes = notesOn(project, options);
  const starters = Object.entries(layoutOf(options)).map(([file, text]) => write(resolve(project.dir, file), text));
  const needs = { keys: key ? [key] : [], replays, mayRunPython: stubs === "command", rootFlag };
  const ci = await setUpCi(project, needs, options);

  const missing = packages.filter((dependency) => !hasPackage(project, dependency));
  const tool = `${project.manager.run} agentprdiff`;
  const target = `suites/${options.name}.ts${rootFlag}`;
  const lacksKey = key !== undefined && !keysAtHand(project).includes(key);
  const next = [
    ...ci.install,
    missing.length > 0 && `${project.manager.add} ${missing.join(" ")}`,
    lacksKey && `export ${key}=...  # or put it in .env; CI needs it as a secret`,
    `${tool} record ${target}`,
    ...ci.commit,
    `${tool} check ${target}`,
  ].filter((line) => typeof line === "string");
  return { files: [...starters, ci.workflow], notes: [...notes, ...ci.notes], next };
}

/** Writes the workflow alone, for suites that the user wrote. */
export async function scaffoldWorkflow(options: ProjectOptions): Promise<Scaffolded> {
  const project = projectAt(options.dir);
  const keys = keysAtHand(project);
  const needs = { keys, replays: true, mayRunPython: true, rootFlag: rootFlagOf(options) };
  const { workflow, notes, install, commit } = await setUpCi(project, needs, options);
  const aboutKeys =
    keys.length > 0
      ? `the nightly live run needs ${joinWords(keys)} among the repository's secrets. Pull requests need no key.`
      : "no model's key is set here or in .env, so the nightly live run has none. Add yours to that step's env.";
  const kept = `${workflow.path} is kept as it is. For a new one, delete it first.`;
  const isRecorded = existsSync(resolve(project.dir, rootOf(options), "baselines"));
  const record = isRecorded ? [] : [`${project.manager.run} agentprdiff record${needs.rootFlag}`];
  const next = [...install, ...record, ...commit];
  return { files: [workflow], notes: [workflow.isNew ? aboutKeys : kept, ...notes], next };
}

function write(path: string, text: string): WrittenFile {
  return { path: displayPath(path), isNew: writeNew(path, `${text}\n`) };
}

/** Lists the names of the models' keys that the environment or the project's .env files set. */
function keysAtHand({ dir }: Project): string[] {
  const sources = [process.env, ...ENV_FILES.map((file) => readEnvFile(join(dir, file)))];
  return [...VENDOR_KEYS, ...OTHER_KEYS, ...ALTERNATIVE_KEYS].filter((key) => sources.some((source) => source[key]));
}

/** Writes the workflow. Returns the commands that install and commit what it needs in a fresh clone. */
async function setUpCi(project: Project, needs: WorkflowNeeds, options: ProjectOptions) {
  const { dir, installDir, manager } = project;
  const workflow = write(workflowPath(project), githubWorkflow(project, needs));
  const { notes, commands, tarball } = prepareOwnInstall(project);
  const ignoreFile = await ignoreNodeModules(project);
  if (ignoreFile) notes.push(`${displayPath(ignoreFile)} now has a line for node_modules/.`);
  const paths = [
    join(project.top, ".github"),
    join(findDependency(project, "agentprdiff")?.folder ?? dir, "package.json"),
    join(installDir, manager.lockfile),
    ...(ignoreFile ? [ignoreFile] : []),
  ].map((path) => pathFrom(dir, path));
  const suites = existsSync(join(dir, "suites")) ? ["suites"] : [];
  return {
    workflow,
    notes,
    install: [...(dir === process.cwd() ? [] : [`cd ${shellQuote(displayPath(dir))}`]), ...commands],
    commit: [
      `git add ${[...suites, rootOf(options), ...paths].map(shellQuote).join(" ")}`,
      // The usual .gitignore of a Node project covers *.tgz.
      ...(tarball ? [`git add --force ${shellQuote(tarball)}`] : []),
    ],
  };
}

function checkName(name: string): void {
  if (name.length > MAX_NAME_LENGTH) {
    throw new HarnessError(`the name is over the limit of ${MAX_NAME_LENGTH} characters. Choose a shorter one.`);
  }
  if (/^[a-z][a-z0-9_]*$/.test(name)) return;
  const words = name
    .toLowerCase()
    .match(/[a-z].*/s)?.[0]
    .match(/[a-z0-9]+/g);
  const rule = "Use lower-case letters, digits and _, starting with a letter";
  throw new HarnessError(
    `'${truncate(name, 60)}' is not a valid suite name. ${rule}, as in '${words?.join("_") ?? "billing"}'.`,
  );
}

/** The loaded config belongs to the working folder, so it is ignored when `dir` is another project. */
function rootOf({ root, configRoot, dir }: ProjectOptions): string {
  return root ?? (resolve(dir) === process.cwd() ? configRoot : undefined) ?? DEFAULT_ROOT;
}

function rootFlagOf({ root }: ProjectOptions): string {
  return root === undefined ? "" : ` --root ${shellQuote(root)}`;
}

/** Returns each file's text, keyed by its path in the project. */
function layoutOf(options: ScaffoldOptions): Record<string, string> {
  const { name } = options;
  const recipe = RECIPES[options.recipe];
  const agent = helperFor("_eval_agent", options.recipe, options);
  const stubs = helperFor("_stubs", recipe.stubs, options);
  const rootFlag = rootFlagOf(options);
  const { run } = projectAt(options.dir).manager;
  const prompt = fill("agents/prompt.txt");
  const values = { name, agent, stubs, root: rootOf(options), rootFlag, prompt, run, options: recipe.options ?? "" };
  const extras = Object.entries(recipe.extras ?? {}).map(([file, part]) => [`suites/${file}`, fill(part, values)]);
  return {
    [`suites/${agent}.ts`]: `${markOf(options.recipe)}\n${fill(`agents/${options.recipe}.ts`, values)}`,
    [`suites/${stubs}.ts`]: `${markOf(recipe.stubs)}\n${fill(`stubs/${recipe.stubs}.ts`, values)}`,
    ...Object.fromEntries(extras),
    [`suites/${name}.ts`]: fill(`suites/${recipe.suite}.ts`, values),
    [`suites/${name}_cases.md`]: fill(`suites/${recipe.suite}.md`, values),
    "suites/README.md": fill("suites/README.md", values),
  };
}

function markOf(template: string): string {
  return `// agentprdiff template: ${template}.`;
}

/** Suites share a helper that came from the same template. If the existing one didn't, the new one is renamed. */
function helperFor(helper: string, template: string, { name, dir }: ScaffoldOptions): string {
  const read = (module: string): string | undefined => readText(join(dir, "suites", `${module}.ts`));
  const own = `${helper}_${template.replaceAll("-", "_")}`;
  const [shared, suite] = [read(helper), read(name)];
  if (read(own) !== undefined || suite?.includes(`./${own}.`)) return own;
  // A suite that is already there is not written again, so nothing would import a new helper.
  return shared === undefined || shared.includes(markOf(template)) || suite !== undefined ? helper : own;
}

/** Lists what the user must still do. Call it before any file is written. */
function notesOn(project: Project, options: ScaffoldOptions): string[] {
  const suiteFile = `suites/${options.name}.ts`;
  if (existsSync(join(project.dir, suiteFile))) {
    return [`${suiteFile} is kept as it is. For a new suite, choose another name.`];
  }
  const workflow = readText(workflowPath(project));
  const liveCheck = `${project.manager.runInstalled} agentprdiff check ${suiteFile}${rootFlagOf(options)}`;
  return workflow === undefined ? [] : workflowGaps(workflow, RECIPES[options.recipe], liveCheck);
}
