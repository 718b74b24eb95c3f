import { chmodSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { openSandbox } from "../../../src/agents/sandbox/choose.js";
import { makeScratch } from "../../../src/agents/sandbox/scratch.js";
import { bubblewrap, docker, local } from "../../../src/index.js";
import { folderOf, scrubOwnEnv } from "../../support/coding-trial.js";
import { IS_POSIX } from "../../support/platforms.js";
import { HAS_BUBBLEWRAP, HAS_PODMAN, privatePodman } from "../../support/podman.js";
import { markedSleep } from "../../support/processes.js";
import { CHECKOUT, project } from "../../support/project.js";
import { startScriptedModel } from "../../support/scripted-model.js";
import { startService } from "../../support/service.js";

const NEEDS = { command: "sh", npm: { name: "@anthropic-ai/claude-code", version: "1.2.3" }, hostPrograms: [] };
const eventually = (read) => expect.poll(read, { timeout: 30_000, interval: 100 });

let podman: ReturnType<typeof privatePodman>;
beforeAll(() => {
  if (HAS_PODMAN) podman = privatePodman();
});
afterAll(() => podman?.remove());

async function enter(choice, { hide = [], ...needs } = {}) {
  const sandbox = await openSandbox(choice, { ...NEEDS, baseDir: "/", ...needs });
  const scratch = makeScratch();
  onTestFinished(() => scratch.remove());
  const { inside, run } = sandbox.instantiate(scratch.folders, hide);
  const sh = (text, options = {}) => run(sandbox.shell(text), { env: {}, ...options });
  return { sandbox, ...scratch, inside, sh };
}

describe.each([
  { name: "local", works: IS_POSIX, isolates: false, choice: local },
  { name: "bubblewrap", works: HAS_BUBBLEWRAP, isolates: true, choice: bubblewrap },
  {
    name: "a container",
    works: HAS_PODMAN,
    isolates: true,
    choice: () => docker({ engine: podman.engine, image: podman.base }),
  },
])("$name", ({ works, isolates, choice }) => {
  const containersLeft = () => (choice().kind === "docker" ? podman.containers() : []);

  test.runIf(works)("runs in the workspace, with its input, the given variables and no others", async () => {
    scrubOwnEnv({ NOT_PASSED: "ours" });
    const { sh, folders, inside } = await enter(choice());
    const script = 'cat > made; echo h > ~/h; echo "$PWD $HOME [$KEY] [$NOT_PASSED]"; echo oops >&2; exit 3';
    const result = await sh(script, { input: "two\nlines", env: { KEY: "a secret\nvalue" } });
    expect(result).toMatchObject({ exitCode: 3, stdout: `${inside.workspace} ${inside.home} [a secret\nvalue] []\n` });
    expect(result.stderr).toContain("oops");
    expect(readFileSync(join(folders.workspace, "made"), "utf8")).toBe("two\nlines");
    expect(existsSync(join(folders.home, "h"))).toBe(true);
    if (choice().kind === "docker") expect(podman.commands()).not.toContain("a secret");
  });

  test.runIf(works && isolates)(
    "keeps writes from the host, and the user's HOME, project and other trials from view",
    async () => {
      const home = scrubOwnEnv({}, { marker: "private", "bin/tool": "#!/bin/sh\n" });
      process.env.PATH += `:${home}/bin`;
      const other = folderOf({ marker: "private" });
      const { sh, root } = await enter(choice());
      // This one is neither hidden nor temporary, so only the read-only mount protects it.
      const visible = mkdtempSync("/var/tmp/agentprdiff-test-");
      onTestFinished(() => rmSync(visible, { recursive: true }));
      const targets = [home, `${home}/bin`, other, root, visible].map((folder) => join(folder, "escaped"));
      const writes = targets.map((path) => `echo x > ${path}`).join("; ");
      const { stdout } = await sh(`cat ${home}/marker ${other}/marker ${CHECKOUT}/package.json; ${writes}; echo ran`);
      expect(stdout).toBe("ran\n");
      expect(targets.filter(existsSync)).toEqual([]);
    },
  );

  test.runIf(works && isolates)("hides a named folder, also one on PATH", async () => {
    scrubOwnEnv({ PATH: `${process.env.PATH}:${import.meta.dirname}` });
    const { sh } = await enter(choice(), { hide: [dirname(import.meta.dirname)] });
    expect((await sh(`test -e ${import.meta.filename} || echo hidden`)).stdout).toBe("hidden\n");
  });

  test.runIf(works && process.platform === "linux")(
    "leaves nothing running after an abort, or after a daemon was started (needs Linux)",
    async () => {
      scrubOwnEnv();
      const { command, count } = markedSleep();
      const { sh } = await enter(choice());
      const stop = new AbortController();
      const running = sh(`(setsid ${command} &); ${command}; :`, { signal: stop.signal });
      await eventually(count).toBe(2);
      stop.abort();
      expect((await running).aborted).toBe(true);
      await eventually(count).toBe(0);
      expect((await sh(`setsid ${command} >/dev/null 2>&1 & sleep 0.1`)).exitCode).toBe(0);
      await eventually(count).toBe(0);
      expect(containersLeft()).toEqual([]);
    },
  );

  test.runIf(works)("reaches a model on this machine as host.docker.internal", async () => {
    const model = await startScriptedModel(() => ({ text: "Hello." }));
    scrubOwnEnv();
    const modelUrl = `${model.url.replace("127.0.0.1", "host.docker.internal")}/v1/messages`;
    const { sh, sandbox } = await enter(choice());
    const [url, body] = [sandbox.reach(modelUrl), '{"model":"m","messages":[]}'];
    const post = `fetch(process.argv[1], { method: "POST", body: process.argv[2] }).then((r) => r.text()).then(console.log)`;
    const client =
      choice().kind === "docker" ? `wget -qO- --post-data '${body}' ${url}` : `node -e '${post}' ${url} '${body}'`;
    expect((await sh(client, { ports: [Number(new URL(model.url).port)] })).stdout).toContain("Hello.");
  });

  test.runIf(works && isolates)(
    "on a closed network, reaches the given port alone, and with no port nothing",
    async () => {
      const large = "é".repeat(2_000_000);
      const [given, other] = [await startService(({ body }) => ({ body })), await startService()];
      scrubOwnEnv();
      // This machine's Node stands in for an image's.
      const mounts = [`${process.execPath}:/bin/node`, "/usr:/usr", "/usr/lib:/lib", "/usr/lib64:/lib64"];
      const args = choice().kind === "docker" ? mounts.map((mount) => `--volume=${mount}:ro`) : undefined;
      const { sh, sandbox } = await enter({ ...choice(), args }, { network: "model" });
      const echo = `fetch(url, { method: "POST", body }).then((r) => r.text()).then((text) => text === body, () => "closed")`;
      const urls = JSON.stringify([given.url, other.url].map(sandbox.reach));
      const script = `const body = fs.readFileSync(0, "utf8"); Promise.all(${urls}.map((url) => ${echo})).then((all) => console.log(all.join()))`;
      const client = `node -e '${script}'; echo oops >&2; exit 3`;
      expect(await sh(client, { input: large, ports: [Number(new URL(given.url).port)] })).toMatchObject({
        exitCode: 3,
        stdout: "true,closed\n",
        stderr: expect.stringMatching(/oops\n$/),
      });
      expect((await sh(client, { input: "a" })).stdout).toBe("closed,closed\n");
      expect([given.requests.length, other.requests.length]).toEqual([1, 0]);
    },
  );

  test.runIf(works && choice !== bubblewrap)("refuses to close a network where it can't", async () => {
    scrubOwnEnv();
    await expect(enter(choice(), { network: "model" })).rejects.toThrow(isolates ? "needs node" : "--network open");
  });

  /** Starts the CLI on an agent that runs this shell command. */
  function startRecording(input) {
    const { kind, ...options } = choice();
    const executable = kind === "docker" ? "/bin/claude" : "./agent";
    const built = kind === "docker" ? { engine: options.engine, baseImage: options.image } : undefined;
    const tmp = folderOf({});
    const cli = project({
      "suites/agent": '#!/bin/sh\n[ "$1" = --version ] && echo 1.2.3 || exec sh\n',
      "suites/a.ts": `import { suite, claudeCode, ${kind} } from "agentprdiff";
        const agent = claudeCode({ executable: "${executable}", sandbox: ${kind}(${JSON.stringify(built) ?? ""}) });
        export default suite({ name: "s", agent, cases: [{ name: "c", input: "${input}" }] });`,
    });
    chmodSync(cli.path("suites/agent"), 0o755);
    return { tmp, ...cli.start("record", { env: { TMPDIR: tmp } }) };
  }

  test.runIf(works)("leaves no agent, container or folder after kill -9 of the CLI", async () => {
    const { command, count } = markedSleep();
    const { tmp, child } = startRecording(`${command} & ${command}; :`);
    const folders = () => readdirSync(tmp).filter((name) => name.startsWith("agentprdiff-"));
    await eventually(count).toBe(2);
    expect(folders()).not.toEqual([]);
    child.kill("SIGKILL");
    await eventually(count).toBe(0);
    await eventually(containersLeft).toEqual([]);
    await eventually(folders).toEqual([]);
  });

  test.runIf(works)("leaves no process, container or folder after Ctrl-C of the CLI", async () => {
    const { command, count } = markedSleep();
    const { tmp, child, done } = startRecording(`setsid ${command} & ${command}; :`);
    await eventually(count).toBe(2);
    child.kill("SIGINT");
    expect((await done).code).toBe(130);
    await eventually(count).toBe(0);
    expect(containersLeft()).toEqual([]);
    expect(readdirSync(tmp).filter((name) => name.startsWith("agentprdiff-"))).toEqual([]);
  });
});

describe.runIf(HAS_PODMAN)("an image", () => {
  test("is built on the base with the agent's pinned version, once", async () => {
    scrubOwnEnv({ ANTHROPIC_API_KEY: "a-key-that-stays-outside" });
    const builds = () => podman.commands().match(/^build /gm)?.length ?? 0;
    const before = builds();
    const choice = docker({ engine: podman.engine, baseImage: podman.base });
    await enter(choice);
    const { sh, sandbox } = await enter(choice);
    expect((await sh("claude --version; env")).stdout).toMatch(
      /^@anthropic-ai\/claude-code@1\.2\.3\n(?!.*stays-outside)/s,
    );
    expect(builds() - before).toBe(1);
    expect(sandbox.name).toMatch(/^Podman \(agentprdiff-claude-code:\w+\), on this machine's network$/);
  });

  test("that can't be had stops the run, with the engine's words", async () => {
    scrubOwnEnv();
    await expect(enter(docker({ engine: podman.engine, image: "localhost/absent" }))).rejects.toMatchObject({
      stopsRun: true,
      message: expect.stringMatching(/could not pull localhost\/absent.*these tests pull nothing/s),
    });
  });
});

test.runIf(HAS_BUBBLEWRAP)(
  "bubblewrap shows an agent and tools that are installed under HOME, and no more",
  async () => {
    const files = {
      "app/node_modules/agent/cli": '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../library/data"; tool\n',
      "app/node_modules/library/data": "library\n",
      "app/.env": "private\n",
      ".nvm/bin/tool": "#!/bin/sh\necho tool\n",
      ".rustup/data": "asked for\n",
    };
    const home = scrubOwnEnv({}, files);
    process.env.PATH += `:${home}/.nvm/bin`;
    const command = join(home, "link");
    symlinkSync(join(home, "app/node_modules/agent/cli"), command);
    const { sh } = await enter(bubblewrap({ readable: ["~/.rustup"] }), { command });
    expect((await sh(`${command}; cat ${home}/app/.env ${home}/.rustup/data`)).stdout).toBe(
      "library\ntool\nasked for\n",
    );
  },
);
