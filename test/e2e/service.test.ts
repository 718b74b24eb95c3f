import { spawnSync } from "node:child_process";
import { expect, test, vi } from "vitest";
import { freePort } from "../../src/agents/ports.js";
import { canConfine } from "../../src/capture/children/namespace.js";
import { project } from "../support/project.js";
import { startScriptedModel } from "../support/scripted-model.js";
import { startService } from "../support/service.js";

const PYTHONPATH = process.env.AGENTPRDIFF_TEST_PYTHON_PACKAGES;
const probe = "import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, ['openai', 'requests', 'aiohttp'])))";
const hasPython = spawnSync("python3", ["-c", probe], { env: { PATH: process.env.PATH, PYTHONPATH } }).status === 0;
if (!hasPython) console.warn("Skipped the Python service: python3 lacks one of openai, requests and aiohttp");

const NODE_APP = `import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import OpenAI from "openai";
const [client, SHOP] = [new OpenAI(), process.env.SHOP_URL];
const post = async (path, body) => (await fetch(SHOP + path, { method: "POST", body: JSON.stringify(body) })).text();
await post("/register", { name: "bot" });
await client.chat.completions.create({ model: "gpt-4o", messages: [{ role: "user", content: "warm up" }] });
export const server = createServer(async (request, response) => {
  try {
    const messages = [{ role: "user", content: (await json(request)).input }];
    for (;;) {
      const { message } = (await client.chat.completions.create({ model: "gpt-4o", messages })).choices[0];
      const call = message.tool_calls?.[0];
      if (!call) return response.end(message.content);
      const content = await post("/refunds", { amount: JSON.parse(call.function.arguments).amount * 1 });
      messages.push(message, { role: "tool", tool_call_id: call.id, content });
    }
  } catch (error) {
    response.writeHead(500).end(error.message);
  }
});`;
const NODE_SERVER = `import { server } from "./app.mjs"; server.listen(process.env.PORT, "127.0.0.1");`;

const PYTHON_SERVER = `import json, os, sys
import openai, requests
from aiohttp import web

SHOP, client = os.environ["SHOP_URL"], openai.AsyncOpenAI()
requests.post(f"{SHOP}/register", json={"name": "bot"})
openai.OpenAI().chat.completions.create(model="gpt-4o", messages=[{"role": "user", "content": "warm up"}])

async def chat(request):
    messages = [{"role": "user", "content": (await request.json())["input"]}]
    while (message := (await client.chat.completions.create(model="gpt-4o", messages=messages)).choices[0].message).tool_calls:
        call = message.tool_calls[0]
        refund = requests.post(f"{SHOP}/refunds", json={"amount": json.loads(call.function.arguments)["amount"] * 1})
        messages += [message, {"role": "tool", "tool_call_id": call.id, "content": refund.text}]
    return web.Response(text=message.content)

app = web.Application()
app.router.add_post("/chat", chat)
web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]))
`;

const URL_OPTION = 'url: "http://127.0.0.1:$PORT/chat"';
const refundSuite = (fields) => `import { http, httpCalled, service, suite, toolCalled } from "agentprdiff";
  const cases = [10, 20, 30].map((amount) => ({ name: "c" + amount, input: String(amount), expect: [
    toolCalled("refund", { args: { amount }, maxTimes: 1 }), httpCalled("POST /refunds", { maxTimes: 1 }),
  ] }));
  export const s = suite({ name: "s", cases, ${fields} });`;
const inProcess = (agent, port) => `agent: ${agent},
  async beforeAll() { const { server } = await import("../app.mjs"); await new Promise((r) => server.listen(${port}, "127.0.0.1", r)); },
  async afterAll() { (await import("../app.mjs")).server.close(); }`;

const KINDS = {
  "a Node service": () => ["app.mjs", `agent: service(["node", "server.mjs"], { ${URL_OPTION} })`],
  ...(hasPython && {
    "a Python service": () => ["server.py", `agent: service(["python3", "server.py", "$PORT"], { ${URL_OPTION} })`],
  }),
  "http() on a server in the suite's process": (port) => [
    "app.mjs",
    inProcess(`http("http://127.0.0.1:${port}")`, port),
  ],
  "a function that calls a server in the suite's process": (port) => {
    const post = `fetch("http://127.0.0.1:${port}", { method: "POST", body: JSON.stringify({ input }) })`;
    return ["app.mjs", inProcess(`async (input) => (await ${post}).text()`, port)];
  },
};

