import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { InMemoryTransport } from "@modelcontextprotocol/sdk/inMemory.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { withoutCapture } from "../../../src/capture/current-trial.js";
import { instrumentTools } from "../../../src/capture/instrument.js";
import { ReplayedLogins } from "../../../src/capture/requests/logins.js";
import { RequestMatcher } from "../../../src/capture/requests/matcher.js";
import { outageOfHostedTools } from "../../../src/capture/requests/outage.js";
import { comparablePair } from "../../../src/compare/behaviour.js";
import { writeChangedByCode } from "../../../src/compare/code-writes.js";
import { diffTraces } from "../../../src/compare/diff.js";
import { convertBaseline } from "../../../src/store/old-formats.js";
import { SHOP, startShop } from "../../support/mcp.js";
import { serve, startScriptedModel } from "../../support/scripted-model.js";
import { askingFor, clientOf, loop, runTrial, user } from "../trials.js";

let shop: Awaited<ReturnType<typeof startShop>>;
beforeAll(async () => {
  shop = await startShop();
});
afterAll(() => shop.stop());

const overHttp = (path) => () => new StreamableHTTPClientTransport(new URL(shop.url + path));
const TRANSPORTS = {
  stdio: () => new StdioClientTransport({ command: process.execPath, args: [SHOP], env: shop.env }),
  "HTTP with event streams": overHttp("/mcp"),
  "HTTP with JSON": overHttp("/json"),
  "HTTP with no session": overHttp("/stateless"),
  "the older SSE transport": () => new SSEClientTransport(new URL(`${shop.url}/sse`)),
  "that transport at another path": () => new SSEClientTransport(new URL(`${shop.url}/old/mcp`)),
};

/** Makes an agent that connects, lists the tools, does `work` and disconnects. */
function connected(makeTransport, work) {
  return async () => {
    const client = new Client({ name: "test", version: "1" }, { capabilities: { elicitation: {} } });
    const transport = makeTransport();
    onTestFinished(() => client.close());
    await client.connect(transport);
    await client.listTools();
    const call = async (name, args) => (await client.callTool({ name, arguments: args })).content[0].text;
    const output = await work(call, client);
    await transport.terminateSession?.();
    await client.close();
    return output;
  };
}

/** Records an agent, and adds `again`, which runs an agent against that recording and the suite's. */
async function record(agent, rules = {}) {
  const ofSuite = [];
  const live = await runTrial(agent, { ...rules, requests: { keepForSuite: (requests) => ofSuite.push(...requests) } });
  expect(live.error).toBe(null);
  const got = shop.news();
  const again = (other, mode = "replay", more = {}) => {
    const matcher = new RequestMatcher(ofSuite, { masks: [], ignore: [] });
    const shared = { ofSuite: () => matcher, logins: new ReplayedLogins() };
    return runTrial(other, { ...rules, mode, recording: live.recording, requests: { shared, ...more } });
  };
  return { ...live, got, again, ofSuite };
}

const callsIn = ({ trace }) => trace.tool_calls.map(({ name, result, error, read }) => [name, result, error, read]);

