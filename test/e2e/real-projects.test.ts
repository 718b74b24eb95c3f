import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { folderOf } from "../support/coding-trial.js";
import { IS_POSIX } from "../support/platforms.js";
import { HAS_BUBBLEWRAP, HAS_PODMAN, privatePodman } from "../support/podman.js";
import { probeProject, scenario } from "../support/probe-project.js";
import { markedSleep } from "../support/processes.js";
import { programFor } from "../support/programs.js";
import { project } from "../support/project.js";
import { startService } from "../support/service.js";
import { ENDS, printing, says } from "../support/stand-in-agent.js";

/** It runs its prompt in a shell, and answers with what that printed. */
const AGENT = `#!/bin/sh\n[ "$1" = --version ] && echo 1.2.3 && exit\nSAID=$(sh | tr -d '\\n')\n${printing(says("$SAID"), ENDS)}\n`;
const COUNTER = `import { createServer } from "node:http";
  let count = 0;
  console.log("key:", process.env.ANTHROPIC_API_KEY);
  createServer(({ url }, response) => (url === "/crash" ? process.exit(3) : response.end(String(++count)))).listen(process.env.PORT);`;
const get = (url) => `node -e 'fetch(process.argv[1]).then((r) => r.text()).then(console.log)' ${url}`;

function codingProject(sandbox, definition, files = {}) {
  const tmp = folderOf({});
  const app = project(
    {
      ...{ "suites/agent": AGENT, "suites/_api.mjs": COUNTER, "suites/app/a.txt": "a", ...files },
      "suites/a.ts": `import { writeFileSync } from "node:fs";
        import { suite, claudeCode, bubblewrap, docker, local, commandPasses, contains } from "agentprdiff";
        const agent = claudeCode({ executable: "./agent", sandbox: ${sandbox} });
        export default suite({ name: "s", agent, workspace: "app", ...${definition} });`,
    },
    { env: { TMPDIR: tmp, ANTHROPIC_API_KEY: "a-key-that-stays-outside" } },
  );
  chmodSync(app.path("suites/agent"), 0o755);
  return { ...app, left: () => readdirSync(tmp).filter((name) => name.startsWith("agentprdiff-")) };
}

const caseOf = (name, input, said, more = "") =>
  `{ name: "${name}", input: ${JSON.stringify(input)}, expect: [contains(${JSON.stringify(said)})], ${more} }`;

describe.each([
  { sandbox: "local()", works: IS_POSIX },
  { sandbox: 'bubblewrap({ network: "model" })', works: HAS_BUBBLEWRAP },
])("in $sandbox", ({ sandbox, works }) => {
  test.runIf(works)("setup runs once for all the trials of a workspace, and none meets what another did", async () => {
    const registry = await startService();
    const setup = `${get(registry.url)}; mkdir node_modules; echo clean > node_modules/dep; echo home > ~/dep; echo $PWD > where`;
    const input = 'cat node_modules/dep ~/dep; grep -cx "$PWD" where; echo spoiled | tee node_modules/dep > ~/dep';
    const cases = [
      caseOf("one", input, "cleanhome1"),
      caseOf("two", input, "cleanhome1"),
      caseOf("own", input, "cleanhome1", "cacheSetup: false"),
    ];
    const app = codingProject(
      sandbox,
      `{ setup: ${JSON.stringify(setup)}, repeats: 3, concurrency: 2, cases: [${cases}] }`,
    );
    const { code, all } = await app.run("record");
    expect([code, registry.requests.length, app.left()], all).toEqual([0, 1 + 3, []]);
    expect(JSON.parse(app.read(".agentprdiff/baselines/s/two.json")).coding.changes).toEqual([]);
  });

  test.runIf(works)("each trial has a service of its own, which setup, the agent and the checks reach", async () => {
    const { command, count } = markedSleep();
    const services = JSON.stringify({ API_URL: `${command} & node _api.mjs` });
    const check = `commandPasses(${JSON.stringify(`test $(${get("$API_URL")}) = 3`)})`;
    const one = `{ name: "c", input: ${JSON.stringify(`${get("$API_URL")}; echo " at $API_URL"`)}, expect: [contains("2 at"), ${check}] }`;
    const app = codingProject(
      sandbox,
      `{ services: ${services}, setup: ${JSON.stringify(get("$API_URL"))}, repeats: 3, cases: [${one}] }`,
    );
    const { code, all } = await app.run("record");
    expect([code, count(), app.left()], all).toEqual([0, 0, []]);
    expect(app.read(".agentprdiff/baselines/s/c.json")).toContain("2 at http://api-url.service");
    const keyless = await app.run("check --replay");
    expect([keyless.code, count()], keyless.all).toEqual([0, 0]);
    expect(keyless.all).toContain("recorded verdict");
  });

  test.runIf(works)("a copied virtual environment runs the copy's code", async () => {
    const app = codingProject(
      sandbox,
      `{ repeats: 2, cases: [${caseOf("c", "echo 'print(\"copy\")' > src/shop.py; .venv/bin/shop", "copy")}] }`,
    );
    installEditable(app.path("suites/app"), 'print("original")');
    const { code, all } = await app.run("record");
    expect(code, all).toBe(0);
  });
});

