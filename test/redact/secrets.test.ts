import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { maskingOf, maskTrace } from "../../src/redact/masks.js";
import { credentialsIn, credentialsInFile } from "../../src/redact/secrets.js";
import { rounds } from "../support/damage.js";
import { aTrace, LOOKUP } from "../support/runs.js";
import { describeShared } from "../support/shared.js";
import { leaksIn, plant } from "./planted.js";

const letters = (alphabet, length) =>
  fc.string({ unit: fc.constantFrom(...alphabet), minLength: length, maxLength: length });
const vendorKey = fc
  .tuple(fc.constantFrom("sk-", "sk-ant-", "sk_live_", "ghp_", "github_pat_", "xoxb-", "hf_"), letters("QZ7", 36))
  .map((parts) => parts.join(""));
const password = letters('QZ7"\\/+$&*( é\n', 20).map((middle) => `Q${middle}Z`);
const edge = fc.constantFrom("", " ", "\n", "\t", "=", '"', "Bearer ", "?key=", ": ", "(", "'", "é ");

/** The text as a prompt, a key of the arguments, JSON text in a result, the output and an error. */
function traceHolding(text) {
  const tools = [LOOKUP.with(1, { [text]: [text] }).with(2, JSON.stringify({ said: text }))];
  return aTrace({ input: text, system: text, tools, output: text, error: `Error: ${text}`, metadata: { text } });
}

test("a vendor's key, or a credential of the environment, goes from wherever a trace holds it", () => {
  const secret = fc.oneof(
    vendorKey.map((value) => ({ value, environment: {} })),
    password.map((value) => ({ value, environment: { DB_PASSWORD: ` ${value}\n` } })),
  );
  const property = fc.property(secret, edge, edge, ({ value, environment }, before, after) => {
    const credentials = credentialsIn(environment);
    const raw = traceHolding(`${before}${value}${after && ` ${after}`}`);
    const masking = maskTrace(raw, [], credentials);
    expect(masking.trace).toEqual(traceHolding(`${before}<secret>${after && ` ${after}`}`));
    expect(masking.scrubbed()).toBe(true);
  });
  fc.assert(property, rounds(200));
});

const KEY = `sk-${"QZ7".repeat(8)}`;
const said = (content) => ({ role: "user", content });
const PLACES = {
  input: (trace) => (trace.input = [{ deep: [KEY] }]),
  "a key of the metadata": (trace) => (trace.metadata = { [KEY]: true }),
  "the first prompt": (trace) => (trace.llm_calls[0].input_messages = [said(KEY)]),
  "the end of a later prompt": ({ llm_calls: [first, second] }) =>
    (second.input_messages = [...first.input_messages, said(KEY)]),
  "the start of a later prompt": ({ llm_calls: [first, second] }) =>
    (second.input_messages = [said(KEY), ...first.input_messages]),
  "a reply": (trace) => (trace.llm_calls[1].output_text = KEY),
  "a tool's definition": (trace) => (trace.llm_calls[1].tools = [{ name: "t", description: KEY }]),
  "a result that looks like a call": (trace) => (trace.tool_calls[0].result = { input_messages: [said(KEY)] }),
  "a turn": (trace) => (trace.turns = [{ input: "", output: KEY, llm_calls: 0, tool_calls: 0 }]),
  "a patch": (trace) => (trace.coding = { changes: [{ path: "a", status: "added", patch: `+${KEY}` }] }),
};

test.each(Object.keys(PLACES))("a key that stands only in %s is found", (place) => {
  const raw = structuredClone(aTrace({ tools: [LOOKUP] }));
  PLACES[place](raw);
  const clean = JSON.stringify(raw).replace(KEY, "<secret>");
  expect(clean).toContain("<secret>");
  expect(JSON.stringify(maskTrace(raw, [], []).trace)).toBe(clean);
});

test("a credential of digits is found where it stands only as a number", () => {
  const { trace } = maskTrace(aTrace({ metadata: { pin: 4111111111111111 } }), [], ["4111111111111111"]);
  expect(trace.metadata).toEqual({ pin: "<secret>" });
});

test("a trace with no credential is left as it is, however random its text", () => {
  const property = fc.property(fc.oneof(fc.uuid(), fc.base64String({ minLength: 40 }), fc.string()), (text) => {
    const raw = traceHolding(text);
    expect(maskTrace(raw, [], ["correct horse battery"]).trace).toBe(raw);
  });
  fc.assert(property, rounds(100));
});