test.each(Object.keys(KINDS))("%s has its calls in the right cases, and replays with no key", async (kind) => {
  // The first case is answered last, where cases overlap.
  const model = await startScriptedModel(({ messages }) => {
    const amount = Number(messages[0].content);
    if (!amount || messages.length > 1) return { text: `Refunded ${amount}` };
    return { toolCalls: [{ name: "refund", arguments: { amount } }], delayMs: 1500 / amount };
  });
  const shop = await startService();
  const [file, fields] = KINDS[kind](await freePort());
  const files = { "app.mjs": NODE_APP, "server.mjs": NODE_SERVER, "server.py": PYTHON_SERVER };
  const { OPENAI_BASE_URL, OPENAI_API_KEY } = model.env;
  const p = project(
    { ...files, "suites/s.mjs": refundSuite(fields) },
    { packages: ["openai"], env: { PYTHONPATH, OPENAI_BASE_URL, SHOP_URL: shop.url } },
  );
  const recorded = await p.report("record", { env: { OPENAI_API_KEY } });
  expect([recorded.code, recorded.outcomes], recorded.all).toEqual([0, { c10: "new", c20: "new", c30: "new" }]);
  expect([model.requests.length, shop.seen().length]).toEqual([7, 4]);
  for (const amount of [10, 20, 30]) {
    const trace = p.baseline(`.agentprdiff/baselines/s/c${amount}.json`);
    const refunds = trace.http_calls.filter(({ url }) => url.endsWith("/refunds")).map(({ body }) => body);
    expect([trace.output, trace.llm_calls.length, refunds]).toEqual([`Refunded ${amount}`, 2, [{ amount }]]);
  }
  const ofSuite = p.json(".agentprdiff/recordings/s/@suite.json").http_calls;
  expect(ofSuite.map(({ url }) => new URL(url).pathname).sort()).toEqual(["/register", "/v1/chat/completions"]);
  p.commit();

  const replayed = await p.report("check --replay");
  expect([replayed.code, replayed.outcomes], replayed.all).toEqual([0, { c10: "pass", c20: "pass", c30: "pass" }]);
  expect(p.status()).toBe("");
  p.write({ [file]: files[file].replace("* 1", "* 100") });
  const changed = await p.run("check --replay --case c20");
  expect([changed.code, changed.all]).toEqual([1, expect.stringContaining("2000")]);
  expect([model.requests.length, shop.seen()]).toEqual([7, []]);
});

/** The server notes its process id, and runs each input as code. `post` writes to the shop. */
async function scripted({ start = "", options = "", fields = "", cases, url = "http://127.0.0.1:$PORT" }) {
  const shop = await startService();
  const server = `import { appendFileSync } from "node:fs";
    import { createServer } from "node:http";
    import { json } from "node:stream/consumers";
    appendFileSync("pids", process.pid + "\\n");
    const post = (path) => fetch(process.env.SHOP_URL + path, { method: "POST" }).then((r) => r.text());
    let health = 200;
    ${start}
    createServer(async (request, response) => {
      if (request.method === "GET") return response.writeHead(health).end();
      await eval((await json(request)).input);
      response.end("ok");
    }).listen(process.env.PORT, "127.0.0.1");`;
  const list = Object.entries(cases).map(([name, input]) => ({ name, input }));
  const suite = (name) => `import { service, suite } from "agentprdiff";
    const url = "${url}", agent = service(["node", "server.mjs"], { url, ${options} });
    export const s = suite({ name: "${name}", agent, cases: ${JSON.stringify(list)}, ${fields} });`;
  const p = project({ "server.mjs": server, "suites/s.mjs": suite("s") }, { env: { SHOP_URL: shop.url } });
  const pids = () => (p.exists("pids") ? p.read("pids").trim().split("\n") : []);
  const isAlive = (pid) => /^[^Z]/.test(spawnSync("ps", ["-o", "state=", "-p", pid], { encoding: "utf8" }).stdout);
  const pathsOf = (name) =>
    p.baseline(`.agentprdiff/baselines/s/${name}.json`).http_calls.map(({ url }) => new URL(url).pathname);
  return { p, shop, server, suite, pids, pathsOf, alive: () => pids().filter(isAlive) };
}

