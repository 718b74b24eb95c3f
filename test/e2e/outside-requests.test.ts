import { expect, test } from "vitest";
import { project } from "../support/project.js";
import { startScriptedModel } from "../support/scripted-model.js";
import { startService } from "../support/service.js";
import { baselineOf, suiteProject } from "../support/suites.js";

const KEY = "shop-key-0123456789abcdef";
const TOKEN = "issued-token-0123456789abcdef";

/** The agent logs in once, reads a policy as it loads, looks an order up, and refunds what the model asks for. */
const AGENT = `
  if (!env.SHOP_KEY) throw new Error("SHOP_KEY is not set");
  const call = async (method, path, body, token) => {
    const headers = { "content-type": "application/json", authorization: "Bearer " + token };
    const response = await fetch(env.SHOP + path, { method, headers, body: body && JSON.stringify(body) });
    return response.json();
  };
  let login;
  const shop = async (method, path, body) =>
    call(method, path, body, (await (login ??= call("POST", "/oauth/token", { grant_type: "client_credentials" }, env.SHOP_KEY))).access_token);
  const { policy } = await call("GET", "/policy", undefined, env.SHOP_KEY);
  const tools = {
    lookup: ({ id }) => shop("GET", "/orders/" + id).catch((error) => ({ error: error.message })),
    search: ({ text }) => shop("POST", "/search", { text }),
    refund: ({ id, amount }) => shop("POST", "/refunds", { id, amount: amount * Number(env.FACTOR ?? 1) }),
  };
  async function agent(id) {
    const messages = [{ role: "system", content: policy + (env.PROMPT ?? "") }, { role: "user", content: id }];
    for (;;) {
      const body = JSON.stringify({ model: "gpt-4o", messages });
      const reply = await fetch(env.OPENAI_BASE_URL + "/chat/completions", { method: "POST", body });
      const { message } = (await reply.json()).choices[0];
      if (!message.tool_calls) return message.content;
      messages.push(message);
      for (const { id, function: { name, arguments: args } } of message.tool_calls)
        messages.push({ role: "tool", tool_call_id: id, content: JSON.stringify(await tools[name](JSON.parse(args))) });
    }
  }`;

async function shopProject() {
  const model = await startScriptedModel(({ messages }) => {
    const [{ content: prompt }, { content: id }] = messages;
    const calls = [
      { name: "lookup", arguments: { id } },
      ...(prompt.includes("twice") ? [{ name: "lookup", arguments: { id: "other" } }] : []),
      ...(prompt.includes("search") ? [{ name: "search", arguments: { text: id } }] : []),
      { name: "refund", arguments: { id, amount: prompt.includes("generous") ? 99 : 70.5 } },
    ];
    const next = calls[messages.filter(({ role }) => role === "tool").length];
    return next ? { toolCalls: [next] } : { text: "Refunded." };
  });
  const state = { isDown: false };
  const shop = await startService(({ path, headers }) => {
    if (path === "/policy") return { body: { policy: "Be fair." } };
    if (path === "/oauth/token")
      return { body: { access_token: TOKEN }, headers: { "set-cookie": "sid=crumb; Path=/" } };
    if (headers.authorization !== `Bearer ${TOKEN}`) return { status: 401 };
    return { status: state.isDown && path.startsWith("/orders") ? 503 : 200, body: { ok: true } };
  });
  const suite = `agent, ...JSON.parse(env.MORE ?? "{}"), cases: [{ name: "a", input: "A1" }, { name: "b", input: "B2" }]`;
  const p = suiteProject(suite, { before: AGENT, env: { ...model.env, SHOP: shop.url, SHOP_KEY: KEY } });
  const recorded = await p.run("record --replay-or-live");
  expect([recorded.code, shop.seen().filter((one) => one === "POST /refunds").length]).toEqual([0, 2]);
  p.commit();
  return { p, shop, model, state, recorded };
}

