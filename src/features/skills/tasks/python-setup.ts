import { shellQuote } from "../../../platform/text.js";

/** These are the files of one commit. */
type Files = { paths: ReadonlySet<string>; text(path: string): string };

/** Projects list their tests' packages under one of these names. The first is the narrowest. */
const GROUPS = ["tests", "test", "testing", "dev"];

/** Builds the command that makes `.venv` for a project's tests, unless the project declares no packages. */
export function pythonSetup(project: Files): string | undefined {
  if (project.paths.has("uv.lock")) return "uv sync --frozen";
  const toml = project.text("pyproject.toml");
  const isPackage = /^\[(?:project|build-system)\]/m.test(toml) || project.paths.has("setup.py");
  const files = GROUPS.flatMap((name) => [
    ...[`requirements-${name}.txt`, `requirements_${name}.txt`, `${name}-requirements.txt`, `requirements/${name}.txt`],
    `${name}/requirements.txt`,
  ]);
  const requirements = ["requirements.txt", files.find((path) => project.paths.has(path))].filter(
    (path): path is string => path !== undefined && project.paths.has(path),
  );
  if (!isPackage && requirements.length === 0) return undefined;

  const older = `${project.text("setup.py")}\n${project.text("setup.cfg")}`;
  const extra =
    groupIn(toml, "project.optional-dependencies") ??
    GROUPS.find((name) => new RegExp(`extras_require[^]*?(?:["']${name}["'] *:|\n${name} *=)`).test(older));
  const group = groupIn(toml, "dependency-groups");
  const packages = [
    ...(isPackage ? ["-e", shellQuote(extra ? `.[${extra}]` : ".")] : []),
    ...requirements.flatMap((path) => ["-r", path]),
    ...(group ? ["--group", group] : []),
    "pytest",
  ];
  const [system, own] =
    process.platform === "win32" ? ["python", String.raw`.venv\Scripts\python`] : ["python3", ".venv/bin/python"];
  const install = `${own} -m pip install -q`;
  // Pip reads dependency groups from version 25.1, and Python may come with an older one.
  const newerPip = group ? [`${install} --upgrade pip`] : [];
  return [`${system} -m venv .venv`, ...newerPip, `${install} ${packages.join(" ")}`].join(" && ");
}

function groupIn(toml: string, table: string): string | undefined {
  const body = toml.split(/^(?=\[)/m).find((section) => section.startsWith(`[${table}]`)) ?? "";
  return GROUPS.find((name) => new RegExp(`^["']?${name}["']? *=`, "m").test(body));
}
