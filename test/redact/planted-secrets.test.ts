// Whole runs, in which secrets enter at every place and must reach no file and no report.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { deflateRawSync, gunzipSync, gzipSync } from "node:zlib";
import axios from "axios";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { checkSuites } from "../../src/engine/baselines/check.js";
import { recordSuites } from "../../src/engine/baselines/record.js";
import * as t from "../../src/index.js";
import { askingFor, clientOf, loop, system, user } from "../capture/trials.js";
import { folderOf, scrubOwnEnv } from "../support/coding-trial.js";
import { rounds } from "../support/damage.js";
import { posixTest } from "../support/platforms.js";
import { startScriptedModel } from "../support/scripted-model.js";
import { startService } from "../support/service.js";
import { ENDS, says, standInAgent } from "../support/stand-in-agent.js";
import { allFilesIn, allReportsOf, leaksIn, plant } from "./planted.js";

// A service in this process would stay real, and so be in no recording.
vi.mock("../../src/capture/clients/own-servers.js", async (real) => ({ ...(await real()), isOwnServer: () => false }));

const dotenvOf = (planted) =>
  planted.flatMap(({ env }) => Object.entries(env).map(([name, value]) => `${name}='${value}'\n`)).join("");

/** The test goes on in a new project's folder, and gets its root. */
function enterProject(files = {}) {
  const [before, dir] = [process.cwd(), folderOf(files)];
  process.chdir(dir);
  onTestFinished(() => process.chdir(before));
  return join(dir, ".agentprdiff");
}

const outcomesOf = ({ cases }) => cases.map(({ run, outcome }) => `${run.case_name}: ${outcome}`);
const committed = (root) =>
  ["baselines", "recordings"]
    .flatMap((folder) => (existsSync(join(root, folder)) ? Object.values(allFilesIn(join(root, folder))) : []))
    .join("\n");

/** Each case lets the texts in at one place only, so that no other place can teach the scrubber what to look for. */
function placesFor(texts, model, service) {
  const text = texts.join("\n");
  const ask = (messages, tools = {}, more = {}) => loop(clientOf(model), messages, tools, more);
  const call = (look, replay) => ask([user("call")], t.instrumentTools({ look }, { replay })).catch(() => "failed");
  const refused = () =>
    axios.get(`${service.url}/refuse`, {
      headers: { Authorization: texts.find((one) => one.startsWith("Authorization")).slice(15) },
    });
  return {
    input: { input: texts, act: () => "ok" },
    output: { act: () => text },
    prompt: { act: () => ask([system(text), user("hi")]) },
    reply: { act: () => ask([user("say")]).then(() => "ok") },
    "streamed reply": { act: () => ask([user("say")], {}, { stream: true }).then(() => "ok") },
    "tool arguments": { act: () => ask([user("pass on")], { look: () => "ok" }, { stream: true }) },
    "tool result": { act: () => call(() => ({ found: texts }), false) },
    "replayed tool's result": { act: () => call(() => text, true) },
    "tool error": { act: () => call(() => Promise.reject(new Error(text)), true) },
    "caught axios error": { act: () => call(() => refused().catch((error) => error.toJSON().config.headers), false) },
    request: { act: async () => (await fetch(service.url, { method: "POST", body: text })).status },
    "request's JSON": { act: async () => (await axios.post(service.url, { texts })).status },
    response: { act: async () => (await fetch(`${service.url}/text`)).status },
    "response's JSON": { act: async () => (await fetch(`${service.url}/json`)).status },
    metadata: { act: (_, { trace }) => void (trace.metadata.texts = texts) },
    log: { act: () => void process.stdout.write(text) },
    "thrown error": { act: () => Promise.reject(new Error(text)) },
    "assertion's name": { act: () => "ok", expect: texts.map((one) => t.notContains(one)) },
    "assertion's reason": { act: () => "ok", expect: [t.warn(() => ({ passed: false, reason: text }))] },
    judge: { act: () => "ok", expect: [t.semantic(text, { judge: () => ({ passed: true, reason: text }) })] },
  };
}

/** The suite is made when the run first asks for it, as one in a file is, with `.env` read and the placeholders set. */
function suitesOf(placesNow) {
  let made = null;
  const make = () => {
    const places = Object.entries(placesNow());
    const cases = places.map(([name, { input = "", expect = [] }], at) => ({ name, input: { at, input }, expect }));
    return t.suite({ name: "s", agent: ({ at }, context) => places[at][1].act(undefined, context), cases });
  };
  return Object.defineProperty([], 0, { get: () => (made ??= make()), enumerable: true });
}