describe.each(Object.entries(TRANSPORTS))("over %s", (_, transport) => {
  test("calls are tool calls, replay needs no server, a new read reaches it, and a new write is held", async () => {
    const agent = (amount, ...ids) =>
      connected(transport, async (call, client) => {
        await client.ping();
        const said = [await call("refund", { amount })];
        for (const id of ids) said.push(await call("get_order", { id }));
        return [...said, (await client.readResource({ uri: "shop://policy" })).contents[0].text];
      });
    const live = await record(agent(70.5, "A", "none"));
    expect(live.got).toEqual(expect.arrayContaining(["notifications/initialized", "ping", "tools/call refund"]));
    expect(callsIn(live)).toEqual([
      ["refund", "refunded 70.5", null, undefined],
      ["get_order", "A was delivered", null, true],
      ["get_order", "no such order", "ToolError: no such order", true],
    ]);
    expect(live.trace.http_calls).toMatchObject([{ url: expect.stringMatching(/\/resources\/read$/), read: true }]);
    expect(live.text + JSON.stringify(live.ofSuite)).not.toMatch(/[\da-f]{8}-[\da-f]{4}-/);

    for (const mode of ["replay", "replay-or-live"]) {
      const replayed = await live.again(agent(70.5, "A", "none"), mode);
      expect([replayed.output, callsIn(replayed)]).toEqual([live.output, callsIn(live)]);
      const { miss } = (await live.again(agent(7050), mode)).replay;
      expect([miss.requested.includes("7050"), miss.held]).toEqual([true, mode === "replay" ? undefined : true]);
    }
    expect((await live.again(agent(70.5, "B"))).replay.miss.summary).toContain("get_order");
    expect(shop.news()).toEqual([]);

    const further = await live.again(agent(70.5, "B", "C"), "replay-or-live");
    expect(further.output).toEqual(["refunded 70.5", "B was delivered", "C was delivered", "30 days"]);
    expect(shop.news().filter((line) => !["start", "GET", "DELETE"].includes(line))).toEqual([
      "initialize",
      "notifications/initialized",
      "tools/call get_order",
      "tools/call get_order",
    ]);
  });
});

test.each(["stdio", "HTTP with event streams"])("progress and a server's question replay over %s", async (name) => {
  const agent = (action) =>
    connected(TRANSPORTS[name], async (_, client) => {
      const heard = [];
      client.setRequestHandler(ElicitRequestSchema, ({ params }) => {
        heard.push(params.message);
        return { action };
      });
      const onprogress = ({ progress }) => heard.push(progress);
      const { content } = await client.callTool({ name: "close_account" }, undefined, { onprogress });
      return [...heard, content[0].text];
    });
  const live = await record(agent("decline"));
  expect(live.output).toEqual([1, "Sure?", "decline"]);
  expect((await live.again(agent("decline"))).output).toEqual(live.output);
  expect((await live.again(agent("accept"))).replay.miss.requested).toContain("accept");
  expect(shop.news()).toEqual([]);
});

test("the older SSE transport at an address that doesn't tell is an error, and no call with a wrong result", async () => {
  const transport = () => new SSEClientTransport(new URL(`${shop.url}/events`));
  const { trace } = await runTrial(connected(transport, (call) => call("refund", { amount: 1 })));
  expect(trace.error).toContain("uses the older SSE transport");
  shop.news();
});

test("a live session has its standing stream and is ended, and a listed server stays real", async () => {
  const agent = connected(overHttp("/mcp"), (call) => call("refund", { amount: 1 }));
  const live = await record(agent);
  expect(live.got).toEqual(expect.arrayContaining(["GET", "DELETE"]));
  await live.again(agent, "replay", { network: { passThrough: [`${shop.url}/mcp`] } });
  expect(shop.news().sort()).toEqual(live.got.sort());
});

test("a stub answers a new write", async () => {
  const agent = (amount) => connected(overHttp("/json"), (call) => call("refund", { amount }));
  const live = await record(agent(1));
  const stubs = { "mcp://*/*/refund": { body: { content: [{ type: "text", text: "stubbed" }] } } };
  expect((await live.again(agent(2), "replay-or-live", { network: { stubs } })).output).toBe("stubbed");
  expect(shop.news()).toEqual([]);
});

test("masks and ignored paths of tool calls reach the recording, also for short values", async () => {
  const agent = (nonce) =>
    connected(overHttp("/json"), async (call) => void (await call("get_order", { id: "card", cvv: "q9", nonce })));
  const masks = [{ field: "tool_calls.arguments.cvv" }, { field: "tool_calls.result.pin" }];
  const live = await record(agent("one"), { masks, ignore: ["tool_calls.arguments.nonce"] });
  expect(live.text).toContain("pin");
  expect(live.text).not.toMatch(/q9|x7/);
  const again = await live.again(agent("two"));
  expect([again.error, again.replay.miss]).toEqual([null, undefined]);
});