test.runIf(HAS_PODMAN)("in a container, trials share a setup and each reaches a service of its own", async () => {
  const podman = privatePodman();
  onTestFinished(() => podman.remove());
  const sandbox = `docker(${JSON.stringify({ engine: podman.engine, image: podman.base })})`;
  const one = caseOf("c", "cat dep; wget -qO- $API_URL; echo spoiled > dep", "clean1");
  const definition = `{ setup: "echo clean > dep", services: { API_URL: "node _api.mjs" }, repeats: 2, concurrency: 1, cases: [${one}] }`;
  const app = codingProject(sandbox, definition);
  podman.ask("run", "--name=maker", podman.base, "sh", "-c", 'printf %s "$0" > /agent; chmod +x /agent', AGENT);
  podman.ask("commit", "maker", podman.base);
  app.write({ "suites/a.ts": app.read("suites/a.ts").replace("./agent", "/agent") });
  const { code, all } = await app.run("record");
  expect([code, podman.commands().match(/echo clean/g)?.length], all).toEqual([0, 1]);
});

test.runIf(IS_POSIX)("a fixture that a hook rewrites is copied anew", async () => {
  const hook =
    'beforeEach: () => writeFileSync("suites/app/a.txt", "turn " + (globalThis.n = (globalThis.n ?? 0) + 1))';
  const cases = [caseOf("one", "cat a.txt", "turn 1"), caseOf("two", "cat a.txt", "turn 2")];
  const { code, all } = await codingProject("local()", `{ ${hook}, concurrency: 1, cases: [${cases}] }`).run("record");
  expect(code, all).toBe(0);
});

test.runIf(IS_POSIX)(
  "a service that fails, or a setup that overruns, is an error, and no failure of the agent",
  async () => {
    const cases = [
      caseOf("early", "echo a", "a", 'services: { DB: "echo no such table; exit 4" }'),
      caseOf("late", `${get("$API/crash")}; sleep 0.5`, "a", 'services: { API: "node _api.mjs" }'),
      caseOf("wrapped", `${get("$WRAPPED/crash")}; true`, "a", 'services: { WRAPPED: "node _api.mjs & sleep 60" }'),
      caseOf("deaf", "echo a", "a", 'timeoutMs: 3000, services: { SLOW: "sleep 60" }'),
      caseOf("slow", "echo a", "a", 'timeoutMs: 3000, setup: "sleep 60"'),
    ];
    const app = codingProject("local()", `{ cases: [${cases}] }`);
    const { code, all } = await app.run("record");
    expect([code, existsSync(app.path(".agentprdiff/baselines/s")), app.left()], all).toEqual([2, false, []]);
    expect(all).toMatch(/service DB ended with exit code 4.*no such table/s);
    expect(all).toMatch(/service API ended with exit code 3.*key: undefined/s);
    expect(all).toContain("service WRAPPED stopped listening");
    expect(all).toContain("service SLOW did not listen");
    expect(all).toContain("the setup command did not finish in time");
  },
);

