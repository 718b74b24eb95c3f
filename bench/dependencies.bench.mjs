// A later trial on a workspace with 150 MB of dependencies, against copying them. They are this checkout's own packages.
import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, lstatSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { BIN, CHECKOUT, figure, median, node, scratch, target } from "./measure.mjs";

const WANTED_BYTES = 150e6;
const ROUNDS = 5;
const message = { id: "m", model: "m", content: [{ type: "text", text: "Done." }], usage: { input_tokens: 1 } };
const events = [
  { type: "assistant", message },
  { type: "result", subtype: "success", result: "Done." },
];
// The agent takes no time to speak of. Like a test runner, it leaves a cache among the dependencies.
const work = "mkdir node_modules/.cache && echo x > node_modules/.cache/x && echo changed >> index.js";

const dir = scratch({
  "fixture/index.js": "export {};\n",
  agent: `#!/bin/sh\n[ "$1" = --version ] && exit\n${work}\n${events.map((event) => `echo '${JSON.stringify(event)}'\n`).join("")}`,
  // The hooks time all of a trial: its folders, the agent, the diff, the grading and the clearing up.
  "suite.mjs": `import { appendFileSync } from "node:fs";
    import { bubblewrap, claudeCode, fileChanged, local, suite } from ${JSON.stringify(join(CHECKOUT, "dist/index.js"))};
    const sandbox = process.env.SANDBOX === "local" ? local() : bubblewrap({ readable: ["installed"] });
    const mark = () => appendFileSync(process.env.MARKS, performance.now() + "\\n");
    export default suite({
      name: "s", workspace: "fixture", repeats: 2, concurrency: 1, beforeEach: mark, afterAll: mark,
      setup: process.env.SETUP,
      agent: claudeCode({ executable: "./agent", sandbox, baseUrl: "http://127.0.0.1:1" }),
      cases: [{ name: "c", input: "Change a file", expect: [fileChanged("index.js")] }],
    });`,
});
chmodSync(join(dir, "agent"), 0o755);

const size = { bytes: 0, files: 0 };
const filter = (path) => {
  const stats = lstatSync(path);
  if (size.bytes >= WANTED_BYTES || stats.isSymbolicLink()) return false;
  if (stats.isFile()) Object.assign(size, { bytes: size.bytes + stats.size, files: size.files + 1 });
  return true;
};
const packages = join(CHECKOUT, "node_modules");
for (const name of readdirSync(packages).sort()) {
  if (!name.startsWith(".")) cpSync(join(packages, name), join(dir, "installed", name), { recursive: true, filter });
}

function twoTrials(SANDBOX, SETUP) {
  const MARKS = join(dir, "marks");
  writeFileSync(MARKS, "");
  node([BIN, "record", "suite.mjs", "--force"], dir, { SANDBOX, SETUP, MARKS });
  const [start, between, end] = readFileSync(MARKS, "utf8").split("\n").map(Number);
  return [between - start, end - between];
}

for (const sandbox of process.platform === "linux" ? ["bubblewrap", "local"] : ["local"]) {
  const times = { first: [], second: [], bare: [], copy: [] };
  for (let round = 0; round < ROUNDS; round++) {
    const [first, second] = twoTrials(sandbox, `cp -r ${dir}/installed node_modules`);
    times.first.push(first);
    times.second.push(second);
    times.bare.push(twoTrials(sandbox, "mkdir node_modules")[1]);
    const started = performance.now();
    execFileSync("cp", ["-r", "installed", "copy"], { cwd: dir });
    times.copy.push(performance.now() - started);
    execFileSync("rm", ["-rf", "copy"], { cwd: dir });
  }
  const [first, second, bare, copy] = Object.values(times).map(median);
  const against = (ms) => `${ms.toFixed(0)} ms against ${copy.toFixed(0)} ms`;
  const what = `${(size.bytes / 1e6).toFixed(0)} MB in ${size.files} files under ${sandbox}`;
  target(`a second trial on ${what}, against cp -r`, second / copy, 0.2, "×", against(second));
  figure("what the dependencies add to it", (second - bare) / copy, "×", against(second - bare));
  figure("the first, whose setup is that cp -r", first / copy, "×", against(first));
}