describe("a call that the model asked for", () => {
  const asking = async (wrap, factor = 1) => {
    const model = await startScriptedModel(askingFor([{ name: "shop__refund", arguments: { amount: 70.5 } }]));
    return connected(overHttp("/json"), async (call) => {
      await call("get_order", { id: "A" });
      const tools = wrap({ shop__refund: ({ amount }) => call("refund", { amount: amount * factor }) });
      return loop(clientOf(model), [user("Refund A")], tools);
    });
  };
  const plain = (tools) => tools;

  test.each([plain, (tools) => instrumentTools(tools, { replay: true })])("counts once: %#", async (wrap) => {
    const agent = await asking(wrap);
    const live = await record(agent);
    for (const { trace } of [live, await live.again(agent)])
      expect(trace.tool_calls).toMatchObject([
        { name: "get_order", server: "127.0.0.1/json" },
        { name: "shop__refund", server: "127.0.0.1/json", arguments: { amount: 70.5 }, llm_call: 0 },
      ]);
  });

  test("is a changed write if the code sends another amount", async () => {
    const [before, after] = [await record(await asking(plain)), await record(await asking(plain, 100))];
    const baseline = { trace: before.trace, format_version: 2 };
    expect(writeChangedByCode(baseline, before.trace, [])).toBeUndefined();
    expect(writeChangedByCode(baseline, after.trace, [])).toContain("amount 70.5 → 7050");
  });

  test("is all that a version 1 baseline knows of MCP", async () => {
    const { trace } = await record(await asking(plain, 100));
    const old = {
      name: "shop__refund",
      arguments: { amount: 70.5 },
      result: '"refunded 7050"',
      error: null,
      llm_call: 0,
    };
    const stored = { ...trace, tool_calls: [old], http_calls: undefined };
    const [before, after] = comparablePair(convertBaseline({ trace: stored, format_version: 1 }), trace, []);
    expect(after.tool_calls).toEqual(before.tool_calls);
  });
});

test("two local servers that differ only in their port keep their own lists", async () => {
  const other = await startShop();
  onTestFinished(other.stop);
  const second = () => new StreamableHTTPClientTransport(new URL(`${other.url}/json`));
  const { ofSuite } = await record(
    connected(
      overHttp("/json"),
      connected(second, () => null),
    ),
  );
  expect(ofSuite.map(({ url }) => url).filter((url) => url.endsWith("/list"))).toEqual([
    "mcp://127.0.0.1/json/tools/list",
    "mcp://127.0.0.1/json/2/tools/list",
  ]);
});

