import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { programFor } from "./programs.js";
import { project, scratchDir } from "./project.js";

const AGENT = fileURLToPath(new URL("./probe-agent.mjs", import.meta.url));
const PROGRAMS = ["git", "sh", "cat", "env", "grep", "ls", "sleep", "touch", "tee", "xargs"];

/** A scenario file for probe-agent.mjs, which runs `commands`. */
export function scenario(frontMatter, ...commands) {
  const lines = commands.map((line) => (/^(\$|say )/.test(line) ? line : `$ ${line}`));
  return `${frontMatter ? `---\n${frontMatter}\n---\n` : ""}Do this.\n${lines.join("\n")}\n`;
}

/** A project whose PATH has a stand-in `claude`, a few harmless programs, and none of the machine's other tools. */
export function probeProject(files = {}, env = {}) {
  const scratch = scratchDir();
  const bin = join(scratch, "bin");
  mkdirSync(bin);
  for (const name of PROGRAMS) symlinkSync(programFor("the probe tests", name), join(bin, name));
  const install = (name, script) => writeFileSync(join(bin, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  install("claude", `exec "${process.execPath}" "${AGENT}" "$@"`);
  const login = { CLAUDE_CODE_OAUTH_TOKEN: "token-from-the-environment" };
  const app = project(files, { env: { PATH: bin, STARTS: join(scratch, "starts"), ...login, ...env } });
  const sandboxed = (args) => `probe ${args} --sandbox local`;
  let reports = 0;
  return {
    ...app,
    bin,
    install,
    probe: (args, options) => app.run(sandboxed(args), options),
    startProbe: (args, options) => app.start(sandboxed(args), options),
    /** Adds the parsed JSON `report`, and its first `result`. */
    async probeJson(args, options) {
      const file = join(scratch, `report-${++reports}.json`);
      const run = await app.run(`${sandboxed(args)} --json-out ${file}`, options);
      if (!existsSync(file)) throw new Error(`No report was written:\n${run.all}`);
      const report = JSON.parse(readFileSync(file, "utf8"));
      return { ...run, report, result: report.results[0] };
    },
  };
}
