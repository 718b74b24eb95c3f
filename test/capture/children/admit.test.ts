import { execFile, execFileSync } from "node:child_process";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { chmodSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, onTestFinished, test } from "vitest";
import { command } from "../../../src/agents/command.js";
import { canConfine } from "../../../src/capture/children/namespace.js";
import { noHttpCalled } from "../../../src/graders/requests.js";
import { programFor } from "../../support/programs.js";
import { scratchDir } from "../../support/project.js";
import { startScriptedModel } from "../../support/scripted-model.js";
import { echoService, watchingNetwork } from "../proxy/support.js";
import { replayTrial, runTrial } from "../trials.js";

const python = programFor("the tests of Python's children", "python3");
const env = { PATH: process.env.PATH };
const run = async (file, ...args) => (await promisify(execFile)(file, args, { env })).stdout.trim();

/** Makes a program that has none of our hooks and ignores the proxy variables, as one in Go or Java may. */
function program(name, script) {
  const file = join(scratchDir(), name);
  writeFileSync(`${file}.cjs`, script);
  writeFileSync(file, `#!/bin/sh\nNODE_OPTIONS= exec "${process.execPath}" "$0.cjs" "$@"\n`);
  chmodSync(file, 0o755);
  return file;
}

const refunding = (url) =>
  `fetch("${url}/refunds", { method: "POST" }).then(() => "sent", () => "caught").then(console.log)`;

const asAgent = (argv, env) => async (_, trial) => {
  const session = await command(argv, { env }).open({ ...trial, trial: 0 });
  return session.send("hi", []).finally(session.close);
};

const fromNode = (file) =>
  `try { child_process.execFileSync(${JSON.stringify(file)}, { env: {}, stdio: "inherit" }) } catch {}`;
const fromPython = (start) => (file) =>
  run(python, "-c", `import os, subprocess, sys\ntry: ${start}\nexcept OSError: pass`, file);

const STARTS = {
  "command()": (file, trial) => asAgent([file])(null, trial),
  "a tool": (file) => run(file),
  "a Node child": (file) => run(process.execPath, "-e", fromNode(file)),
  "Claude Code's Bash tool": (file) =>
    run(
      process.execPath,
      "-e",
      `child_process.spawnSync(process.env.CLAUDE_CODE_SHELL_PREFIX, process.argv.slice(1), { stdio: "inherit" })`,
      `source /missing 2>/dev/null || true && eval '${file}' && pwd -P >| /dev/null`,
    ),
  ...(python && {
    "Python's subprocess": fromPython("subprocess.run(sys.argv[1], shell=True, env={})"),
    "Python's os.system": fromPython("os.system(sys.argv[1])"),
  }),
};

describe.skipIf(process.platform === "win32")("a program that we can't see into", () => {
  test.each(Object.keys(STARTS))(
    "is unread traffic, and sends nothing under replay, when %s starts it",
    async (name) => {
      const service = await echoService();
      const file = program("refund", refunding(service.url));
      const agent = (_, trial) => STARTS[name](file, trial);
      const live = await runTrial(agent);
      expect([live.output, live.trace.http_calls]).toMatchObject([
        "sent",
        [{ url: "exec://refund", unreadable: true }],
      ]);
      expect(noHttpCalled("pay.example.com").grade(live.trace, { masked: live.trace }).status).toBe("error");
      expect((await replayTrial(agent, live)).error).toContain('passThrough: ["exec://refund"]');
      expect(service.requests).toHaveLength(1);
    },
  );

  test("is held under --replay-or-live, also as a synchronous child, and runs if it is listed", async () => {
    const service = await echoService();
    const file = program("refund", refunding(service.url));
    const held = await runTrial(() => execFileSync(file, { env }).length, { mode: "replay-or-live" });
    expect([held.replay.miss.held, service.requests]).toEqual([true, []]);
    const requests = { network: { passThrough: ["exec://refund"] } };
    expect((await runTrial(() => run(file), { mode: "replay", requests })).output).toBe("sent");
  });

  test("never starts under replay if it runs containers", async () => {
    const { error } = await runTrial(() => run(program("docker", "")), { mode: "replay" });
    expect(error).toContain("exec://docker");
  });

  test("never starts under replay if it is given a socket file, which leads out of a namespace", async () => {
    const agent = () => run(program("client", ""), `--host=unix://${join(scratchDir(), "api")}`);
    expect((await runTrial(agent, { mode: "replay" })).error).toContain("exec://client");
  });

  test.skipIf(!canConfine())("keeps its exit code in a namespace, and is named if it is a server", async () => {
    const failing = () => run(program("fails", "process.exit(7)")).catch(({ code }) => code);
    expect((await runTrial(failing, { mode: "replay" })).output).toBe(7);
    const serving = asAgent([program("server", 'require("net").createServer().listen(0, "127.0.0.1")')]);
    expect((await runTrial(serving, { mode: "replay" })).error).toContain("exec://server");
  });

  test.skipIf(!canConfine())("replays with no setting while it needs only the proxy", async () => {
    const model = await startScriptedModel(() => ({ text: "Hello" }));
    const file = program(
      "agent",
      `const body = JSON.stringify({ model: "gpt-4o", messages: [{ role: "user", content: String(require("fs").readFileSync(0)) }] });
      fetch(process.env.OPENAI_BASE_URL + "/chat/completions", { method: "POST", body })
        .then((response) => response.json()).then(({ choices }) => console.log(choices[0].message.content, process.argv[2]));`,
    );
    const agent = asAgent([file, "a b"], { OPENAI_BASE_URL: `${model.url}/v1` });
    const replayed = await replayTrial(agent, await runTrial(agent));
    expect([replayed.error, replayed.output, model.requests.length]).toEqual([null, "Hello a b", 1]);
  });
});

test.skipIf(!python)("a Python child's own child keeps the proxy, though it gets an empty environment", async () => {
  const service = await echoService();
  const { run: asUser, seen } = watchingNetwork({ refuses: true });
  const script = "import subprocess, sys; subprocess.run(sys.argv[1:], env={})";
  await asUser(() => run(python, "-c", script, process.execPath, "-e", refunding(service.url)));
  expect([seen, service.requests]).toEqual([[`POST ${service.url}/refunds`], []]);
});

test("a child's datagrams are noticed, and refused", async () => {
  const heard = [];
  const server = createSocket("udp4").on("message", (message) => heard.push(message));
  await once(server.bind(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const { port } = server.address();
  const { run: asUser, seen } = watchingNetwork({ refuses: true });
  const inNode = `dgram.createSocket("udp4").unref().send("a", ${port}, "127.0.0.1", (error) => console.log(error?.message))`;
  const inPython = `import socket\ntry: socket.socket(type=socket.SOCK_DGRAM).sendto(b"a", ("127.0.0.1", ${port}))\nexcept OSError as error: print(error)`;
  const children = [[process.execPath, "-e", inNode], ...(python ? [[python, "-c", inPython]] : [])];
  for (const argv of children) expect(await asUser(() => run(...argv))).toBe("refused");
  expect([seen, heard]).toEqual([children.map(() => `connect udp://127.0.0.1:${port}`), []]);
});
