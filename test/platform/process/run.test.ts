import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { describe, expect, test, vi } from "vitest";
import { gitEnvironment } from "../../../src/platform/git/run.js";
import { shellCommand, windowsLaunch } from "../../../src/platform/process/executable.js";
import { runProcess } from "../../../src/platform/process/run.js";
import { posixTest } from "../../support/platforms.js";
import { markedSleep } from "../../support/processes.js";
import { CHECKOUT, scratchDir, scrubbedEnv } from "../../support/project.js";

const env = scrubbedEnv("/nonexistent");
const sh = (text, options = {}) => runProcess(shellCommand(text), { env, ...options });
const eventually = (read) => expect.poll(read, { timeout: 20_000 });

posixTest("a program's output and exit code come back, and its stdin is closed", async () => {
  expect(await sh("cat; echo out; echo err >&2; exit 3")).toMatchObject({
    exitCode: 3,
    stdout: "out\n",
    stderr: "err\n",
    timedOut: false,
    aborted: false,
  });
});

posixTest("a child that ignores its input is no fault", async () => {
  expect((await sh("exit 0", { input: "x".repeat(4_000_000) })).exitCode).toBe(0);
});

posixTest("a character cut across two chunks reaches the listener whole", async () => {
  let seen = "";
  await sh("printf '\\350\\252'; sleep 0.1; printf '\\236'", { onStdout: (chunk) => (seen += chunk) });
  expect(seen).toBe("語");
});

posixTest("output past the limit is dropped from the result, which says so", async () => {
  let seen = 0;
  const result = await sh("head -c 500000 /dev/zero", { maxOutputBytes: 10, onStdout: (c) => (seen += c.length) });
  expect([result.stdout.length, result.truncated, seen]).toEqual([10, true, 500_000]);
});

test("a missing program stops the run, and a missing folder is named as the cause", async () => {
  await expect(runProcess(["no-such-program"], { env })).rejects.toMatchObject({
    stopsRun: true,
    message: expect.stringContaining("no-such-program: it was not found"),
  });
  await expect(sh("true", { cwd: "/no/such/folder" })).rejects.toThrow("/no/such/folder does not exist");
});

posixTest("a timeout too long for a timer never fires, and an aborted signal starts nothing", async () => {
  expect((await sh("sleep 0.05", { timeoutMs: 2 ** 31 })).timedOut).toBe(false);
  expect(await sh("echo ran", { signal: AbortSignal.abort() })).toMatchObject({ aborted: true, stdout: "" });
  expect(await sh("sleep 60", { timeoutMs: 20 })).toMatchObject({ timedOut: true, aborted: false });
});

posixTest("a listener that throws ends the child and rejects", async () => {
  const onStdout = () => {
    throw new Error("enough");
  };
  await expect(sh("echo x; sleep 60", { onStdout })).rejects.toThrow("enough");
});

describe.runIf(process.platform === "linux")("the whole tree ends (needs Linux)", () => {
  test("on abort: other sessions, orphans and those that ignore SIGTERM too", async () => {
    const { command, count } = markedSleep();
    const stop = new AbortController();
    const script = `trap '' TERM; setsid env -i ${command} & (setsid ${command} &); ${command}`;
    const running = sh(script, { signal: stop.signal });
    await eventually(count).toBe(3);
    stop.abort();
    expect(await running).toMatchObject({ aborted: true, signal: "SIGKILL" });
    expect(count()).toBe(0);
  });

  test("when the child exits and leaves a daemon, whether or not that holds its output", async () => {
    const { command, count } = markedSleep();
    expect((await sh(`setsid ${command} & echo done`)).stdout).toBe("done\n");
    await sh(`setsid ${command} >/dev/null 2>&1 & sleep 0.1`, { endDaemons: true });
    await eventually(count).toBe(0);
  });

  test.each(["exit", "SIGINT"])("when our own process ends by %s", async (how) => {
    const { command, count } = markedSleep();
    const outfile = join(scratchDir(), "parent.mjs");
    const contents = `import { runProcess } from "./src/platform/process/run.ts";
      process.stdin.on("data", () => process.exit(0));
      await runProcess(["sh", "-c", "setsid ${command} & ${command}"]);`;
    buildSync({ stdin: { contents, resolveDir: CHECKOUT }, bundle: true, platform: "node", format: "esm", outfile });
    const parent = spawn(process.execPath, [outfile], { env });
    await eventually(count).toBe(2);
    if (how === "exit") parent.stdin.write("x");
    else parent.kill("SIGINT");
    expect(await once(parent, "exit")).toEqual(how === "exit" ? [0, null] : [null, "SIGINT"]);
    await eventually(count).toBe(0);
  });
});

test("on Windows an npm shim's target runs with no shell, and another batch file gets only inert arguments", () => {
  const dir = scratchDir();
  mkdirSync(join(dir, "lib"));
  writeFileSync(join(dir, "lib/cli.js"), "");
  writeFileSync(join(dir, "shim.cmd"), '@ECHO off\r\n"%_prog%"  "%dp0%\\lib\\cli.js" %*\r\n');
  writeFileSync(join(dir, "own.cmd"), "@echo %*");
  expect(windowsLaunch(join(dir, "shim.cmd"), ['"& calc'])).toEqual({
    file: process.execPath,
    args: [join(dir, "lib/cli.js"), '"& calc'],
    verbatim: false,
  });
  expect(windowsLaunch(join(dir, "own.cmd"), ["a & b"]).args.at(-1)).toBe(`""${join(dir, "own.cmd")}" "a & b""`);
  for (const arg of ['"& calc', "%PATH%", "a\nb"]) {
    expect(() => windowsLaunch(join(dir, "own.cmd"), [arg])).toThrow("cmd.exe would interpret it");
  }
});

test("cmd.exe is given one line, and never a script whose other lines it would drop", () => {
  const launch = (text) => windowsLaunch("cmd.exe", ["/d", "/s", "/c", text]);
  expect(launch("npm test\n").args.at(-1)).toBe('"npm test"');
  expect(() => launch("echo ok\nexit 1")).toThrow("Join the lines with &&");
});

test("git's environment drops what a hook inherits and keeps the rest", () => {
  vi.stubEnv("GIT_DIR", "/elsewhere/.git").stubEnv("GIT_INDEX_FILE", "index").stubEnv("GIT_AUTHOR_NAME", "Test");
  const { GIT_DIR, GIT_INDEX_FILE, GIT_AUTHOR_NAME } = gitEnvironment();
  vi.unstubAllEnvs();
  expect([GIT_DIR, GIT_INDEX_FILE, GIT_AUTHOR_NAME]).toEqual([undefined, undefined, "Test"]);
});
