// Plays a month of nightly checks in a scratch repository, and then lets the model get worse at one case.
import { execFile, execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { startModel } from "./model.mjs";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "nightly-catch-"));
process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
cpSync(here("project"), folder, { recursive: true });
const model = await startModel();

function git(...args) {
  const settings = ["user.name=Demo", "user.email=demo@example.com", "commit.gpgSign=false"].flatMap((one) => [
    "-c",
    one,
  ]);
  return execFileSync("git", [...settings, ...args], { cwd: folder, encoding: "utf8" });
}

function commit(message) {
  git("add", "--all");
  git("commit", "--quiet", "--message", message);
}

/** Runs the real command line. `seed` picks the model's luck. */
function agentprdiff(seed, ...args) {
  model.reseed(seed);
  const options = { cwd: folder, env: { ...process.env, OPENAI_BASE_URL: model.url } };
  return new Promise((resolve) => {
    execFile(process.execPath, [here("../../dist/bin.cjs"), ...args], options, (error, stdout, stderr) => {
      const code = error?.code ?? 0;
      if (code !== 0 && code !== 1) throw new Error(stdout + stderr);
      resolve({ colour: code === 0 ? "green" : "red", stdout });
    });
  });
}

git("init", "--quiet");
await agentprdiff("first", "record");
commit("Record five trials of each case");

console.log("# Thirty nights in which nothing changes");
let green = 0;
for (let night = 1; night <= 30; night++) green += Number((await agentprdiff(night, "check")).colour === "green");
console.log(`${green} of 30 nights were green, and git status is ${git("status", "--short") ? "dirty" : "clean"}.`);

console.log("\n# The provider changes the model, which now routes a refund rightly 7 times in 10");
model.rates.refund = 0.7;
for (let night = 31; night <= 60; night++) {
  const { colour, stdout } = await agentprdiff(night, "check");
  console.log(`Night ${night}: ${colour}`);
  if (colour === "green") continue;
  console.log(`\n${stdout}`);

  console.log("# The same night, with only the five recorded trials to go by");
  git("update-ref", "refs/aside", "refs/agentprdiff/evidence");
  git("update-ref", "-d", "refs/agentprdiff/evidence");
  console.log(`Night ${night} without the history: ${(await agentprdiff(night, "check")).colour}`);
  git("update-ref", "refs/agentprdiff/evidence", "refs/aside");
  break;
}

console.log("\n# The team decides to live with it");
await agentprdiff("again", "record", "--case", "refund", "-n", "10", "--reason", "The new model is weaker at refunds");
commit("Accept the weaker model");
console.log(`The next night: ${(await agentprdiff("next", "check")).colour}`);