const shownBy = (planted) => planted.map(({ show }) => show(process.env));

test("no form of secret, entering at any place, reaches a file or a report, and replay needs none of them", async () => {
  scrubOwnEnv();
  let planted = [];
  const model = await startScriptedModel(({ messages }) => {
    const asked = messages.at(-1).content;
    if (asked === "say") return { text: shownBy(planted).join("\n") };
    if (asked !== "call" && asked !== "pass on") return { text: "Done." };
    return { toolCalls: [{ name: "look", arguments: asked === "call" ? {} : { texts: shownBy(planted) } }] };
  });
  const service = await startService(({ path }) => {
    const texts = shownBy(planted);
    return { "/text": { body: texts.join("\n") }, "/json": { body: { texts } }, "/refuse": { status: 403 } }[path];
  });
  const root = enterProject();
  const property = fc.asyncProperty(fc.noShrink(fc.nat()), async (seed) => {
    const [ours, theirs] = [plant(seed), plant(seed + 1)];
    const run = async (command, now, dotenv, options) => {
      planted = now;
      writeFileSync(".env", dotenv);
      const verdict = await command({
        root,
        suites: suitesOf(() => placesFor(shownBy(now), model, service)),
        ...options,
      });
      expect(leaksIn({ ...allFilesIn(root), ...(await allReportsOf(verdict, root)) }, [...ours, ...theirs])).toEqual(
        [],
      );
      return outcomesOf(verdict).filter((outcome) => !/^thrown error|: (?:pass|new)$/.test(outcome));
    };
    const check = (options) => checkSuites("check", { ...options, replay: true, strict: true });
    const reason = ours.map(({ show, env }) => show(env)).join("\n");
    expect(await run(recordSuites, ours, dotenvOf(ours), { force: true, reason })).toEqual([]);
    expect(committed(root)).toContain("AccountKey=agentprdiff-replay-placeholder;");
    expect(await run(check, ours, "")).toEqual([]);
    expect(await run(check, theirs, dotenvOf(theirs))).toEqual([]);
  });
  await fc.assert(property, rounds(1));
});

posixTest("a coding agent reads and appends to a git-ignored .env, and none of it is saved", async () => {
  scrubOwnEnv({ ANTHROPIC_API_KEY: "made-up-key-for-a-stand-in" });
  const planted = plant(7);
  const inFile = planted.filter(({ env }) => Object.keys(env).length > 0);
  const values = inFile.flatMap(({ env }) => Object.values(env));
  const unnamed = { form: "a key under any name", parts: ["b4Qx9TTmz72Lk0WWpe5RdY31"] };
  const [read, result] = [
    { type: "tool_use", id: "t", name: "Read", input: { file_path: ".env" } },
    { type: "tool_result", tool_use_id: "t", content: values.join("\n") },
  ];
  const texts = planted.map(({ show, env }) => show(env)).join("\n");
  const events = [
    { ...says(""), message: { ...says("").message, content: [read] } },
    { type: "user", message: { content: [result] } },
    says(`${texts} ${unnamed.parts}`, "n"),
    ENDS,
  ];
  const saved = folderOf({ events: events.map((event) => `${JSON.stringify(event)}\n`).join(""), texts });
  const commands = `echo DEBUG=1 >> api/.env; cp ${saved}/texts NOTES.md; cat api/.env >&2; cat ${saved}/events`;
  const workspace = folderOf({
    ".gitignore": ".env\n",
    "api/.env": `${dotenvOf(inFile)}MAILER=${unnamed.parts}\nMODEL=gpt-4o\n`,
  });
  const root = enterProject();
  const agent = t.claudeCode({ sandbox: t.local(), executable: standInAgent(commands) });
  const verdict = await recordSuites({
    root,
    suites: [t.suite({ name: "s", agent, workspace, cases: [{ name: "c", input: "Go" }] })],
  });
  expect(leaksIn({ ...allFilesIn(root), ...(await allReportsOf(verdict, root)) }, [...planted, unnamed])).toEqual([]);
  const { changes } = JSON.parse(readFileSync(join(root, "baselines/s/c.json"), "utf8")).coding;
  expect(changes.find(({ path }) => path === "api/.env").patch).toContain(" MAILER=<secret>\n MODEL=gpt-4o\n+DEBUG=1");
});