test("replay touches no service, needs no credential, serves each case alone, and shows a changed write", async () => {
  const { p, shop, model, state, recorded } = await shopProject();
  expect(recorded.stdout).toContain("now hold responses from 127.0.0.1");
  expect(p.json(baselineOf("b")).http_calls.filter(({ shared }) => !shared)).toMatchObject([
    { method: "GET", url: "http://127.0.0.1/orders/B2", status: 200, read: true, parent: "tool_calls.0" },
    { method: "POST", url: "http://127.0.0.1/refunds", body: { id: "B2", amount: 70.5 }, parent: "tool_calls.1" },
  ]);
  const stored = p
    .list(".agentprdiff")
    .map((file) => p.read(`.agentprdiff/${file}`))
    .join();
  for (const secret of [KEY, TOKEN, "crumb"]) expect(stored).not.toContain(secret);

  const asked = model.requests.length;
  const env = { SHOP_KEY: undefined, OPENAI_API_KEY: undefined, SHOP: undefined };
  for (const name of ["a", "b"])
    expect((await p.report(`check --replay --strict --case s/${name}`, { env })).outcomes).toEqual({ [name]: "pass" });
  const wrong = await p.run("check --replay", { env: { FACTOR: "100" } });
  expect([wrong.code, wrong.stdout]).toEqual([1, expect.stringContaining("amount 70.5 → 7050")]);
  expect([shop.seen(), model.requests.length]).toEqual([[], asked]);

  const live = await p.run("check", { env: { FACTOR: "100" } });
  expect([live.code, live.stdout]).toEqual([1, expect.stringContaining("amount 70.5 → 7050")]);
  expect([(await p.run("record")).code, p.status()]).toEqual([0, ""]);
  state.isDown = true;
  const outage = await p.run("record");
  expect([outage.code, p.status()]).toEqual([2, ""]);
  expect(outage.stdout).toContain(`${new URL(shop.url).host} was down`);
});

test("a new prompt meets the recorded world: reads go out, and a new write is held until it is let through", async () => {
  const { p, shop } = await shopProject();
  const run = (args, PROMPT, more = {}) =>
    p.run(`${args} --replay-or-live --case s/a`, { env: { PROMPT, MORE: JSON.stringify(more) } });
  expect([(await run("record", " Be kind.")).code, shop.seen()]).toEqual([0, []]);
  expect(p.read(baselineOf("a"))).toContain("Be kind.");
  // The replayed login gave a placeholder, so the real one is made for the new read.
  expect([(await run("record", " Look twice.")).code, shop.seen()]).toEqual([
    0,
    ["POST /oauth/token", "GET /orders/other"],
  ]);
  p.commit();

  const held = await run("record", " Be generous.");
  expect([held.code, shop.seen(), p.status()]).toEqual([1, [], ""]);
  for (const text of ["amount 70.5 → 99", "reads", "stubs", "--allow-writes"]) expect(held.stdout).toContain(text);
  expect([(await run("check", " Also search.")).code, shop.seen()]).toEqual([1, []]);
  expect((await run("check", " Also search.", { reads: ["search"] })).code).toBe(0);
  expect(shop.seen()).toContain("POST /search");

  const stubs = { "POST /refunds": { body: { ok: "stubbed" } } };
  expect([(await run("record", " Be generous.", { network: { stubs } })).code, shop.seen()]).toEqual([0, []]);
  expect(p.json(baselineOf("a")).tool_calls.at(-1).result).toContain("stubbed");
  expect((await run("record --allow-writes", " Be kind.")).code).toBe(0);
  expect(shop.seen()).toEqual(["POST /oauth/token", "POST /refunds"]);
});

test("a recording that does not know its requests is a miss, until one record that needs no acceptance", async () => {
  const { p, shop } = await shopProject();
  for (const file of ["baselines", "recordings"].flatMap((part) =>
    ["a", "b"].map((name) => `.agentprdiff/${part}/s/${name}.json`),
  )) {
    const { http_calls: _, pair_id: _id, ...rest } = p.json(file);
    p.write({ [file]: JSON.stringify({ ...rest, format_version: 1 }) });
  }
  p.commit();
  p.git("checkout", "-qb", "work");
  const missed = await p.run("check --replay");
  expect([missed.code, shop.seen(), missed.stdout]).toEqual([1, [], expect.stringMatching(/never\s+recorded/)]);
  expect(missed.stdout).toContain("sends them once, writes included");
  expect((await p.report("check --strict")).outcomes).toEqual({ a: "pass", b: "pass" });
  expect((await p.run("record --replay-or-live")).code).toBe(0);
  shop.seen();
  const { code, outcomes } = await p.report("check --replay --base main --strict");
  expect([code, outcomes, shop.seen()]).toEqual([0, { a: "pass", b: "pass" }, []]);
});

