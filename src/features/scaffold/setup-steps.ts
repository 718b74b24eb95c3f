// The workflow's steps that turn a fresh clone into a project whose agent can run.
import { join } from "node:path";
import { stringify } from "yaml";
import { listFolder, readText } from "../../platform/files.js";
import { findDependency, findNearest, manifestTable, type Project, pathFrom } from "./project.js";

type Step = Record<string, unknown>;

const NEW_VENV = "python -m venv .venv";
/** The first file that a project has decides how its Python packages are installed. Each way fills `.venv`. */
const PYTHON_INSTALLS: Readonly<Record<string, readonly string[]>> = {
  "uv.lock": ["uv sync --locked"],
  "poetry.lock": [NEW_VENV, "pipx install poetry", "poetry install"],
  "requirements.txt": [NEW_VENV, ".venv/bin/pip install -r requirements.txt"],
  "pyproject.toml": [NEW_VENV, ".venv/bin/pip install -e ."],
};
const GIT_SPEC = /^(git[+:@]|(github|gitlab|bitbucket):|[\w-]+\/[\w.-]+(#|$))/;

export function setupSteps(project: Project, { mayRunPython }: { mayRunPython: boolean }): string {
  const steps = [...nodeSteps(project), ...(mayRunPython ? pythonSteps(project) : []), ...buildSteps(project)];
  return stringify(steps, { lineWidth: 0 }).trimEnd();
}

/** The job's steps run in the project's folder, unless they name another. */
function runIn(folder: string, { dir, top }: Project, run: string): Step {
  return folder === dir ? { run } : { run, "working-directory": pathFrom(top, folder) };
}

/** Returns a setup action's input for the project's version file, or else for `fallback`. */
function versionInput(project: Project, tool: string, files: readonly string[], fallback: string | number): Step {
  const found = findNearest(project, files);
  if (!found) return { [`${tool}-version`]: fallback };
  return { [`${tool}-version-file`]: pathFrom(project.top, join(found.folder, found.file)) };
}

function nodeSteps(project: Project): Step[] {
  const { action, install } = project.manager;
  const version = versionInput(project, "node", [".nvmrc", ".node-version"], 22);
  // From version 12, npm refuses a git URL unless it is allowed. `root` allows only those that the project names itself.
  const needsGit = install === "npm ci" && GIT_SPEC.test(findDependency(project, "agentprdiff")?.spec ?? "");
  return [
    { uses: "actions/setup-node@v7", with: { ...version, "package-manager-cache": false } },
    ...(action ? [{ uses: action }] : []),
    runIn(project.installDir, project, needsGit ? `${install} --allow-git=root` : install),
  ];
}

function pythonSteps(project: Project): Step[] {
  const found = findNearest(project, ["uv.lock", "poetry.lock"]) ?? findNearest(project, Object.keys(PYTHON_INSTALLS));
  if (!found) return [];
  const { folder, file } = found;
  // A pyproject.toml may hold nothing but the settings of a linter.
  if (file === "pyproject.toml" && !/^\[(project|build-system)\]/m.test(readText(join(folder, file)) ?? "")) return [];
  const setup =
    file === "uv.lock"
      ? { uses: "astral-sh/setup-uv@v7" }
      : { uses: "actions/setup-python@v6", with: versionInput(project, "python", [".python-version"], "3.x") };
  const lines = [...(PYTHON_INSTALLS[file] ?? []), 'echo "$PWD/.venv/bin" >> "$GITHUB_PATH"'];
  return [setup, runIn(folder, project, lines.join("\n"))];
}

/** An app's build may be slow or need secrets, so it runs only if a suite names a file that a build makes. */
function buildSteps({ dir, manager }: Project): Step[] {
  if (manifestTable(dir, "scripts").build === undefined) return [];
  const suites = join(dir, "suites");
  const sources = listFolder(suites).filter((file) => /\.[cm]?[jt]sx?$/.test(file));
  const usesBuild = sources.some((file) => /["'`](\.\.?\/)*(dist|build)\//.test(readText(join(suites, file)) ?? ""));
  return usesBuild ? [{ run: `${manager.name} run build` }] : [];
}
