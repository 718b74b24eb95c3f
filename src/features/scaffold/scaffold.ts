import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { DEFAULT_ROOT } from "../../engine/options.js";
import { HarnessError } from "../../platform/errors.js";
import { readText, writeNew } from "../../platform/files.js";
import { displayPath, folderHolding } from "../../platform/paths.js";
import { shellQuote, truncate } from "../../platform/text.js";
import { githubWorkflow, WORKFLOW_FILE, workflowGaps } from "./github-workflow.js";
import { isInstalled, packageManagerOf } from "./project.js";
import { RECIPES, type RecipeName } from "./recipes.js";
import { fill } from "./template.js";

/** Leaves room for `_cases.md` in a file name of 255 bytes. */
const MAX_NAME_LENGTH = 200;

export interface ScaffoldOptions {
  configRoot?: string;
  name: string;
  recipe: RecipeName;
  dir: string;
  /** This is the value of `--root`, relative to `dir`. */
  root: string | undefined;
}

export interface Scaffolded {
  files: { path: string; isNew: boolean }[];
  notes: string[];
  /** These are the shell commands that the user should run next. */
  next: string[];
}

/** Writes the starter files, and never overwrites an existing one. */
export function scaffold(options: ScaffoldOptions): Scaffolded {
  checkName(options.name);
  const notes = notesOn(options);
  const files = Object.entries(layoutOf(options)).map(([file, text]) => {
    const path = resolve(options.dir, file);
    return { path: displayPath(path), isNew: writeNew(path, `${text}\n`) };
  });
  return { files, notes, next: nextCommands(options) };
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
function rootOf({ root, configRoot, dir }: ScaffoldOptions): string {
  return root ?? (resolve(dir) === process.cwd() ? configRoot : undefined) ?? DEFAULT_ROOT;
}

function rootFlagOf({ root }: ScaffoldOptions): string {
  return root === undefined ? "" : ` --root ${shellQuote(root)}`;
}

/** Returns each file's text, keyed by its path in the project. */
function layoutOf(options: ScaffoldOptions): Record<string, string> {
  const { name, dir } = options;
  const recipe = RECIPES[options.recipe];
  const agent = helperFor("_eval_agent", options.recipe, options);
  const stubs = helperFor("_stubs", recipe.stubs, options);
  const rootFlag = rootFlagOf(options);
  const prompt = fill("agents/prompt.txt");
  const values = { name, agent, stubs, root: rootOf(options), rootFlag, prompt, options: recipe.options ?? "" };
  const extras = Object.entries(recipe.extras ?? {}).map(([file, part]) => [`suites/${file}`, fill(part, values)]);
  return {
    [`suites/${agent}.ts`]: `${markOf(options.recipe)}\n${fill(`agents/${options.recipe}.ts`, values)}`,
    [`suites/${stubs}.ts`]: `${markOf(recipe.stubs)}\n${fill(`stubs/${recipe.stubs}.ts`, values)}`,
    ...Object.fromEntries(extras),
    [`suites/${name}.ts`]: fill(`suites/${recipe.suite}.ts`, values),
    [`suites/${name}_cases.md`]: fill(`suites/${recipe.suite}.md`, values),
    "suites/README.md": fill("suites/README.md", values),
    [WORKFLOW_FILE]: githubWorkflow(recipe, packageManagerOf(dir), rootFlag),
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
function notesOn(options: ScaffoldOptions): string[] {
  const { name, dir } = options;
  const suiteFile = `suites/${name}.ts`;
  if (existsSync(join(dir, suiteFile))) return [`${suiteFile} is kept as it is. For a new suite, choose another name.`];

  const workflow = readText(join(dir, WORKFLOW_FILE));
  if (workflow !== undefined) {
    const liveCheck = `${packageManagerOf(dir).run} agentprdiff check ${suiteFile}${rootFlagOf(options)}`;
    return workflowGaps(workflow, RECIPES[options.recipe], liveCheck);
  }
  const notes: string[] = [];
  if (!isInstalled("agentprdiff", dir)) {
    notes.push("the workflow runs the project's own agentprdiff, so add it to your devDependencies.");
  }
  if ((folderHolding(".git", dir) ?? resolve(dir)) !== resolve(dir)) {
    notes.push(
      "GitHub reads workflows only at the top of the repository. " +
        "Move this one there, and set its working-directory and the action's path.",
    );
  }
  return notes;
}

function nextCommands(options: ScaffoldOptions): string[] {
  const { name, dir } = options;
  const { packages, key } = RECIPES[options.recipe];
  const manager = packageManagerOf(dir);
  const missing = packages.filter((dependency) => !isInstalled(dependency, dir));
  const tool = isInstalled("agentprdiff", dir) ? `${manager.run} agentprdiff` : "agentprdiff";
  const target = `suites/${name}.ts${rootFlagOf(options)}`;
  return [
    resolve(dir) !== process.cwd() && `cd ${shellQuote(displayPath(resolve(dir)))}`,
    missing.length > 0 && `${manager.add} ${missing.join(" ")}`,
    key !== undefined && !process.env[key] && `export ${key}=...  # or put it in .env; CI needs it as a secret`,
    `${tool} record ${target}`,
    `git add suites .github ${shellQuote(rootOf(options))}`,
    `${tool} check ${target}`,
  ].filter((line) => typeof line === "string");
}