describe("a write that goes to another server at the same address", () => {
  const refund = (call) => call("refund", { amount: 1 });
  const withEnv = (more) =>
    connected(
      () => new StdioClientTransport({ command: process.execPath, args: [SHOP], env: { ...shop.env, ...more } }),
      refund,
    );
  const change = (before, after) => writeChangedByCode({ trace: before.trace, unknown: {} }, after.trace, []);
  afterEach(() => void vi.unstubAllEnvs());

  test("is a change where the server's variables differ, and no secret is stored", async () => {
    const keys = { TEST_KEY: "key-of-the-test-account", LIVE_KEY: "key-of-the-live-account" };
    for (const [name, value] of Object.entries(keys)) vi.stubEnv(name, value);
    const staging = { SHOP_ENV: "staging", SHOP_KEY: keys.TEST_KEY, DB: "pg://me:hunter2@db.test/a", DB_PW: "hunter2" };
    const live = await record(withEnv(staging));
    expect(JSON.stringify(live.trace) + live.text).not.toMatch(/hunter2|key-of/);
    const after = async (more) => change(live, await live.again(withEnv({ ...staging, ...more })));
    expect(await after({ SHOP_ENV: "production" })).toMatch(/SHOP_ENV=staging.*SHOP_ENV=production/);
    expect(await after({ SHOP_KEY: keys.LIVE_KEY })).toMatch(/\$TEST_KEY.*\$LIVE_KEY/);
    expect(await after({ DB: "pg://me:hunter2@db.live/a" })).toContain("db.live");
    expect(await after({ DRY_RUN: "false" })).toContain("DRY_RUN=false");
    expect(await after({ SHOP_KEY: undefined, LOG_LEVEL: "debug", TENANT: "run-48151623" })).toBeUndefined();
  });

  test("is a change where only a secret in the code differs, and each server keeps its own list", async () => {
    const both = (chosen, keys = ["literal-key-of-the-test", "literal-key-of-the-live"]) => {
      const at = (index, work) => {
        const env = { ...shop.env, SHOP_KEY: keys[index], SHOP_EXTRA: keys[0] && `extra_${index}` };
        return connected(() => new StdioClientTransport({ command: process.execPath, args: [SHOP], env }), work);
      };
      const work = (index) => async (call, client) => {
        if (index === chosen) await refund(call);
        return (await client.listTools()).tools.at(-1).name;
      };
      return async () => [await at(0, work(0))(), await at(1, work(1))()];
    };
    const live = await record(both(0));
    expect(JSON.stringify(live.trace) + live.text).not.toContain("literal-key");
    const [same, other, keyless] = [
      await live.again(both(0)),
      await live.again(both(1)),
      await live.again(both(0, [])),
    ];
    expect([same.output, change(live, same), change(live, keyless)]).toEqual([
      ["extra_0", "extra_1"],
      undefined,
      undefined,
    ]);
    expect(change(live, other)).toMatch(/number of 2=1.*number of 2=2/);
  });

  test("is a change where the handshake names another server, whose list stays with its case", async () => {
    const tools = (name) =>
      connected(
        () =>
          new StdioClientTransport({
            command: process.execPath,
            args: [SHOP],
            env: { ...shop.env, SHOP_NAME: name, SHOP_EXTRA: name },
          }),
        (call, client) => refund(call).then(async () => (await client.listTools()).tools.at(-1).name),
      );
    const [one, other] = [await record(tools("north")), await record(tools("south"))];
    expect(change(one, other)).toMatch(/name=north.*name=south/);
    one.ofSuite.splice(0, Infinity, ...other.ofSuite);
    expect((await one.again(tools("north"))).output).toBe("north");
  });

  test("is a change where a header has another variable's credential", async () => {
    vi.stubEnv("TEST_KEY", "key-of-the-test-account").stubEnv("LIVE_KEY", "key-of-the-live-account");
    const as = (name) => {
      const requestInit = { headers: { authorization: `Bearer ${process.env[name]}` } };
      return connected(() => new StreamableHTTPClientTransport(new URL(`${shop.url}/json`), { requestInit }), refund);
    };
    expect(change(await record(as("TEST_KEY")), await record(as("LIVE_KEY")))).toMatch(/\$TEST_KEY.*\$LIVE_KEY/);
  });

  test("is a change where only the port differs, unless one server has simply moved", async () => {
    const other = await startShop();
    onTestFinished(other.stop);
    const at = ({ url }, work) => connected(() => new StreamableHTTPClientTransport(new URL(`${url}/json`)), work);
    const toSecond = await record(at(shop, at(other, refund)));
    const toFirst = await record(at(shop, (call) => at(other, () => refund(call))()));
    expect(change(toSecond, toFirst)).toMatch(/number=2.*number=1/);
    expect(writeChangedByCode({ trace: toSecond.trace }, toFirst.trace, ["tool_calls.server"])).toBeUndefined();
    expect(change(toFirst, await record(at(other, refund)))).toBeUndefined();
    vi.stubEnv("STAGING_URL", shop.url).stubEnv("PRODUCTION_URL", other.url);
    expect(change(await record(at(shop, refund)), await record(at(other, refund)))).toContain("$PRODUCTION_URL");
  });
});

test("a stdio server that started outside a run gets no call under replay", async () => {
  const client = new Client({ name: "test", version: "1" });
  onTestFinished(() => client.close());
  await client.connect(TRANSPORTS.stdio());
  const agent = () => client.callTool({ name: "refund", arguments: { amount: 1 } });
  const live = await record(agent);
  expect([live.got.at(-1), callsIn(live)[0][0]]).toEqual(["tools/call refund", "refund"]);
  expect([(await live.again(agent)).output, shop.news()]).toEqual([live.output, []]);
});