test("what the suite lists, and its own servers, stay real, and a late write is an error", async () => {
  const service = await startService();
  const p = suiteProject(
    `network: { passThrough: ["/real"] }, cases: [{ name: "a", input: "" }, { name: "b", input: "late" }],
    beforeEach: () => fetch(env.URL + "/reset", { method: "POST" }),
    afterAll: () => late?.(),
    agent: async (input) => {
      if (input && env.LATE) late = AsyncResource.bind(() => fetch(env.URL + "/late", { method: "POST" }));
      await fetch(env.URL + "/real", { method: "POST" });
      await fetch(env.URL + "/v1/traces", { method: "POST", body: JSON.stringify({ resourceSpans: [Math.random()] }) });
      return (await fetch("http://127.0.0.1:" + own.address().port, { method: "POST" })).text();
    }`,
    {
      before: `import { AsyncResource } from "node:async_hooks";
        import { createServer } from "node:http";
        let late;
        const own = createServer((_, response) => response.end(env.ANSWER ?? "own")).listen(0, "127.0.0.1");`,
      env: { URL: service.url },
    },
  );
  await p.run("record");
  expect([...new Set(service.seen())]).toEqual(["POST /reset", "POST /real", "POST /v1/traces"]);
  expect(p.json(baselineOf("a")).http_calls.map(({ url }) => url)).toEqual([
    "http://127.0.0.1/real",
    "http://127.0.0.1/",
  ]);
  expect((await p.report("check --replay --case s/a", { env: { ANSWER: "edited" } })).outcomes).toEqual({
    a: "changed",
  });
  const late = await p.run("check --replay --case s/b", { env: { LATE: "1" } });
  expect([late.code, late.stderr]).toEqual([2, expect.stringContaining("POST http://127.0.0.1/late was made after")]);
  expect(service.seen()).toEqual(["POST /real", "POST /real"]);
});

test("what runs outside a trial sends no write again, and a new mask reaches the suite's recording", async () => {
  const service = await startService(({ path }) => ({ body: path === "/staff" ? { boss: "ann@mail.org" } : {} }));
  const p = suiteProject(
    `agent: () => "ok", cases: [{ name: "a", input: "" }],
    beforeAll: () => env.BROKEN && env.BROKEN(),
    mask: env.MASK ? [{ field: "output", pattern: /\\w+@mail\\.org/ }] : [],
    network: { passThrough: env.MASK ? [] : ["/seed"] }`,
    {
      before: `const post = (path) => fetch(env.URL + path, { method: "POST" });
        await post(env.SEED ?? "/seed");
        await (await fetch(env.URL + "/staff")).text();`,
      files: {
        "package.json": '{ "type": "module" }',
        "agentprdiff.config.mjs": `if (process.env.PING) await fetch(process.env.URL, { method: "POST" }); export default {};`,
      },
      env: { URL: service.url, MASK: "1" },
    },
  );
  const ofSuite = ".agentprdiff/recordings/s/@suite.json";
  await p.run("record", { env: { MASK: "" } });
  expect(p.read(ofSuite)).toContain("ann@mail.org");
  await p.run("record");
  expect(p.read(ofSuite)).not.toMatch(/ann@mail.org|pass_through/);
  service.seen();

  const pinged = await p.run("check --replay", { env: { PING: "1" } });
  expect([pinged.code, pinged.stderr]).toEqual([2, expect.stringContaining("a config file's requests")]);
  await p.run("check --replay", { env: { BROKEN: "1" } });
  const resumed = await p.run("check --resume", { env: { PING: "1" } });
  expect([resumed.code, resumed.stderr]).toEqual([2, expect.stringContaining("a config file's requests")]);
  expect((await p.run("prune --dry-run")).code).toBe(0);
  expect(service.seen()).toEqual(["GET /staff"]);

  p.write({ [ofSuite]: "{" });
  const held = await p.run("record --replay-or-live", { env: { SEED: "/seed/bob@mail.org" } });
  expect([held.code, held.stderr]).toEqual([2, expect.stringContaining("/seed/<masked> was not sent")]);
  expect(service.seen()).toEqual(["GET /staff"]);
});

test("a program that an exit listener starts sends nothing after a replay", async () => {
  const shop = await startService();
  const p = project({
    "suites/s.mjs": `import { spawnSync } from "node:child_process";
      import { suite } from "agentprdiff";
      const flush = 'fetch("${shop.url}/events", { method: "POST" })';
      if (process.argv.includes("--replay")) process.on("exit", () => spawnSync(process.execPath, ["-e", flush]));
      export const s = suite({ name: "s", agent: () => "ok", cases: [{ name: "a" }] });`,
  });
  await p.run("record");
  expect([(await p.run("check --replay")).code, shop.seen()]).toEqual([0, []]);
});
