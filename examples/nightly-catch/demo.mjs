// Plays a month of nightly checks in a scratch repository. Then the model gets worse at one case, and an edit breaks another.
import { execFile, execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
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

/** Runs the real command line on the given night, which sets its clock and picks the model's luck. */
function agentprdiff(night, ...args) {
  model.reseed(`night ${night}`);
  const options = { cwd: folder, env: { ...process.env, OPENAI_BASE_URL: model.url, DAYS_AHEAD: String(night) } };
  const command = ["--require", here("clock.cjs"), here("../../dist/bin.cjs"), ...args];
  return new Promise((resolve) => {
    execFile(process.execPath, command, options, (error, stdout, stderr) => {
      const code = error?.code ?? 0;
      if ((code !== 0 && code !== 1) || stdout === "") throw new Error(stdout + stderr);
      resolve({ colour: code === 0 ? "green" : "red", stdout });
    });
  });
}

git("init", "--quiet");
await agentprdiff(0, "record");
commit("Record five trials of each case");

console.log("# Thirty nights in which nothing changes");
let [night, green] = [0, 0];
while (night < 30) green += Number((await agentprdiff(++night, "check")).colour === "green");
console.log(`${green} of 30 nights were green, and git status is ${git("status", "--short") ? "dirty" : "clean"}.`);

console.log("\n# The provider changes the model, which now routes a refund rightly 7 times in 10");
model.rates.refund = 0.7;
while (night < 60) {
  const { colour, stdout } = await agentprdiff(++night, "check");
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
await agentprdiff(++night, "record", "--case", "refund", "-n", "10", "--reason", "The new model is weaker at refunds");
commit("Accept the weaker model");
console.log(`The next night: ${(await agentprdiff(++night, "check")).colour}`);

console.log("\n# Someone tightens four lines of the prompt");
const EDITS = {
  "You route support tickets for a web shop.": "You sort a web shop's support tickets.",
  "Refunds, invoices and charges go to billing.": "Send refunds, invoices and charges to billing.",
  "Passwords and account changes go to accounts.": "Account changes go to accounts.",
  "Discounts go to sales.": "Discounts and offers go to sales.",
};
const prompt = join(folder, "prompt.md");
writeFileSync(
  prompt,
  readFileSync(prompt, "utf8").replace(/^.+$/gm, (line) => EDITS[line] ?? line),
);
const { colour, stdout } = await agentprdiff(++night, "check");
console.log(`The check is ${colour}, and ends:\n\n${stdout.slice(stdout.lastIndexOf("\n✗") + 1)}`);
console.log("$ agentprdiff blame --case routing/password");
console.log((await agentprdiff(night, "blame", "--case", "routing/password")).stdout);
