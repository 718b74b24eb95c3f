import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { ReplayedLogins } from "../../../src/capture/requests/logins.js";
import { editValues } from "../../../src/capture/requests/response-text.js";
import { matchesRequest } from "../../../src/core/network.js";
import { replayTrial, runTrial } from "../trials.js";

/** Sends a request down the trial's channel to a stand-in for the network, which notes what reached it. */
function world(respond = () => Response.json({ ok: true })) {
  const sent = [];
  const upstream = async (request) => {
    sent.push(`${request.method} ${request.url}`);
    return respond(request, sent.length);
  };
  const send = ({ channel }, method, url, body = "", headers = {}) => {
    const text = typeof body === "string" || body instanceof Uint8Array ? body : JSON.stringify(body);
    return channel.send(
      { method, url: new URL(url, "https://api.test").href, headers: new Headers(headers), body: text },
      upstream,
    );
  };
  return { sent, send };
}

const vector = (seed) => Array.from({ length: 96 }, (_, at) => Math.sin(seed + at) / 10);

test("a replayed response has the recorded status, headers and bytes", async () => {
  const bodies = ['{ "id":7300118842650000011,\n "a":"\\u00e9\\/" }', Buffer.from([0, 255, 200, 1])];
  const { send, sent } = world(
    ({ url }) => new Response(bodies[url.at(-1)], { status: 201, headers: { "x-total": "9" } }),
  );
  const agent = async (_, trial) => {
    const responses = [await send(trial, "GET", "/0"), await send(trial, "GET", "/1")];
    return Promise.all(
      responses.map(async (one) => [one.status, one.headers.get("x-total"), [...(await one.bytes())]]),
    );
  };
  const live = await runTrial(agent);
  expect((await replayTrial(agent, live)).output).toEqual(bodies.map((body) => [201, "9", [...Buffer.from(body)]]));
  expect(sent).toHaveLength(2);
});

test("a stream comes back in its recorded chunks", async () => {
  const chunks = ["data: secret c", "ode\n\ndata: é", "\n\n"];
  const stream = () => ReadableStream.from(chunks.map((chunk) => Buffer.from(chunk)));
  const { send } = world(() => new Response(stream(), { headers: { "content-type": "text/event-stream" } }));
  const agent = async (_, trial) => {
    const read = [];
    for await (const chunk of (await send(trial, "GET", "/events")).body) read.push(Buffer.from(chunk).toString());
    return read;
  };
  expect((await replayTrial(agent, await runTrial(agent))).output).toEqual(chunks);
});

test("credentials are stored nowhere, and fields that only look like them are still compared", async () => {
  const secrets = [
    "header-0123456789abcdef",
    "query-secret",
    "hunter22",
    "issued-0123456789abcdef",
    "crumb",
    "abcdef0123456789abcd",
  ];
  const answer = {
    access_token: secrets[3],
    echo: secrets[0],
    link: `https://files.test/a?X-Amz-Signature=${secrets[5]}`,
  };
  const { send } = world(() => Response.json(answer, { headers: { "set-cookie": `sid=${secrets[4]}; Path=/` } }));
  const agent = async (_, trial) => {
    const body = { user: { password: secrets[2] }, token: "tok_visa", key: "user:1" };
    const path = `/users?api_key=${secrets[1]}&keyword=shoes&author=ann&code=SAVE10`;
    return (await send(trial, "POST", path, body, { "x-api-key": secrets[0] })).json();
  };
  const live = await runTrial(agent);
  for (const secret of secrets) expect(live.text + JSON.stringify(live.trace)).not.toContain(secret);
  expect(live.trace.http_calls).toMatchObject([
    {
      url: "https://api.test/users?api_key=<secret>&keyword=shoes&author=ann&code=SAVE10",
      body: { token: "tok_visa", key: "user:1" },
    },
  ]);
  expect((await replayTrial(agent, live)).trace.output).toEqual(live.trace.output);
});

test("masks reach addresses, compressed bodies and what a response holds beyond the tool's result", async () => {
  const masks = [{ field: "output", pattern: /\w+@\w+\.org/ }, { field: "http_calls.response.ssn" }];
  const { send } = world(() => new Response('{"others":["bob\\u0040mail.org"],"ssn":123456789,"n":1.50}'));
  const agent = async (_, trial) => {
    await send(trial, "POST", "/mail?to=ann%40mail.org", gzipSync('{"cc":"cy@mail.org"}'), {
      "content-encoding": "gzip",
    });
    return "sent";
  };
  const live = await runTrial(agent, { masks });
  expect(live.trace.http_calls).toMatchObject([{ url: "https://api.test/mail?to=<masked>", body: { cc: "<masked>" } }]);
  expect(live.recording.http_calls[0].text).toBe('{"others":["<masked>"],"ssn":"<masked>","n":1.50}');
  expect(live.text).not.toContain("mail.org");
  expect((await replayTrial(agent, live, { masks })).replay.miss).toBeUndefined();
});

