// Every wire format must take its parts back. The requests are those of each provider's own SDK.
import fc from "fast-check";
import { afterEach, describe, expect, test, vi } from "vitest";
import { PROVIDERS } from "../../../src/capture/providers/formats.js";
import { modelCallOf, readModelRequest } from "../../../src/capture/request.js";
import { EditParts } from "../../../src/compare/parts/edit-parts.js";
import { buildTrace, llmCall } from "../../../src/core/trace.js";
import { putBackStep } from "../../../src/features/blame/wire/put-back.js";
import { rounds } from "../../support/damage.js";
import { startScriptedModel } from "../../support/scripted-model.js";
import { SYSTEM, TOOL } from "../../support/sdk-agents/orders.mjs";
import { answerAboutOrders } from "../../support/sdk-agents/script.js";

const realFetch = fetch;
afterEach(() => {
  vi.unstubAllGlobals();
  vi.unstubAllEnvs();
});

const read = (request, model?) => readModelRequest(request, modelCallOf(request), model);
const traceOf = (request, more = {}) =>
  buildTrace({ suite_name: "s", case_name: "c", llm_calls: [llmCall(read(request).parsed)], ...more });

/** Returns the parts between two requests, and a function that sends a request with some of them put back. */
function between(before, after, { old = {}, now = {}, replacements = [] } = {}) {
  const baseline = traceOf(before, old);
  const edit = new EditParts(baseline, replacements);
  edit.learn(traceOf(after, now));
  const parts = [...edit.parts.values()];
  const putBack = async (some = parts, live = after, upstream = async () => new Response("{}")) => {
    let request = live;
    const ids = new Set(some.map(({ id }) => id));
    const step = putBackStep({ edit, ids, volatile: baseline.volatile ?? [], onSigned: () => new Error("signed") });
    const response = await step(live, (sent) => upstream((request = sent)));
    return { request, response, parsed: read(request).parsed, body: JSON.parse(request.body) };
  };
  return { parts, putBack };
}

/** Drops whatever `isGone` picks, and then the objects and lists that this has emptied. */
function pruned(value, isGone, key = "") {
  if (isGone(value, key)) return undefined;
  if (typeof value !== "object" || value === null || Object.keys(value).length === 0) return value;
  const entries = Object.entries(value).map(([name, item]) => [name, pruned(item, isGone, name)]);
  const kept = entries.filter(([, item]) => item !== undefined);
  if (kept.length < entries.length && kept.every(([name]) => ["role", "type"].includes(name))) return undefined;
  return Array.isArray(value) ? kept.map(([, item]) => item) : Object.fromEntries(kept);
}

describe.each(PROVIDERS)("$name", (provider) => {
  const isChat = provider.name !== "openai-completions";

  test("each part of an edit goes back alone, and all of them give the old request", async () => {
    const model = await startScriptedModel(answerAboutOrders);
    for (const [name, value] of Object.entries(model.env)) vi.stubEnv(name, value);
    const requests = [];
    const send = ({ url, headers, body }) => realFetch(url, { method: "POST", headers, body });
    vi.stubGlobal("fetch", async (...args) => {
      const request = new Request(...args);
      requests.push({ url: request.url, method: "POST", headers: request.headers, body: await request.text() });
      return send(requests.at(-1));
    });
    const { agent } = await import(`../../support/sdk-agents/${provider.name}.mjs`);
    await agent({ streamed: true })("Where is A-1?");
    const [old] = requests;
    const withText = (edit) => ({ ...old, body: edit(old.body) });
    const without = (isGone) => withText((text) => JSON.stringify(pruned(JSON.parse(text), isGone)));

    const reworded = withText((text) =>
      text
        .replace(isChat ? SYSTEM : "Where is A-1?", (line) => `Be brief. ${line.replace(/politely|Where/, "How")}`)
        .replace(TOOL.description, "Loses an order")
        .replace('"temperature":0', '"temperature":1'),
    );
    const edited = read(reworded, "another-model").request;
    const { parts, putBack } = between(old, edited);
    expect(parts.map(({ kind }) => kind)).toEqual([
      "prompt",
      "prompt",
      "model",
      "parameter",
      ...(isChat ? ["tool"] : []),
    ]);
    const whole = await putBack();
    expect([whole.request.url, whole.body]).toEqual([old.url, JSON.parse(old.body)]);
    expect(whole.parsed).toEqual(read(old).parsed);
    for (const part of parts) {
      const left = between(old, (await putBack([part])).request).parts;
      expect(left.map(({ after }) => after)).toEqual(parts.filter((one) => one !== part).map(({ after }) => after));
    }

    const bare = without(
      (value, key) => key === "temperature" || (isChat && (value === SYSTEM || /^tool(s|Config|Choice)$/.test(key))),
    );
    expect((await between(bare, old).putBack()).parsed).toEqual(read(bare).parsed);
    const restored = await between(old, bare).putBack(undefined, bare, send);
    expect(restored.parsed).toEqual(read(old).parsed);
    // The scripted model reads requests with code of its own.
    const [first, last] = [model.requests[0], model.requests.at(-1)];
    expect([last.messages, last.tools]).toEqual([first.messages, first.tools]);
    if (!isChat) return;

    // A renamed tool has its old name for the model, and its new one for the agent.
    const renamed = (request) => ({ ...request, body: request.body.replaceAll(TOOL.name, "find_order") });
    const rename = between(old, renamed(old));
    const { response } = await rename.putBack(undefined, undefined, send);
    const reply = provider.decode(new Uint8Array(await response.arrayBuffer()), response.headers.get("content-type"));
    expect(model.requests.at(-1).tools).toEqual(first.tools);
    expect(provider.parseReply(reply).tool_calls).toMatchObject([{ name: "find_order", arguments: { id: "A-1" } }]);
    expect((await rename.putBack(undefined, renamed(requests[1]))).body).toEqual(JSON.parse(requests[1].body));
  });
});