test("each form of secret goes on its own, as text and as JSON in a string, and masking again changes nothing", () => {
  const property = fc.property(fc.noShrink(fc.nat()), (seed) => {
    for (const planted of plant(seed)) {
      const credentials = credentialsIn(planted.env);
      const { trace } = maskTrace(traceHolding(planted.show(planted.env)), [], credentials);
      expect(leaksIn({ trace: JSON.stringify(trace) }, [planted])).toEqual([]);
      expect(() => JSON.parse(trace.tool_calls[0].result)).not.toThrow();
      expect(maskTrace(trace, [], credentials).trace).toBe(trace);
    }
  });
  fc.assert(property, rounds(5));
});

test("a secret is found wherever a list of chunks cuts it", () => {
  const secret = fc.oneof(
    vendorKey.map((value) => ({ value, known: [], longest: 12 })),
    password.map((value) => ({ value, known: [value], longest: 30 })),
  );
  const property = fc.property(secret, fc.nat(), ({ value, known, longest }, seed) => {
    const chunks = `see ${value} here`.match(new RegExp(`.{1,${1 + (seed % longest)}}`, "gs"));
    const events = chunks.map((content, at) => ({ at, choices: [{ delta: { content } }] }));
    const { json, text } = maskingOf(known);
    const joined = (some) => some.map(({ choices }) => choices[0].delta.content).join("");
    expect(json(chunks).join("")).toBe("see <secret> here");
    expect(joined(maskingOf(known).json(events))).toBe("see <secret> here");
    expect(joined(JSON.parse(text(JSON.stringify(events))))).toBe("see <secret> here");
  });
  fc.assert(property, rounds(60));
});

test.each([
  ["DB_PASSWORD=postgres and postgres", "DB_PASSWORD=<secret> and postgres"],
  ["postgres://postgres:postgres@db/shop", "postgres://postgres:<secret>@db/shop"],
  ["db:\n  password: sunflower\n  user: sunflower", "db:\n  password: <secret>\n  user: sunflower"],
  ["My password is Hunter2x. Is Hunter2x safe?", "My password is <secret>. Is <secret> safe?"],
  ["curl -u ann:s3cr3t-pw --api-key k1234567 x", "curl -u ann:<secret> --api-key <secret> x"],
  ['{"password": 123456, "id": 7}', '{"password": "<secret>", "id": 7}'],
  ["{'client_secret': 'a1b2c3d4e5'}", "{'client_secret': '<secret>'}"],
  ["/a?access_token=a1b2c3d4e5&page=2", "/a?access_token=<secret>&page=2"],
  ["Cookie: lang=en-US; sid=a1b2c3 for en-US", "Cookie: lang=<secret>; sid=<secret> for en-US"],
  [`-----BEGIN PRIVATE KEY-----\n${"MIIE".repeat(16)}\n[cut]`, "<secret>\n[cut]"],
  ["got 'correct horse ba…' and '…rse battery'", "got '<secret>…' and '…<secret>'"],
  [
    { name: "DB_PASS", value: "pw" },
    { name: "DB_PASS", value: "<secret>" },
  ],
  [
    ["Accept", "*/*", "X-Api-Key", "k1234567"],
    ["Accept", "*/*", "X-Api-Key", "<secret>"],
  ],
  [{ "set-cookie": ["a=b; Path=/"] }, { "set-cookie": ["a=<secret>; Path=/"] }],
  [
    [KEY, "hello", KEY],
    ["<secret>", "hello", "<secret>"],
  ],
])("%j is stored as %j", (given, stored) => {
  expect(maskingOf(["correct horse battery"]).json(given)).toEqual(stored);
});

test("a mask that matches a part of a secret leaves none of the rest", () => {
  const { trace } = maskTrace(
    aTrace({ output: "1234 abcd5678efgh" }),
    [{ field: "output", pattern: /\d{4}/ }],
    ["abcd5678efgh"],
  );
  expect(trace.output).toBe("<masked> <secret>");
});

const OPAQUE = "CiAKGjBpNDd2Nmp2Zml2cXRwYjBp";
test.each([
  { next_page_token: OPAQUE, nextToken: OPAQUE, pageToken: OPAQUE, cursor: OPAQUE, ContinuationToken: OPAQUE },
  { idempotency_key: OPAQUE, "Idempotency-Key": OPAQUE, ClientToken: OPAQUE, key: OPAQUE, session_id: OPAQUE },
  { max_tokens: 4096, token: "USDC", authorization: "approved", secret: "banana", boarding_pass: "BP1234567" },
  { password: { type: "string" }, required: ["password", "email_address"], has_password: "yes", pwd: "/home/ann/app" },
  { errors: { password: ["is too short"] }, cookie: "chocolate chip", api_key: "YOUR_API_KEY" },
  "https://api.example.com:8443/v1?email=a@b.co&page_token=CiAKGjBpNDd2Nmp2Zml2 ssh://git@github.com/a/b",
  'const password = form.password;\nlogin(user, password=password, token=get_token())\npassword: string;\ninput("Password: ")',
  "API_KEY=$API_KEY\nconst STORAGE_KEY = 'user_preferences_v2';\napiKey: process.env.OPENAI_API_KEY,",
  'cookies = jar.read(request)\ndef open(pwd=None):\n{ accessToken: fromConfig2, secret: [...rest] }\nold ? "password" : "name"',
  "Basic Economy. Your password is incorrect. Password: required. The bearer instrument is a token of thanks.",
  'if (key.startsWith("-----BEGIN PRIVATE KEY-----")) return "-----END PRIVATE KEY-----";',
])("%j stays readable", (ordinary) => {
  for (const value of [ordinary, JSON.stringify(ordinary)]) expect(maskingOf([]).json(value)).toBe(value);
});

