import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { installHooks } from "../../src/capture/clients/install.js";
import { trialContext } from "../../src/capture/current-trial.js";
import { prepareForReplay } from "../../src/capture/replay-setup.js";
import { withContext } from "../../src/engine/context.js";
import { scratchDir } from "../support/project.js";
import { serve, startScriptedModel } from "../support/scripted-model.js";
import { ask, askingFor, clientOf, endless, loop, replayTrial, runTrial, user } from "./trials.js";

const streamed = { model: "gpt-4o", messages: [user("Hi")], stream: true };

test("a call lands in the trace with its tokens and price, and its response keeps the URL", async () => {
  const model = await startScriptedModel(() => ({ text: "Hello", usage: { prompt: 1000, completion: 100 } }));
  const { trace, output, replay } = await runTrial(async () => {
    const request = { model: "gpt-4o", messages: [user("Hi")] };
    return (await clientOf(model).chat.completions.create(request).asResponse()).url;
  });
  expect(output).toBe(`${model.url}/v1/chat/completions`);
  expect(trace.llm_calls).toMatchObject([{ output_text: "Hello", prompt_tokens: 1000, cost_usd: 0.0035 }]);
  expect(replay).toBeUndefined();
});

test("a second install leaves the same fetch in place", () => {
  const hooked = fetch;
  installHooks();
  expect(fetch).toBe(hooked);
});

test("other traffic passes to the byte, also on a path like a model's and under replay", async () => {
  const echo = await serve((incoming, response) => incoming.pipe(response));
  const bytes = Uint8Array.of(0xff, 0xfe, 0, 0x80);
  const post = async (path, body) => [...(await (await fetch(echo.url + path, { method: "POST", body })).bytes())];
  const agent = async () => [
    await post("/v1/messages", bytes),
    await post("/responses", "{}"),
    await post("/x", bytes),
  ];
  const { output, trace, recording } = await runTrial(agent, { mode: "replay" });
  expect(output).toEqual([[...bytes], [123, 125], [...bytes]]);
  expect([trace.llm_calls, recording]).toEqual([[], undefined]);
});

test("each stream event reaches the agent before the next is sent", async () => {
  let release = () => {};
  const server = await serve(async (_, response) => {
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const content of ["a", "b", "c"]) {
      response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta: { content } }] })}\n\n`);
      await new Promise((resolve) => (release = resolve));
    }
    response.end("data: [DONE]\n\n");
  });
  const { trace } = await runTrial(async () => {
    for await (const _ of await clientOf(server).chat.completions.create(streamed)) release();
  });
  expect(trace.llm_calls[0].output_text).toBe("abc");
});

test.each(["break", "cancel", "abandon"])("a stream left by %s hangs up on the model and is no fault", async (how) => {
  const model = await startScriptedModel(() => ({ text: "one two three four five six", chunkDelayMs: 2000 }));
  const { trace, fault, error } = await runTrial(async () => {
    const request = clientOf(model).chat.completions.create(streamed);
    if (how === "cancel") await (await request.asResponse()).body.cancel();
    else if (how === "abandon") await request;
    else for await (const _ of await request) break;
  });
  expect([fault, error, trace.llm_calls.length]).toEqual([undefined, null, 1]);
  await vi.waitFor(() => expect(model.requests[0].aborted).toBe(true));
});

test("an SDK's retries are one step, and the same request after a success is another", async () => {
  const headers = { "retry-after-ms": "1" };
  const model = await startScriptedModel(({ index }) => (index < 2 ? { status: 500, headers } : { text: `#${index}` }));
  const client = clientOf(model, { maxRetries: 2 });
  const { trace, fault } = await runTrial(async () => [await ask(client, "Hi"), await ask(client, "Hi")]);
  expect(trace.llm_calls.map((call) => [call.output_text, call.error])).toEqual([
    ["#2", undefined],
    ["#3", undefined],
  ]);
  expect(trace.llm_calls[0].cost_usd).toBeGreaterThan(0);
  expect(fault).toBeUndefined();
});