test("work that goes on after the answer is its case's, and work at the end is the suite's", async () => {
  const { p, shop, pathsOf, pids, alive } = await scripted({
    start: 'process.on("SIGTERM", () => post("/goodbye").then(() => process.exit()));',
    cases: { a: 'void setTimeout(() => post("/first").then(() => post("/second")), 20)', b: "0" },
  });
  const recorded = await p.run("record");
  expect([recorded.code, pathsOf("a"), pathsOf("b")], recorded.all).toEqual([0, ["/first", "/second"], []]);
  expect([shop.seen(), pids().length, alive()]).toEqual([["POST /first", "POST /second", "POST /goodbye"], 1, []]);
  const replayed = await p.run("check --replay");
  expect([replayed.code, shop.seen()], replayed.all).toEqual([0, []]);
});

test("under replay, a new request at start-up or after the last case is an error, and is not sent", async () => {
  const { p, shop, server } = await scripted({ cases: { a: "globalThis.later?.()" } });
  expect((await p.run("record")).code).toBe(0);
  const more = 'await post("/boot"); globalThis.later = () => void setTimeout(post, 700, "/late"); let health';
  p.write({ "server.mjs": server.replace("let health", more) });
  const { code, all } = await p.run("check --replay");
  expect([code, shop.seen()], all).toEqual([2, []]);
  expect(all).toMatch(/POST \S+\/boot was not sent/);
  const live = await p.run("check");
  expect([live.code, live.all]).toEqual([2, expect.stringMatching(/\/late was made by a service after its case/)]);
});

test("a server that dies is an error with its output, and the next case gets a new one", async () => {
  const { p, pids, alive } = await scripted({
    cases: { a: 'console.error("out of cheese"); process.exit(3)', b: "0" },
  });
  const { all, code, outcomes } = await p.report("record");
  expect([code, outcomes, pids().length, alive()], all).toEqual([2, { a: "error", b: "new" }, 2, []]);
  expect(all).toMatch(/exited with code 3 during this case.*out of cheese/s);
  expect(all).not.toContain("outside any case");
});

test("a server that a replay miss crashes fails that case alone", async () => {
  const { p, shop, server } = await scripted({ cases: { a: 'post("/refunds")', b: "0" } });
  expect([(await p.run("record")).code, shop.seen()]).toEqual([0, ["POST /refunds"]]);
  p.write({ "server.mjs": server.replace("+ path", '+ path + "/all"').replace("r.text()", "r.ok || process.exit(1)") });
  const { all, code, outcomes } = await p.report("check --replay");
  expect([code, outcomes, shop.seen()], all).toEqual([1, { a: "regression", b: "pass" }, []]);
});

test("a server that dies after its last answer is an error of the run", async () => {
  const { p } = await scripted({ cases: { a: "void setTimeout(() => process.exit(4), 700)" } });
  const { all, code } = await p.run("record");
  expect([code, all]).toEqual([2, expect.stringContaining("exited with code 4 outside any case")]);
});

test("a server that is still at work when its case times out is ended, so the next case gets none of that work", async () => {
  const { p, pathsOf, pids, alive } = await scripted({
    fields: "timeoutMs: 1000",
    cases: { a: 'new Promise(() => setInterval(post, 300, "/runaway"))', b: "new Promise((r) => setTimeout(r, 400))" },
  });
  const { all } = await p.run("record");
  expect([pathsOf("b"), pids().length, alive()], all).toEqual([[], 2, []]);
});

test.each([
  [
    "exits",
    { start: 'throw new Error("no key " + process.env.API_TOKEN);' },
    /exited with code 1 before.*no key <secret>/s,
  ],
  [
    "never listens",
    { start: 'console.log("loading"); await new Promise(() => setInterval(() => {}, 99));', limit: 2500 },
    /not ready in 2500 ms: nothing listens.*loading/s,
  ],
  ["is never healthy", { start: "health = 503;", limit: 2500, ready: "/up" }, /GET \/up answered 503/],
])("a server that %s is started once, and is each case's error", async (_, { start, limit, ready }, message) => {
  const env = { API_TOKEN: "tok-0123456789abcdefghij" };
  const options = JSON.stringify({ startTimeoutMs: limit, ready, env }).slice(1, -1);
  const { p, pids, alive } = await scripted({ start, options, cases: { a: "0", b: "0" } });
  const { all, code, outcomes } = await p.report("record");
  expect([code, outcomes, pids().length, alive()], all).toEqual([2, { a: "error", b: "error" }, 1, []]);
  expect(all).toMatch(message);
});