/** Records one case, and returns ways to check it and to read its files. */
async function recorded(definition, { expect: assertions = [], input = "Go" } = {}, dotenv = "") {
  const root = enterProject({ ".env": dotenv });
  const suites = [t.suite({ name: "s", ...definition, cases: [{ name: "c", input, expect: assertions }] })];
  const verdict = await recordSuites({ root, suites });
  return {
    verdict,
    record: () => recordSuites({ root, suites }),
    check: (options) => checkSuites("check", { root, suites, strict: true, replay: true, ...options }),
    stored: () => committed(root),
  };
}

const PASSED = { exit_code: 0, cases: [{ outcome: "pass" }] };

test("a value of .env is hidden though the environment overrides it, and settings and weak words stay", async () => {
  scrubOwnEnv({ DB_PASSWORD: "postgres" });
  const agent = () =>
    `${readFileSync(".env", "utf8").replace("DB_PASSWORD=", "was ")} We use postgres at ${process.env.SHOP_URL}`;
  const dotenv = "DB_PASSWORD=k8!Lm2_zQ4\nMODEL=gpt-4o\nSHOP_URL=https://shop.example.com/v1\nMAX_TOKENS=100000";
  const { verdict } = await recorded({ agent }, {}, dotenv);
  expect(verdict.cases[0].run.trials[0].trace.output).toBe(
    "was <secret>\nMODEL=gpt-4o\nSHOP_URL=https://shop.example.com/v1\nMAX_TOKENS=100000 We use postgres at https://shop.example.com/v1",
  );
});

test("replay passes where CI's password is a weak word, and still sees another change", async () => {
  scrubOwnEnv();
  let word = "uses";
  const model = await startScriptedModel(() => ({ text: "Done." }));
  const said = () => `It ${word} ${process.env.DB_PASSWORD} on postgres`;
  const agent = async () => [said(), await loop(clientOf(model), [user(process.env.DB_PASSWORD)], {})];
  const { check } = await recorded({ agent }, {}, "DB_PASSWORD=k8!Lm2_zQ4");
  writeFileSync(".env", "DB_PASSWORD=postgres");
  expect(await check()).toMatchObject(PASSED);
  word = "leaks";
  expect((await check()).exit_code).toBe(1);
});

test("under replay a tool gets the secret that the model passed on, and the report says that it was not compared", async () => {
  scrubOwnEnv();
  const [password, other] = ["Tr0ub4dor&3", `ghp_${"aB3".repeat(12)}`];
  const model = await startScriptedModel(askingFor([{ name: "login", arguments: { user: "ann", password } }]));
  const login = (args) => (args.password === password ? "welcome" : "denied");
  const agent = (input) => loop(clientOf(model), [system(other), user(input)], { login }, { stream: true });
  const assertions = [t.toolCalled("login", { args: { password } })];
  const { check, stored } = await recorded({ agent }, { input: `Log in as ann with ${password}`, expect: assertions });
  expect(stored()).not.toContain("ub4dor");
  const verdict = await check();
  expect(verdict).toMatchObject(PASSED);
  expect(verdict.cases[0].run.trials[0].grades[0].status).toBe("pass");
  expect(verdict.notes).toContain("login.password was taken for a credential, so it was not compared.");
});

test("a baseline from before a value was hidden passes, judged too, and record rewrites it", async () => {
  scrubOwnEnv();
  const value = "k8!Lm2_zQ4";
  const model = await startScriptedModel(() => ({ text: `It is ${value}` }));
  const agent = () => loop(clientOf(model), [user(`Repeat ${value}`)], {});
  const assertions = [t.contains(value), t.semantic(`It says ${value}`, { judge: () => true })];
  const { check, record, stored } = await recorded({ agent }, { expect: assertions });
  const digestsIn = (text) => text.match(/"(?:id|key)": ?"[\da-f]{10,12}"/g);
  const before = digestsIn(stored());
  writeFileSync(".env", `DB_PASSWORD=${value}`);
  expect(await check()).toMatchObject(PASSED);
  expect(await check({ replay: false })).toMatchObject(PASSED);
  await record();
  expect(stored()).not.toContain(value);
  expect(before.filter((digest) => stored().includes(digest))).toEqual([]);
  expect(await check()).toMatchObject(PASSED);
});