test.each([
  [401, "Bad key", { transient: undefined }],
  [403, "No access", { transient: undefined }],
  [429, "Slow down", { transient: true }],
  [429, "insufficient_quota", { transient: undefined }],
  [400, "Your credit balance is too low", { transient: undefined }],
  [400, "You have reached your specified API usage limits", { transient: undefined }],
  [409, "Locked", { transient: true }],
  [503, "Busy", { transient: true }],
  [400, "Too long", undefined],
])("a call that ends in %i (%s) is judged though the agent caught it", async (status, message, expected) => {
  const model = await startScriptedModel(() => ({ status, message }));
  const { fault } = await runTrial(() => ask(clientOf(model), "Hi").catch(() => "Sorry"));
  expect(fault && { transient: fault.transient }).toEqual(expected);
  if (fault) expect(fault.message).toContain(`HTTP ${status}: ${message}`);
});

test("a refused connection is a transient fault, as is a call that the agent gives up waiting for", async () => {
  const model = await startScriptedModel(() => ({ delayMs: 2000 }));
  const impatient = await runTrial(() => ask(clientOf(model, { timeout: 30 }), "Hi").catch(() => "Later"));
  expect([impatient.output, impatient.fault.message]).toEqual(["Later", expect.stringContaining("gave up waiting")]);
  await model.close();
  const { fault } = await runTrial(() => ask(clientOf(model), "Hi"));
  expect(fault).toMatchObject({ transient: true, message: expect.stringContaining("Check the network") });
});

test("a failure that another model made up for is a fault, unless the case allows it, and then it replays", async () => {
  const model = await startScriptedModel(({ model: name }) =>
    name === "gpt-4o" ? { status: 500 } : { text: "Spare" },
  );
  const agent = () => ask(clientOf(model), "Hi").catch(() => ask(clientOf(model), "Hi", { model: "gpt-4o-mini" }));
  expect((await runTrial(agent)).fault.message).toContain("HTTP 500");
  const live = await runTrial(agent, { requests: { allowsOutage: true } });
  expect(live.fault).toBeUndefined();
  expect(live.trace.total_cost_usd).toBeGreaterThan(0);
  expect(await replayTrial(agent, live)).toMatchObject({ output: "Spare", replay: { replayed_calls: 2 } });
});

test("a failed call among parallel ones is a fault though another began after it", async () => {
  const model = await startScriptedModel(({ messages }) => (messages[0].content === "a" ? { status: 500 } : {}));
  const { fault } = await runTrial(() => Promise.allSettled(["a", "b"].map((text) => ask(clientOf(model), text))));
  expect(fault.message).toContain("HTTP 500");
});

test("a wait in the throttle is no part of a call's latency", async () => {
  const model = await startScriptedModel(() => ({ text: "Hi", delayMs: 20 }));
  let sentAt = 0;
  const throttle = async (request, next) => {
    await sleep(100);
    sentAt = performance.now();
    return next(request);
  };
  const agent = () => ask(clientOf(model), "Hi").then(() => performance.now() - sentAt);
  const { trace, output } = await runTrial(agent, { throttle });
  expect(trace.llm_calls[0].latency_ms).toBeGreaterThanOrEqual(19);
  expect(trace.llm_calls[0].latency_ms).toBeLessThanOrEqual(Math.ceil(output));
});

test("results of parallel tools are kept in the order asked, whichever finished first", async () => {
  const model = await startScriptedModel(askingFor([{ name: "slow" }, { name: "fast" }]));
  const tools = { slow: () => sleep(10, "tortoise"), fast: () => "hare" };
  const { trace } = await runTrial(() => loop(clientOf(model), [user("Race")], tools));
  expect(trace.llm_calls[1].input_messages.slice(2).map(({ content }) => content)).toEqual(['"tortoise"', '"hare"']);
});

test("a call from a trial that is over is refused", async () => {
  const model = await startScriptedModel(() => ({ text: "Hi" }));
  const { trial } = await runTrial(() => "Done");
  await expect(trialContext.run(trial, () => ask(clientOf(model), "Hi"))).rejects.toThrow(/400 .*is over/);
  expect(model.requests).toEqual([]);
});

test("a call outside any trial reaches its model, except under replay", async () => {
  const model = await startScriptedModel(() => ({ text: "Hi" }));
  const inReplay = withContext({ replay: true, root: scratchDir() }, () => ask(clientOf(model), "Hi"));
  await expect(inReplay).rejects.toThrow(/not in the recording/);
  expect(model.requests).toEqual([]);
  expect(await ask(clientOf(model), "Hi")).toBe("Hi");
});

