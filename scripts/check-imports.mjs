// Holds the arrows of docs/architecture.md: which folder of src/ may import which, and that no files import in a circle.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";

const BELOW_ENGINE = {
  platform: [],
  core: [],
  stats: [],
  redact: [],
  compare: ["stats", "redact"],
  store: ["redact"],
  capture: ["redact", "compare", "store"],
  graders: ["redact", "compare", "capture"],
  agents: ["redact", "capture", "graders"],
  suites: ["redact", "capture", "graders"],
};
const BELOW_FEATURES = [...Object.keys(BELOW_ENGINE), "engine", "report", "cli"];
/** Every folder but `platform` may also import `platform` and `core`. */
const MAY_IMPORT = {
  ...BELOW_ENGINE,
  engine: Object.keys(BELOW_ENGINE),
  report: ["stats", "redact", "compare", "store"],
  cli: BELOW_FEATURES,
  features: BELOW_FEATURES,
};
/** Nothing else may import a feature, so that deleting one takes only its lines in these files. */
const FEATURE_TABLES = ["cli/commands.ts", "index.ts"];
const PURE = ["core", "stats", "redact", "compare"];
const INPUT_OUTPUT = /^node:(fs|child_process|net|https?)\b/;
const ONLY_IN = {
  "simple-git": /^platform\/git\//,
  "node:child_process": /^(platform\/process|capture\/(children|mcp))\//,
  clipanion: /^(cli\/|features\/.*command\.ts$)/,
  "cli-table3": /^report\/terminal\//,
  kleur: /^report\/terminal\//,
  jsondiffpatch: /^compare\//,
  diff: /^(compare\/|agents\/coding\/apply-changes\.ts$)/,
  preact: /\/client\//,
};

const source = process.argv[2] ?? "src";
/** Each file's imports: a file of ours by its path, and a package by its name. */
const imports = new Map();
for (const entry of readdirSync(source, { recursive: true })) {
  const file = entry.replaceAll("\\", "/");
  if (!/\.tsx?$/.test(file)) continue;
  const found = readFileSync(`${source}/${file}`, "utf8").matchAll(/(?:\bfrom |\bimport[ (]|\brequire\()"([^"]+)"/g);
  const resolve = (specifier) => {
    if (!specifier.startsWith(".")) return specifier;
    const path = posix.join(posix.dirname(file), specifier).replace(/\.js$/, ".ts");
    return existsSync(`${source}/${path}x`) ? `${path}x` : path;
  };
  imports.set(file, [...new Set([...found].map(([, specifier]) => resolve(specifier)))]);
}

function doesInputOutput(name, seen = new Set()) {
  if (seen.has(name)) return false;
  seen.add(name);
  return INPUT_OUTPUT.test(name) || (imports.get(name) ?? []).some((next) => doesInputOutput(next, seen));
}

function objection(file, name) {
  if (Object.hasOwn(ONLY_IN, name) && !ONLY_IN[name].test(file)) return `only files that match ${ONLY_IN[name]} may`;
  if (!file.includes("/")) return undefined;
  const [folder, feature] = file.split("/");
  if (!(folder in MAY_IMPORT)) return `src/${folder} is not in the import table`;
  if (PURE.includes(folder) && doesInputOutput(name)) return `src/${folder} must not reach files or the network`;
  if (!imports.has(name)) return undefined;
  const [target, targetFeature] = name.split("/");
  if (target === "features") {
    const isAllowed = FEATURE_TABLES.includes(file) || (folder === "features" && feature === targetFeature);
    return isAllowed
      ? undefined
      : `only ${FEATURE_TABLES.join(" and ")} may import a feature; move what is shared down`;
  }
  const allowed = new Set([folder, ...(folder === "platform" ? [] : ["platform", "core"]), ...MAY_IMPORT[folder]]);
  return allowed.has(target) ? undefined : `src/${folder} may import ${[...allowed].join(", ")}`;
}

function complain(message) {
  console.error(message);
  process.exitCode = 1;
}

const finished = new Set();
function findCycles(file, path) {
  if (path.includes(file)) return complain(`Import cycle: ${[...path.slice(path.indexOf(file)), file].join(" → ")}`);
  if (finished.has(file) || !imports.has(file)) return;
  for (const next of imports.get(file)) findCycles(next, [...path, file]);
  finished.add(file);
}

for (const [file, names] of imports) {
  for (const name of names) {
    const reason = objection(file, name);
    if (reason) complain(`src/${file} imports ${name}: ${reason}`);
  }
  findCycles(file, []);
}