test("ordinary settings are no credentials, in the environment or in .env", () => {
  const settings = {
    ...{ MODEL: "gpt-4o", MODEL_KEY: "gpt-4o-mini", FALLBACK: "claude-haiku-4-5-20251001", MAX_TOKENS: "100000000" },
    ...{ BASE_URL: `https://gateway.example.com/v1/${OPAQUE}/openai`, DATABASE_URL: "postgres://localhost:5432/shop" },
    ...{
      TOKEN_TTL: "86400000",
      IDEMPOTENCY_KEY: OPAQUE,
      ASSISTANT_ID: `asst_${OPAQUE}`,
      PWD: "/home/ann/projects/app",
    },
    ...{ KEY_VAULT: "https://shop.vault.azure.net", SSH_AUTH_SOCK: "/tmp/ssh-a1B2c3D4e5F6/agent.1" },
  };
  expect(credentialsInFile(settings)).toEqual([]);
});

// A quadratic search of these texts would take minutes.
test("text that repeats the start of each pattern is scrubbed in linear time", () => {
  const starts = [
    "eyJ-",
    "token=",
    "key>",
    "cookie: a=b; ",
    'password:"',
    "://a:",
    "\\",
    '","',
    "-----BEGIN PRIVATE KEY-----",
    "a",
    "QUJDREVGR0hJSktM",
    "\n",
    "secret ",
  ];
  for (const start of starts)
    maskingOf(["ABCDEFGHIJKL", "aaaaaaaaaaaaaaaab"]).text(start.repeat(2 ** 18 / start.length));
}, 60_000);

describeShared("real conversations", "trajectories/airline", (dir) => {
  test("none of the 52 gains a <secret>", () => {
    const conversations = readdirSync(dir).map((file) => JSON.parse(readFileSync(join(dir, file), "utf8")));
    expect(conversations).toHaveLength(52);
    const credentials = credentialsIn({ DB_PASSWORD: "reservation", API_KEY: "test", SHOP_KEY: "a7Kq92LmXw40PzTy" });
    for (const messages of conversations) expect(maskingOf(credentials).json(messages)).toBe(messages);
  });
});

test("whatever stands beside a secret's name, JSON text stays valid, and masking again changes nothing", () => {
  const names = ["password", "DB_PASS", "api_key", "Cookie", "token", "Bearer ", "://u:", "<secret>", "--password "];
  const marks = ["=", ": ", '"', "'", "\\", "\n", ";", "&", ",", " ", "@", ">", "[", "]", "…", '":"', " is "];
  const values = ["a1b2c3d4", "word", KEY, "correct horse battery", "4821", "Zm9vOmJhcg=="];
  const text = fc
    .array(fc.constantFrom(...names, ...marks, ...marks, ...values), { maxLength: 12, size: "max" })
    .map((parts) => parts.join(""));
  const property = fc.property(text, text, (first, second) => {
    const output = JSON.stringify({ first, list: [second, first], [second]: 1 });
    const { trace } = maskTrace(aTrace({ input: first + second, output }), [], ["correct horse battery"]);
    expect(() => JSON.parse(trace.output), trace.output).not.toThrow();
    expect(maskTrace(trace, [], ["correct horse battery"]).trace).toBe(trace);
  });
  fc.assert(property, rounds(300));
});

test("a key that stands as a tool's or a model's name goes, and a name that holds a weak password stays", () => {
  const key = "Zx81Lm2Qw7Rt5Yu9Io3Pa6Sd";
  const raw = aTrace({ tools: [LOOKUP.with(0, key), LOOKUP.with(0, "query_postgres-dev1")] });
  raw.llm_calls[0].model = key;
  const { trace } = maskTrace(raw, [], [key, "postgres-dev1"]);
  expect(JSON.stringify(trace)).not.toContain(key);
  expect(trace.tool_calls.map(({ name }) => name)).toEqual(["<secret>", "query_postgres-dev1"]);
});
