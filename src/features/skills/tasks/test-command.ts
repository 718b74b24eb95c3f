import { posix } from "node:path";
import { isObject, type JsonObject, tryParseJson } from "../../../platform/json.js";
import { shellQuote } from "../../../platform/text.js";
import { pythonSetup } from "./python-setup.js";
import { withFiles } from "./task.js";
import { type Language, languageOf } from "./test-files.js";

/** A project is the files of one commit. */
export interface Project {
  paths: ReadonlySet<string>;
  /** Returns the text of a manifest or of a changed test, and an empty string for any other file. */
  text(path: string): string;
  /** `--setup` takes the place of the commands that would install its packages. */
  hasOwnSetup?: boolean;
}

export const MANIFEST: RegExp = /(?:^|\/)package\.json$|^(?:pyproject\.toml|setup\.cfg|setup\.py|tox\.ini)$/;

/** One test is run by `command` in `folder`, with `argument` in place of `{files}`. */
type Invocation = { folder: string; command: string; argument?: string };

const JAVASCRIPT_RUNNERS = { vitest: "vitest run", jest: "jest", mocha: "mocha", ava: "ava", tap: "tap" };

const INSTALLERS = {
  "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
  "yarn.lock": "yarn install --frozen-lockfile",
  "bun.lock": "bun install --frozen-lockfile",
  "bun.lockb": "bun install --frozen-lockfile",
  "package-lock.json": "npm ci",
  "npm-shrinkwrap.json": "npm ci",
};

/** Lists the folders above a file that hold a file of this name, nearest first. */
function foldersWith(name: string, path: string, project: Project): string[] {
  const folder = posix.dirname(path);
  const above = folder === "." ? [] : foldersWith(name, folder, project);
  return project.paths.has(posix.join(folder, name)) ? [folder, ...above] : above;
}

function manifestIn(folder: string, project: Project): JsonObject {
  const manifest = tryParseJson(project.text(posix.join(folder, "package.json")));
  return isObject(manifest) ? manifest : {};
}

function dependenciesOf({ dependencies, devDependencies }: JsonObject): string[] {
  return [dependencies, devDependencies].flatMap((group) => (isObject(group) ? Object.keys(group) : []));
}

const within = (folder: string, path: string): string => (folder === "." ? path : path.slice(folder.length + 1));

function pythonOf(project: Project): string {
  // In each copy of a workspace, uv would otherwise build the project again, which may take the network.
  if (project.paths.has("uv.lock")) return project.hasOwnSetup ? "uv run python" : "uv run --no-sync python";
  const hasPackages = pythonSetup(project) !== undefined;
  if (process.platform === "win32") return hasPackages && !project.hasOwnSetup ? ".venv\\Scripts\\python" : "python";
  const hasSrcLayout = [...project.paths].some((path) => /^src\/(?:[^/]+\/__init__|(?!__init__)[^/]+)\.py$/.test(path));
  return `${hasPackages ? 'PATH="$PWD/.venv/bin:$PATH" ' : ""}${hasSrcLayout ? "PYTHONPATH=src " : ""}python3`;
}

const INVOKE: Record<Language, (test: string, project: Project) => Invocation> = {
  javascript(test, project) {
    const packages = foldersWith("package.json", test, project);
    const run = (folder: string, command: string): Invocation => ({ folder, command, argument: within(folder, test) });
    const [nearest = "."] = packages;
    const text = project.text(test);
    if (/["']bun:test["']/.test(text)) return run(nearest, "bun test {files}");
    if (/["']node:test["']/.test(text)) {
      const hasTsx = packages.some((folder) => dependenciesOf(manifestIn(folder, project)).includes("tsx"));
      return run(nearest, `node ${hasTsx ? "--import tsx " : ""}--test {files}`);
    }
    // We call the runner directly, since the agent could change the `test` script.
    for (const folder of packages) {
      const installed = dependenciesOf(manifestIn(folder, project));
      const [, runner] = Object.entries(JAVASCRIPT_RUNNERS).find(([name]) => installed.includes(name)) ?? [];
      if (runner) return run(folder, `npx --no-install ${runner} {files}`);
    }
    const { scripts } = manifestIn(nearest, project);
    return run(nearest, isObject(scripts) && scripts.test ? "npm test -- {files}" : "node --test {files}");
  },
  python(test, project) {
    const settings = ["pyproject.toml", "setup.cfg", "tox.ini", test].map((path) => project.text(path)).join("\n");
    const hasOwnFiles = project.paths.has("pytest.ini") || foldersWith("conftest.py", test, project).length > 0;
    const isUnittest = /TestCase\b/.test(project.text(test)) && !hasOwnFiles && !settings.includes("pytest");
    const python = pythonOf(project);
    return { folder: ".", command: `${python} -m ${isUnittest ? "unittest" : "pytest -q"} {files}`, argument: test };
  },
  go(test, project) {
    const [folder = "."] = foldersWith("go.mod", test, project);
    const directory = posix.dirname(within(folder, test));
    return { folder, command: "go test -count=1 {files}", argument: directory === "." ? "." : `./${directory}` };
  },
  rust(test, project) {
    const [folder = "."] = foldersWith("Cargo.toml", test, project);
    const [, target] = /^tests\/([^/]+?)(?:\/main)?\.rs$/.exec(within(folder, test)) ?? [];
    return { folder, command: target ? `cargo test --test ${shellQuote(target)}` : "cargo test" };
  },
};

/** Builds the commands that run these tests, and as few others as their language allows. */
export function testCommands(tests: readonly string[], project: Project): string[] {
  const commands = new Map<string, Set<string>>();
  for (const test of tests) {
    const { folder, command, argument } = INVOKE[languageOf(test) ?? "javascript"](test, project);
    const line = folder === "." ? command : `cd ${shellQuote(`./${folder}`)} && ${command}`;
    commands.set(line, new Set([...(commands.get(line) ?? []), ...(argument ? [argument] : [])]));
  }
  return [...commands].map(([line, words]) => withFiles(line, [...words]));
}

/** Builds the commands that install the tests' packages. Go and Cargo fetch their own. */
export function setupCommands(tests: readonly string[], project: Project): string[] {
  const steps = tests.flatMap((test) => {
    if (languageOf(test) === "python") return pythonSetup(project) ?? [];
    const packages = languageOf(test) === "javascript" ? foldersWith("package.json", test, project) : [];
    const withDependencies = packages.find((folder) => dependenciesOf(manifestIn(folder, project)).length > 0);
    if (withDependencies === undefined) return [];
    const locked = Object.entries(INSTALLERS).flatMap(([lock, command]) =>
      foldersWith(lock, test, project).map((folder) => ({ folder, command })),
    );
    const [nearest] = locked.sort(
      (left, right) => within(left.folder, test).length - within(right.folder, test).length,
    );
    const { folder, command } = nearest ?? { folder: withDependencies, command: "npm install" };
    return [folder === "." ? command : `cd ${shellQuote(`./${folder}`)} && ${command}`];
  });
  return [...new Set(steps)];
}