test("a field mask covers all under its name in XML, which still replays", async () => {
  const masks = [{ field: "http_calls.body.card" }, { field: "http_calls.response.ssn" }];
  const xml = `<r><ssn of="LEAK"><part>LEAK1</part>LEAK2</ssn><p ssn="O'LEAK"/><n>1</n></r>`;
  const { send } = world((_, count) => (count === 1 ? new Response(xml) : Response.json({ xml })));
  const agent = async (_, trial) => {
    await (await send(trial, "POST", "/pay", "<pay><card><no>LEAK3</no></card></pay>")).text();
    await (await send(trial, "GET", "/wrapped")).text();
  };
  const live = await runTrial(agent, { masks });
  expect(live.text + JSON.stringify(live.trace)).not.toContain("LEAK");
  expect(live.recording.http_calls[0].text).toBe(
    '<r><ssn of="<masked>"><part><masked></part><masked></ssn><p ssn="<masked>"/><n>1</n></r>',
  );
  expect((await replayTrial(agent, live, { masks })).replay.miss).toBeUndefined();
});

test("credentials are found in XML, nested JSON, longer names, links and a response's headers", async () => {
  const long = "0123456789abcdef";
  const responses = [
    new Response(`<r auth_token="LEAK"><secret>LEAK</secret><a:Password><![CDATA[LEAK]]></a:Password></r>`),
    new Response(Buffer.from("<r><name>é</name><pwd>LEAK</pwd></r>", "latin1"), {
      headers: { "content-type": "text/xml" },
    }),
    Response.json(
      { SecretAccessKey: "LEAK", password: "77665544", has_password: 0, db: "postgres://app:LEAK@db/x" },
      { headers: { "x-auth-token": `LEAK${long}`, location: "/done#access_token=LEAK" } },
    ),
  ];
  const { send } = world((_, count) => responses[count - 1]);
  const form = `${new URLSearchParams({ payload: '{"password":"LEAK"}', shop_api_key: "LEAK" })}`;
  const agent = async (_, trial) => {
    const xml = await (
      await send(trial, "POST", "/soap", "<a><wsse:Password Type='x'>LEAK</wsse:Password></a>")
    ).text();
    await (await send(trial, "POST", "/form", form, { "content-type": "application/x-www-form-urlencoded" })).text();
    const last = await send(trial, "POST", `/cart;jsessionid=LEAK-${long}`, { password: 77665544 });
    return [last.headers.get("x-auth-token"), (await last.json()).has_password, xml.includes("<secret>")];
  };
  const live = await runTrial(agent);
  expect(live.text + JSON.stringify(live.trace) + atob(live.recording.http_calls[1].base64)).not.toMatch(
    /LEAK|77665544/,
  );
  expect((await replayTrial(agent, live)).trace.output).toEqual(["<secret>", 0, true]);
});

test("an example of a password that the trace holds anyway is replayed as it was", async () => {
  const { send } = world(() => Response.json({ page: "Use postgres://user:pass@host, or /v1?api_key=KEY" }));
  const agent = async (_, trial) => (await send(trial, "GET", "/manual")).json();
  const live = await runTrial(agent);
  expect((await replayTrial(agent, live)).output).toEqual(live.output);
});

test("a token from another case's login is removed from a path", async () => {
  const token = "issued-0123456789abcdef";
  const { send } = world(() => Response.json({ token }));
  const requests = { shared: { logins: new ReplayedLogins() } };
  await runTrial(async (_, trial) => (await send(trial, "POST", "/login")).text(), { requests });
  const { trace } = await runTrial((_, trial) => send(trial, "GET", `/s/${token}`).then(() => ""), { requests });
  expect(trace.http_calls[0].url).toBe("https://api.test/s/<secret>");
});

test.each([
  [{ field: "output", pattern: /\w+@mail\.org/ }, '{"next":"/p?after=ann%40mail.org"}', '{"next":"/p?after=<masked>"}'],
  [{ field: "tool_calls.result.home" }, '[{"home":{"at":["Elm"]}},"x"]', '[{"home":{"at":["<masked>"]}},"x"]'],
  [{ field: "http_calls.response.ssn" }, "<r><ssn>123</ssn><n>1</n></r>", "<r><ssn><masked></ssn><n>1</n></r>"],
  [{ field: "http_calls.response" }, "Ann is ill.", "<masked>"],
])("the mask %j reaches into %s", async (mask, body, stored) => {
  const { send } = world(() => new Response(body));
  const agent = async (_, trial) => void (await (await send(trial, "GET", "/")).text());
  expect((await runTrial(agent, { masks: [mask] })).recording.http_calls[0].text).toBe(stored);
});

