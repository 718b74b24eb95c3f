// Our own time for one coding-agent trial under local(), against the least that any tool must do to a workspace.
import { execFileSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { claudeCode, local } from "../dist/index.js";
import { race, scratch, target } from "./measure.mjs";

const FILES = 1000;
const message = { id: "m", model: "m", content: [{ type: "text", text: "Done." }], usage: { input_tokens: 1 } };
const events = [
  { type: "assistant", message },
  { type: "result", subtype: "success", result: "Done." },
];
const source = (at) => `export const value${at} = ${at};\n`.repeat(100);

const dir = scratch({
  ...Object.fromEntries(Array.from({ length: FILES }, (_, at) => [`fixture/src/${at % 40}/${at}.js`, source(at)])),
  // It takes no time to speak of, so all that is measured is ours.
  agent: `#!/bin/sh\necho changed >> src/0/0.js\n${events.map((event) => `echo '${JSON.stringify(event)}'\n`).join("")}`,
});
chmodSync(join(dir, "agent"), 0o755);
const agent = claudeCode({ executable: "./agent", sandbox: local(), baseUrl: "http://127.0.0.1:1" });

/** From the copy to the diff, and the deletion of the folders. */
async function trial() {
  const recorder = { secrets: new Set(), llmCalls: [] };
  const context = { recorder, signal: new AbortController().signal, trial: 0, suiteDir: dir, settings: {} };
  const session = await agent.open({ ...context, options: { workspace: "fixture" }, log() {}, note() {} });
  await session.send("Change a file", []);
  await session.finish();
  await session.close();
  if (recorder.coding.changes.length !== 1) throw new Error("The trial missed the agent's change");
}

let copies = 0;
function plain() {
  const copy = `copy-${copies++}`;
  const env = { PATH: process.env.PATH, HOME: dir, GIT_CONFIG_NOSYSTEM: "1" };
  execFileSync("sh", ["-ec", `cp -r fixture ${copy}; cd ${copy}; git init -q; git add -A`], { cwd: dir, env });
}

const times = await race({ trial, plain });
const detail = `${times.trial.toFixed(0)} ms against ${times.plain.toFixed(0)} ms`;
target(`a trial on ${FILES} files, against cp -r and git add -A`, times.trial / times.plain, 3, "×", detail);
