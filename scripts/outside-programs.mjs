// What the tests of programs that this project doesn't depend on share: a cache of installs, and a run with no network.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export function run(command, args, options) {
  const { status, error } = spawnSync(command, args, { stdio: "inherit", ...options });
  if (error) console.error(`cannot run ${command}: ${error.message}. CONTRIBUTING.md lists what these tests need.`);
  if (status !== 0) process.exit(status ?? 2);
}

/** Calls `install` unless an install of the same `pins` into `folder` has finished before. */
export function installOnce(folder, pins, install) {
  const stamp = join(folder, "installed.json");
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === JSON.stringify(pins)) return;
  rmSync(stamp, { force: true });
  install(folder);
  writeFileSync(stamp, JSON.stringify(pins));
}

export function installFromNpm(folder, dependencies) {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), JSON.stringify({ private: true, dependencies }));
  run("npm", ["install", "--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]);
}

export function requireLinux() {
  if (process.platform === "linux") return;
  console.error("These tests run on Linux only, where a network namespace keeps them off the internet.");
  process.exit(2);
}

/** Runs Vitest with the script's own arguments, and with loopback as the only network. */
export function runVitestOffline(config, env, node = process.execPath) {
  const loopbackOnly = ["--dev-bind", "/", "/", "--unshare-net", "--die-with-parent", "--"];
  const vitest = ["node_modules/vitest/vitest.mjs", "run", "--config", config, ...process.argv.slice(2)];
  run("bwrap", [...loopbackOnly, node, ...vitest], { env: { ...process.env, ...env } });
}