test("a program that already has the port gets no input", async () => {
  const other = await startService();
  const { p, pids } = await scripted({ url: other.url, cases: { a: "0" } });
  const { all, code } = await p.run("record");
  expect([code, other.seen(), pids(), all]).toEqual([2, [], [], expect.stringContaining("another program listens")]);
});

test("suites take turns at one port, and a hook reaches the server under replay too", async () => {
  const { p, shop, suite, pids, pathsOf } = await scripted({
    url: `http://127.0.0.1:${await freePort()}`,
    start: 'await post("/boot"); let resets = 0;',
    fields: `beforeEach: () => fetch(url, { method: "POST", body: JSON.stringify({ input: "resets = 1, post('/reset')" }) })`,
    cases: { a: 'post("/after/" + resets++)', b: 'post("/after/" + resets++)' },
  });
  p.write({ "suites/t.mjs": suite("t") });
  const recorded = await p.run("record");
  expect([recorded.code, pathsOf("b"), pids().length], recorded.all).toEqual([0, ["/after/1"], 2]);
  expect(shop.seen()).toHaveLength(10);
  const replayed = await p.run("check --replay suites/t.mjs");
  expect([replayed.code, shop.seen()], replayed.all).toEqual([0, []]);
});

test.skipIf(process.platform === "win32").each(["SIGINT", "SIGKILL"])("no server outlives %s", async (signal) => {
  const { p, shop, pids, alive } = await scripted({ cases: { a: 'post("/began").then(() => new Promise(() => {}))' } });
  const { child, done } = p.start("record");
  await vi.waitFor(() => expect(shop.requests).toHaveLength(1), { timeout: 60_000 });
  child.kill(signal);
  await done;
  await vi.waitFor(() => expect([pids().length, alive()]).toEqual([1, []]), { timeout: 5000 });
});

/** Perl is a program that we can't see into, as one in Go or Java is. */
const PERL_SERVER = String.raw`use HTTP::Tiny; use IO::Socket::INET;
my $server = IO::Socket::INET->new(LocalAddr => "127.0.0.1:$ENV{PORT}", Listen => 5, ReuseAddr => 1);
while (my $client = $server->accept) {
  my $head = do { local $/ = "\r\n\r\n"; <$client> };
  next unless $head =~ /content-length: (\d+)/i;
  read $client, my $input, $1;
  my $content = '{"model":"gpt-4o","messages":[{"role":"user","content":"Hi"}]}';
  my $request = { content => $content, headers => { "content-type" => "application/json" } };
  my $reply = HTTP::Tiny->new->post("$ENV{OPENAI_BASE_URL}/chat/completions", $request)->{content};
  print $client "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n$reply";
}`;

const hasPerl = spawnSync("perl", ["-MHTTP::Tiny", "-e1"]).status === 0;

test("a server in another language replays in a network namespace, and its requests count as unknown", async (t) => {
  if (!hasPerl) t.skip("perl or its HTTP::Tiny is missing");
  if (!canConfine()) t.skip("network namespaces don't work here");
  const model = await startScriptedModel(() => ({ text: "Hello" }));
  const suite = (grader) => `import { contains, noHttpCalled, service, suite } from "agentprdiff";
    const agent = service(["perl", "server.pl"], { ${URL_OPTION}, output: "choices.0.message.content" });
    export const s = suite({ name: "s", agent, expect: [${grader}], cases: [{ name: "a", input: "" }] });`;
  const p = project({ "server.pl": PERL_SERVER, "suites/s.mjs": suite('contains("Hello")') }, { env: model.env });
  const recorded = await p.run("record");
  expect(recorded.code, recorded.all).toBe(0);
  const replayed = await p.report("check --replay");
  expect([replayed.code, replayed.outcomes, model.requests.length], replayed.all).toEqual([0, { a: "pass" }, 1]);
  p.write({ "suites/s.mjs": suite('noHttpCalled("pay.test")') });
  const guarded = await p.run("check --replay");
  expect([guarded.code, guarded.all]).toEqual([2, expect.stringContaining("exec://perl")]);
});