const chat = (messages, more = {}, url = "http://127.0.0.1:1/v1/chat/completions") => ({
  url,
  method: "POST",
  headers: new Headers(),
  body: JSON.stringify({ model: "m", messages, ...more }),
});
const system = (content, more?) =>
  chat(
    [
      { role: "system", content },
      { role: "user", content: "Hello" },
    ],
    more,
  );
const systemOf = ({ parsed }) => parsed.input_messages[0].content;

test("any prompt comes back word for word", async () => {
  const sentence = fc.constantFrom(
    "Be kind.",
    "Be brief.",
    "Never refund.",
    "- one",
    "- two",
    "Refund up to 20.",
    "{",
    "請退款。",
  );
  const prompt = fc
    .array(fc.tuple(sentence, fc.constantFrom(" ", "\n", "\n\n", "\n  ")), { minLength: 1, maxLength: 8 })
    .map((pieces) => pieces.flat().join("").trimEnd());
  const property = fc.asyncProperty(prompt, prompt, async (before, after) => {
    const { putBack } = between(system(before), system(after));
    expect(systemOf(await putBack())).toBe(before);
    expect(systemOf(await putBack([]))).toBe(after);
  });
  await fc.assert(property, rounds(200));
});

test("a moved sentence is one part, so no mix drops it", async () => {
  const { parts } = between(system("Never refund.\nBe kind.\nBe brief."), system("Be kind.\nBe brief.\nNever refund."));
  expect(parts).toMatchObject([{ label: "system prompt, line 3 (moved there)", after: "Never refund." }]);
});

test("the old text gets the live date and the live value behind a mask", async () => {
  const volatile = (value) => ({ volatile: [{ value, kind: "now" }] });
  const { parts, putBack } = between(
    system("It is 2020-01-01T10:00:00Z.\nGreet <masked> by name at 2020-01-01T10:00:00Z."),
    system("It is 2021-02-02T11:00:00Z.\nNever greet <masked> by name."),
    { old: volatile("2020-01-01T10:00:00Z"), now: volatile("2021-02-02T11:00:00Z"), replacements: ["<masked>"] },
  );
  expect(parts).toHaveLength(1);
  const sent = await putBack(parts, system("It is 2022-03-03T12:00:00Z.\nNever greet Ada by name."));
  expect(systemOf(sent)).toBe("It is 2022-03-03T12:00:00Z.\nGreet Ada by name at 2022-03-03T12:00:00Z.");
});

test("a prompt of several blocks keeps them, and loses one that is emptied", async () => {
  const blocks = (...texts) => {
    const system = texts.map((text) => ({ type: "text", text, cache_control: { type: "ephemeral" } }));
    return chat([{ role: "user", content: "Hello" }], { system }, "http://127.0.0.1:1/v1/messages");
  };
  const old = blocks("Be kind.", "Be brief.\nNever refund.");
  const { body } = await between(old, blocks("Be kind.", "Always smile.", "Be brief.")).putBack();
  expect(body).toEqual(JSON.parse(old.body));
});

test("an example and its answer are one part, in both directions", async () => {
  const plain = system("Be kind.");
  const [head, last] = JSON.parse(plain.body).messages;
  const shots = chat([head, { role: "user", content: "Refund me" }, { role: "assistant", content: "No." }, last]);
  for (const [before, after] of [
    [plain, shots],
    [shots, plain],
  ]) {
    const { parts, putBack } = between(before, after);
    expect(parts).toMatchObject([{ label: "2 messages" }]);
    expect((await putBack()).body).toEqual(JSON.parse(before.body));
  }
});

test("the order of tools and of a schema's fields goes back, and a tool keeps its credentials", async () => {
  const tool = (name) => ({ type: "function", function: { name, description: `Does ${name}` } });
  const mcp = (approval) => ({ type: "mcp", mcp: { require_approval: approval, authorization: "token-of-the-test" } });
  const format = (...fields) => ({ properties: Object.fromEntries(fields.map((name) => [name, {}])) });
  const old = system("Hi.", {
    tools: [tool("a"), tool("b"), mcp("always")],
    response_format: format("working", "answer"),
  });
  const now = system("Hi.", {
    tools: [tool("b"), tool("a"), mcp("never")],
    response_format: format("answer", "working"),
  });
  const { request } = await between(old, now).putBack();
  expect(request.body).toBe(old.body);
});

test("a request that AWS has signed is not sent changed", async () => {
  const signed = { ...system("Be rude."), headers: new Headers({ authorization: "AWS4-HMAC-SHA256 Credential=x" }) };
  await expect(between(system("Be kind."), signed).putBack()).rejects.toThrow("signed");
});
