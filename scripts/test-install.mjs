// Lints the packed package, installs it as users do, into empty projects outside the checkout, and runs a first session
// in each. It takes the path of a tarball, or else packs one. The git install takes HEAD, without uncommitted work.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { lstatSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

const MAX_PACKAGES = 60;
const MAX_MEGABYTES = 40;

const checkout = fileURLToPath(new URL("..", import.meta.url));
const scratch = mkdtempSync(join(tmpdir(), "agentprdiff-install-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true, maxRetries: 3 }));

// Set as variables, so that they also reach the install that npm runs inside a git dependency.
const quiet = { npm_config_prefer_offline: "true", npm_config_audit: "false", npm_config_fund: "false" };
// `npm run` names the checkout as the project, and under Actions `check` would write to the job's summary.
const inherited = Object.entries(process.env).filter(([name]) => !/^(npm_config_local_prefix$|GITHUB_)/i.test(name));
const env = { ...Object.fromEntries(inherited), ...quiet };

function run(cwd, command, ...args) {
  // On Windows, npm and npx are batch files, which only a shell can start.
  const shell = process.platform === "win32" && command !== "git";
  const words = shell ? args.map((arg) => `"${arg}"`) : args;
  const { status, stdout, stderr, error } = spawnSync(command, words, { cwd, env, shell, encoding: "utf8" });
  if (status === 0) return stdout;
  console.error(`${[command, ...args].join(" ")} failed:\n${error?.message ?? stdout + stderr}`);
  process.exit(1);
}

function emptyProject(name, manifest) {
  const dir = join(scratch, name);
  mkdirSync(dir);
  writeFileSync(join(dir, "package.json"), JSON.stringify({ name, private: true, ...manifest }));
  return dir;
}

function firstSession(label, dir, npxFlags) {
  // npx installs a tarball anew on each call, so one call runs the whole session.
  const session = [
    "scaffold demo --recipe stubbed",
    "record",
    "check --strict --json-out report.json --html-out r.html",
  ];
  run(dir, "npx", ...npxFlags, "--call", session.map((words) => `agentprdiff ${words}`).join(" && "));
  const outcomes = JSON.parse(readFileSync(join(dir, "report.json"), "utf8")).cases.map(({ outcome }) => outcome);
  assert.deepEqual(outcomes, ["pass", "pass", "pass"]);
  console.log(`ok  ${label}: scaffold, record and check (${Math.round(process.uptime())} s in)`);
}

function checkSize(dir) {
  const packages = run(dir, "npm", "ls", "--all", "--parseable").trim().split("\n").length - 1;
  const modules = join(dir, "node_modules");
  const files = readdirSync(modules, { recursive: true }).map((file) => lstatSync(join(modules, file)));
  // esbuild's install script makes a hard link to its program, which takes no more room.
  const sizes = new Map(files.filter((file) => file.isFile()).map((file) => [file.ino, file.size]));
  const megabytes = [...sizes.values()].reduce((sum, size) => sum + size, 0) / 1e6;
  console.log(`    a production install is ${packages} packages and ${megabytes.toFixed(1)} MB`);
  assert.ok(packages < MAX_PACKAGES, `the limit is ${MAX_PACKAGES} packages`);
  assert.ok(megabytes < MAX_MEGABYTES, `the limit is ${MAX_MEGABYTES} MB`);
}

function pack() {
  run(checkout, "npm", "pack", "--pack-destination", scratch);
  return join(scratch, readdirSync(scratch)[0]);
}

const tarball = resolve(process.argv.find((word) => word.endsWith(".tgz")) ?? pack());
// Vitest has only ES modules, so its entry can't be required either.
for (const linter of [
  ["publint", tarball],
  ["attw", tarball, "--exclude-entrypoints", "vitest"],
])
  console.log(run(checkout, "npx", "--no", "--", ...linter).trim());

const fromTarball = emptyProject("from-tarball", { type: "module" });
run(fromTarball, "npm", "install", "--omit=dev", tarball);
firstSession("the tarball, in an ES module project", fromTarball, ["--no"]);
checkSize(fromTarball);

// npx keeps what it installs, for good, in npm's cache.
const uninstalled = emptyProject("uninstalled");
const npxFlags = ["--yes", `--package=${tarball}`];
const [npxFolder] = /^.*_npx[\\/]\w+/m.exec(
  run(uninstalled, "npx", ...npxFlags, "--", "node", "-p", "process.env.PATH.split(path.delimiter).join(os.EOL)"),
);
process.on("exit", () => rmSync(npxFolder, { recursive: true, force: true, maxRetries: 3 }));
firstSession("npx, with no install", uninstalled, npxFlags);

// npm installs all the dev dependencies to build a git URL, which takes as long as all the rest.
if (process.argv.includes("--git-url")) {
  const fromGit = emptyProject("from-git");
  const commit = run(checkout, "git", "rev-parse", "HEAD").trim();
  run(fromGit, "npm", "install", `git+${pathToFileURL(checkout).href.replace(/\/$/, "")}#${commit}`);
  firstSession("a git URL, in a CommonJS project", fromGit, ["--no"]);
}