test("replay swaps real keys for placeholders, and replay-or-live leaves them", () => {
  onTestFinished(() => vi.unstubAllEnvs());
  vi.stubEnv("OPENAI_API_KEY", "a-real-looking-test-key");
  vi.stubEnv("AWS_BEARER_TOKEN_BEDROCK", undefined);
  const keys = () => [process.env.OPENAI_API_KEY, process.env.AWS_BEARER_TOKEN_BEDROCK];
  vi.stubEnv("LANGSMITH_TRACING_V2", "true");
  const undo = prepareForReplay();
  expect(process.env.LANGSMITH_TRACING_V2).toBe("false");
  expect(keys()).toEqual([expect.stringContaining("placeholder"), expect.stringContaining("placeholder")]);
  undo();
  onTestFinished(prepareForReplay({ orLive: true }));
  expect(keys()).toEqual(["a-real-looking-test-key", undefined]);
});

test("credentials in headers of any letter case and in the URL are never stored, wherever they turn up", async () => {
  const [bearer, header, cookie, query, set] = ["bearer", "header", "cookie", "query", "set"].map(
    (name) => `${name}-0123456789abcdef`,
  );
  const all = [bearer, header, cookie, query].join(" ");
  const model = await startScriptedModel(() => ({
    text: all,
    headers: { "SET-COOKIE": `id=${set}`, "X-Api-Key": set },
  }));
  const defaultHeaders = { "X-API-KEY": header, CooKie: `a=b; session=${cookie}` };
  const client = clientOf(model, { apiKey: bearer, defaultHeaders, defaultQuery: { key: query } });
  const { text, trace } = await runTrial(() => ask(client, all));
  expect(trace.output).toBe("<secret> <secret> <secret> <secret>");
  expect(text + JSON.stringify(trace)).not.toContain("0123456789abcdef");
});

test.each([
  ["a stream that stops after some text", true, 'data: {"choices":[{"delta":{"content":"Hel"}}]}\n\n', true],
  ["an empty answer", false, "", true],
  ["a stream with no finish reason but [DONE]", true, 'data: {"model":"m"}\n\ndata: [DONE]\n\n', undefined],
  ["a stream of nothing but [DONE]", true, "data: [DONE]\n\n", true],
  ["JSON that is no answer", false, '{"login":"required"}', true],
])("a 200 with %s, closed in good order, is a transient fault or none", async (_, stream, body, transient) => {
  const { url } = await serve((_, response) => response.end(body));
  const request = { method: "POST", body: JSON.stringify({ ...streamed, stream }) };
  const { fault } = await runTrial(async () => (await fetch(`${url}/chat/completions`, request)).text());
  expect(fault?.transient).toBe(transient);
});

test.each([true, false])(
  "an answer without end is cut off at the limit, and ends the trial (stream: %s)",
  async (stream) => {
    let isClosed = false;
    const { url } = await serve((_, response) => {
      response.on("close", () => (isClosed = true));
      endless().pipe(response);
    });
    const request = { method: "POST", body: JSON.stringify({ ...streamed, stream }) };
    const agent = async () => (await fetch(`${url}/chat/completions`, request)).body.pipeTo(new WritableStream());
    expect((await runTrial(() => agent().catch(() => "Caught"))).error).toMatch(/^HarnessError: .*limit of 128 MiB/);
    await vi.waitFor(() => expect(isClosed).toBe(true));
  },
);

test("a request nested past the limit of a baseline is not sent, and ends the trial", async () => {
  const model = await startScriptedModel(() => ({ text: "Hi" }));
  const nested = (levels) => ({ metadata: JSON.parse(`${"[".repeat(levels)}${"]".repeat(levels)}`) });
  expect((await runTrial(() => ask(clientOf(model), "Hi", nested(199)))).output).toBe("Hi");
  expect((await runTrial(() => ask(clientOf(model), "Hi", nested(200)))).error).toMatch(/^HarnessError: .*200 levels/);
  expect(model.requests).toHaveLength(1);
});
