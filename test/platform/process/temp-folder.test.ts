import { spawnSync } from "node:child_process";
import { readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { expect } from "vitest";
import { posixTest } from "../../support/platforms.js";
import { CHECKOUT, scratchDir, scrubbedEnv } from "../../support/project.js";

posixTest("a folder with secrets goes after kill -9, and a file that was linked into it keeps its mode", async () => {
  const [home, tmp] = [scratchDir(), scratchDir()];
  const [outside, script] = [join(home, "store"), join(home, "killed.cjs")];
  writeFileSync(outside, "", { mode: 0o400 });
  const contents = `import fs from "node:fs";
    import { makeTempFolder } from "./src/platform/process/temp-folder.ts";
    const { path } = makeTempFolder({ holdsSecrets: true });
    fs.mkdirSync(path + "/closed");
    fs.linkSync(${JSON.stringify(outside)}, path + "/closed/link");
    fs.chmodSync(path + "/closed", 0);
    process.kill(process.pid, "SIGKILL");`;
  buildSync({ stdin: { contents, resolveDir: CHECKOUT }, bundle: true, platform: "node", outfile: script });

  const { signal } = spawnSync(process.execPath, [script], { env: { ...scrubbedEnv(home), TMPDIR: tmp } });
  expect(signal).toBe("SIGKILL");
  await expect.poll(() => readdirSync(tmp), { timeout: 30_000 }).toEqual([]);
  expect(statSync(outside).mode & 0o777).toBe(0o400);
});
