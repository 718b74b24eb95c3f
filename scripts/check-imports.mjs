// Holds the arrows of docs/architecture.md: which folder of src/ may import which.
import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";

const BELOW_WORKFLOWS = {
  core: [],
  stats: [],
  process: [],
  providers: [],
  git: ["process"],
  github: [],
  store: [],
  skills: [],
  compare: ["stats"],
  analysis: ["stats"],
  models: ["providers"],
  graders: ["compare", "models"],
  capture: ["providers", "compare"],
  importers: ["providers"],
  sandbox: ["git", "process"],
  agents: ["capture", "importers", "skills", "sandbox", "process", "models"],
  suites: ["graders", "git", "sandbox"],
  runner: [],
  reporters: ["compare", "analysis", "stats"],
};
const MAY_IMPORT = {
  ...BELOW_WORKFLOWS,
  workflows: [...Object.keys(BELOW_WORKFLOWS), "index.js"],
  cli: ["workflows", "reporters"],
};
const PURE = ["core", "stats", "compare", "analysis"];
const INPUT_OUTPUT = /^node:(fs|child_process|net|https?)\b/;
const ONLY_IN = {
  "simple-git": "git",
  "node:child_process": "process",
  clipanion: "cli",
  "cli-table3": "reporters",
  kleur: "reporters",
  jsondiffpatch: "compare",
  diff: "compare",
};

function objection(file, specifier) {
  const folder = file.split("/")[0];
  if (!(folder in MAY_IMPORT)) return `src/${folder} is not in the import table`;
  if (Object.hasOwn(ONLY_IN, specifier) && ONLY_IN[specifier] !== folder) return `only src/${ONLY_IN[specifier]} may`;
  if (PURE.includes(folder) && INPUT_OUTPUT.test(specifier)) return `src/${folder} does no I/O`;
  if (!specifier.startsWith(".")) return undefined;
  const target = posix.join(posix.dirname(file), specifier).split("/")[0];
  const allowed = ["core", folder, ...MAY_IMPORT[folder]];
  return allowed.includes(target) ? undefined : `src/${folder} may import ${[...new Set(allowed)].join(", ")}`;
}

const source = process.argv[2] ?? "src";
for (const entry of readdirSync(source, { recursive: true })) {
  const file = entry.replaceAll("\\", "/");
  if (!file.endsWith(".ts") || !file.includes("/")) continue;
  const text = readFileSync(`${source}/${file}`, "utf8");
  for (const [, specifier] of text.matchAll(/(?:\bfrom |\bimport[ (]|\brequire\()"([^"]+)"/g)) {
    const reason = objection(file, specifier);
    if (!reason) continue;
    console.error(`src/${file} imports ${specifier}: ${reason}`);
    process.exitCode = 1;
  }
}
