import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { providerFor } from "../../../src/capture/providers/formats.js";
import { describeShared } from "../../support/shared.js";
import { runTrial } from "../trials.js";

/** Sends a streamed call through capture, whose answer arrives in these chunks. */
async function capture(url, chunks, contentType) {
  const body = JSON.stringify({ model: "m", stream: true, messages: [], contents: [], input: [] });
  const upstream = async () => new Response(ReadableStream.from(chunks), { headers: { "content-type": contentType } });
  const request = { url: url.href, method: "POST", headers: new Headers(), body };
  const agent = async (_, { channel }) => (await channel.send(request, upstream)).arrayBuffer();
  const { output, trial } = await runTrial(agent, { keepRecording: false });
  return { received: Buffer.from(output), call: trial.recorder.llmCalls[0] };
}

describeShared("real response bodies", "wire", (dir) => {
  const bodies = Object.entries(JSON.parse(readFileSync(join(dir, "expected.json"), "utf8"))).map(
    ([file, expected]) => {
      const url = new URL(expected.requestPath, "https://models.example");
      return { file, expected, url, provider: providerFor(url), bytes: readFileSync(join(dir, file)) };
    },
  );
  const streams = bodies.filter(({ file }) => !file.endsWith(".json"));

  test.each(bodies)("$file gives its text, tool calls, usage and error", ({ file, expected, url, provider, bytes }) => {
    const reply = provider.parseReply(provider.decode(bytes, expected.contentType));
    const usage = {
      promptTokens: reply.prompt_tokens,
      completionTokens: reply.completion_tokens,
      cachedTokens: reply.cached_tokens ?? null,
      cacheWriteTokens: reply.cache_write_tokens ?? null,
      reasoningTokens: reply.reasoning_tokens ?? null,
    };
    expect(provider.name).toBe(file.split("/")[0]);
    expect({
      ...expected,
      model: provider.name === "bedrock" ? provider.parseRequest(url, {}).model : (reply.response_model ?? null),
      text: reply.output_text,
      toolCalls: reply.tool_calls,
      providerTools: reply.provider_tools ?? [],
      finishReason: reply.finish_reason ?? null,
      usage: Object.values(usage).every((count) => count === null) ? null : usage,
      error: reply.error ?? null,
    }).toEqual(expected);
  });

  test.each(bodies)("$file says the same once joined, encoded and read again", ({ expected, provider, bytes }) => {
    const body = provider.decode(bytes, expected.contentType);
    const joined = provider.joinDeltas(body);
    const encoded = provider.encode(joined);
    expect(provider.decode(encoded.bytes, encoded.contentType)).toEqual(joined);
    expect(provider.parseReply(joined)).toEqual(provider.parseReply(body));
    expect(provider.joinDeltas(joined)).toEqual(joined);
  });

  test.each(bodies)(
    "$file is captured alike however it is cut into chunks",
    async ({ expected, url, provider, bytes }) => {
      const whole = provider.parseReply(provider.decode(bytes, expected.contentType));
      const property = fc.asyncProperty(
        fc.array(fc.nat(bytes.length), { maxLength: 200, size: "max" }),
        async (cuts) => {
          const starts = [0, ...cuts.sort((a, b) => a - b)];
          const chunks = starts.map((start, at) => bytes.subarray(start, starts[at + 1]));
          const { received, call } = await capture(url, chunks, expected.contentType);
          expect(received.equals(bytes)).toBe(true);
          expect(call).toMatchObject(whole);
        },
      );
      const insideEveryCharacter = [...bytes.keys()].filter((at) => bytes[at] >= 0x80 || bytes[at] === 0x0a);
      await fc.assert(property, { seed: 1, numRuns: 10, examples: [[insideEveryCharacter]] });
    },
  );

  test.each(streams)("$file, cut at any byte, gives the start of its answer", ({ expected, provider, bytes }) => {
    const property = fc.property(fc.nat(bytes.length), (length) => {
      const reply = provider.parseReply(provider.decode(bytes.subarray(0, length), expected.contentType));
      const names = expected.toolCalls.map((call) => call.name);
      expect(reply.output_text).toBe(expected.text.slice(0, reply.output_text.length));
      expect(reply.tool_calls.map((call) => call.name)).toEqual(names.slice(0, reply.tool_calls.length));
    });
    fc.assert(property, { seed: 1, numRuns: 40 });
  });

  test.each([
    ["openai-chat/mistral-reasoning.sse", "The user is asking for 2+2. This is basic arithmetic. 2+2=4."],
    ["bedrock/reasoning.bin", "how I can help them today."],
    ["anthropic/thinking.sse", "street"],
    ["openai-chat/deepseek-tool-cached.json", "dice"],
  ])("%s keeps its reasoning apart from its text", (name, words) => {
    const { provider, bytes, expected } = bodies.find(({ file }) => file === name);
    expect(provider.parseReply(provider.decode(bytes, expected.contentType)).reasoning).toContain(words);
  });
});
