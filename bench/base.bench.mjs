// `check --base` reads 1,000 baselines from git's objects.
import { execFileSync } from "node:child_process";
import { BIN, node, race, scratch, target } from "./measure.mjs";
import { AGENT, suiteOf } from "./projects.mjs";

const dir = scratch({ "package.json": '{ "type": "module" }', "agent.ts": AGENT, "suites/s.ts": suiteOf(1000) });
const identity = ["-c", "user.name=Bench", "-c", "user.email=bench@example.com"];
const git = (...args) =>
  execFileSync("git", [...identity, ...args], { cwd: dir, env: { PATH: process.env.PATH, HOME: dir } });
node([BIN, "record"], dir);
git("init", "-q", "-b", "main");
git("add", "-A");
git("commit", "-qm", "Record");

const time = await race({
  plain: () => node([BIN, "check"], dir),
  base: () => node([BIN, "check", "--base", "main"], dir),
});
target(
  "--base over 1,000 baselines, against a plain check",
  time.base / time.plain,
  1.5,
  "×",
  `${time.base.toFixed(0)} ms and ${time.plain.toFixed(0)} ms`,
);