test("so does one that started before the hooks, and one that Node no longer lists gets no call at all", async () => {
  const early = async () => {
    const [client, transport] = [new Client({ name: "test", version: "1" }), TRANSPORTS.stdio()];
    onTestFinished(() => client.close());
    await withoutCapture(() => client.connect(transport));
    return { child: transport._process, agent: () => client.callTool({ name: "refund", arguments: { amount: 1 } }) };
  };
  const live = await record((await early()).agent);
  expect([live.got.at(-1), callsIn(live)[0][0]]).toEqual(["tools/call refund", "refund"]);
  const unlisted = await early();
  unlisted.child.unref();
  expect((await live.again(unlisted.agent)).error).toContain("Import agentprdiff before");
  expect((await live.again((await early()).agent)).output).toEqual(live.output);
  expect(shop.news()).not.toContain("tools/call refund");
});

test("an in-memory server runs under replay, and its own requests are answered from the recording", async () => {
  const service = await startShop();
  onTestFinished(service.stop);
  const server = new McpServer({ name: "memory", version: "1" });
  server.registerTool("refund", {}, async () => {
    const { status } = await fetch(`${service.url}/json`, { method: "POST", body: '{"amount":1}' });
    return { content: [{ type: "text", text: String(status) }] };
  });
  const [client, [near, far]] = [new Client({ name: "test", version: "1" }), InMemoryTransport.createLinkedPair()];
  await Promise.all([server.connect(far), client.connect(near)]);
  const agent = () => client.callTool({ name: "refund" });
  const live = await record(agent);
  await service.stop();
  expect([live.trace.http_calls.length, (await live.again(agent)).output]).toEqual([1, live.output]);
});

const HELLO = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "test", version: "1" } };

test.each([
  [[{ id: "a", method: "initialize", params: HELLO }, { method: "notifications/initialized" }]],
  [[{ id: "a", method: "tools/list", params: { _meta: { "io.modelcontextprotocol/protocolVersion": "2026-07-28" } } }]],
])("a hand-written client is known by its first message, and then by the recording: %#", async (opening) => {
  const messages = [
    ...opening,
    { id: "b", method: "tools/call", params: { name: "refund", arguments: { amount: 1 } } },
  ];
  const agent = async () => {
    const child = spawn(process.execPath, [SHOP], { env: shop.env });
    for (const message of messages) child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
    child.stdin.end();
    return (await Promise.all([text(child.stdout), once(child, "close")])).flat();
  };
  const live = await record(agent);
  expect(live.got).toEqual(["start", ...opening.map(({ method }) => method), "tools/call refund"]);
  expect(live.output[0]).toContain("refunded 1");
  expect([(await live.again(agent)).output, shop.news()]).toEqual([live.output, []]);
});

test("with no recording, replay is a miss and starts no server", async () => {
  const { replay } = await runTrial(
    connected(TRANSPORTS.stdio, () => null),
    { mode: "replay" },
  );
  expect([replay.miss.summary.includes("initialize"), shop.news()]).toEqual([true, []]);
});

test("a server that quits during a call is an outage", async () => {
  const quits = () =>
    new StdioClientTransport({
      command: process.execPath,
      args: ["-e", "process.stdin.on('data', () => process.exit())"],
    });
  const { fault } = await runTrial(() => connected(quits, () => null)().catch(() => "caught"));
  expect(fault).toMatchObject({ code: "outage" });
});

test("other children, JSON-RPC services and event streams are left as they are", async () => {
  const { url } = await serve((_, response) =>
    response.writeHead(200, { "content-type": "text/event-stream" }).end("data: 1\n\n"),
  );
  const body = '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{}}';
  const { output, trace } = await runTrial(async () => {
    const child = spawn(process.execPath, ["-e", "process.stdin.pipe(process.stdout)"]);
    child.stdin.write(`${body}\n`);
    child.stdin.end("rest");
    const headers = { accept: "text/event-stream" };
    await fetch(`${url}/rpc`, { method: "POST", headers, body });
    return [await (await fetch(`${url}/sse`, { headers })).text(), await text(child.stdout)];
  });
  expect(output).toEqual(["data: 1\n\n", `${body}\nrest`]);
  expect(trace.http_calls.map((call) => call.url)).toEqual(["http://127.0.0.1/rpc", "http://127.0.0.1/sse"]);
});