test("the message of an outage is masked", async () => {
  const { send } = world(() => new Response("", { status: 503 }));
  const masks = [{ field: "output", pattern: /\w+@mail\.org/ }];
  const { fault } = await runTrial((_, trial) => send(trial, "GET", "/users/ann@mail.org").then(() => ""), { masks });
  expect(fault.message).toContain("GET https://api.test/users/<masked> failed");
});

test.each([
  ["/visitors/sign-in", { name: "Ann" }, {}, false],
  ["/visitors/7/sign-in", "", {}, false],
  ["/tenants/7/login", { user: "ann", password: "x" }, {}, true],
  ["/grants", { grant_type: "research" }, {}, false],
  ["/connect", { grant_type: "client_credentials" }, {}, true],
  ["/surveys/7/responses", { model: "Civic" }, {}, false],
  ["/embeddings", { id: 7, values: [1] }, {}, false],
  ["/v1/embeddings", { model: "small", input: "Hi" }, {}, true],
  ["/v1/moderations", { post: 7, action: "ban" }, {}, false],
  ["/graphql", { query: "query { mutation { id } }" }, { reads: ["/graphql"] }, true],
  ["/graphql", [{ query: "# Pay.\nmutation Pay($id: ID) { pay }" }], { reads: ["/graphql"] }, false],
  ["http://search:9200/orders/_doc", {}, { reads: ["search"] }, false],
  ["https://search.test/orders/_doc", {}, { reads: ["search*"] }, false],
  ["http://localhost/refunds", {}, { network: { passThrough: ["localhost:6333"] } }, false],
  ["http://shop.localhost/refunds", {}, { network: { passThrough: ["db.localhost"] } }, false],
])("under replay-or-live a new POST to %s with %j and %j is sent: %s", async (url, body, requests, isSent) => {
  const { send, sent } = world();
  const { replay } = await runTrial((_, trial) => send(trial, "POST", url, body), { mode: "replay-or-live", requests });
  expect([sent.length, replay.miss?.held]).toEqual(isSent ? [1, undefined] : [0, true]);
});

test("vectors stay out of the trace, and still tell searches apart", async () => {
  const { send } = world(({ body }) => Response.json(JSON.parse(body).vector[0]));
  const search = (seeds) => (_, trial) =>
    Promise.all(seeds.map(async (seed) => (await send(trial, "POST", "/query", { vector: vector(seed) })).json()));
  const live = await runTrial(search([1, 2]));
  expect(live.trace.http_calls[0].body).toEqual({ vector: { type: "vector", dimensions: 96 } });
  expect((await replayTrial(search([2, 1]), live)).output).toEqual(live.output.toReversed());
  expect((await replayTrial(search([3]), live)).replay.miss.summary).toContain("its vectors differ");
  const prices = Array.from({ length: 96 }, (_, at) => at + 0.5);
  expect(
    (await runTrial((_, trial) => send(trial, "POST", "/prices", prices).then(() => ""))).trace.http_calls[0].body,
  ).toEqual(prices);
});

test("retries and polls count once, a write that is sent twice counts twice, and a third is a miss", async () => {
  const { send, sent } = world((_, count) => Response.json(count, { status: count === 1 ? 503 : 200 }));
  const agent = (writes) => async (_, trial) => {
    while ((await send(trial, "POST", "/jobs")).status === 503);
    while ((await (await send(trial, "GET", "/jobs/1")).json()) < 5);
    for (let count = 0; count < writes; count++) await send(trial, "POST", "/refunds");
  };
  const live = await runTrial(agent(2));
  expect([live.fault, live.trace.http_calls.map(({ url, status }) => `${url.slice(16)} ${status}`)]).toEqual([
    undefined,
    ["/jobs 200", "/jobs/1 200", "/refunds 200", "/refunds 200"],
  ]);
  expect((await replayTrial(agent(3), live)).replay.miss.summary).toContain("made more often");
  expect(sent).toHaveLength(7);
});

test("forms and uploads are read, so that a random boundary is no difference", async () => {
  const { send } = world();
  const agent = async (_, trial) => {
    const form = new FormData();
    form.append("title", "Report");
    form.append("file", new Blob(["abc"]), "a.txt");
    for (const body of [form, new URLSearchParams("amount=70.5&tag=a&tag=b")]) {
      const made = new Response(body);
      await send(trial, "POST", "/upload", await made.bytes(), made.headers);
    }
  };
  const live = await runTrial(agent);
  expect(live.trace.http_calls.map(({ body }) => body)).toMatchObject([
    { title: "Report", file: { name: "a.txt", bytes: 3 } },
    { amount: "70.5", tag: ["a", "b"] },
  ]);
  expect((await replayTrial(agent, live)).replay.miss).toBeUndefined();
});