/** Does what `pip install -e` does for a package with the script `shop`, and needs no network. */
function installEditable(folder, code) {
  const venv = join(folder, ".venv");
  execFileSync(programFor("the tests of virtual environments", "python3"), ["-m", "venv", "--without-pip", venv]);
  const packages = `lib/${readdirSync(join(venv, "lib"))[0]}/site-packages`;
  folderOf({ "src/shop.py": code }, folder);
  folderOf({ [`${packages}/shop.pth`]: `${folder}/src\n`, "bin/shop": `#!${venv}/bin/python\nimport shop\n` }, venv);
}

describe.runIf(HAS_BUBBLEWRAP)("a probe", () => {
  /** The stand-in agent is copied, since bubblewrap hides this checkout. */
  function sandboxedProbe(files) {
    const app = probeProject(files, { STARTS: undefined });
    const agent = readFileSync(join(import.meta.dirname, "../support/probe-agent.mjs"));
    writeFileSync(join(app.bin, "agent.mjs"), agent);
    app.install("claude", `exec node ${app.bin}/agent.mjs "$@"`);
    for (const name of ["bwrap", "node"]) symlinkSync(programFor("the probe tests", name), join(app.bin, name));
    const probe = async (flags = "") => {
      const run = await app.run(`probe benchmark shop --sandbox bubblewrap --json ${flags}`.trim());
      return { ...run, ...JSON.parse(run.stdout).results[0] };
    };
    return { ...app, probe };
  }
  const SECRETS = { ".env": "A=private", "src/.env": "A=private", "src/prod.env": "A=private" };

  test("runs a Python tool that is installed editable in the project, whose .env files stay hidden", async () => {
    const app = sandboxedProbe(SECRETS);
    const verify = `verify: grep -q sold out && ! grep -rq private ${app.path(".")} --include='*env'`;
    app.write({ "scenarios/shop/sell.txt": scenario(`updated: today\n${verify}`, "shop > out") });
    installEditable(app.path("."), 'print("sold")');
    const { code, score, all } = await app.probe();
    expect([code, score], all).toEqual([0, "A"]);
    expect(all).toContain("shop/sell has the key 'updated'");
  });

  test("runs a Node tool that is linked from the project, against the scenario's service", async () => {
    const app = sandboxedProbe({
      "cli/package.json": JSON.stringify({ bin: { shop: "bin/shop.cjs" } }),
      "cli/lib/main.cjs": "fetch(process.env.SHOP_URL).then((r) => r.text()).then(console.log);",
      "api.mjs": COUNTER,
      "scenarios/shop/sell.txt": scenario("services:\n  SHOP_URL: node api.mjs\nverify: test $(shop) = 2", "shop"),
    });
    folderOf({ "cli/bin/shop.cjs": '#!/usr/bin/env node\nrequire("../lib/main.cjs");' }, app.path("."));
    symlinkSync(app.path("cli/bin/shop.cjs"), join(app.bin, "shop"));
    const { code, score, scored_runs, all } = await app.probe("--runs 3");
    expect([code, score, scored_runs], all).toEqual([0, "A", 3]);
  });

  test("leaves a tool that can't start unscored, and scores one that says the same of its input", async () => {
    const app = sandboxedProbe({ "scenarios/shop/sell.txt": scenario("verify: test -s out", "shop sell > out") });
    folderOf({ "private/real": "#!/bin/sh\necho sold\n" }, app.path("."));
    app.install("shop", `exec ${app.path("private/real")}`);
    const broken = await app.probe();
    expect([broken.code, broken.score], broken.all).toEqual([2, null]);
    expect(broken.runs[0].reason).toMatch(/shop does not start in the sandbox: .*not found/);
    expect((await app.probe("--readable private")).score).toBe("A");

    app.install("shop", '[ "$1" = --help ] && exit; echo "Cannot find module cart" >&2; exit 1');
    expect((await app.probe()).score).toBe("F");
  });
});