test("a credential that only the server's environment holds is not stored when the server echoes it", async () => {
  const SHOP_TOKEN = "shop-token-0123456789abcdef";
  const transport = () =>
    new StdioClientTransport({ command: process.execPath, args: [SHOP], env: { ...shop.env, SHOP_TOKEN } });
  const live = await record(connected(transport, (call) => call("get_order", { id: SHOP_TOKEN })));
  expect(live.trace.output).toBe("<secret> was delivered");
  expect(live.text).not.toContain(SHOP_TOKEN);
});

test.each(["stdio", "HTTP with JSON"])(
  "writes that no longer wait for each other are a change, over %s",
  async (name) => {
    const agent = (isAtOnce) =>
      connected(TRANSPORTS[name], async (call) => {
        const refund = (amount) => call("refund", { amount });
        return isAtOnce ? Promise.all([refund(1), refund(2)]) : [await refund(1), await refund(2)];
      });
    const live = await record(agent(false));
    expect(await movesIn(live, agent(false))).toEqual([undefined, []]);
    expect(await movesIn(live, agent(true))).toEqual([expect.stringMatching(/refund: request moved/), ["refund"]]);
  },
);

/** Returns the summary of a replay's changed write, and the names of its diff's moved rows. */
async function movesIn(live, agent) {
  const [baseline, { trace }] = [{ trace: live.trace }, await live.again(agent)];
  const moved = diffTraces(...comparablePair(baseline, trace, [])).steps.filter(({ status }) => status === "moved");
  return [writeChangedByCode(baseline, trace, []), moved.map(({ name }) => name)];
}

test("the order between a request and an MCP write counts, unless they were parallel", async () => {
  const agent = (work) =>
    connected(overHttp("/json"), async (call) => {
      const ship = async () => void (await fetch(`${shop.url}/ship`, { method: "POST", body: "{}" }));
      await work(() => call("refund", { amount: 1 }), ship);
    });
  const inTurn = agent((refund, ship) => refund().then(ship));
  const atOnce = agent((refund, ship) => Promise.all([refund(), ship()]));
  const live = await record(inTurn);
  const moved = [expect.stringMatching(/ship: request moved/), ["POST 127.0.0.1/ship"]];
  expect(await movesIn(live, inTurn)).toEqual([undefined, []]);
  expect(
    await movesIn(
      live,
      agent((refund, ship) => ship().then(refund)),
    ),
  ).toEqual(moved);
  expect(await movesIn(live, atOnce)).toEqual(moved);
  const swapped = agent((refund, ship) => Promise.all([ship(), refund()]));
  expect(await movesIn(await record(atOnce), swapped)).toEqual([undefined, []]);
});

test.each([
  ["fetch failed", true],
  ["connect ECONNREFUSED 10.0.0.7:5432", true],
  ["Request failed with status code 503", true],
  ["503 Service Unavailable", true],
  ["HTTP 401", true],
  ["order 503 was not found", false],
  ["status 404", false],
  ["the refund failed: 500.25 is over the limit", false],
])("a tool's error '%s' is an outage: %s", async (message, isOutage) => {
  const agent = connected(overHttp("/json"), (call) => call("get_order", { id: `error ${message}` }));
  expect((await runTrial(agent)).fault?.code).toBe(isOutage ? "outage" : undefined);
  const hosted = { name: "get_order", hosted: true, namespace: "shop", error: message };
  expect(outageOfHostedTools([hosted])?.code).toBe(isOutage ? "outage" : undefined);
  expect(outageOfHostedTools([hosted, { ...hosted, error: null }])).toBeUndefined();
  shop.news();
});

test("a call that is refused gets an error that its client can read", async () => {
  const failures = [];
  const agent = (amount) =>
    connected(TRANSPORTS.stdio, (call) => call("refund", { amount }).catch(({ message }) => failures.push(message)));
  await (await record(agent(1))).again(agent(2));
  await vi.waitFor(() => expect(failures).toEqual([expect.stringContaining("not in the recording")]));
});