test("a service that is down is a fault even if the agent catches it, unless the case allows that", async () => {
  const { send } = world(() => Promise.reject(new TypeError("fetch failed", { cause: new Error("ECONNREFUSED") })));
  const agent = (_, trial) =>
    send(trial, "GET", "/orders").catch((error) => `${error.message}: ${error.cause.message}`);
  expect((await runTrial(agent)).fault.message).toContain("api.test was down");
  const allowed = await runTrial(agent, { requests: { allowsOutage: true } });
  const replayed = await replayTrial(agent, allowed);
  expect([allowed.fault, replayed.fault, replayed.output]).toEqual([
    undefined,
    undefined,
    "fetch failed: ECONNREFUSED",
  ]);
});

test.each([
  ["tcp://127.0.0.1:5432", {}, true],
  ["unix:///run/db.sock", {}, true],
  ["tls://db.test:5432", { network: { passThrough: ["db.test:5432"] } }, true],
  ["tls://db.test:5432", { network: { passThrough: ["db.test:6379"] } }, false],
  ["ws://127.0.0.1:9/realtime", {}, false],
])("under replay a connection to %s with %j stays real: %s", async (url, requests, isReal) => {
  for (const mode of ["replay", "replay-or-live"]) {
    const errors = [];
    const { replay } = await runTrial((_, { channel }) => errors.push(channel.connect({ url })), { mode, requests });
    expect([errors[0] === undefined, replay.miss?.held]).toEqual([isReal, (!isReal && mode !== "replay") || undefined]);
  }
});

test("under replay the Claude Agent SDK hears that it has no remote settings, so that it doesn't wait for them", async () => {
  const url = "https://api.anthropic.com/api/claude_code/policy_limits";
  const request = { method: "GET", url, headers: new Headers(), body: "" };
  const agent = async (_, { channel }) => (await channel.send(request, async () => new Response("sent"))).status;
  expect((await runTrial(agent, { mode: "replay" })).output).toBe(404);
});

describe("properties", () => {
  const seeded = { seed: 14, numRuns: 200 };

  test("editing nothing keeps every byte of a response", () => {
    const text = fc.oneof(
      fc.json(),
      fc.string({ unit: "binary" }),
      fc.string({ unit: fc.constantFrom("<a>", "</a>", "<a", ' b="', '"', ">", "<![CDATA[", "]]>", "$1") }),
      fc.json().map((json) => `data: ${json}\r\n\r\n`),
    );
    fc.assert(
      fc.property(text, (given) => editValues(given, (value) => value) === given),
      seeded,
    );
  });

  test("an edit reaches a value wherever JSON holds it, and the text stays JSON", () => {
    const property = fc.property(fc.jsonValue(), (around) => {
      const edited = editValues(JSON.stringify([around, { a: 'né"edle' }]), (value) => value.replace('né"edle', "x"));
      expect(JSON.parse(edited)).toEqual(JSON.parse(JSON.stringify([around, { a: "x" }])));
    });
    fc.assert(property, seeded);
  });

  test("an address is a pattern for itself, and for no longer path", () => {
    const property = fc.property(fc.domain(), fc.stringMatching(/^[a-z.+()]{1,9}$/), (host, path) => {
      const url = `https://${host}/${path}`;
      expect([url, `${url}x`].map((one) => matchesRequest(`POST ${url}`, { method: "POST", url: one }))).toEqual([
        true,
        false,
      ]);
    });
    fc.assert(property, seeded);
  });
});

test.each([
  ["api.test", true],
  ["*.test", true],
  ["post /refunds/*", true],
  ["https://api.test:443/refunds/7", true],
  ["/refunds/7?dry=*", true],
  [/^POST .*refunds/, true],
  ["GET api.test", false],
  ["api.test/refunds", false],
  ["api.test:8443", false],
  ["pi.test", false],
])("the pattern %s fits POST https://api.test/refunds/7?dry=1: %s", (pattern, fits) => {
  expect(matchesRequest(pattern, { method: "POST", url: "https://api.test/refunds/7?dry=1" })).toBe(fits);
});

test.each([
  ["a read", ["/refunds"], ["/query"], "no such request"],
  ["a write that is sent as well", ["/query", "/refunds"], [], "no such request"],
  ["a write that is no longer sent", ["/refunds"], [], "POST api.test/query"],
])(
  "a new write is shown in place of a recorded request only if it may have replaced it: %s",
  async (_, paths, reads, found) => {
    const { send } = world();
    const posting = (some) => async (_, trial) => {
      for (const path of some) await send(trial, "POST", path, {});
    };
    const live = await runTrial(posting(["/query"]), { requests: { reads } });
    const { replay } = await replayTrial(posting(paths), live, { requests: { reads } });
    expect(replay.miss.summary).toBe(`POST api.test/refunds: the recording has ${found}`);
  },
);