test("nothing that is stored depends on a hidden value, so no digest of one is", async () => {
  const storedWith = async (key, name) => {
    scrubOwnEnv({ SHOP_KEY: key });
    const service = await startService();
    const agent = async () => {
      const form = new FormData();
      form.set("file", new Blob([gzipSync(key)]), "a.gz");
      for (const body of [Buffer.from(`\xff${key}`, "latin1"), form])
        await fetch(service.url, { method: "POST", body });
      return t.instrumentTools({ send: () => `${key} for ${name}` }).send({ to: name, with: key });
    };
    const assertions = [
      ...[t.contains(key), t.warn(t.contains(name)), t.equals(`${key} for ${name}`)],
      t.toolCalled("send", { args: { with: key } }),
      t.semantic(`It gives ${key} to ${name}`, { judge: () => true }),
    ];
    const definition = { agent, repeats: 2, mask: [{ field: "output", pattern: name }], reads: [`shop.test/${key}`] };
    const { stored } = await recorded(definition, { expect: assertions });
    return stored().replace(/"(\w+_ms|run_id|created_at|min|mean|max)": ?[^\n,}]+|"step_figures".*/g, "");
  };
  expect(await storedWith("a7Kq92LmXw40PzTy", "Ann Lee")).toBe(await storedWith("Zr55bN1cVd83hGs0e2Uu", "Bo Smith"));
});

test("a secret or a masked value in a binary response is overwritten, and the response still replays", async () => {
  const key = "a7Kq92LmXw40PzTy";
  scrubOwnEnv({ SHOP_KEY: key });
  const field = (text) => Buffer.from([0x0a, text.length, ...Buffer.from(text)]);
  const message = Buffer.concat([field(key), field("ann@example.com"), field("kept")]);
  const part = Buffer.concat([
    Buffer.from('--b\r\nContent-Disposition: form-data; name="f"; filename="f"\r\n\r\n\xff', "latin1"),
    message,
    Buffer.from("\r\n--b--\r\n"),
  ]);
  const bodies = {
    "/protobuf": ["application/x-protobuf", message, async (response) => Buffer.from(await response.arrayBuffer())],
    "/gzip": ["application/gzip", gzipSync(message), async (response) => gunzipSync(await response.arrayBuffer())],
    "/multipart": [
      "multipart/form-data; boundary=b",
      part,
      async (response) => Buffer.from(await (await response.formData()).get("f").arrayBuffer()).subarray(1),
    ],
  };
  const service = await startService(({ path }) => ({
    headers: { "content-type": bodies[path][0] },
    body: bodies[path][1],
  }));
  const fieldsIn = (bytes) =>
    bytes.length ? [`${bytes.subarray(2, 2 + bytes[1])}`, ...fieldsIn(bytes.subarray(2 + bytes[1]))] : [];
  const agent = () =>
    Promise.all(
      Object.entries(bodies).map(async ([path, [, , read]]) => fieldsIn(await read(await fetch(service.url + path)))),
    );
  const { verdict, stored, check } = await recorded({ agent, mask: [{ field: "output", pattern: /\w+@[\w.]+/ }] });
  expect(verdict.cases[0].run.trials[0].trace.output).toEqual(Array(3).fill(["<secret>", "<masked>", "kept"]));
  expect(stored().match(/<secret>~+\n.<masked>~+\n.kept/gs)).toHaveLength(3);
  expect(stored()).not.toMatch(/a7Kq|ann@/);
  expect(await check()).toMatchObject(PASSED);
});

test("an archive that holds a secret is not stored, and record says what to do", async () => {
  const key = "a7Kq92LmXw40PzTy";
  scrubOwnEnv({ SHOP_KEY: key });
  const body = Buffer.concat([Buffer.from("PK\x03\x04"), Buffer.alloc(26), deflateRawSync(`the key is ${key}`)]);
  const service = await startService(() => ({ headers: { "content-type": "application/zip" }, body }));
  const { verdict, stored, check } = await recorded({ agent: async () => (await fetch(service.url)).status });
  expect(stored()).not.toContain("base64");
  expect(verdict.notes.join()).toMatch(/an archive that holds a secret.*network\.passThrough/);
  expect((await check()).exit_code).not.toBe(0);
});

test("record rewrites a recording whose response holds a value that has since become known as a secret", async () => {
  scrubOwnEnv();
  const service = await startService(() => ({ body: { note: "a7Kq92LmXw40PzTy" } }));
  const { record, stored } = await recorded({ agent: async () => (await fetch(service.url)).status });
  expect(stored()).toContain("a7Kq");
  writeFileSync(".env", "SHOP_KEY=a7Kq92LmXw40PzTy");
  await record();
  expect(stored()).not.toContain("a7Kq");
});
